#include "files/npy.h"

#include "progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CACHED_ELEMENTS = 4096, PIECE_BYTES = 1 << 23 };

static outcome wrong_length(const char *path, size_t found, size_t wanted) {
    if (found < wanted)
        return fail("%s: truncated: its shape and dtype need %zu bytes of data, but it holds %zu", path, wanted, found);
    return fail("%s: trailing bytes follow the array's %zu; save one array to a file", path, wanted);
}

/* A regular file shows a wrong length before any memory is spent on it. A pipe shows it only when read. */
static outcome check_length(const char *path, FILE *file, size_t wanted) {
    struct stat about;
    if (fstat(fileno(file), &about) != 0 || !S_ISREG(about.st_mode))
        return DONE;
    const size_t found = (size_t)(about.st_size - ftello(file));
    return found == wanted ? DONE : wrong_length(path, found, wanted);
}

static outcome read_elements(const char *path, FILE *file, size_t wanted, struct host_array *array) {
    struct bytes found;
    const outcome result = read_bytes(path, file, wanted + 1, &found);
    array->data = found.data;
    return result != DONE || found.size == wanted ? result : wrong_length(path, found.size, wanted);
}

static void swap_bytes(void *data, size_t bytes, size_t part_bytes) {
    for (size_t i = 0; i < bytes / part_bytes; i++) {
        if (part_bytes == 2)
            ((uint16_t *)data)[i] = __builtin_bswap16(((uint16_t *)data)[i]);
        else if (part_bytes == 4)
            ((uint32_t *)data)[i] = __builtin_bswap32(((uint32_t *)data)[i]);
        else if (part_bytes == 8)
            ((uint64_t *)data)[i] = __builtin_bswap64(((uint64_t *)data)[i]);
    }
}

/* A sign, five bits of exponent and ten of fraction. */
static float from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static int32_t small_integer(enum npy_foreign type, const void *data, size_t i) {
    switch (type) {
    case NPY_BOOL:
        return ((const uint8_t *)data)[i] != 0;
    case NPY_I1:
        return ((const int8_t *)data)[i];
    case NPY_I2:
        return ((const int16_t *)data)[i];
    case NPY_U1:
        return ((const uint8_t *)data)[i];
    default:
        return ((const uint16_t *)data)[i];
    }
}

/* For every foreign type but uint64, which has the size of int64 already. */
static outcome widen(const char *path, enum npy_foreign type, struct host_array *array) {
    void *narrow = array->data;
    const outcome result = allocate_host_array(path, array);
    const size_t count = result == DONE ? host_array_elements(array) : 0;
    for (size_t i = 0; i < count; i++) {
        if (type == NPY_F2)
            ((float *)array->data)[i] = from_half(((const uint16_t *)narrow)[i]);
        else if (type == NPY_U4)
            ((int64_t *)array->data)[i] = ((const uint32_t *)narrow)[i];
        else
            ((int32_t *)array->data)[i] = small_integer(type, narrow, i);
    }
    free(narrow);
    return result;
}

static outcome check_unsigned(const char *path, const struct host_array *array) {
    const uint64_t *elements = array->data;
    const size_t count = host_array_elements(array);
    for (size_t i = 0; i < count; i++)
        if (elements[i] > INT64_MAX)
            return fail("%s: element %s is %llu, which the dtype int64 cannot hold; convert the data yourself", path,
                        position_text(&array->shape, i).text, (unsigned long long)elements[i]);
    return DONE;
}

/* A box of an array that is copied between two layouts; strides are in bytes. */
struct transposition {
    int rank;
    size_t element_bytes;
    size_t extent[GRIDD_MAX_RANK], from_stride[GRIDD_MAX_RANK], to_stride[GRIDD_MAX_RANK];
};

static void copy_box(const struct transposition *box, int axis, const char *from, char *to) {
    for (size_t i = 0; i < box->extent[axis]; i++, from += box->from_stride[axis], to += box->to_stride[axis]) {
        if (axis + 1 < box->rank)
            copy_box(box, axis + 1, from, to);
        else
            memcpy(to, from, box->element_bytes);
    }
}

/* Halves the longest axis until the box fits the cache, so that neither layout is walked against its grain. */
static void transpose(struct transposition *box, const char *from, char *to) {
    size_t elements = 1;
    int longest = 0;
    for (int axis = 0; axis < box->rank; axis++) {
        elements *= box->extent[axis];
        if (box->extent[axis] > box->extent[longest])
            longest = axis;
    }
    if (elements <= CACHED_ELEMENTS) {
        copy_box(box, 0, from, to);
        return;
    }
    const size_t whole = box->extent[longest];
    const size_t half = whole / 2;
    box->extent[longest] = half;
    transpose(box, from, to);
    box->extent[longest] = whole - half;
    transpose(box, from + half * box->from_stride[longest], to + half * box->to_stride[longest]);
    box->extent[longest] = whole;
}

static outcome fortran_to_c_order(const char *path, struct host_array *array) {
    struct transposition box = {.rank = array->shape.rank, .element_bytes = gridd_dtype_bytes(array->dtype)};
    size_t from_stride = box.element_bytes;
    size_t to_stride = host_array_bytes(array);
    for (int axis = 0; axis < box.rank; axis++) {
        box.extent[axis] = (size_t)array->shape.extent[axis];
        box.from_stride[axis] = from_stride;
        from_stride *= box.extent[axis];
        to_stride /= box.extent[axis];
        box.to_stride[axis] = to_stride;
    }
    char *from = array->data;
    const outcome result = allocate_host_array(path, array);
    if (result == DONE)
        transpose(&box, from, array->data);
    free(from);
    return result;
}

outcome read_npy(const char *path, FILE *file, const struct file_options *options, struct host_array *array) {
    struct npy_header header;
    if (read_npy_header(path, file, &header) != DONE)
        return FAILED;
    const struct npy_type type = header.type;
    if (type.foreign && options->convert == NO)
        return fail("%s: gridd has no dtype '%s', and converting is turned off", path, type.code);
    *array = (struct host_array){type.dtype, header.shape, NULL};
    const size_t bytes = host_array_elements(array) * type.bytes;
    if (check_length(path, file, bytes) != DONE || read_elements(path, file, bytes, array) != DONE)
        return FAILED;
    if (header.swapped)
        swap_bytes(array->data, bytes, dtype_in(type.dtype, COMPLEXES) ? type.bytes / 2 : type.bytes);
    if (type.foreign && type.foreign != NPY_U8 && widen(path, type.foreign, array) != DONE)
        return FAILED;
    if (header.fortran_order && header.shape.rank > 1 && bytes > 0 && fortran_to_c_order(path, array) != DONE)
        return FAILED;
    return type.foreign == NPY_U8 ? check_unsigned(path, array) : DONE;
}

void write_npy(FILE *file, const struct host_array *array) {
    const size_t bytes = host_array_bytes(array);
    write_npy_header(file, array->dtype, &array->shape);
    for (size_t at = 0; at < bytes && !ferror(file) && show_progress((double)at / (double)bytes); at += PIECE_BYTES)
        fwrite((const char *)array->data + at, 1, bytes - at < PIECE_BYTES ? bytes - at : PIECE_BYTES, file);
}
