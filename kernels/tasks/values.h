/* Numbers as tasks carry them. */
#ifndef KERNELS_TASKS_VALUES_H
#define KERNELS_TASKS_VALUES_H

#include <gridd/types.h>

#include <float.h>

struct complex_number {
    double re, im;
};

/* One element of any dtype. */
union element {
    int32_t i32;
    int64_t i64;
    float f32[2];
    double f64[2];
};

static inline bool dtype_is_complex(gridd_dtype dtype) {
    return dtype == GRIDD_C64 || dtype == GRIDD_C128;
}

static inline bool dtype_is_single(gridd_dtype dtype) {
    return dtype == GRIDD_F32 || dtype == GRIDD_C64;
}

/* Whether a number stays finite in that floating type. */
static inline bool fits_dtype(double number, gridd_dtype dtype) {
    const double largest = dtype_is_single(dtype) ? FLT_MAX : DBL_MAX;
    return number >= -largest && number <= largest;
}

/* Whether it also keeps its digits there. */
static inline bool is_normal_in(double number, gridd_dtype dtype) {
    const double least = dtype_is_single(dtype) ? FLT_MIN : DBL_MIN;
    return fits_dtype(number, dtype) && (number >= least || number <= -least);
}

/* The floating types of the same precision. */
static inline gridd_dtype real_dtype(gridd_dtype dtype) {
    return dtype_is_single(dtype) ? GRIDD_F32 : GRIDD_F64;
}

static inline gridd_dtype complex_dtype(gridd_dtype dtype) {
    return dtype_is_single(dtype) ? GRIDD_C64 : GRIDD_C128;
}

#endif
