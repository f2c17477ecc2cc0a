/* combine, multiply and divide: arithmetic on arrays that are broadcast together, as in NumPy. */
#include "ops/job.h"
#include "ops/words.h"

static const struct op_param alpha = {"alpha", "scales a * x", PARAM_COMPLEX, .fallback = 1};
static const struct op_param beta = {"beta", "scales b * x2", PARAM_COMPLEX, .fallback = 1};
static const struct op_param offset = {"offset", "is added to every element", PARAM_COMPLEX, .fallback = 0};

static const struct op_param dtype = {
    "dtype", "of y, in the precision of x; by default complex only if an input is", PARAM_CHOICE, PARAM_OPTIONAL,
    .choices = (const char *const[]){"float32", "float64", "complex64", "complex128", NULL}};

struct plan {
    const char *inputs[OPERAND_COUNT]; /* the name of each operand */
    struct combine_task task;
};

/* Counting from the last axis, with 1 for those that the shape lacks. */
static int64_t extent_from_end(const gridd_shape *shape, int back) {
    return back < shape->rank ? shape->extent[shape->rank - 1 - back] : 1;
}

static gridd_status broadcast(struct job *job, const char *name, const gridd_shape *own, gridd_shape *shape) {
    gridd_shape both = {.rank = own->rank > shape->rank ? own->rank : shape->rank};
    for (int back = 0; back < both.rank; back++) {
        const int64_t a = extent_from_end(own, back), b = extent_from_end(shape, back);
        if (a != b && a != 1 && b != 1)
            return REFUSE(
                job,
                "%s has shape %s, which does not broadcast with %s: counting from the last axis, extents must "
                "agree or be 1. One number for each of B grids has shape [B, 1, 1, 1]",
                name, shape_words(own).text, shape_words(shape).text);
        both.extent[both.rank - 1 - back] = a == 1 ? b : a;
    }
    *shape = both;
    return GRIDD_OK;
}

/* Neighbouring axes along which the same operands are repeated become one. */
static void lay_out(const struct job *job, const gridd_shape *shape, struct plan *plan) {
    struct combine_task *task = &plan->task;
    unsigned varying[GRIDD_MAX_RANK] = {0}; /* for each axis, a bit for each operand */
    for (int back = shape->rank - 1; back >= 0; back--) {
        unsigned bits = 0;
        for (int k = 0; k < OPERAND_COUNT; k++) {
            const struct array *input = job_input(job, plan->inputs[k]);
            bits |= (unsigned)(input && extent_from_end(&input->shape, back) > 1) << k;
        }
        if (bits != 0 && (task->rank == 0 || varying[task->rank - 1] != bits)) {
            varying[task->rank] = bits;
            task->extent[task->rank++] = 1;
        }
        if (bits != 0)
            task->extent[task->rank - 1] *= extent_from_end(shape, back);
    }
    if (task->rank == 0)
        task->extent[task->rank++] = 1;
    for (int k = 0; k < OPERAND_COUNT; k++) {
        int64_t stride = 1;
        for (int axis = task->rank - 1; axis >= 0; axis--) {
            if (varying[axis] >> k & 1) {
                task->operands[k].stride[axis] = stride;
                stride *= task->extent[axis];
            }
        }
    }
}

static struct complex_number number_or(const struct job *job, const char *name, double fallback) {
    const struct value *value = job_param(job, name);
    return value->complexes ? value->complexes[0] : (struct complex_number){fallback, 0};
}

/* The type never follows a coefficient's value, or a job that serves one phase would be refused for another. */
static gridd_status check_dtype(struct job *job, struct combine_task *task) {
    const gridd_dtype widest = complex_dtype(task->dtype);
    const gridd_dtype wanted =
        job_param(job, "dtype")->given ? (gridd_dtype)(GRIDD_F32 + job_integer(job, "dtype")) : task->dtype;
    if (wanted != task->dtype && wanted != widest)
        return REFUSE(job, "dtype is %s, but the inputs give %s; cast the result with copy", gridd_dtype_name(wanted),
                      gridd_dtype_name(task->dtype));
    task->dtype = wanted;
    if (wanted == widest || (task->alpha.im == 0 && task->beta.im == 0 && task->offset.im == 0))
        return GRIDD_OK;
    return REFUSE(job, "%s is complex but the inputs are real; set dtype to %s",
                  task->alpha.im != 0 ? "alpha" : (task->beta.im != 0 ? "beta" : "offset"), gridd_dtype_name(widest));
}

