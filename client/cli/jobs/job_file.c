/* A job file: {"op": ..., "params": {...}, "inputs": {name: file}, "outputs": {name: file}}.
 * A program has "steps" and "repeat" in place of "op" and "params". */
#include "jobs/job.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More than any operation has. It bounds the work that a wrong file can cause before the daemon sees it. */
enum { MOST_NAMES = 64, MOST_STEPS = 4096 };

/* Editors on Windows begin UTF-8 with these bytes. No JSON begins with any of them. */
static void skip_byte_order_mark(FILE *file) {
    int byte = getc(file);
    for (const char *mark = "\xef\xbb\xbf"; *mark && byte == (unsigned char)*mark; mark++)
        byte = getc(file);
    if (byte != EOF)
        ungetc(byte, file);
}

/* The way out of the mistakes that people and Python's json module make, found by the token that Jansson quotes. */
static const char *advice_for(const json_error_t *error) {
    if (strstr(error->text, "near 'NaN'") || strstr(error->text, "near 'Infinity'") || strstr(error->text, "near '-'"))
        return "; for numbers that are not finite write \"nan\", \"inf\" or \"-inf\", with the quotes";
    if (strstr(error->text, "near '/'") || strstr(error->text, "near '#'"))
        return "; JSON has no comments";
    if (strstr(error->text, "'}' expected near '}'") || strstr(error->text, "unexpected token near ']'"))
        return "; no comma may follow the last entry";
    return "";
}

static outcome load_json(const char *path, json_t **root) {
    FILE *file = fopen(path, "re");
    if (!file)
        return fail("%s: %s", path, strerror(errno));
    skip_byte_order_mark(file);
    json_error_t error;
    *root = json_loadf(file, JSON_REJECT_DUPLICATES, &error);
    outcome result = DONE;
    if (ferror(file))
        result = fail("%s: %s", path, strerror(errno));
    else if (!*root)
        result = fail("%s: line %d, column %d: not valid JSON: %s%s", path, error.line, error.column, error.text,
                      advice_for(&error));
    fclose(file);
    return result;
}

/* What a job, a program and a step look like. */
struct form {
    const char *noun, *keys, *example_output;
};

static const struct form job_form = {"a job", "\"op\", \"params\", \"inputs\" and \"outputs\"", "y.npy"};
static const struct form step_form = {"a step", "\"op\", \"params\", \"inputs\" and \"outputs\"", "u"};
static const struct form program_form = {"a program", "\"inputs\", \"steps\", \"repeat\" and \"outputs\"", "y.npy"};

static bool is_either(const char *key, const char *one, const char *other) {
    return strcmp(key, one) == 0 || strcmp(key, other) == 0;
}

/* `place` is the file, or the step in it. */
static outcome check_keys(const char *place, json_t *object, const struct form *form) {
    const bool is_program = form == &program_form;
    if (!json_is_object(object))
        return fail("%s: %s is an object with %s", place, form->noun, form->keys);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (is_program ? is_either(key, "steps", "repeat") : strcmp(key, "op") == 0)
            continue;
        if (!is_either(key, "inputs", "outputs") && (is_program || strcmp(key, "params") != 0))
            return fail("%s: unknown key \"%s\"; %s has %s%s", place, key, form->noun, form->keys,
                        strcmp(key, "repeat") == 0 ? ", and \"repeat\" goes beside a list of \"steps\"" : "");
        if (!json_is_object(value))
            return fail("%s: \"%s\" must be an object, {\"name\": ...}", place, key);
        if (json_object_size(value) > MOST_NAMES)
            return fail("%s: \"%s\" has %zu names; the limit is %d", place, key, json_object_size(value), MOST_NAMES);
    }
    if (!is_program && !json_is_string(json_object_get(object, "op")))
        return fail("%s: \"op\" must give an operation's name in quotes; see `gridctl ops`", place);
    if (json_object_size(json_object_get(object, "outputs")) == 0)
        return fail("%s: \"outputs\" must name at least one %s, such as {\"y\": \"%s\"}", place,
                    form == &step_form ? "array" : "file", form->example_output);
    return DONE;
}

