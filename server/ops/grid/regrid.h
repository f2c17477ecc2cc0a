/* What restrict and interpolate share with the operations that are built on them. */
#ifndef OPS_GRID_REGRID_H
#define OPS_GRID_REGRID_H

#include "geometry.h"

/* To or from the coarse grid, with midpoints found from so many `points`. The batch and the arrays are left to set. */
struct regrid_task regrid_task_for(const struct grid *coarse, gridd_dtype dtype, int points, bool refines);

#endif
