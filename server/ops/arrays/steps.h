/* Element-wise primitives on plain runs of memory, as steps of larger operations. */
#ifndef OPS_ARRAYS_STEPS_H
#define OPS_ARRAYS_STEPS_H

#include "ops/job.h"

gridd_status step_cast(struct job *job, int64_t count, gridd_dtype from, const void *x, gridd_dtype to, void *y);

/* y = factor * x, which may be the same memory. */
gridd_status step_scale(struct job *job, int64_t count, gridd_dtype dtype, struct complex_number factor, const void *x,
                        void *y);

/* The whole of a job whose output y is a conversion of its input x. */
gridd_status run_conversion(struct job *job, enum conversion conversion);

/* The whole of a job that fills its output y. */
gridd_status run_fill(struct job *job, union element value);

#endif
