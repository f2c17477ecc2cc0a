#include "numbers.h"

#include <inttypes.h>

const gridd_dtype ALL_DTYPES[6] = {GRIDD_I32, GRIDD_I64, GRIDD_F32, GRIDD_F64, GRIDD_C64, GRIDD_C128};
const gridd_dtype FLOATING_DTYPES[4] = {GRIDD_F32, GRIDD_F64, GRIDD_C64, GRIDD_C128};

static uint64_t counter;

int reseed(void **state) {
    (void)state;
    counter = 0;
    return 0;
}

uint64_t random_bits(void) {
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t bits = ++counter * odd;
    bits = (bits ^ bits >> 32) * odd;
    bits = (bits ^ bits >> 29) * odd;
    return bits ^ bits >> 32;
}

int64_t random_below(int64_t limit) {
    return (int64_t)(random_bits() % (uint64_t)limit);
}

bool one_in(int64_t chances) {
    return random_below(chances) == 0;
}

double random_real(void) {
    return (double)(int64_t)random_bits() * 0x1p-63;
}

void *host_array(gridd_dtype dtype, int64_t count) {
    void *array = calloc(bytes_of(dtype, count) + 1, 1);
    if (!array)
        abort();
    return array;
}

void *random_array(gridd_dtype dtype, int64_t count) {
    void *array = host_array(dtype, count);
    const int64_t parts = is_complex(dtype) ? 2 * count : count;
    for (int64_t part = 0; part < parts; part++) {
        if (dtype == GRIDD_I32)
            ((uint32_t *)array)[part] = (uint32_t)random_bits();
        else if (dtype == GRIDD_I64)
            ((uint64_t *)array)[part] = random_bits();
        else if (is_single(dtype))
            ((float *)array)[part] = (float)random_real();
        else
            ((double *)array)[part] = random_real();
    }
    return array;
}

wide element_at(gridd_dtype dtype, const void *array, int64_t position) {
    switch (dtype) {
    case GRIDD_I32:
        return ((const int32_t *)array)[position];
    case GRIDD_I64:
        return ((const int64_t *)array)[position];
    case GRIDD_F32:
        return ((const float *)array)[position];
    case GRIDD_F64:
        return ((const double *)array)[position];
    case GRIDD_C64:
        return ((const float complex *)array)[position];
    default:
        return ((const double complex *)array)[position];
    }
}

void set_element(gridd_dtype dtype, void *array, int64_t position, wide value) {
    switch (dtype) {
    case GRIDD_I32:
        ((int32_t *)array)[position] = (int32_t)creall(value);
        break;
    case GRIDD_I64:
        ((int64_t *)array)[position] = (int64_t)creall(value);
        break;
    case GRIDD_F32:
        ((float *)array)[position] = (float)creall(value);
        break;
    case GRIDD_F64:
        ((double *)array)[position] = (double)creall(value);
        break;
    case GRIDD_C64:
        ((float complex *)array)[position] = (float complex)value;
        break;
    default:
        ((double complex *)array)[position] = (double complex)value;
    }
}

void compare_arrays(gridd_dtype dtype, const void *got, const void *expected, int64_t count, acceptance *accept,
                    const void *context) {
    if (memcmp(got, expected, bytes_of(dtype, count)) == 0)
        return;
    int64_t first = 0, last = 0, wrong = 0;
    for (int64_t position = 0; position < count; position++) {
        const size_t offset = bytes_of(dtype, position);
        if (memcmp((const char *)got + offset, (const char *)expected + offset, bytes_of(dtype, 1)) == 0)
            continue;
        if (accept &&
            accept(element_at(dtype, got, position), element_at(dtype, expected, position), position, context))
            continue;
        if (wrong++ == 0)
            first = position;
        last = position;
    }
    if (wrong == 0)
        return;
    const wide is = element_at(dtype, got, first), should = element_at(dtype, expected, first);
    report_fault("element %" PRId64 " is (%.19Lg, %.19Lg), not (%.19Lg, %.19Lg); %" PRId64 " of %" PRId64
                 " are wrong, the last at %" PRId64,
                 first, creall(is), cimagl(is), creall(should), cimagl(should), wrong, count, last);
}
