/* The stages of a job, which a program goes through apart: prepare once; then claim, launch and note for each run. */
#ifndef CORE_JOBS_H
#define CORE_JOBS_H

#include "arrays.h"

/* Checks a job and makes its new outputs. The job owns its plan: release it, after a failure too. */
gridd_status job_prepare(struct session *session, const struct wire_command *command, struct job *job);

/* The input whose contents the plan comes from, if there is one. */
const struct resident *job_steering_input(const struct job *job);

/* Calls `visit` on each input and output, until one fails. */
gridd_status job_each_array(struct session *session, const struct job *job,
                            gridd_status (*visit)(struct session *session, struct resident *array, enum access access));

gridd_status job_claim_arrays(struct session *session, const struct job *job);
void job_note_arrays(struct session *session, const struct job *job);

/* A guess at the job's time on a GPU. */
int64_t job_nanoseconds(const struct job *job);

enum job_setting {
    JOB_ALONE,
    JOB_IN_PROGRAM, /* which reports its own progress */
    JOB_IN_GRAPH    /* nothing runs yet, so it can neither have scratch memory nor pause */
};

gridd_status job_launch(struct session *session, const struct job *job, enum job_setting setting);

#endif
