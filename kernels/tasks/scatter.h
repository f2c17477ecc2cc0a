/* Scatter and gather. */
#ifndef KERNELS_TASKS_SCATTER_H
#define KERNELS_TASKS_SCATTER_H

#include "values.h"

enum out_of_range { OUT_OF_RANGE_ERROR, OUT_OF_RANGE_DROP, OUT_OF_RANGE_WRAP };

/* Where each point goes: `index` is [points, axes], and a flat index has one axis of extent `cells`.
 * With OUT_OF_RANGE_ERROR a primitive treats a stray point as dropped, waits for its work and returns GRIDD_ERANGE,
 * leaving the words to its caller. */
struct index_map {
    const void *index;
    gridd_dtype dtype; /* GRIDD_I32 or GRIDD_I64 */
    int64_t points, cells;
    int axes;
    int64_t extent[GRIDD_MAX_RANK]; /* all at least 1 */
    enum out_of_range out_of_range;
};

enum reduction { REDUCE_ADD, REDUCE_SUB, REDUCE_MUL, REDUCE_MIN, REDUCE_MAX };

/* Folds values[points, features] into what y[cells, features] holds. A cell that gets no point keeps its bits.
 * `y_dtype` equals `dtype`, except that REDUCE_ADD also sums GRIDD_I32 into GRIDD_I64; only there may `values` be
 * NULL, which stands for ones. Short of scratch, a back end takes a method that needs none. */
struct scatter_task {
    struct index_map map;
    enum reduction reduction;
    gridd_dtype dtype, y_dtype;
    int64_t features;
    const void *values;
    void *y;
};

/* The last step of a scatter, on y[cells, features]. Where count[cell] is 0, y becomes `fill` if `has_fill`.
 * Elsewhere, if `sums` is given, y becomes sums / count; integer sums are int64, and their quotient rounds down. */
struct settle_task {
    gridd_dtype dtype;
    int64_t cells, features;
    const int64_t *count;
    const void *sums;
    bool has_fill;
    union element fill;
    void *y;
};

/* y[point, feature] = x[cell, feature], or `fill` for a dropped point. */
struct gather_task {
    struct index_map map;
    gridd_dtype dtype;
    int64_t features;
    const void *x;
    union element fill;
    void *y;
};

#endif
