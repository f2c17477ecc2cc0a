/* restrict and interpolate. */
#include "regrid.h"

static const struct op_param order = {
    "order", "2, 4, 6 or 8: the points that a midpoint is found from", PARAM_INT, .fallback = 2, .min = 2, .max = 8};

struct regrid_task regrid_task_for(const struct grid *coarse, gridd_dtype dtype, int points, bool refines) {
    struct regrid_task task = {.dtype = dtype, .refines = refines, .order = points};
    for (int c = 0; c < 3; c++) {
        task.n[c] = coarse->n[c];
        task.periodic[c] = coarse->periodic[c];
        task.phase[c] = grid_phase(coarse, c, 1);
    }
    return task;
}

static gridd_status check_as(struct job *job, bool refines) {
    const struct array *x = job_input(job, "x");
    const int points = (int)job_integer(job, "order");
    if (points % 2 != 0)
        return REFUSE(job, "order is %d; it must be 2, 4, 6 or 8", points);
    struct grid given = {0};
    TRY(grid_from_job(job, x, &given));
    struct grid coarse = given;
    if (!refines)
        TRY(grid_coarsen(job, &given, &coarse));
    struct regrid_task *task = job->plan = job_allocate(job, sizeof *task);
    if (!task)
        return GRIDD_ENOMEM;
    *task = regrid_task_for(&coarse, x->dtype, points, refines);
    gridd_shape result = x->shape;
    for (int c = 0; c < 3; c++)
        result.extent[result.rank - 3 + c] = refines ? 2 * coarse.n[c] + !coarse.periodic[c] : coarse.n[c];
    job_declare_output(job, "y", x->dtype, &result);
    return GRIDD_OK;
}

static gridd_status check_restrict(struct job *job) {
    return check_as(job, false);
}

static gridd_status check_interpolate(struct job *job) {
    return check_as(job, true);
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    const struct array *x = job_input(job, "x"), *y = job_output(job, "y");
    struct regrid_task *task = context;
    task->batch = count;
    task->x = grid_at(x, first);
    task->y = grid_at(y, first);
    return job_wrote(job, job->kernels->regrid(&job->call, task));
}

static gridd_status run(struct job *job) {
    struct regrid_task task = *(const struct regrid_task *)job->plan;
    const struct array *fine = task.refines ? job_output(job, "y") : job_input(job, "x");
    return job_in_pieces(job, batch_size(fine), batch_piece(job, fine), run_piece, &task);
}

#define PARAMS {&order, &grid_optional_cell, &grid_boundary, &grid_kpoint}

const struct op op_restrict = {
    .name = "restrict",
    .summary = "x on a grid with half as many intervals along each axis",
    .inputs = {GRIDS_INPUT(FLOATS)},
    .outputs = {{.name = "y", .doc = "with n points for the 2 n of a periodic axis, or the 2 n + 1 of a zero one"}},
    .params = PARAMS,
    .check = check_restrict,
    .run = run,
};

const struct op op_interpolate = {
    .name = "interpolate",
    .summary = "x on a grid with twice as many intervals along each axis",
    .inputs = {GRIDS_INPUT(FLOATS)},
    .outputs = {{.name = "y",
                 .doc = "with 2 n points for the n of a periodic axis, and 2 n + 1 for those of a zero one"}},
    .params = PARAMS,
    .check = check_interpolate,
    .run = run,
};
