/* A job file: {"op": ..., "params": {...}, "inputs": {name: file}, "outputs": {name: file}}.
 * A program has "steps" and "repeat" in place of "op" and "params". */
#include "jobs/job.h"

#include "blame.h"
#include "jobs/job_keys.h"
#include "jobs/job_options.h"
#include "jobs/steps.h"
#include "json_fields.h"
#include "nearest.h"
#include "operations.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 4096, LARGEST_FILE = 1 << 26 };

struct job_file {
    struct document document;
    const struct destination *destination;
    char *input_folder, *output_folder; /* each is empty or ends in a slash */
    struct job *job;
};

static outcome load(const char *path, struct document *document) {
    FILE *stream = open_input(path);
    if (!stream)
        return FAILED;
    struct bytes text;
    outcome result = read_bytes(path, stream, LARGEST_FILE + 1, &text);
    close_input(stream);
    if (result == DONE && text.size > LARGEST_FILE)
        result = fail("%s: a job file may have %d MiB; keep arrays in files of their own", path, LARGEST_FILE >> 20);
    if (result == DONE)
        result = decode_text(path, &text);
    if (result == DONE)
        result = parse_document(text, document);
    free(text.data);
    return result;
}

/* `given` is a file's name, or an object with that under "file" and the file's options. */
static outcome read_file(struct job_file *source, enum option_scope scope, const char *name, json_t *given,
                         size_t line) {
    const struct document *document = &source->document;
    const json_t *path = json_is_object(given) ? member_of(document, given, "file").value : given;
    blame_line(line);
    if (json_string_length(path) == 0)
        return fail("\"%s\" in \"%s\" must be a file's name in quotes, or an object with one under \"file\"", name,
                    scope == FOR_INPUTS ? "inputs" : "outputs");
    struct array_file *file = scope == FOR_INPUTS
                                  ? add_input(source->job, name, source->input_folder, json_string_value(path))
                                  : add_output(source->job, name, source->output_folder, json_string_value(path));
    file->line = line;
    const char *key;
    json_t *value;
    json_object_foreach(given, key, value) {
        if (check_not_repeated(document, given, key) != DONE ||
            (!same_name(key, "file") && set_file_option(file, scope, key, value) != DONE))
            return FAILED;
    }
    return DONE;
}

/* Makes files of a lone step's inputs or outputs, and gives each array the name of its argument. */
static outcome read_lone_files(struct job_file *source, enum option_scope scope) {
    const struct step *step = source->job->steps;
    json_t *arguments = scope == FOR_INPUTS ? step->inputs : step->outputs, *given;
    const char *name;
    json_object_foreach(arguments, name, given) {
        if (read_file(source, scope, name, given, line_of_argument(step, name, scope == FOR_OUTPUTS)) != DONE)
            return FAILED;
        json_object_set_new(arguments, name, json_string(name));
    }
    return DONE;
}

static void look_for_op_of(const struct job_file *source, json_t *step) {
    look_for_operation(json_string_value(member_of(&source->document, step, "op").value), source->destination);
}

static outcome read_lone_job(struct job_file *source) {
    json_t *root = source->document.root;
    look_for_op_of(source, root);
    if (check_form(&source->document, root, LONE_JOB, operations()) != DONE ||
        read_step(&source->document, root, operations(), source->job) != DONE ||
        read_lone_files(source, FOR_INPUTS) != DONE)
        return FAILED;
    return read_lone_files(source, FOR_OUTPUTS);
}

/* `known` has the names of the arrays so far, and gains the step's outputs. */
static outcome check_arrays(const struct document *document, json_t *step, size_t number, json_t *known) {
    json_t *inputs = member_of(document, step, "inputs").value, *outputs = member_of(document, step, "outputs").value;
    const char *name;
    json_t *value;
    json_object_foreach(inputs, name, value) {
        const char *array = json_string_value(value);
        blame_line(line_of(document, inputs, name));
        if (!array && !json_is_null(value))
            return fail("step %zu: the input \"%s\" must be an array's name in quotes", number, name);
        if (array && !json_object_get(known, array))
            return refuse_unknown(array, known,
                                  "step %zu: there is no array \"%.100s\", which would be one of the program's "
                                  "\"inputs\" or an earlier step's output",
                                  number, array);
    }
    json_object_foreach(outputs, name, value) {
        const char *array = json_string_value(value);
        blame_line(line_of(document, outputs, name));
        if (!array || json_integer_value(json_object_get(known, array)) == (json_int_t)number)
            return fail("step %zu: the output \"%s\" must be the name, in quotes, of an array of its own", number,
                        name);
        json_object_set_new(known, array, json_integer((json_int_t)number));
    }
    return DONE;
}

