#include "ops/words.h"
#include "products.h"

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x"), *x2 = job_input(job, "x2") ? job_input(job, "x2") : x;
    struct grid grid = {0};
    TRY(grid_from_job(job, x, &grid));
    if (memcmp(x2->shape.extent + x2->shape.rank - 3, grid.n, sizeof grid.n) != 0)
        return REFUSE(job, "x2 has shape %s and x has %s; their last three axes must agree",
                      shape_words(&x2->shape).text, shape_words(&x->shape).text);
    struct overlap_task *task = job->plan = job_allocate(job, sizeof *task);
    if (!task)
        return GRIDD_ENOMEM;
    *task = (struct overlap_task){x->dtype, batch_size(x), batch_size(x2), .stride = grid_points(&grid)};
    TRY(product_check(job, task->rows, task->columns, task->stride));
    TRY(grid_volume_element(job, &grid, &task->scale));
    const gridd_shape rows = batch_shape(x), columns = batch_shape(x2);
    gridd_shape result;
    TRY(shape_join(job, &rows, &columns, &result));
    job_declare_output(job, "y", x->dtype, &result);
    return GRIDD_OK;
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    struct overlap_task *task = context;
    task->length = count;
    task->accumulates = first > 0;
    task->x = array_at(job_input(job, "x"), first);
    task->x2 = array_at(job_input(job, "x2"), first);
    if (task->x2 == task->x && task->rows == task->columns)
        task->x2 = NULL;
    return job_wrote(job, job->kernels->overlap(&job->call, task));
}

static gridd_status run(struct job *job) {
    struct overlap_task task = *(const struct overlap_task *)job->plan;
    task.y = job_output(job, "y")->data;
    if (!task.y)
        return GRIDD_OK;
    const int64_t piece = product_piece(job, task.dtype, task.rows, task.columns, task.stride);
    return job_in_pieces(job, task.stride, piece, run_piece, &task);
}

const struct op op_overlap = {
    .name = "overlap",
    .summary = "y[a, b] = the integral of conj(x[a]) * x2[b] over the cell",
    .inputs = {GRIDS_INPUT(FLOATS), {"x2", "grids like those of x; by default x itself", FLOATS, 3, .dtype_of = "x"}},
    .outputs = {{.name = "y", .doc = "with the batch axes of x, then those of x2"}},
    .params = {&grid_cell, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
