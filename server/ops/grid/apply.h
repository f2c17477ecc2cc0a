/* What stencil, laplace and gradient share: y = alpha * S x + potential * x + beta * y. They differ only in S. */
#ifndef OPS_GRID_APPLY_H
#define OPS_GRID_APPLY_H

#include "ops/accumulation.h"
#include "terms.h"

#define APPLY_INPUTS                                                                                                   \
    {GRIDS_INPUT(FLOATS),                                                                                              \
     {"potential", "one grid, shared by the batch, in the precision of x", FLOATS, .min_rank = 3},                     \
     ACCUMULATED_INPUT}

#define APPLY_OUTPUTS {{"y", "of the shape and dtype of x", .may_replace = "y"}}

extern const struct op_param apply_alpha, apply_radius;

/* Checks the shared arguments, declares the output, and makes job->plan a stencil_plan with room for the terms. */
gridd_status apply_begin(struct job *job, int max_terms);

/* Puts the terms into the form that back ends take. `source` is the parameter to blame if one overflows. */
gridd_status apply_end(struct job *job, const char *source);

gridd_status apply_run(struct job *job);

#endif
