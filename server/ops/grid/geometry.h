/* The grid that a job's last three axes stand for: its cell, boundaries and Bloch vector. */
#ifndef OPS_GRID_GEOMETRY_H
#define OPS_GRID_GEOMETRY_H

#include "ops/job.h"

/* Weights are worked out in extended precision and range, so that any unit of length gives the same digits. */
typedef long double wide;

struct grid {
    int64_t n[3];
    bool periodic[3];
    double kpoint[3];
    wide step[3][3]; /* row c is the step along array axis c; set if the job has a cell */
};

extern const struct op_param grid_cell, grid_optional_cell, grid_boundary, grid_kpoint;

/* Reads and checks those parameters, for the grids in `x`. */
gridd_status grid_from_job(struct job *job, const struct array *x, struct grid *grid);

bool grid_is_orthogonal(const struct grid *grid);

/* exp(2 pi i kpoint[axis] periods), accurate for any number of periods up to 2^53. */
struct complex_number grid_phase(const struct grid *grid, int axis, int64_t periods);

/* The Cartesian vector of an offset. */
void grid_vector(const struct grid *grid, const int64_t offset[3], wide vector[3]);

#endif