static gridd_status check_operands(struct job *job, struct plan given) {
    struct plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan)
        return GRIDD_ENOMEM;
    *plan = given;
    struct combine_task *task = &plan->task;
    task->alpha = number_or(job, "alpha", 1);
    task->beta = number_or(job, "beta", 1);
    task->offset = number_or(job, "offset", 0);
    const gridd_dtype real = real_dtype(job_input(job, "x")->dtype);
    bool is_complex = false;
    gridd_shape shape = {0};
    for (int k = 0; k < OPERAND_COUNT; k++) {
        const struct array *input = job_input(job, plan->inputs[k]);
        if (!input)
            continue;
        if (real_dtype(input->dtype) != real)
            return REFUSE(job,
                          "%s has dtype %s; it must be %s or %s, in the precision of x. Cast one of them with copy",
                          plan->inputs[k], gridd_dtype_name(input->dtype), gridd_dtype_name(real),
                          gridd_dtype_name(complex_dtype(real)));
        task->operands[k].is_complex = dtype_is_complex(input->dtype);
        is_complex |= task->operands[k].is_complex;
        TRY(broadcast(job, plan->inputs[k], &input->shape, &shape));
    }
    task->dtype = is_complex ? complex_dtype(real) : real;
    TRY(check_dtype(job, task));
    if (gridd_array_bytes(task->dtype, &shape) > 0)
        lay_out(job, &shape, plan);
    job_declare_output(job, "y", task->dtype, &shape);
    return GRIDD_OK;
}

static gridd_status check_combine(struct job *job) {
    const struct complex_number scale = job_param(job, "beta")->complexes[0];
    if (!job_input(job, "x2") && (job_input(job, "b") || scale.re != 1 || scale.im != 0))
        return REFUSE(job, "the input x2 is missing: it is what b and beta scale");
    return check_operands(job, (struct plan){.inputs = {"x", "a", "x2", "b"}});
}

static gridd_status check_multiply(struct job *job) {
    return check_operands(job, (struct plan){.inputs = {"x", "x2", "", ""}});
}

static gridd_status check_divide(struct job *job) {
    return check_operands(job, (struct plan){.inputs = {"x", "", "x2", ""}, .task.divides = true});
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    struct combine_task *task = context;
    task->first = first;
    task->count = count;
    return job_wrote(job, job->kernels->combine(&job->call, task));
}

static gridd_status run(struct job *job) {
    const struct plan *plan = job->plan;
    const struct array *y = job_output(job, "y");
    struct combine_task task = plan->task;
    for (int k = 0; k < OPERAND_COUNT; k++)
        task.operands[k].data = array_at(job_input(job, plan->inputs[k]), 0);
    task.y = y->data;
    const int64_t count = shape_elements(&y->shape);
    return job_in_pieces(job, count, job_piece(job, count, 2 * gridd_dtype_bytes(y->dtype)), run_piece, &task);
}

#define FIRST_INPUT                                                                                                    \
    {"x", "real or complex; all inputs have its precision, and are broadcast together", FLOATS, .required = true}
#define OUTPUTS                                                                                                        \
    {                                                                                                                  \
        {                                                                                                              \
            "y", "complex if an input is", .may_replace_any = true                                                     \
        }                                                                                                              \
    }

const struct op op_combine = {
    .name = "combine",
    .summary = "y = alpha * a * x + beta * b * x2 + offset, element by element",
    .inputs = {FIRST_INPUT,
               {.name = "x2", .doc = "a second term", .dtypes = FLOATS},
               {.name = "a", .doc = "factors of x, such as one for each grid: [B, 1, 1, 1]", .dtypes = FLOATS},
               {.name = "b", .doc = "factors of x2", .dtypes = FLOATS}},
    .outputs = OUTPUTS,
    .params = {&alpha, &beta, &offset, &dtype},
    .check = check_combine,
    .run = run,
};

const struct op op_multiply = {
    .name = "multiply",
    .summary = "y = x * x2, element by element",
    .inputs = {FIRST_INPUT, {"x2", "the other factor", FLOATS, .required = true}},
    .outputs = OUTPUTS,
    .check = check_multiply,
    .run = run,
};

const struct op op_divide = {
    .name = "divide",
    .summary = "y = x / x2, element by element",
    .inputs = {FIRST_INPUT, {"x2", "the divisor", FLOATS, .required = true}},
    .outputs = OUTPUTS,
    .check = check_divide,
    .run = run,
};