static outcome read_steps(struct job_file *source, json_t *known) {
    const struct document *document = &source->document;
    const json_t *steps = blame_member(document, document->root, "steps");
    if (json_array_size(steps) == 0 || json_array_size(steps) > MOST_STEPS)
        return fail("\"steps\" must be a list of 1 to %d jobs", MOST_STEPS);
    size_t i;
    json_t *step;
    json_array_foreach(steps, i, step) {
        blame_member(document, document->root, "steps");
        if (!json_is_object(step))
            return fail("step %zu: a step is an object with \"op\", \"params\", \"inputs\" and \"outputs\"", i + 1);
        look_for_op_of(source, step);
        if (check_form(document, step, STEP, operations()) != DONE ||
            check_arrays(document, step, i + 1, known) != DONE ||
            read_step(document, step, operations(), source->job) != DONE)
            return FAILED;
    }
    return DONE;
}

/* Inputs add their names to `known`, and outputs must have theirs there. */
static outcome read_program_files(struct job_file *source, enum option_scope scope, json_t *known) {
    const struct document *document = &source->document;
    json_t *files = member_of(document, document->root, scope == FOR_INPUTS ? "inputs" : "outputs").value, *given;
    const char *name;
    json_object_foreach(files, name, given) {
        blame_line(line_of(document, files, name));
        if (scope == FOR_INPUTS)
            json_object_set_new(known, name, json_integer(0));
        if (!json_object_get(known, name))
            return refuse_unknown(
                name, known, "\"outputs\" names the array \"%.100s\", which is no input and no step's output", name);
        if (read_file(source, scope, name, given, line_of(document, files, name)) != DONE)
            return FAILED;
    }
    return DONE;
}

static outcome read_program(struct job_file *source) {
    const struct document *document = &source->document;
    if (check_form(document, document->root, PROGRAM, operations()) != DONE)
        return FAILED;
    const json_t *given = blame_member(document, document->root, "repeat");
    const double repeat = given ? json_number_value(given) : 1;
    if (!(repeat >= 1 && repeat <= 0x1p53) || repeat != floor(repeat))
        return fail("\"repeat\" must be a whole number from 1 to 2^53, without quotes");
    source->job->is_program = true;
    source->job->repeat = (int64_t)repeat;
    json_t *known = json_object();
    const bool valid = read_program_files(source, FOR_INPUTS, known) == DONE && read_steps(source, known) == DONE &&
                       read_program_files(source, FOR_OUTPUTS, known) == DONE;
    json_decref(known);
    return valid ? DONE : FAILED;
}

static outcome read_job_file(const char *path, const char *out_dir, struct job_file *source) {
    const char *last_slash = strrchr(path, '/');
    source->input_folder = new_text("%.*s", last_slash ? (int)(last_slash - path) + 1 : 0, path);
    source->output_folder = new_text("%s%s", out_dir, *out_dir && out_dir[strlen(out_dir) - 1] != '/' ? "/" : "");
    blame_file(path);
    if (load(path, &source->document) != DONE)
        return FAILED;
    blame_line(1);
    const bool is_program = member_of(&source->document, source->document.root, "steps").value;
    return is_program ? read_program(source) : read_lone_job(source);
}

outcome run_command(struct words *words, const struct destination *destination) {
    struct job_file source = {.destination = destination, .job = begin_job(words)};
    const char *out_dir = take_value(words, "out-dir", 0);
    words->verdict = take_job_options(words, source.job);
    const char *path = take_positional(words);
    outcome result = finish_job_words(words, "run", json_pack("[s]", "out-dir"));
    if (result == DONE)
        result = path ? read_job_file(path, out_dir ? out_dir : "", &source)
                      : wrong_usage("run needs a job file: gridctl run JOB.json");
    blame_line(0);
    result = end_job(source.job, result == DONE ? run_job(source.job, destination) : result);
    free_document(&source.document);
    free(source.input_folder);
    free(source.output_folder);
    return result;
}
