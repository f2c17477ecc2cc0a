#include "jobs/steps.h"

#include "jobs/parameter.h"
#include "json_fields.h"

#include <stdlib.h>

struct step {
    const char *op;
    size_t array_count, arg_count; /* the arrays come first */
    gridd_arg *args;
    const char **array_names;
};

static void add_arrays(struct step *step, json_t *names, gridd_arg_kind kind, bool named_by_value) {
    const char *name;
    json_t *value;
    json_object_foreach(names, name, value) {
        step->array_names[step->array_count] = named_by_value ? json_string_value(value) : name;
        step->args[step->array_count++] = gridd_arg_of(name, kind);
    }
}

static outcome prepare_step(const struct job *one, bool named_by_value, struct step *step) {
    const size_t array_count = json_object_size(one->inputs) + json_object_size(one->outputs);
    step->op = one->op;
    step->args = need(calloc(array_count + json_object_size(one->params), sizeof *step->args));
    step->array_names = need(calloc(array_count, sizeof *step->array_names));
    add_arrays(step, one->inputs, GRIDD_ARG_INPUT, named_by_value);
    add_arrays(step, one->outputs, GRIDD_ARG_OUTPUT, named_by_value);
    step->arg_count = array_count;
    const char *name;
    json_t *value;
    json_object_foreach(one->params, name, value) {
        if (parameter_from_json(name, value, &step->args[step->arg_count++]) != DONE)
            return FAILED;
    }
    return DONE;
}

outcome prepare_steps(const struct job *job, struct steps *steps) {
    steps->count = job->steps ? json_array_size(job->steps) : 1;
    steps->at = need(calloc(steps->count, sizeof *steps->at));
    if (!job->steps)
        return prepare_step(job, false, steps->at);
    for (size_t i = 0; i < steps->count; i++) {
        const json_t *step = json_array_get(job->steps, i);
        const struct job one = {.op = text_field(step, "op"),
                                .params = json_object_get(step, "params"),
                                .inputs = json_object_get(step, "inputs"),
                                .outputs = json_object_get(step, "outputs")};
        if (prepare_step(&one, true, &steps->at[i]) != DONE)
            return fail("that parameter is in step %zu", i + 1);
    }
    return DONE;
}

void free_steps(struct steps *steps) {
    for (size_t i = 0; i < steps->count; i++) {
        const struct step *step = &steps->at[i];
        for (size_t arg = step->array_count; arg < step->arg_count; arg++)
            free_parameter(&step->args[arg]);
        free(step->args);
        free((void *)step->array_names);
    }
    free(steps->at);
}

/* A lone operation's output is always new, though it may share its name with an input. */
static void submit_step(gridd *g, const struct step *step, bool overwrites, json_t *arrays) {
    for (size_t i = 0; i < step->array_count; i++)
        if (overwrites || step->args[i].kind == GRIDD_ARG_INPUT)
            step->args[i].array = array_named(arrays, step->array_names[i]);
    gridd_submit(g, step->op, step->args, step->arg_count);
    for (size_t i = 0; i < step->array_count; i++)
        name_array(arrays, step->array_names[i], step->args[i].array);
}

void submit_steps(gridd *g, const struct job *job, const struct steps *steps, json_t *arrays) {
    if (job->steps)
        gridd_begin_program(g);
    for (size_t i = 0; i < steps->count; i++)
        submit_step(g, &steps->at[i], job->steps != NULL, arrays);
    if (job->steps)
        gridd_repeat(g, gridd_end_program(g), job->repeat);
}
