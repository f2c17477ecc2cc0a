/* The inverse of the central Laplacian between mirror walls: sine transforms along the zero axes, an FFT along the
 * periodic ones, and a division. Where a zero axis is skew to another, it is the inverse of the Laplacian averaged with
 * its mirror images, which is near enough to precondition an iteration. All in float64. */
#ifndef OPS_GRID_SPECTRAL_H
#define OPS_GRID_SPECTRAL_H

#include "geometry.h"

struct spectral_plan {
    struct grid grid;
    struct symbol_task symbol; /* without its layout, which depends on the batch */
};

/* For factor * Laplacian. False if its weights lie outside the range of float64. */
bool spectral_plan_for(const struct grid *grid, int radius, wide factor, struct spectral_plan *plan);

struct spectral_solver {
    const struct spectral_plan *plan;
    double *spare[2];
    void *spectrum;
};

gridd_status spectral_begin(struct job *job, const struct spectral_plan *plan, int64_t most_grids,
                            struct spectral_solver *solver);

/* `y` may be `x`. Only the last step writes it. */
gridd_status spectral_solve(struct job *job, const struct spectral_solver *solver, int64_t grids, const double *x,
                            double *y);

#endif
