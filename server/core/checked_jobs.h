/* A session's latest jobs as they were after checking. One that differs only in which arrays it names, as most jobs in
 * a loop do, takes over their parameters and plan. */
#ifndef CORE_CHECKED_JOBS_H
#define CORE_CHECKED_JOBS_H

#include "ops/job.h"

struct checked_jobs;

/* All that a check depends on. One that has overflowed matches nothing. */
struct job_key {
    size_t used;
    uint8_t bytes[4096];
};

void job_key_add(struct job_key *key, const void *data, size_t bytes);

/* NULL if there is none. Valid until the next job is kept. */
const struct job *checked_jobs_find(const struct checked_jobs *jobs, const struct job_key *key);

/* Takes over the job's host memory, if it can. `*jobs` is made if NULL. */
void checked_jobs_keep(struct checked_jobs **jobs, const struct job_key *key, struct job *job);

void checked_jobs_free(struct checked_jobs *jobs);

#endif
