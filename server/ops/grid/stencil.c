#include "apply.h"

static const struct op_param offsets = {"offsets",
                                        "where each term lies, in points along the three axes",
                                        PARAM_INT,
                                        PARAM_REQUIRED,
                                        .length = ANY_LENGTH,
                                        .columns = 3,
                                        .min = -(INT64_C(1) << 53),
                                        .max = INT64_C(1) << 53};

static const struct op_param coefficients = {"coefficients",       "the weight of each offset; repeated offsets add",
                                             PARAM_COMPLEX,        PARAM_REQUIRED,
                                             .length = ANY_LENGTH, .as_long_as = "offsets"};

static gridd_status check(struct job *job) {
    const struct value *where = job_param(job, "offsets");
    const struct complex_number *weights = job_param(job, "coefficients")->complexes;
    TRY(apply_begin(job, where->length));
    for (ptrdiff_t i = 0; i < where->length; i++)
        terms_add(job->plan, where->integers + 3 * i, weights[i]);
    return apply_end(job, "coefficients");
}

const struct op op_stencil = {
    .name = "stencil",
    .summary = "y = alpha * sum of coefficients[p] * x[i + offsets[p]] + potential * x + beta * y",
    .inputs = APPLY_INPUTS,
    .outputs = APPLY_OUTPUTS,
    .params = {&offsets, &coefficients, &apply_alpha, &accumulation_param, &grid_boundary, &grid_kpoint,
               &grid_optional_cell},
    .check = check,
    .run = apply_run,
};
