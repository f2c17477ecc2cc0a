/* Seeded random numbers, and host arrays of any dtype. */
#ifndef UNIT_NUMBERS_H
#define UNIT_NUMBERS_H

#include "harness.h"

#include <complex.h>
#include <math.h>

/* Holds every element of every dtype exactly. */
typedef long double complex wide;

extern const gridd_dtype ALL_DTYPES[6], FLOATING_DTYPES[4];

static inline bool is_integer(gridd_dtype dtype) {
    return dtype == GRIDD_I32 || dtype == GRIDD_I64;
}

static inline bool is_complex(gridd_dtype dtype) {
    return dtype == GRIDD_C64 || dtype == GRIDD_C128;
}

static inline bool is_single(gridd_dtype dtype) {
    return dtype == GRIDD_F32 || dtype == GRIDD_C64;
}

static inline size_t bytes_of(gridd_dtype dtype, int64_t count) {
    return gridd_dtype_bytes(dtype) * (size_t)count;
}

/* Unlike re + im * I, it keeps infinities and signed zeros. */
static inline wide make_wide(long double re, long double im) {
    return (union {
               long double parts[2];
               wide value;
           }){{re, im}}
        .value;
}

/* A cmocka setup function: each test gets the same numbers, whichever others run. */
int reseed(void **state);
#define SEEDED_TEST(test) cmocka_unit_test_setup(test, reseed)

uint64_t random_bits(void);
int64_t random_below(int64_t limit);
bool one_in(int64_t chances);
double random_real(void); /* from -1 to 1 */

/* Zeroed. The caller frees both. */
void *host_array(gridd_dtype dtype, int64_t count);
/* Any integers, or parts from -1 to 1. */
void *random_array(gridd_dtype dtype, int64_t count);

wide element_at(gridd_dtype dtype, const void *array, int64_t position);
/* An integer must fit its dtype. */
void set_element(gridd_dtype dtype, void *array, int64_t position, wide value);

/* Reports the first element for which `accept`, asked only where the bits differ, is false or is NULL. */
typedef bool acceptance(wide got, wide expected, int64_t position, const void *context);
void compare_arrays(gridd_dtype dtype, const void *got, const void *expected, int64_t count, acceptance *accept,
                    const void *context);

#endif
