#include "indexing.h"
#include "ops/words.h"

#include <math.h>

/* The back ends' reductions in their order, then one that is made of an addition and a count. */
enum { REDUCE_MEAN = REDUCE_MAX + 1 };

static const struct op_param reduce = {
    "reduce", "how the values that meet in a cell are combined", PARAM_CHOICE, .fallback = REDUCE_ADD,
    .choices = (const char *const[]){"add", "sub", "mul", "min", "max", "mean", NULL}};

static const struct op_param shape = {"shape", "[G, F], the whole shape of y; give either this or base", PARAM_SHAPE,
                                      PARAM_OPTIONAL, .length = ANY_LENGTH};

static const struct op_param fill = {"fill", "the value of cells that receive no point; not with base", PARAM_NUMBER,
                                     .presence = PARAM_OPTIONAL};

static const struct op_param deterministic = {
    "deterministic", "the same bits on every run; this version accepts only false", PARAM_BOOL, .fallback = false};

struct plan {
    struct scatter_task task;
    struct settle_task settle;
    bool mean;
};

static gridd_status find_shape(struct job *job, gridd_shape *whole) {
    const struct array *base = job_input(job, "base"), *values = job_input(job, "values");
    const struct value *given = job_param(job, "shape");
    if (given->given == (base != NULL))
        return REFUSE(job, "give either the input base or the parameter shape, %s", base ? "not both" : "for y");
    if (base) {
        *whole = base->shape;
        return job_expect_layout(job, "base", values->dtype, whole, "like values");
    }
    *whole = (gridd_shape){.rank = given->length};
    memcpy(whole->extent, given->integers, (size_t)given->length * sizeof(int64_t));
    if (gridd_array_bytes(values->dtype, whole) < 0)
        return FAIL(job->call.error, GRIDD_ETOOLARGE, "shape %s is too large: its size overflows 64 bits",
                    shape_words(whole).text);
    return GRIDD_OK;
}

static gridd_status check_shapes(struct job *job, struct scatter_task *task) {
    const struct array *values = job_input(job, "values"), *index = job_input(job, "index");
    gridd_shape whole;
    TRY(find_shape(job, &whole));
    const gridd_shape features = shape_slice(&values->shape, 1, values->shape.rank);
    const int axes = whole.rank - features.rank;
    const gridd_shape tail = shape_slice(&whole, axes > 0 ? axes : 0, whole.rank);
    if (axes < 1 || !shape_equal(&tail, &features))
        return REFUSE(job, "y would have shape %s; for values of shape %s it must be a grid followed by their features",
                      shape_words(&whole).text, shape_words(&values->shape).text);
    if (index->shape.extent[0] != values->shape.extent[0])
        return REFUSE(job, "index has shape %s and values has shape %s; both need one row for each point",
                      shape_words(&index->shape).text, shape_words(&values->shape).text);
    const gridd_shape grid = shape_slice(&whole, 0, axes);
    task->features = shape_elements(&features);
    job_declare_output(job, "y", values->dtype, &whole);
    job_declare_output(job, "count", GRIDD_I64, &grid);
    return index_map_from_job(job, &grid, &task->map);
}

static gridd_status check(struct job *job) {
    const struct array *values = job_input(job, "values");
    const int64_t chosen = job_integer(job, "reduce");
    struct plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan)
        return GRIDD_ENOMEM;
    if (job_integer(job, "deterministic"))
        return REFUSE(job, "deterministic = true is not available in gridd " GRIDD_VERSION "; leave it out");
    if ((chosen == REDUCE_MIN || chosen == REDUCE_MAX) && dtype_in(values->dtype, COMPLEXES))
        return REFUSE(job, "reduce is %s, but complex values have no order", reduce.choices[chosen]);
    plan->mean = chosen == REDUCE_MEAN;
    plan->task = (struct scatter_task){.reduction = plan->mean ? REDUCE_ADD : (enum reduction)chosen,
                                       .dtype = values->dtype,
                                       .y_dtype = plan->mean && values->dtype == GRIDD_I32 ? GRIDD_I64 : values->dtype};
    TRY(check_shapes(job, &plan->task));
    plan->settle = (struct settle_task){.dtype = values->dtype,
                                        .cells = plan->task.map.cells,
                                        .features = plan->task.features,
                                        .has_fill = job_param(job, "fill")->given};
    if (plan->settle.has_fill && job_input(job, "base"))
        return REFUSE(job, "fill cannot go with base, whose values stay in the cells that receive no point");
    return plan->settle.has_fill ? element_from_param(job, "fill", values->dtype, &plan->settle.fill) : GRIDD_OK;
}

static union element start_value(enum reduction reduction, gridd_dtype dtype) {
    if (reduction != REDUCE_MIN && reduction != REDUCE_MAX)
        return element_of(dtype, reduction == REDUCE_MUL ? 1 : 0);
    const bool least = reduction == REDUCE_MIN;
    if (dtype == GRIDD_I32)
        return (union element){.i32 = least ? INT32_MAX : INT32_MIN};
    if (dtype == GRIDD_I64)
        return (union element){.i64 = least ? INT64_MAX : INT64_MIN};
    return element_of(dtype, least ? INFINITY : -INFINITY);
}

