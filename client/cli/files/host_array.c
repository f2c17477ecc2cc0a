#include "files/host_array.h"

#include "files/numerals.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(LDBL_MANT_DIG >= 64, "an element must hold every int64_t");

const char *const part_names[] = {"real", "imag", "abs", "phase", NULL};

size_t host_array_elements(const struct host_array *array) {
    size_t elements = 1;
    for (int axis = 0; axis < array->shape.rank; axis++)
        elements *= (size_t)array->shape.extent[axis];
    return elements;
}

outcome allocate_host_array(const char *path, struct host_array *array) {
    const size_t bytes = host_array_bytes(array);
    array->data = malloc(bytes ? bytes : 1);
    return array->data ? DONE : fail("%s: the array is too large: no memory for its %zu bytes", path, bytes);
}

struct element element_at(const struct host_array *array, size_t position) {
    const float *singles = array->data;
    const double *doubles = array->data;
    switch (array->dtype) {
    case GRIDD_I32:
        return (struct element){((const int32_t *)array->data)[position], 0};
    case GRIDD_I64:
        return (struct element){(long double)((const int64_t *)array->data)[position], 0};
    case GRIDD_F32:
        return (struct element){singles[position], 0};
    case GRIDD_F64:
        return (struct element){doubles[position], 0};
    case GRIDD_C64:
        return (struct element){singles[2 * position], singles[2 * position + 1]};
    default:
        return (struct element){doubles[2 * position], doubles[2 * position + 1]};
    }
}

double part_at(const struct host_array *array, size_t position, enum complex_part part) {
    const struct element element = element_at(array, position);
    const double re = (double)element.re, im = (double)element.im;
    return part == PART_ABS ? hypot(re, im) : part == PART_PHASE ? atan2(im, re) : part == PART_IMAG ? im : re;
}

/* Stores one real number, or one half of a complex one, and tells whether it is unchanged. */
static bool store(struct host_array *array, size_t slot, long double value) {
    /* NOLINTBEGIN(clang-analyzer-security.ArrayBound): it cannot tie a count of elements to the bytes of an array */
    if (dtype_in(array->dtype, SINGLES))
        return (((float *)array->data)[slot] = (float)value) == value || isnan(value);
    if (dtype_in(array->dtype, DOUBLES))
        return (((double *)array->data)[slot] = (double)value) == value || isnan(value);
    const long double bound = array->dtype == GRIDD_I32 ? 0x1p31L : 0x1p63L;
    if (!(value >= -bound && value < bound))
        return false;
    if (array->dtype == GRIDD_I32)
        return (((int32_t *)array->data)[slot] = (int32_t)value) == value;
    return (long double)(((int64_t *)array->data)[slot] = (int64_t)value) == value;
    /* NOLINTEND(clang-analyzer-security.ArrayBound) */
}

static bool store_element(struct host_array *array, size_t position, struct element element) {
    if (dtype_in(array->dtype, COMPLEXES))
        return store(array, 2 * position, element.re) && store(array, 2 * position + 1, element.im);
    return element.im == 0 && store(array, position, element.re);
}

outcome convert_array(const char *path, struct host_array *array, gridd_dtype dtype) {
    struct host_array converted = {dtype, array->shape, NULL};
    if (dtype == array->dtype)
        return DONE;
    if (allocate_host_array(path, &converted) != DONE)
        return FAILED;
    const size_t count = host_array_elements(array);
    for (size_t i = 0; i < count; i++) {
        if (!store_element(&converted, i, element_at(array, i))) {
            free(converted.data);
            return fail(
                "%s: element %s is %s, which the job's dtype %s cannot hold; round or convert the data yourself", path,
                position_text(&array->shape, i).text, format_element(array, i, 0).text, gridd_dtype_name(dtype));
        }
    }
    free(array->data);
    *array = converted;
    return DONE;
}

struct bracketed shape_text(const gridd_shape *shape) {
    struct bracketed words = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(words.text + length, sizeof words.text - length, "%s%" PRId64, axis ? ", " : "",
                                   shape->extent[axis]);
    words.text[length] = ']';
    return words;
}

struct bracketed position_text(const gridd_shape *shape, size_t position) {
    gridd_shape indices = *shape;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a rank is at most GRIDD_MAX_RANK */
        indices.extent[axis] = (int64_t)(position % (size_t)shape->extent[axis]);
        position /= (size_t)shape->extent[axis];
    }
    return shape_text(&indices);
}
