/* The keys of a job file, matched with the names that they may have. */
#ifndef GRIDCTL_JOB_KEYS_H
#define GRIDCTL_JOB_KEYS_H

#include "jobs/job.h"
#include "jobs/loose_json.h"

/* A key's value, which is NULL if the key is left out, and its line, which is then that of the object. */
struct member {
    json_t *value;
    size_t line;
};

/* Finds the key in any letter case. */
struct member member_of(const struct document *document, json_t *object, const char *key);

/* The same, and later messages name its line. */
json_t *blame_member(const struct document *document, json_t *object, const char *key);

/* Refuses a key that an earlier one of the object repeats in another letter case. */
outcome check_not_repeated(const struct document *document, json_t *object, const char *key);

enum job_form { LONE_JOB, PROGRAM, STEP };

/* Checks the keys of `object`, and that "params", "inputs" and "outputs" are objects of a bounded size. */
outcome check_form(const struct document *document, json_t *object, enum job_form form, const json_t *operations);

/* Adds the step that a checked object describes. The values of its inputs and outputs are as in the file. */
outcome read_step(const struct document *document, json_t *object, const json_t *operations, struct job *job);

#endif
