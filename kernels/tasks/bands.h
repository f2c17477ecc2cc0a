/* Work across a batch of grids, such as the bands of a crystal. Grid b begins b * stride elements into its array. */
#ifndef KERNELS_TASKS_BANDS_H
#define KERNELS_TASKS_BANDS_H

#include "values.h"

/* y[i] = sum over b of weights[b] * |x[b][i]|^2 + beta * y_in[i], for i below `length`. The batch may be empty. */
struct density_task {
    gridd_dtype dtype;
    int64_t batch, length, stride;
    double beta;
    const void *x, *weights;
    const void *y_in; /* NULL exactly when beta is 0; it may equal `y` */
    void *y;
};

/* y[a, b] = scale * sum over i of conj(x[a][i]) * x2[b][i], added to what y holds if `accumulates`.
 * With x2 NULL, it is x, and y comes out exactly Hermitian. Every number here is below 2^31. */
struct overlap_task {
    gridd_dtype dtype;
    int64_t rows, columns, length, stride;
    double scale;
    bool accumulates;
    const void *x, *x2;
    void *y;
};

/* y[a][i] = alpha * sum over b of matrix[a, b] * x[b][i] + beta * y[a][i]; with beta 0, y is not read.
 * Every number here is below 2^31. */
struct rotate_task {
    gridd_dtype dtype;
    int64_t rows, columns, length, stride;
    struct complex_number alpha, beta;
    const void *x, *matrix;
    void *y;
};

/* `count` functions, tabulated on the same points. A box may have no points. */
struct box {
    int32_t corner[3]; /* within the grid along a periodic axis: whole periods have become `phase` */
    int32_t size[3];
    int64_t count, points;
    int64_t first_function, first_value;
    struct complex_number phase;
};

/* For each cube of the grid, in C order, the boxes that reach it. */
struct box_index {
    int shift; /* a cube has 2^shift points a side: at least 8 */
    int64_t cubes[3];
    const int32_t *lists; /* cube k has the boxes lists[lists[k]] to lists[lists[k + 1] - 1], in rising order */
    int64_t entries;      /* of `lists` */
    int64_t deepest;      /* no point gets more terms than this */
};

/* project and expand, as the manual defines them. `boxes` and the index are the host's. */
struct boxes_task {
    gridd_dtype dtype;
    int64_t batch, n[3];
    bool periodic[3];
    double kpoint[3]; /* from -1/2 to 1/2 */
    const struct box *boxes;
    int box_count;
    int64_t functions;
    struct box_index index; /* for expand */
    double scale;           /* for project */
    struct complex_number beta;
    const void *values, *x;
    const void *y_in; /* for expand; NULL exactly when beta is 0; it may equal `y` */
    void *y;
};

#endif
