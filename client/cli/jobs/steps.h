/* A job's steps, as arguments for the library. Arrays are known by name, in a JSON object of their handles. */
#ifndef GRIDCTL_STEPS_H
#define GRIDCTL_STEPS_H

#include "jobs/job.h"

struct steps {
    size_t count;
    struct step *at;
};

/* Borrows from the job. Free the steps whatever the outcome. */
outcome prepare_steps(const struct job *job, struct steps *steps);
void free_steps(struct steps *steps);

/* Queues all rounds. Takes inputs from `arrays`, and leaves the outputs there. */
void submit_steps(gridd *g, const struct job *job, const struct steps *steps, json_t *arrays);

static inline gridd_array array_named(const json_t *arrays, const char *name) {
    return (gridd_array){(uint64_t)json_integer_value(json_object_get(arrays, name))};
}

static inline void name_array(json_t *arrays, const char *name, gridd_array array) {
    json_object_set_new(arrays, name, json_integer((json_int_t)array.handle));
}

#endif
