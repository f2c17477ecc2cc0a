/* The parameter beta and the input y, with which an operation adds its result to an earlier one. */
#ifndef OPS_ACCUMULATION_H
#define OPS_ACCUMULATION_H

#include "job.h"

#define ACCUMULATED_INPUT {"y", "what beta scales, of the output's shape and dtype", FLOATS, .dtype_of = "x"}

extern const struct op_param accumulation_param, accumulation_real_param;

/* Checks both, and declares the output y. */
gridd_status accumulation_declare(struct job *job, gridd_dtype dtype, const gridd_shape *shape);

struct complex_number accumulation_beta(const struct job *job);

/* Where element number `first` of the input y lies, or NULL if beta is 0. */
const void *accumulation_start(const struct job *job, int64_t first);

#endif
