/* An operation as a subcommand. Its description gives the flags. */
#include "jobs/job.h"

#include "jobs/parameter.h"
#include "json_fields.h"

#include <stdlib.h>

static outcome take_params(const json_t *params, struct words *words, struct job *job) {
    size_t i;
    const json_t *param;
    json_array_foreach(params, i, param) {
        const char *name = text_field(param, "name");
        json_t *value = NULL;
        if (field_is(param, "type", "bool")) {
            bool on = false;
            value = take_truth(words, name, 0, &on) ? json_boolean(on) : NULL;
        } else {
            const char *text = take_value(words, name, 0);
            if (text && json_from_flag(param, text, &value) != DONE)
                return WRONG_USAGE;
        }
        if (value)
            json_object_set_new(job->params, name, value);
    }
    return words->verdict;
}

/* The prefix keeps an output apart from the input of the same name. */
static void take_outputs(const json_t *outputs, struct words *words, struct job *job) {
    size_t i;
    const json_t *output;
    json_array_foreach(outputs, i, output) {
        char *flag = new_text("out-%s", text_field(output, "name"));
        const char *path = take_value(words, flag, i == 0 ? 'o' : 0);
        if (path)
            add_file(job->outputs, text_field(output, "name"), path);
        free(flag);
    }
}

/* Comes last: only when all flags are gone can a word be told from a flag's value. */
static void take_inputs(const json_t *inputs, struct words *words, struct job *job) {
    size_t i;
    const json_t *input;
    json_array_foreach(inputs, i, input) {
        const char *path = take_value(words, text_field(input, "name"), 0);
        if (path)
            add_file(job->inputs, text_field(input, "name"), path);
    }
    json_array_foreach(inputs, i, input) {
        const char *name = text_field(input, "name");
        const bool wanted = truth_field(input, "required") && !json_object_get(job->inputs, name);
        const char *path = wanted ? take_positional(words) : NULL;
        if (path)
            add_file(job->inputs, name, path);
    }
}

static outcome check_required(const char *op, const char *role, const json_t *entries, const json_t *given) {
    size_t i;
    const json_t *entry;
    json_array_foreach(entries, i, entry) {
        if (truth_field(entry, "required") && !json_object_get(given, text_field(entry, "name")))
            return wrong_usage("%s needs %s%s; see `gridctl help %s`", op, role, text_field(entry, "name"), op);
    }
    return DONE;
}

static outcome take_job(const json_t *operation, struct words *words, struct job *job) {
    const json_t *inputs = json_object_get(operation, "inputs");
    const json_t *params = json_object_get(operation, "params");
    job->op = text_field(operation, "name");
    if (take_params(params, words, job) != DONE)
        return WRONG_USAGE;
    take_outputs(json_object_get(operation, "outputs"), words, job);
    take_inputs(inputs, words, job);
    if (finish_words(words, job->op) != DONE || check_required(job->op, "the input ", inputs, job->inputs) != DONE ||
        check_required(job->op, "--", params, job->params) != DONE)
        return WRONG_USAGE;
    return json_object_size(job->outputs) ? DONE : wrong_usage("%s needs an output: add -o FILE", job->op);
}

outcome operation_command(const json_t *operation, struct words *words, const struct destination *destination) {
    struct job job = new_job(words);
    outcome result = take_job(operation, words, &job);
    if (result == DONE)
        result = run_job(&job, destination);
    free_job(&job);
    return result;
}
