/* fftn, ifftn, rfftn and irfftn over the last axes, with the signs, scales and layouts of NumPy's. */
#include "ops/words.h"
#include "steps.h"

#include <inttypes.h>
#include <math.h>

enum { BACKWARD, ORTHO, FORWARD };
enum { EFFORT = 3 };

static const struct op_param last_axes = {
    "last_axes", "how many of the last axes to transform", PARAM_INT, .fallback = 3, .min = 1, .max = 3};

static const struct op_param norm = {"norm", "which direction is divided by the number of points; ortho shares it out",
                                     PARAM_CHOICE, .fallback = BACKWARD,
                                     .choices = (const char *const[]){"backward", "ortho", "forward", NULL}};

static const struct op_param length = {
    "length",  "of the result's last axis: 2 (m - 1), the default, or 2 m - 1 for m entries in x",
    PARAM_INT, PARAM_OPTIONAL,
    .min = 1,  .max = INT64_MAX};

struct plan {
    struct fft_task task;
    int64_t inputs, outputs; /* the elements of one transform */
    double scale;
};

static gridd_status real_length(struct job *job, int64_t entries, int64_t *points) {
    *points = job_param(job, "length")->given ? job_integer(job, "length") : 2 * (entries - 1);
    if (*points >= 1 && *points / 2 + 1 == entries)
        return GRIDD_OK;
    return REFUSE(job,
                  "length is %" PRId64 ", but the last axis of x has %" PRId64 " entries; it must be %" PRId64 "%s",
                  *points, entries, 2 * entries - 1, entries > 1 ? " or one less" : "");
}

static gridd_status check_as(struct job *job, enum fft_kind kind) {
    const struct array *x = job_input(job, "x");
    const int count = (int)job_integer(job, "last_axes"), rank = x->shape.rank;
    if (count > rank)
        return REFUSE(job, "last_axes is %d, but x has shape %s; set last_axes to %d", count,
                      shape_words(&x->shape).text, rank);
    const gridd_shape batch = shape_slice(&x->shape, 0, rank - count), one = shape_slice(&x->shape, rank - count, rank);
    struct plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan)
        return GRIDD_ENOMEM;
    plan->inputs = shape_elements(&one);
    if (plan->inputs == 0)
        return REFUSE(job, "x has shape %s; each axis to transform needs at least one point",
                      shape_words(&x->shape).text);

    struct fft_task *task = &plan->task;
    *task = (struct fft_task){kind, complex_dtype(x->dtype), count, .batch = shape_elements(&batch)};
    memcpy(task->n, one.extent, (size_t)count * sizeof *task->n);
    int64_t *last = &task->n[count - 1];
    const int64_t lines = plan->inputs / *last;
    if (kind == FFT_TO_REAL)
        TRY(real_length(job, *last, last));
    gridd_shape result = x->shape;
    result.extent[rank - 1] = kind == FFT_FROM_REAL ? *last / 2 + 1 : *last;
    plan->outputs = lines * result.extent[rank - 1];

    const double points = (double)lines * (double)*last;
    const int64_t divided = job_integer(job, "norm"),
                  own = kind == FFT_FORWARD || kind == FFT_FROM_REAL ? FORWARD : BACKWARD;
    plan->scale = divided == ORTHO ? 1 / sqrt(points) : (divided == own ? 1 / points : 1);
    job->effort = EFFORT;
    job_declare_output(job, "y", kind == FFT_TO_REAL ? real_dtype(x->dtype) : task->dtype, &result);
    return GRIDD_OK;
}

static gridd_status check_fft(struct job *job) {
    return check_as(job, FFT_FORWARD);
}

static gridd_status check_ifft(struct job *job) {
    return check_as(job, FFT_BACKWARD);
}

static gridd_status check_rfft(struct job *job) {
    return check_as(job, FFT_FROM_REAL);
}

static gridd_status check_irfft(struct job *job) {
    return check_as(job, FFT_TO_REAL);
}

/* `widened` is for a real x where the transform takes a complex one. */
static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *widened) {
    const struct plan *plan = job->plan;
    const struct array *x = job_input(job, "x"), *y = job_output(job, "y");
    struct fft_task task = plan->task;
    task.batch = count;
    task.x = array_at(x, first * plan->inputs);
    task.y = array_at(y, first * plan->outputs);
    if (widened) {
        TRY(step_cast(job, count * plan->inputs, x->dtype, task.x, task.dtype, widened));
        task.x = widened;
    }
    TRY(job_wrote(job, job->kernels->fft(&job->call, &task)));
    if (plan->scale == 1)
        return GRIDD_OK;
    return step_scale(job, count * plan->outputs, y->dtype, (struct complex_number){plan->scale, 0}, task.y, task.y);
}

static gridd_status run(struct job *job) {
    const struct plan *plan = job->plan;
    const size_t bytes = (size_t)plan->inputs * gridd_dtype_bytes(plan->task.dtype);
    const int64_t piece = job_piece(job, plan->task.batch, bytes);
    void *widened = NULL;
    if (plan->task.kind != FFT_FROM_REAL && !dtype_is_complex(job_input(job, "x")->dtype) &&
        !(widened = job->workspace(job, (size_t)piece * bytes)))
        return job->call.error->status;
    return job_in_pieces(job, plan->task.batch, piece, run_piece, widened);
}

#define INPUTS(dtypes)                                                                                                 \
    {                                                                                                                  \
        {                                                                                                              \
            "x", "any axes before those to transform are a batch", dtypes, 1, .required = true                         \
        }                                                                                                              \
    }
#define COMPLEX_OUTPUTS {{"y", "complex, of the shape and precision of x", .may_replace = "x"}}

const struct op op_fftn = {
    .name = "fftn",
    .summary = "the discrete Fourier transform over the last 1 to 3 axes",
    .inputs = INPUTS(FLOATS),
    .outputs = COMPLEX_OUTPUTS,
    .params = {&last_axes, &norm},
    .check = check_fft,
    .run = run,
};

const struct op op_ifftn = {
    .name = "ifftn",
    .summary = "the inverse of fftn",
    .inputs = INPUTS(FLOATS),
    .outputs = COMPLEX_OUTPUTS,
    .params = {&last_axes, &norm},
    .check = check_ifft,
    .run = run,
};

const struct op op_rfftn = {
    .name = "rfftn",
    .summary = "fftn of real data, without the negative frequencies of the last axis",
    .inputs = INPUTS(REALS),
    .outputs = {{.name = "y", .doc = "complex, with n / 2 + 1 entries for the n of the last axis"}},
    .params = {&last_axes, &norm},
    .check = check_rfft,
    .run = run,
};

const struct op op_irfftn = {
    .name = "irfftn",
    .summary = "the inverse of rfftn",
    .inputs = INPUTS(FLOATS),
    .outputs = {{.name = "y", .doc = "real, in the precision of x"}},
    .params = {&last_axes, &norm, &length},
    .check = check_irfft,
    .run = run,
};
