/* Stencils, and transfers between a coarse and a fine grid. */
#ifndef KERNELS_TASKS_GRIDS_H
#define KERNELS_TASKS_GRIDS_H

#include "values.h"

struct stencil_term {
    int64_t offset[3]; /* |offset[c]| < n[c], so a neighbour is at most one period away */
    struct complex_number weight;
};

/* y = alpha * sum of weight * x[i + offset] + potential * x + beta * y_in, on each grid of the batch.
 * Beyond a periodic axis x[i + n] = phase * x[i] and x[i - n] = conj(phase) * x[i]; beyond any other, x is 0.
 * With a real dtype all imaginary parts are 0 and all phases 1. NaN in x reaches only the points that have a term on
 * it. `y` overlaps no input, except that it may equal `y_in`. */
struct stencil_task {
    gridd_dtype dtype;
    int64_t batch, n[3];
    bool periodic[3];
    struct complex_number phase[3];
    const struct stencil_term *terms; /* distinct offsets in ascending lexicographic order; there may be none */
    int term_count;
    struct complex_number alpha, beta;
    const void *x;
    const void *potential; /* one grid in the precision of x, or NULL */
    bool complex_potential;
    const void *y_in; /* NULL exactly when beta is 0 */
    void *y;
};

enum { DIFFERENCES_MAX_LINES = 7, DIFFERENCES_MAX_RADIUS = 8 };

/* y[i] = the sum over lines and j of weight * ((x[i + j offset] - x[i]) + (x[i - j offset] - x[i])), in float64.
 * Slower than a stencil, but its rounding is in proportion to the differences, not to x. */
struct differences_task {
    int64_t batch, n[3];
    bool periodic[3];
    int line_count, radius;
    int8_t offset[DIFFERENCES_MAX_LINES][3]; /* -1, 0 or 1 */
    double weight[DIFFERENCES_MAX_LINES][DIFFERENCES_MAX_RADIUS];
    const double *x;
    double *y;
};

/* Restriction or interpolation, as the manual defines them. `n` is the coarse grid; the fine one has 2 n points along
 * a periodic axis and 2 n + 1 along any other. An interpolation adds beta * y_in, which may equal `y`. */
struct regrid_task {
    gridd_dtype dtype;
    bool refines;
    int order; /* 2, 4, 6 or 8 */
    int64_t batch, n[3];
    bool periodic[3];
    struct complex_number phase[3];
    double beta;
    const void *x;
    const void *y_in; /* or NULL */
    void *y;
};

#endif
