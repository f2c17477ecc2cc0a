/* The dtypes in which a job's files go to the daemon. The operations' descriptions say what they take. */
#ifndef GRIDCTL_DTYPES_H
#define GRIDCTL_DTYPES_H

#include "jobs/job.h"

/* Before the inputs are read: tells each what its steps take. */
void find_wanted_dtypes(struct job *job);

/* After: converts those that need it. Inputs that meet in a step get the widest precision among them. */
outcome convert_inputs(struct job *job);

#endif
