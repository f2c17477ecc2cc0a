/* What project and expand share: localised functions, tabulated on boxes. The boxes are checked on the host, and
 * kernels get only that copy, so nothing that a client writes later can steer them. */
#ifndef OPS_BANDS_BOXES_H
#define OPS_BANDS_BOXES_H

#include "ops/grid/geometry.h"

#define BOXES_INPUTS                                                                                                   \
    {"boxes", "[K, 7]: each row is a box's corner[3], its size[3], and its count of functions", 1 << GRIDD_I32,        \
     .required = true, .steers = true},                                                                                \
    {                                                                                                                  \
        "values", "box after box, a block [count, size0, size1, size2]; one axis, in the precision of x", REALS,       \
            .required = true                                                                                           \
    }

/* Checks those two inputs, and makes job->plan a boxes_task without arrays or batch. */
gridd_status boxes_plan(struct job *job, const struct grid *grid, gridd_dtype dtype);

/* How many of the `grids` to take between two yields. */
int64_t boxes_piece(const struct job *job, const struct array *grids);

/* Fills in the task's index. */
gridd_status boxes_index(struct job *job, struct boxes_task *task);

#endif
