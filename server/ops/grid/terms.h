/* A stencil's terms on one grid, in the form that back ends take. */
#ifndef OPS_GRID_TERMS_H
#define OPS_GRID_TERMS_H

#include "directions.h"

struct stencil_plan {
    struct grid grid;
    struct stencil_term *terms;
    int term_count;
    struct complex_number phase[3]; /* of one period along each axis */
};

enum { LAPLACIAN_TERMS = 1 + 2 * MAX_RADIUS * MAX_DIRECTIONS };

/* It lasts as long as the job. NULL, with the error set, if memory is short. */
struct stencil_plan *terms_new(struct job *job, const struct grid *grid, int max_terms);

/* Adds weight * x[i + offset], for any offset. */
void terms_add(struct stencil_plan *plan, const int64_t offset[3], struct complex_number weight);
void terms_add_centre(struct stencil_plan *plan, wide weight);
/* Adds the terms at j and -j times `direction`. */
void terms_add_pair(struct stencil_plan *plan, const int64_t direction[3], int j, wide forward, wide backward);
/* Adds `factor` times the central Laplacian. */
void terms_add_laplacian(struct stencil_plan *plan, int radius, wide factor);

/* Comes last: sorts the terms, and adds up those with the same offset. */
void terms_merge(struct stencil_plan *plan);

/* The merged terms of shift + factor * Laplacian. */
struct stencil_plan *terms_of_shifted_laplacian(struct job *job, const struct grid *grid, int radius, wide shift,
                                                wide factor);

/* factor * Laplacian, without its batch and arrays. */
struct differences_task laplacian_by_differences(const struct grid *grid, int radius, wide factor);

/* The central Laplacian's weight at offset 0, before any term has wrapped onto it. */
wide laplacian_centre(const struct grid *grid, int radius);

/* y = S x */
struct stencil_task terms_task(const struct stencil_plan *plan, gridd_dtype dtype, int64_t batch, const void *x,
                               void *y);

#endif
