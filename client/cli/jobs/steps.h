/* A job's steps, as calls to the library. Arrays are known by name, in a JSON object of their handles. */
#ifndef GRIDCTL_STEPS_H
#define GRIDCTL_STEPS_H

#include "jobs/job.h"

/* The line of a step's parameter, input or output in the job file, or 0. */
size_t line_of_argument(const struct step *step, const char *name, bool is_output);

/* Refuses parameters that could not be sent. */
outcome check_steps(const struct job *job);

/* Queues all rounds of checked steps. Takes inputs from `arrays`, and leaves the outputs there. */
void submit_steps(gridd *g, const struct job *job, json_t *arrays);

/* As check_call, and names the line of the job file that the daemon's message is about. */
outcome check_job_call(gridd *g, gridd_status status, struct job *job);

static inline gridd_array array_named(const json_t *arrays, const char *name) {
    return (gridd_array){(uint64_t)json_integer_value(json_object_get(arrays, name))};
}

static inline void name_array(json_t *arrays, const char *name, gridd_array array) {
    json_object_set_new(arrays, name, json_integer((json_int_t)array.handle));
}

#endif
