/* Element-wise work and reductions. An output may equal an input of its own type and size. */
#ifndef KERNELS_TASKS_ARRAYS_H
#define KERNELS_TASKS_ARRAYS_H

#include "values.h"

/* A cast from complex to real takes the real part. One to an integer rounds toward 0 and saturates, and NaN gives 0;
 * from int64 to int32 it wraps. The others give the floating type that NumPy does, and all but the modulus need a
 * complex `from`. */
enum conversion { CONVERT_CAST, CONVERT_CONJUGATE, CONVERT_IMAG_PART, CONVERT_MODULUS };

struct convert_task {
    enum conversion conversion;
    gridd_dtype from, to;
    int64_t count;
    const void *x;
    void *y;
};

enum { OPERAND_X, OPERAND_A, OPERAND_X2, OPERAND_B, OPERAND_COUNT };

struct operand {
    const void *data; /* NULL if absent */
    bool is_complex;  /* it has the precision of the task */
    int64_t stride[GRIDD_MAX_RANK];
};

/* y = alpha * a * x + beta * b * x2 + offset, or x / x2, for `count` elements of y from number `first`. y is in C
 * order; an operand's strides are those of C order, or 0 where it is repeated. */
struct combine_task {
    gridd_dtype dtype;
    bool divides;
    int rank; /* at least 1 */
    int64_t extent[GRIDD_MAX_RANK];
    int64_t first, count;
    struct operand operands[OPERAND_COUNT];
    struct complex_number alpha, beta, offset;
    void *y;
};

enum summary { SUMMARY_SUM, SUMMARY_DOT, SUMMARY_MIN, SUMMARY_MAX, SUMMARY_NORM_1, SUMMARY_NORM_2, SUMMARY_NORM_MAX };

/* One number for each row of x[rows, length]; the dot product is that of conj(x) and x2. Sums are kept in double
 * precision or int64, in an order that depends on `length` alone. Integers sum to int64, and norms are real. */
struct reduce_task {
    enum summary summary;
    gridd_dtype dtype;
    int64_t rows, length;
    const void *x, *x2;
    void *y;
};

#endif