/* One of a job's passes over the points, and the part of the job's time that it stands for. */
struct stage {
    double from, to;
};

/* Scatters into whole->y, first set to the reduction's start value unless `keep`. */
static gridd_status accumulate(struct job *job, const struct scatter_task *whole, bool keep, struct stage stage) {
    const struct index_map *map = &whole->map;
    if (!keep)
        TRY(job->kernels->fill(&job->call, whole->y, whole->y_dtype, map->cells * whole->features,
                               start_value(whole->reduction, whole->y_dtype)));
    const size_t row_bytes = whole->values ? (size_t)whole->features * gridd_dtype_bytes(whole->dtype) : 0;
    int64_t piece = index_piece(job, map, row_bytes);
    while (piece / 2 < map->cells && piece < map->points) /* the fast methods go through the grid for each piece */
        piece *= 2;
    for (int64_t first = 0; first < map->points; first += piece) {
        if (first > 0)
            TRY(job->yield(job, stage.from + (stage.to - stage.from) * (double)first / (double)map->points));
        struct scatter_task task = *whole;
        task.map = index_slice(map, first, piece);
        task.values = whole->values ? (const char *)whole->values + (size_t)first * row_bytes : NULL;
        TRY(index_explain(job, map, job->kernels->scatter(&job->call, &task)));
    }
    return GRIDD_OK;
}

static gridd_status compute_y(struct job *job, struct plan *plan, const struct array *y) {
    const struct array *base = job_input(job, "base");
    if (base && base != y)
        TRY(job->kernels->copy(&job->call, y->data, base->data, y->bytes));
    if (!base && plan->task.y != y->data) /* the mean of nothing */
        TRY(job->kernels->fill(&job->call, y->data, y->dtype, shape_elements(&y->shape), element_of(y->dtype, 0)));
    TRY(accumulate(job, &plan->task, base && !plan->mean, (struct stage){plan->settle.count ? 0.5 : 0, 1}));
    if (!plan->mean && !plan->settle.has_fill)
        return GRIDD_OK;
    plan->settle.sums = plan->mean ? plan->task.y : NULL;
    plan->settle.y = y->data;
    return job->kernels->settle(&job->call, &plan->settle);
}

static gridd_status run(struct job *job) {
    struct plan own = *(const struct plan *)job->plan, *plan = &own;
    struct scatter_task *task = &plan->task;
    task->map.index = job_input(job, "index")->data;
    task->values = job_input(job, "values")->data;
    const struct array *y = job_output(job, "y"), *count = job_output(job, "count");
    const bool has_y = y && y->bytes > 0;
    if (job_overwrites(job) || !has_y) {
        TRY(index_check_range(job, &task->map));
        if (task->map.out_of_range == OUT_OF_RANGE_ERROR)
            task->map.out_of_range = OUT_OF_RANGE_DROP; /* none is left to find, so the kernels need not wait */
    }
    if (task->map.cells == 0)
        return GRIDD_OK;

    struct scatter_task counting = {task->map, REDUCE_ADD, GRIDD_I32, GRIDD_I64, 1, NULL, count ? count->data : NULL};
    if (!count && has_y && (plan->mean || plan->settle.has_fill) &&
        !(counting.y = job->call.scratch(&job->call, (size_t)task->map.cells * sizeof(int64_t))))
        return job->call.error->status;
    task->y = has_y ? y->data : NULL;
    const bool sums_apart = has_y && plan->mean && (job_input(job, "base") || task->y_dtype != task->dtype);
    const size_t sum_bytes = (size_t)(task->map.cells * task->features) * gridd_dtype_bytes(task->y_dtype);
    if (sums_apart && !(task->y = job->call.scratch(&job->call, sum_bytes)))
        return job->call.error->status;

    job->writing = true;
    plan->settle.count = counting.y;
    if (counting.y)
        TRY(accumulate(job, &counting, false, (struct stage){0, has_y ? 0.5 : 1}));
    return has_y ? compute_y(job, plan, y) : GRIDD_OK;
}

const struct op op_scatter = {
    .name = "scatter",
    .summary = "y[index[j]] += values[j], or another reduction",
    .inputs = {INDEX_INPUT,
               {"values", "[M, F]: one row for each point, with any feature axes", INTEGERS | REALS | COMPLEXES,
                .min_rank = 1, .required = true},
               {"base", "[G, F]: what y starts from, in the dtype of values", INTEGERS | REALS | COMPLEXES,
                .min_rank = 1, .dtype_of = "values"}},
    .outputs = {{"y", "[G, F], in the dtype of values", .may_replace = "base"},
                {.name = "count", .doc = "[G], int64: the points that each cell received"}},
    .params = {&reduce, &shape, &index_out_of_range, &fill, &deterministic},
    .check = check,
    .run = run,
};
