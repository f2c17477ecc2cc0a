#include "ops/accumulation.h"
#include "ops/grid/geometry.h"

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    struct grid grid = {0};
    TRY(grid_from_job(job, x, &grid));
    const gridd_shape batch = batch_shape(x), one_grid = GRIDD_SHAPE(grid.n[0], grid.n[1], grid.n[2]);
    TRY(job_expect_layout(job, "weights", real_dtype(x->dtype), &batch, "with one for each grid of x"));
    return accumulation_declare(job, real_dtype(x->dtype), &one_grid);
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    struct density_task *task = context;
    task->length = count;
    task->x = array_at(job_input(job, "x"), first);
    task->y_in = accumulation_start(job, first);
    task->y = array_at(job_output(job, "y"), first);
    return job_wrote(job, job->kernels->density(&job->call, task));
}

static gridd_status run(struct job *job) {
    enum { SHORTEST = 64 };
    const struct array *x = job_input(job, "x");
    struct density_task task = {x->dtype, batch_size(x), .stride = shape_elements(&job_output(job, "y")->shape),
                                .beta = accumulation_beta(job).re, .weights = job_input(job, "weights")->data};
    const size_t bytes = (size_t)(task.batch + 1) * SHORTEST * gridd_dtype_bytes(x->dtype);
    return job_in_pieces(job, task.stride, SHORTEST * job_piece(job, (task.stride + SHORTEST - 1) / SHORTEST, bytes),
                         run_piece, &task);
}

const struct op op_density = {
    .name = "density",
    .summary = "y = the sum over b of weights[b] * |x[b]|^2 + beta * y",
    .inputs = {GRIDS_INPUT(FLOATS),
               {"weights", "of the shape of the batch, in the precision of x", REALS, .required = true},
               {.name = "y", .doc = "what beta scales, of the output's shape and dtype", .dtypes = REALS}},
    .outputs = {{"y", "one real grid", .may_replace = "y"}},
    .params = {&accumulation_real_param, &grid_optional_cell, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
