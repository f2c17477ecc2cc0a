#include "steps.h"

gridd_status step_cast(struct job *job, int64_t count, gridd_dtype from, const void *x, gridd_dtype to, void *y) {
    return job->kernels->convert(&job->call, &(struct convert_task){CONVERT_CAST, from, to, count, x, y});
}

gridd_status step_scale(struct job *job, int64_t count, gridd_dtype dtype, struct complex_number factor, const void *x,
                        void *y) {
    const struct combine_task task = {.dtype = dtype,
                                      .rank = 1,
                                      .extent = {count},
                                      .count = count,
                                      .operands = {[OPERAND_X] = {x, dtype_is_complex(dtype), {1}}},
                                      .alpha = factor,
                                      .y = y};
    return job->kernels->combine(&job->call, &task);
}

static gridd_status over_output(struct job *job, gridd_status (*run)(struct job *, int64_t, int64_t, void *),
                                void *context) {
    const struct array *y = job_output(job, "y");
    const int64_t count = shape_elements(&y->shape);
    return job_in_pieces(job, count, job_piece(job, count, gridd_dtype_bytes(y->dtype)), run, context);
}

static gridd_status convert_piece(struct job *job, int64_t first, int64_t count, void *conversion) {
    const struct array *x = job_input(job, "x"), *y = job_output(job, "y");
    const struct convert_task task = {
        *(enum conversion *)conversion, x->dtype, y->dtype, count, array_at(x, first), array_at(y, first)};
    return job_wrote(job, job->kernels->convert(&job->call, &task));
}

gridd_status run_conversion(struct job *job, enum conversion conversion) {
    return over_output(job, convert_piece, &conversion);
}

static gridd_status fill_piece(struct job *job, int64_t first, int64_t count, void *value) {
    const struct array *y = job_output(job, "y");
    return job_wrote(job, job->kernels->fill(&job->call, array_at(y, first), y->dtype, count, *(union element *)value));
}

gridd_status run_fill(struct job *job, union element value) {
    return over_output(job, fill_piece, &value);
}
