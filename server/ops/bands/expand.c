#include "boxes.h"
#include "ops/accumulation.h"
#include "ops/words.h"

#include <inttypes.h>

static const struct op_param shape = {"shape", "of a grid: n0, n1, n2", PARAM_SHAPE, PARAM_REQUIRED,
                                      .length = ANY_LENGTH};

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    const struct value *given = job_param(job, "shape");
    if (given->length != 3)
        return REFUSE(job, "shape is a list of %d; it must have the three extents of a grid", given->length);
    const gridd_shape one_grid = GRIDD_SHAPE(given->integers[0], given->integers[1], given->integers[2]);
    if (gridd_array_bytes(x->dtype, &one_grid) < 0)
        return FAIL(job->call.error, GRIDD_ETOOLARGE, "shape is too large: the size of %s overflows 64 bits",
                    shape_words(&one_grid).text);
    struct grid grid = {0};
    TRY(grid_from_shape(job, "the output", x->dtype, &one_grid, &grid));
    TRY(boxes_plan(job, &grid, x->dtype));
    struct boxes_task *task = job->plan;
    if (x->shape.extent[x->shape.rank - 1] != task->functions)
        return REFUSE(job,
                      "x has shape %s, but the counts of boxes add up to %" PRId64
                      "; its last axis needs one entry for each function",
                      shape_words(&x->shape).text, task->functions);
    TRY(boxes_index(job, task));
    task->beta = accumulation_beta(job);
    const gridd_shape batch = shape_slice(&x->shape, 0, x->shape.rank - 1);
    gridd_shape result;
    TRY(shape_join(job, &batch, &one_grid, &result));
    return accumulation_declare(job, x->dtype, &result);
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    struct boxes_task *task = context;
    task->batch = count;
    task->x = array_at(job_input(job, "x"), first * task->functions);
    task->y_in = accumulation_start(job, first * task->n[0] * task->n[1] * task->n[2]);
    task->y = grid_at(job_output(job, "y"), first);
    return job_wrote(job, job->kernels->expand(&job->call, task));
}

static gridd_status run(struct job *job) {
    struct boxes_task task = *(const struct boxes_task *)job->plan;
    const struct array *y = job_output(job, "y");
    task.values = job_input(job, "values")->data;
    return job_in_pieces(job, batch_size(y), boxes_piece(job, y), run_piece, &task);
}

const struct op op_expand = {
    .name = "expand",
    .summary = "y[b] = the sum over m of x[b, m] times the localised function m + beta * y[b]",
    .inputs = {{"x", "coefficients on the last axis; any axes before it are a batch", FLOATS, 1, .required = true},
               BOXES_INPUTS,
               ACCUMULATED_INPUT},
    .outputs = {{"y", "with the batch axes of x, then the grid", .may_replace = "y"}},
    .params = {&shape, &accumulation_param, &grid_optional_cell, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
