/* An operation as a subcommand. Its description gives the flags. */
#include "jobs/job.h"

#include "jobs/frames.h"
#include "jobs/job_options.h"
#include "jobs/parameter.h"
#include "json_fields.h"

#include <stdlib.h>

/* The take functions add the names of their flags to `flags`. */

static outcome take_params(struct words *words, struct step *step, json_t *flags) {
    size_t i;
    json_t *param;
    json_array_foreach(json_object_get(step->operation, "params"), i, param) {
        const char *name = text_field(param, "name");
        json_t *value = NULL;
        json_array_append(flags, param);
        if (field_is(param, "type", "bool")) {
            bool on = false;
            value = take_truth(words, name, 0, &on) ? json_boolean(on) : NULL;
        } else {
            const char *text = take_value(words, name, 0);
            if (text && json_from_flag(param, text, &value) != DONE)
                return WRONG_USAGE;
        }
        if (value)
            json_object_set_new(step->params, name, value);
        if (spell_choices(param, value) != DONE)
            return WRONG_USAGE;
    }
    return words->verdict;
}

/* The prefix keeps an output apart from the input of the same name. */
static void take_outputs(struct words *words, struct job *job, json_t *flags) {
    size_t i;
    const json_t *output;
    json_array_foreach(json_object_get(job->steps->operation, "outputs"), i, output) {
        const char *name = text_field(output, "name");
        json_t *flag = json_sprintf("out-%s", name);
        const char *path = take_value(words, json_string_value(flag), i == 0 ? 'o' : 0);
        json_array_append_new(flags, flag);
        if (path) {
            add_output(job, name, "", path);
            json_object_set_new(job->steps->outputs, name, json_string(name));
        }
    }
    json_array_append_new(flags, json_string("output")); /* which stands for -o */
}

/* Columns of standard input begin like a flag. */
static const char *take_file(struct words *words) {
    if (words->count == 0 || strncmp(words->word[0], "-:", 2) != 0)
        return take_positional(words);
    words->count--;
    return *words->word++;
}

static void take_input(struct job *job, const char *name, const char *given) {
    if (given) {
        add_input(job, name, "", given);
        json_object_set_new(job->steps->inputs, name, json_string(name));
    }
}

/* Comes last: only when all flags are gone can a word be told from a flag's value. */
static void take_inputs(struct words *words, struct job *job, json_t *flags) {
    const json_t *inputs = json_object_get(job->steps->operation, "inputs");
    size_t i;
    json_t *input;
    json_array_foreach(inputs, i, input) {
        take_input(job, text_field(input, "name"), take_value(words, text_field(input, "name"), 0));
        json_array_append(flags, input);
    }
    json_array_foreach(inputs, i, input) {
        if (truth_field(input, "required") && file_named(&job->inputs, text_field(input, "name")) < 0)
            take_input(job, text_field(input, "name"), take_file(words));
    }
}

static outcome check_required(const struct job *job, const char *list, const char *role, const json_t *given) {
    const char *op = text_field(job->steps->operation, "name");
    bool has_cube = false;
    for (size_t i = 0; i < job->inputs.count; i++)
        has_cube |= input_format(&job->inputs.at[i]) == FORMAT_CUBE;
    size_t i;
    const json_t *entry;
    json_array_foreach(json_object_get(job->steps->operation, list), i, entry) {
        const char *name = text_field(entry, "name");
        if (truth_field(entry, "required") && !json_object_get(given, name) && !(has_cube && is_cell(entry)))
            return wrong_usage("%s needs %s%s%s; see `gridctl help %s`", op, role, name,
                               is_cell(entry) ? ", or a cube file as input (named .cube, or with --format cube)" : "",
                               op);
    }
    return DONE;
}

static outcome take_job(struct words *words, struct job *job) {
    const char *op = text_field(job->steps->operation, "name");
    json_t *flags = json_array();
    if (take_params(words, job->steps, flags) != DONE || take_job_options(words, job) != DONE)
        words->verdict = WRONG_USAGE;
    take_outputs(words, job, flags);
    take_inputs(words, job, flags);
    if (finish_job_words(words, op, flags) != DONE ||
        check_required(job, "inputs", "the input ", job->steps->inputs) != DONE ||
        check_required(job, "params", "--", job->steps->params) != DONE)
        return WRONG_USAGE;
    return job->outputs.count ? DONE : wrong_usage("%s needs an output: add -o FILE, or -o - to print it", op);
}

outcome operation_command(const json_t *operation, struct words *words, const struct destination *destination) {
    struct job *job = begin_job(words);
    add_step(job, operation);
    const outcome result = take_job(words, job);
    return end_job(job, result == DONE ? run_job(job, destination) : result);
}
