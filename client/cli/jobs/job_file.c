/* A job file: {"op": ..., "params": {...}, "inputs": {name: file}, "outputs": {name: file}}. */
#include "jobs/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* More than any operation has. It bounds the work that a wrong file can cause before the daemon sees it. */
enum { MOST_NAMES = 64 };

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

static outcome check_keys(const char *path, json_t *root) {
    if (!json_is_object(root))
        return fail("%s: a job is an object with \"op\", \"params\", \"inputs\" and \"outputs\"", path);
    const char *key;
    json_t *value;
    json_object_foreach(root, key, value) {
        if (strcmp(key, "op") == 0)
            continue;
        if (strcmp(key, "params") != 0 && strcmp(key, "inputs") != 0 && strcmp(key, "outputs") != 0)
            return fail("%s: unknown key \"%s\"; a job has \"op\", \"params\", \"inputs\" and \"outputs\"", path, key);
        if (!json_is_object(value))
            return fail("%s: \"%s\" must be an object, {\"name\": ...}", path, key);
        if (json_object_size(value) > MOST_NAMES)
            return fail("%s: \"%s\" has %zu names; the limit is %d", path, key, json_object_size(value), MOST_NAMES);
    }
    if (!json_is_string(json_object_get(root, "op")))
        return fail("%s: \"op\" must give an operation's name in quotes; see `gridctl ops`", path);
    if (json_object_size(json_object_get(root, "outputs")) == 0)
        return fail("%s: \"outputs\" must name at least one file, such as {\"y\": \"y.npy\"}", path);
    return DONE;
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
        result = check_keys(path, root);
    if (result == DONE)
        result = fill_job(path, root, out_dir ? out_dir : "", &job);
    if (result == DONE)
        result = run_job(&job, destination);
    json_decref(root);
    free_job(&job);
    return result;
}
