#include "checked_jobs.h"

#include <stdlib.h>

enum { KEPT = 32 };

struct checked_job {
    struct job job;
    size_t key_bytes;
    uint8_t key[];
};

struct checked_jobs {
    struct checked_job *at[KEPT];
    int oldest;
};

void job_key_add(struct job_key *key, const void *data, size_t bytes) {
    if (key->used + bytes <= sizeof key->bytes)
        memcpy(key->bytes + key->used, data, bytes);
    key->used += bytes;
}

const struct job *checked_jobs_find(const struct checked_jobs *jobs, const struct job_key *key) {
    for (int i = 0; jobs && i < KEPT && jobs->at[i]; i++)
        if (jobs->at[i]->key_bytes == key->used && memcmp(jobs->at[i]->key, key->bytes, key->used) == 0)
            return &jobs->at[i]->job;
    return NULL;
}

static void drop(struct checked_job *checked) {
    if (checked)
        job_release(&checked->job);
    free(checked);
}

void checked_jobs_keep(struct checked_jobs **jobs, const struct job_key *key, struct job *job) {
    if (!*jobs)
        *jobs = calloc(1, sizeof **jobs);
    struct checked_job *checked = *jobs && key->used <= sizeof key->bytes ? malloc(sizeof *checked + key->used) : NULL;
    if (!checked)
        return;
    checked->job = *job;
    checked->key_bytes = key->used;
    memcpy(checked->key, key->bytes, key->used);
    job->host_blocks = NULL;
    struct checked_job **place = &(*jobs)->at[(*jobs)->oldest];
    drop(*place);
    *place = checked;
    (*jobs)->oldest = ((*jobs)->oldest + 1) % KEPT;
}

void checked_jobs_free(struct checked_jobs *jobs) {
    for (int i = 0; jobs && i < KEPT; i++)
        drop(jobs->at[i]);
    free(jobs);
}
