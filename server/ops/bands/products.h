/* What overlap and rotate share: both are matrix products, cut into pieces along the grid. */
#ifndef OPS_BANDS_PRODUCTS_H
#define OPS_BANDS_PRODUCTS_H

#include "ops/grid/geometry.h"

/* Refuses sizes that the libraries cannot take, and sets the job's effort. */
gridd_status product_check(struct job *job, int64_t rows, int64_t columns, int64_t points);

/* How many of a grid's points to take between two yields. */
int64_t product_piece(const struct job *job, gridd_dtype dtype, int64_t rows, int64_t columns, int64_t points);

#endif
