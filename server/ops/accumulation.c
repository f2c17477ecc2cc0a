#include "accumulation.h"
#include "params.h"

#define BETA_DOC "scales the input y, which is needed unless beta is 0"

const struct op_param accumulation_param = {"beta", BETA_DOC, PARAM_COMPLEX, .fallback = 0};
const struct op_param accumulation_real_param = {"beta", BETA_DOC, PARAM_REAL, .fallback = 0};

struct complex_number accumulation_beta(const struct job *job) {
    const struct value *beta = job_param(job, "beta");
    return beta->reals ? (struct complex_number){beta->reals[0], 0} : beta->complexes[0];
}

static bool accumulates(const struct job *job) {
    const struct complex_number beta = accumulation_beta(job);
    return beta.re != 0 || beta.im != 0;
}

gridd_status accumulation_declare(struct job *job, gridd_dtype dtype, const gridd_shape *shape) {
    TRY(param_expect_real(job, "beta", dtype));
    TRY(job_expect_layout(job, "y", dtype, shape, "like the output"));
    if (accumulates(job) && !job_input(job, "y"))
        return REFUSE(job, "the input y is missing: beta is not 0, so there must be a y for it to scale");
    job_declare_output(job, "y", dtype, shape);
    return GRIDD_OK;
}

const void *accumulation_start(const struct job *job, int64_t first) {
    return accumulates(job) ? array_at(job_input(job, "y"), first) : NULL;
}
