#include "steps.h"

/* In the order of gridd_dtype. */
static const struct op_param dtype = {
    "dtype", "of the copy; by default that of x", PARAM_CHOICE, PARAM_OPTIONAL,
    .choices = (const char *const[]){"int32", "int64", "float32", "float64", "complex64", "complex128", NULL}};

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    const gridd_dtype to =
        job_param(job, "dtype")->given ? (gridd_dtype)(GRIDD_I32 + job_integer(job, "dtype")) : x->dtype;
    if (dtype_is_complex(x->dtype) && !dtype_is_complex(to))
        return REFUSE(job, "dtype %s would drop the imaginary part of x; use real_part or modulus first",
                      gridd_dtype_name(to));
    job_declare_output(job, "y", to, &x->shape);
    return GRIDD_OK;
}

static gridd_status run(struct job *job) {
    return run_conversion(job, CONVERT_CAST);
}

const struct op op_copy = {
    .name = "copy",
    .summary = "y = x, cast to dtype",
    .inputs = {{"x", "any array", INTEGERS | FLOATS, .required = true}},
    .outputs = {{"y", "of the shape of x", .may_replace = "x"}},
    .params = {&dtype},
    .check = check,
    .run = run,
};
