#include "exact_sum.h"
#include "indexing.h"
#include "ops/words.h"

#include <math.h>

/* The back ends' reductions in their order, then one that is made of an addition and a count. */
enum { REDUCE_MEAN = REDUCE_MAX + 1 };

enum { EXACT_EFFORT = 4 };

static const struct op_param reduce = {
    "reduce", "how the values that meet in a cell are combined", PARAM_CHOICE, .fallback = REDUCE_ADD,
    .choices = (const char *const[]){"add", "sub", "mul", "min", "max", "mean", NULL}};

static const struct op_param fill = {"fill", "the value of cells that receive no point; not with base", PARAM_NUMBER,
                                     .presence = PARAM_OPTIONAL};

static const struct op_param deterministic = {
    "deterministic", "the same bits on every device and for any order of the points; floating sums are exact",
    PARAM_BOOL, .fallback = false};

struct plan {
    struct scatter_task task;
    struct settle_task settle;
    bool mean;
    bool is_exact, has_plain_nans; /* what `deterministic` asks of floating sums, and of their minima and maxima */
};

static gridd_status check_shapes(struct job *job, struct scatter_task *task) {
    const struct array *values = job_input(job, "values"), *index = job_input(job, "index");
    gridd_shape whole;
    TRY(target_shape_from_job(job, &whole));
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
    const bool compares = chosen == REDUCE_MIN || chosen == REDUCE_MAX;
    if (compares && dtype_in(values->dtype, COMPLEXES))
        return REFUSE(job, "reduce is %s, but complex values have no order", reduce.choices[chosen]);
    if (job_integer(job, "deterministic") && dtype_in(values->dtype, FLOATS)) {
        if (chosen == REDUCE_MUL)
            return REFUSE(job,
                          "deterministic = true cannot go with reduce = mul of %s, as a product's rounding depends on "
                          "the order of its factors; leave it out, or add logarithms",
                          gridd_dtype_name(values->dtype));
        plan->has_plain_nans = compares;
        plan->is_exact = !compares;
        job->effort = plan->is_exact ? EXACT_EFFORT : 1;
    }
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
        job->return_scratch(job);
    }
    return GRIDD_OK;
}

static gridd_status compute_y(struct job *job, struct plan *plan, const struct array *y) {
    const struct array *base = job_input(job, "base");
    if (base && base != y)
        TRY(job->kernels->copy(&job->call, y->data, base->data, y->bytes));
    if (!base && plan->task.y != y->data) /* the mean of nothing */
        TRY(job->kernels->fill(&job->call, y->data, y->dtype, shape_elements(&y->shape), element_of(y->dtype, 0)));
    TRY(accumulate(job, &plan->task, base && !plan->mean, (struct stage){job->fraction, 1}));
    plan->settle.sums = plan->mean ? plan->task.y : NULL;
    const struct plain_nans_task nans = {y->dtype, plan->task.map.cells, plan->task.features, plan->settle.count,
                                         y->data};
    return plan->has_plain_nans ? job->kernels->exact->plain_nans(&job->call, &nans) : GRIDD_OK;
}

static gridd_status add_exactly(struct job *job, const struct exact_sums *sums, int64_t first, int64_t count) {
    const struct scatter_task *whole = &((const struct plan *)job->plan)->task;
    struct index_map map = whole->map;
    map.index = job_input(job, "index")->data;
    const struct exact_scatter_task task = {.sums = *sums,
                                            .map = index_slice(&map, first, count),
                                            .features = reals_in(whole->dtype, whole->features),
                                            .values = array_at(job_input(job, "values"), first * whole->features),
                                            .subtracts = whole->reduction == REDUCE_SUB};
    return job->kernels->exact->scatter(&job->call, &task);
}

/* Takes all the memory, and says whether y needs the count. Only -0.0 and NaN in a base make it matter whether a cell
 * got no point, or points that change nothing. */
static gridd_status prepare_y(struct job *job, struct plan *plan, struct exact_sum *sum, bool *needs_count) {
    struct scatter_task *task = &plan->task;
    const struct array *base = job_input(job, "base");
    struct survey of_base = EMPTY_SURVEY;
    if ((plan->is_exact || plan->has_plain_nans) && !plan->mean)
        TRY(exact_survey(job, base, &of_base));
    *needs_count =
        plan->mean || plan->settle.has_fill || of_base.has_nonfinite || (plan->is_exact && of_base.has_negative_zero);
    if (plan->is_exact) {
        *sum = (struct exact_sum){.survey = of_base,
                                  .terms_per_value = 1,
                                  .repeats = 1,
                                  .address_bytes = (size_t)task->map.axes * gridd_dtype_bytes(task->map.dtype),
                                  .skips_quickly = true,
                                  .add = add_exactly};
        return exact_sum_prepare(job, sum);
    }
    task->y = job_output(job, "y")->data;
    if (plan->mean && (base || task->y_dtype != task->dtype))
        task->y = job->workspace(job, (size_t)(task->map.cells * task->features) * gridd_dtype_bytes(task->y_dtype));
    return task->y ? GRIDD_OK : job->call.error->status;
}

static gridd_status write_y(struct job *job, struct plan *plan, const struct exact_sum *sum) {
    const struct array *y = job_output(job, "y");
    const struct exact_round_task rounding = {
        .features = reals_in(y->dtype, plan->task.features), .count = plan->settle.count, .is_mean = plan->mean};
    job->fraction = plan->settle.count ? 0.5 : 0;
    TRY(plan->is_exact ? exact_sum_run(job, sum, rounding) : compute_y(job, plan, y));
    plan->settle.y = y->data;
    return plan->settle.sums || plan->settle.has_fill ? job->kernels->settle(&job->call, &plan->settle) : GRIDD_OK;
}

static gridd_status run(struct job *job) {
    struct plan own = *(const struct plan *)job->plan, *plan = &own;
    struct scatter_task *task = &plan->task;
    task->map.index = job_input(job, "index")->data;
    task->values = job_input(job, "values")->data;
    const struct array *y = job_output(job, "y"), *count = job_output(job, "count");
    const bool has_y = y && y->bytes > 0;
    if (job_overwrites(job) || !has_y || plan->is_exact) {
        TRY(index_check_range(job, &task->map));
        if (task->map.out_of_range == OUT_OF_RANGE_ERROR)
            task->map.out_of_range = OUT_OF_RANGE_DROP; /* none is left to find, so the kernels need not wait */
    }
    if (task->map.cells == 0)
        return GRIDD_OK;

    struct exact_sum sum = {0};
    bool needs_count = false;
    if (has_y)
        TRY(prepare_y(job, plan, &sum, &needs_count));
    struct scatter_task counting = {task->map, REDUCE_ADD, GRIDD_I32, GRIDD_I64, 1, NULL, count ? count->data : NULL};
    if (!count && needs_count && !(counting.y = job->workspace(job, (size_t)task->map.cells * sizeof(int64_t))))
        return job->call.error->status;

    job->writing = true;
    plan->settle.count = counting.y;
    if (counting.y)
        TRY(accumulate(job, &counting, false, (struct stage){0, has_y ? 0.5 : 1}));
    return has_y ? write_y(job, plan, &sum) : GRIDD_OK;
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
                {.name = "count", .doc = "[G], int64: the points that each cell received", .dtype = GRIDD_I64}},
    .params = {&reduce, &target_shape, &index_out_of_range, &fill, &deterministic},
    .check = check,
    .run = run,
};
