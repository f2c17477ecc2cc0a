#include "indexing.h"
#include "ops/words.h"

#include <inttypes.h>

static const struct op_param grid_axes = {
    "grid_axes", "how many leading axes of x are the grid; by default 1 for an [M] index, d for an [M, d] one",
    PARAM_INT,   PARAM_OPTIONAL,
    .min = 1,    .max = GRIDD_MAX_RANK};

static const struct op_param fill = {"fill", "what a dropped point yields", PARAM_NUMBER, .fallback = 0};

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x"), *index = job_input(job, "index");
    struct gather_task *task = job->plan = job_allocate(job, sizeof *task);
    if (!task)
        return GRIDD_ENOMEM;
    int64_t axes = index->shape.rank > 1 ? index->shape.extent[1] : 1;
    if (job_param(job, "grid_axes")->given) {
        const int64_t given = job_integer(job, "grid_axes");
        if (given > x->shape.rank || (index->shape.rank > 1 && given != axes))
            return REFUSE(job, "grid_axes is %" PRId64 ", which does not fit x of shape %s and index of shape %s",
                          given, shape_words(&x->shape).text, shape_words(&index->shape).text);
        axes = given;
    }
    if (axes < 1 || axes > x->shape.rank)
        return REFUSE(job, "index has shape %s, but x of shape %s takes 1 to %d coordinates for each point",
                      shape_words(&index->shape).text, shape_words(&x->shape).text, x->shape.rank);

    const gridd_shape grid = shape_slice(&x->shape, 0, (int)axes);
    gridd_shape result = shape_slice(&x->shape, (int)axes - 1, x->shape.rank);
    result.extent[0] = 1;
    *task = (struct gather_task){.dtype = x->dtype, .features = shape_elements(&result)};
    TRY(index_map_from_job(job, &grid, &task->map));
    TRY(element_from_param(job, "fill", x->dtype, &task->fill));
    result.extent[0] = task->map.points;
    job_declare_output(job, "y", x->dtype, &result);
    return GRIDD_OK;
}

static gridd_status run_in_pieces(struct job *job, const struct gather_task *whole) {
    const size_t row_bytes = (size_t)whole->features * gridd_dtype_bytes(whole->dtype);
    const int64_t piece = index_piece(job, &whole->map, row_bytes);
    for (int64_t first = 0; first < whole->map.points; first += piece) {
        if (first > 0)
            TRY(job->yield(job, (double)first / (double)whole->map.points));
        struct gather_task task = *whole;
        task.map = index_slice(&whole->map, first, piece);
        task.y = (char *)whole->y + (size_t)first * row_bytes;
        TRY(index_explain(job, &whole->map, job->kernels->gather(&job->call, &task)));
    }
    return GRIDD_OK;
}

static gridd_status run(struct job *job) {
    struct gather_task task = *(const struct gather_task *)job->plan;
    const struct array *y = job_output(job, "y");
    task.map.index = job_input(job, "index")->data;
    task.x = job_input(job, "x")->data;
    task.y = y->data;
    if (job_overwrites(job) || y->bytes == 0 || task.map.cells == 0)
        TRY(index_check_range(job, &task.map));
    if (y->bytes == 0)
        return GRIDD_OK;
    job->writing = true;
    if (task.map.cells == 0)
        return job->kernels->fill(&job->call, y->data, y->dtype, shape_elements(&y->shape), task.fill);
    return run_in_pieces(job, &task);
}

const struct op op_gather = {
    .name = "gather",
    .summary = "y[j] = x[index[j]]",
    .inputs = {{"x", "[G, F]: the grid's axes, then any feature axes", INTEGERS | REALS | COMPLEXES, .min_rank = 1,
                .required = true},
               INDEX_INPUT},
    .outputs = {{.name = "y", .doc = "[M, F], in the dtype of x"}},
    .params = {&grid_axes, &index_out_of_range, &fill},
    .check = check,
    .run = run,
};
