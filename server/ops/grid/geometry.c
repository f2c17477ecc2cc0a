#include "geometry.h"
#include "ops/words.h"
#include "vectors.h"

#include <inttypes.h>
#include <math.h>

enum { PERIODIC, ZERO };

#define CELL_DOC "row c is the cell vector along array axis c, in any unit of length"

const struct op_param grid_cell = {"cell", CELL_DOC, PARAM_REAL, PARAM_REQUIRED, .length = 3, .columns = 3};

const struct op_param grid_optional_cell = {
    "cell", CELL_DOC "; checked, but not needed", PARAM_REAL, PARAM_OPTIONAL, .length = 3, .columns = 3};

const struct op_param grid_boundary = {
    "boundary",           "what lies beyond the ends of each axis",
    PARAM_CHOICE,         .length = 3,
    .fallback = PERIODIC, .choices = (const char *const[]){"periodic", "zero", NULL}};

const struct op_param grid_kpoint = {"kpoint", "the Bloch vector, in units of the reciprocal cell", PARAM_REAL,
                                     .length = 3};

static wide length_of(const wide vector[3]) {
    return sqrtl(dot(vector, vector, 3));
}

static gridd_status set_steps(struct job *job, const double *cell, struct grid *grid) {
    for (int c = 0; c < 3; c++)
        for (int v = 0; v < 3; v++)
            grid->step[c][v] = cell[3 * c + v] / (wide)grid_intervals(grid, c);
    wide normal[3];
    cross(grid->step[0], grid->step[1], normal);
    const wide box = length_of(grid->step[0]) * length_of(grid->step[1]) * length_of(grid->step[2]);
    if (!(fabsl(dot(normal, grid->step[2], 3)) > 1e-12L * box))
        return REFUSE(job, "cell is singular: its three rows must span a volume");
    return GRIDD_OK;
}

gridd_status grid_from_shape(struct job *job, const char *name, gridd_dtype dtype, const gridd_shape *shape,
                             struct grid *grid) {
    for (int c = 0; c < 3; c++) {
        grid->n[c] = shape->extent[shape->rank - 3 + c];
        grid->periodic[c] = job_param(job, "boundary")->integers[c] == PERIODIC;
        grid->kpoint[c] = job_param(job, "kpoint")->reals[c];
        if (grid->n[c] < 1)
            return REFUSE(job, "%s has shape %s; each of its last three axes needs at least one point", name,
                          shape_words(shape).text);
        if (grid->kpoint[c] != 0 && !grid->periodic[c])
            return REFUSE(job, "kpoint is %g along axis %d, whose boundary is zero; it must be 0 there",
                          grid->kpoint[c], c);
        if (grid->kpoint[c] != 0 && dtype_in(dtype, REALS))
            return REFUSE(job, "kpoint is not zero but x has the real dtype %s; make x complex",
                          gridd_dtype_name(dtype));
    }
    const struct value *cell = job_param(job, "cell");
    return cell->given ? set_steps(job, cell->reals, grid) : GRIDD_OK;
}

gridd_status grid_from_job(struct job *job, const struct array *x, struct grid *grid) {
    return grid_from_shape(job, "x", x->dtype, &x->shape, grid);
}

gridd_status grid_coarsen(struct job *job, const struct grid *fine, struct grid *coarse) {
    *coarse = *fine;
    for (int c = 0; c < 3; c++) {
        if (grid_intervals(fine, c) % 2 != 0 || fine->n[c] < 2)
            return REFUSE(job,
                          "the grid of x cannot be coarsened: its shape has %" PRId64 " points along axis %d, and %s",
                          fine->n[c], c,
                          fine->periodic[c] ? "a periodic axis needs an even number"
                                            : "a zero axis needs an odd number, from 3 on");
        coarse->n[c] = fine->n[c] / 2;
        for (int v = 0; v < 3; v++)
            coarse->step[c][v] *= 2;
    }
    return GRIDD_OK;
}

gridd_status grid_volume_element(struct job *job, const struct grid *grid, double *volume) {
    wide normal[3];
    cross(grid->step[0], grid->step[1], normal);
    *volume = (double)fabsl(dot(normal, grid->step[2], 3));
    return isnormal(*volume) ? GRIDD_OK : REFUSE(job, "cell has a volume that float64 cannot hold; use other units");
}

bool grid_axis_is_orthogonal(const struct grid *grid, int axis) {
    for (int turn = 1; turn < 3; turn++) {
        const wide *a = grid->step[axis], *b = grid->step[(axis + turn) % 3];
        if (fabsl(dot(a, b, 3)) > 1e-9L * length_of(a) * length_of(b))
            return false;
    }
    return true;
}

bool grid_is_orthogonal(const struct grid *grid) {
    return grid_axis_is_orthogonal(grid, 0) && grid_axis_is_orthogonal(grid, 1);
}

struct complex_number grid_phase(const struct grid *grid, int axis, int64_t periods) {
    const double k = remainder(grid->kpoint[axis], 1), product = k * (double)periods;
    const double turns = remainder(product, 1) + fma(k, (double)periods, -product);
    return (struct complex_number){cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
}

void grid_vector(const struct grid *grid, const int64_t offset[3], wide vector[3]) {
    for (int v = 0; v < 3; v++)
        vector[v] = (wide)offset[0] * grid->step[0][v] + (wide)offset[1] * grid->step[1][v] +
                    (wide)offset[2] * grid->step[2][v];
}
