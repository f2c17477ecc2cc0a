/* A job on files. It comes from a job file or from flags, and is run in the same way. */
#ifndef GRIDCTL_JOB_H
#define GRIDCTL_JOB_H

#include "session.h"
#include "words.h"

#include <jansson.h>

/* Either one operation, whose inputs and outputs are the files, or steps, which name the files' arrays. */
struct job {
    const char *op;
    json_t *params;  /* name: value as typed; the daemon checks and converts them */
    json_t *inputs;  /* name: path */
    json_t *outputs; /* name: path */
    bool timed;
    json_t *steps; /* in place of `op`: a list of {"op", "params", "inputs", "outputs"}, with arrays' names for paths */
    int64_t repeat;
};

/* A job with no parameters, inputs or outputs yet. Takes the flags that every job has. */
struct job new_job(struct words *words);
void free_job(struct job *job);

/* Adds to a job's inputs or outputs. A path need not be UTF-8. */
void add_file(json_t *files, const char *name, const char *path);

outcome run_job(const struct job *job, const struct destination *destination);

/* `gridctl run JOB.json`, in job_file.c. */
outcome run_command(struct words *words, const struct destination *destination);

/* `gridctl OP ...`, in job_flags.c. `operation` is the description of OP. */
outcome operation_command(const json_t *operation, struct words *words, const struct destination *destination);

#endif