/* `known` has the names of the arrays so far, and gains the step's outputs. */
static outcome check_step(const char *place, json_t *step, json_t *known) {
    if (check_keys(place, step, &step_form) != DONE)
        return FAILED;
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(step, "inputs"), name, value) {
        if (!json_is_string(value))
            return fail("%s: the input \"%s\" must be an array's name in quotes", place, name);
        if (!json_object_get(known, json_string_value(value)))
            return fail(
                "%s: there is no array \"%s\"; name one of the program's \"inputs\", or an earlier step's output",
                place, json_string_value(value));
    }
    json_t *written = json_object();
    outcome result = DONE;
    json_object_foreach(json_object_get(step, "outputs"), name, value) {
        if (result == DONE && (!json_is_string(value) || json_object_get(written, json_string_value(value))))
            result = fail("%s: the output \"%s\" must be the name, in quotes, of an array of its own", place, name);
        json_object_set(written, json_string_value(value), value);
    }
    json_object_update_new(known, written);
    return result;
}

static outcome check_steps(const char *path, json_t *root, json_t *known) {
    const json_t *steps = json_object_get(root, "steps");
    if (json_array_size(steps) == 0 || json_array_size(steps) > MOST_STEPS)
        return fail("%s: \"steps\" must be a list of 1 to %d jobs", path, MOST_STEPS);
    outcome result = DONE;
    for (size_t i = 0; i < json_array_size(steps) && result == DONE; i++) {
        char *place = new_text("%s: step %zu", path, i + 1);
        result = check_step(place, json_array_get(steps, i), known);
        free(place);
    }
    const char *name;
    json_t *file;
    json_object_foreach(json_object_get(root, "outputs"), name, file) {
        if (result == DONE && !json_object_get(known, name))
            result = fail("%s: \"outputs\" names the array \"%s\", which is no input and no step's output", path, name);
    }
    return result;
}

static outcome check_program(const char *path, json_t *root, struct job *job) {
    if (check_keys(path, root, &program_form) != DONE)
        return FAILED;
    const json_t *given = json_object_get(root, "repeat");
    const double repeat = given ? json_number_value(given) : 1;
    if (!(repeat >= 1 && repeat <= 0x1p53) || repeat != floor(repeat))
        return fail("%s: \"repeat\" must be a whole number from 1 to 2^53, without quotes", path);
    job->repeat = (int64_t)repeat;
    job->steps = json_object_get(root, "steps");
    json_t *known = json_object();
    json_object_update(known, json_object_get(root, "inputs"));
    const outcome result = check_steps(path, root, known);
    json_decref(known);
    return result;
}

/* Copies the names under `key`, putting `prefix` before each path that is relative. */
static outcome add_files(const char *path, json_t *root, const char *key, const char *prefix, json_t *files) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(root, key), name, value) {
        if (json_string_length(value) == 0)
            return fail("%s: \"%s\" in \"%s\" must be a file's name in quotes", path, name, key);
        const char *given = json_string_value(value);
        char *whole = new_text("%s%s", given[0] == '/' ? "" : prefix, given);
        add_file(files, name, whole);
        free(whole);
    }
    return DONE;
}

static outcome fill_job(const char *path, json_t *root, const char *out_dir, struct job *job) {
    const char *last_slash = strrchr(path, '/');
    char *input_prefix = new_text("%.*s", last_slash ? (int)(last_slash - path) + 1 : 0, path);
    char *output_prefix = new_text("%s%s", out_dir, *out_dir && out_dir[strlen(out_dir) - 1] != '/' ? "/" : "");
    job->op = json_string_value(json_object_get(root, "op"));
    json_object_update(job->params, json_object_get(root, "params"));
    outcome result = add_files(path, root, "inputs", input_prefix, job->inputs);
    if (result == DONE)
        result = add_files(path, root, "outputs", output_prefix, job->outputs);
    free(input_prefix);
    free(output_prefix);
    return result;
}

outcome run_command(struct words *words, const struct destination *destination) {
    struct job job = new_job(words);
    const char *out_dir = take_value(words, "out-dir", 0);
    const char *path = take_positional(words);
    json_t *root = NULL;
    outcome result = finish_words(words, "run");
    if (result == DONE)
        result = path ? load_json(path, &root) : wrong_usage("run needs a job file: gridctl run JOB.json");
    if (result == DONE)
        result = json_object_get(root, "steps") ? check_program(path, root, &job) : check_keys(path, root, &job_form);
    if (result == DONE)
        result = fill_job(path, root, out_dir ? out_dir : "", &job);
    if (result == DONE)
        result = run_job(&job, destination);
    json_decref(root);
    free_job(&job);
    return result;
}
