/* Solves S y = factor * x in float64, for a definite stencil S, with a spectral solver as the preconditioner. Each grid
 * of a batch takes its own steps, and stops when it is done. */
#ifndef OPS_GRID_CONJUGATE_GRADIENTS_H
#define OPS_GRID_CONJUGATE_GRADIENTS_H

#include "spectral.h"
#include "terms.h"

enum { ITERATION_MOST_GRIDS = 1 << 16 };

struct iteration {
    /* Set by the caller. */
    const struct stencil_plan *terms;
    const struct differences_task *differences; /* the same operator, if it is to be applied that way */
    const struct spectral_solver *preconditioner;
    double factor;
    double tolerance; /* of the preconditioned residual, which estimates the error, relative to y */
    int64_t most_steps;

    struct job *job;
    int64_t grids;
    double *solution, *residual, *correction, *direction, *on_device; /* the last has numbers for each grid */
    double *numbers;                                                  /* the host's copy of those */
    struct grid_state *states;
};

gridd_status iteration_begin(struct job *job, int64_t most_grids, struct iteration *iteration);

/* `y` may be `x`, and is written only on success. `first` is the number of the first grid, for messages. */
gridd_status iteration_solve(struct iteration *iteration, int64_t first, int64_t grids, const double *x, double *y);

#endif
