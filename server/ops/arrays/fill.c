#include "ops/params.h"
#include "steps.h"

static const struct op_param value = {"value", "of every element, or of its real part", PARAM_NUMBER, .fallback = 0};
static const struct op_param imag = {"imag", "the imaginary part, for a complex x", PARAM_NUMBER, .fallback = 0};

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    union element *element = job->plan = job_allocate(job, sizeof *element), imaginary;
    if (!element)
        return GRIDD_ENOMEM;
    TRY(element_from_param(job, "value", x->dtype, element));
    TRY(element_from_param(job, "imag", x->dtype == GRIDD_C64 ? GRIDD_F32 : GRIDD_F64, &imaginary));
    if (x->dtype == GRIDD_C64)
        element->f32[1] = imaginary.f32[0];
    else if (x->dtype == GRIDD_C128)
        element->f64[1] = imaginary.f64[0];
    else if (imaginary.f64[0] != 0)
        return REFUSE(job, "imag is not 0 but x has the dtype %s; make x complex", gridd_dtype_name(x->dtype));
    job_declare_output(job, "y", x->dtype, &x->shape);
    return GRIDD_OK;
}

static gridd_status run(struct job *job) {
    return run_fill(job, *(const union element *)job->plan);
}

const struct op op_fill = {
    .name = "fill",
    .summary = "an array like x, with one value everywhere",
    .inputs = {{"x", "gives the shape and dtype", INTEGERS | FLOATS, .required = true, .unread = true}},
    .outputs = {{"y", "of the shape and dtype of x", .may_replace = "x"}},
    .params = {&value, &imag},
    .check = check,
    .run = run,
};
