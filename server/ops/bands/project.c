#include "boxes.h"

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    struct grid grid = {0};
    TRY(grid_from_job(job, x, &grid));
    TRY(boxes_plan(job, &grid, x->dtype));
    struct boxes_task *task = job->plan;
    TRY(grid_volume_element(job, &grid, &task->scale));
    gridd_shape result = batch_shape(x);
    result.extent[result.rank++] = task->functions;
    job_declare_output(job, "y", x->dtype, &result);
    return GRIDD_OK;
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    struct boxes_task *task = context;
    task->batch = count;
    task->x = grid_at(job_input(job, "x"), first);
    task->y = array_at(job_output(job, "y"), first * task->functions);
    return job_wrote(job, job->kernels->project(&job->call, task));
}

static gridd_status run(struct job *job) {
    struct boxes_task task = *(const struct boxes_task *)job->plan;
    const struct array *x = job_input(job, "x");
    task.values = job_input(job, "values")->data;
    return task.functions > 0 ? job_in_pieces(job, batch_size(x), boxes_piece(job, x), run_piece, &task) : GRIDD_OK;
}

const struct op op_project = {
    .name = "project",
    .summary = "y[b, m] = the integral of x[b] times the localised function m",
    .inputs = {GRIDS_INPUT(FLOATS), BOXES_INPUTS},
    .outputs = {{.name = "y", .doc = "with the batch axes of x, then one for the functions"}},
    .params = {&grid_cell, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
