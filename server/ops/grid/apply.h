/* What stencil, laplace and gradient share: y = alpha * S x + potential * x + beta * y. They differ only in S. */
#ifndef OPS_GRID_APPLY_H
#define OPS_GRID_APPLY_H

#include "geometry.h"

#define APPLY_INPUTS                                                                                                   \
    {{"x", "grids on the last three axes; any axes before them are a batch", REALS | COMPLEXES, 3, .required = true},  \
     {"potential", "one grid, shared by the batch, in the precision of x", REALS | COMPLEXES, .min_rank = 3},          \
     {"y", "what beta scales, of the shape and dtype of x", REALS | COMPLEXES, .min_rank = 3}}

#define APPLY_OUTPUTS {{"y", "of the shape and dtype of x", .may_replace = "y"}}

extern const struct op_param apply_alpha, apply_beta, apply_radius;

struct stencil_plan {
    struct grid grid;
    struct stencil_term *terms;
    int term_count;
    struct complex_number phase[3]; /* of one period along each axis */
};

/* Checks the shared arguments, declares the output, and makes job->plan a stencil_plan with room for the terms. */
gridd_status apply_begin(struct job *job, int max_terms);

/* Adds weight * x[i + offset], for any offset. */
void apply_add_term(struct stencil_plan *plan, const int64_t offset[3], struct complex_number weight);

/* Adds the terms at j and -j times `direction`. */
void apply_add_pair(struct stencil_plan *plan, const int64_t direction[3], int j, wide forward, wide backward);

/* Puts the terms into the form that back ends take. `source` is the parameter to blame if one overflows. */
gridd_status apply_end(struct job *job, const char *source);

gridd_status apply_run(struct job *job);

#endif
