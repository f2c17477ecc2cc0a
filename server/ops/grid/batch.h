/* An array of three or more axes, seen as a batch of grids. */
#ifndef OPS_GRID_BATCH_H
#define OPS_GRID_BATCH_H

#include "ops/job.h"

gridd_shape batch_shape(const struct array *x);
int64_t batch_size(const struct array *x);

/* How many grids to take between two yields. */
int64_t batch_piece(const struct job *job, const struct array *x);

size_t grid_bytes(const struct array *x);
void *grid_at(const struct array *x, int64_t number);

#endif
