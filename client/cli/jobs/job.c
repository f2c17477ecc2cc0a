#include "jobs/job.h"

#include "files/outputs.h"
#include "jobs/parameter.h"

#include <stdlib.h>
#include <time.h>

/* What a job holds while it runs. `args` has the inputs, then the outputs, then the parameters. */
struct run {
    size_t input_count, output_count, arg_count;
    gridd_arg *args;
    struct host_array *inputs;
    struct output_file *outputs;
};

struct job new_job(struct words *words) {
    return (struct job){NULL, json_object(), json_object(), json_object(), take_switch(words, "time", 0)};
}

void free_job(struct job *job) {
    json_decref(job->params);
    json_decref(job->inputs);
    json_decref(job->outputs);
}

void add_file(json_t *files, const char *name, const char *path) {
    json_object_set_new(files, name, json_string_nocheck(path));
}

/* All that can go wrong without a daemon comes first, the cheap checks before the reading. */
static outcome prepare(const struct job *job, struct run *run) {
    const char *name;
    json_t *value;
    gridd_arg *arg = run->args + run->input_count;
    struct output_file *output = run->outputs;
    json_object_foreach(job->outputs, name, value) {
        *arg++ = gridd_arg_output(name, GRIDD_NO_ARRAY);
        output++->path = json_string_value(value);
    }
    json_object_foreach(job->params, name, value) {
        if (parameter_from_json(name, value, arg++) != DONE)
            return FAILED;
    }
    if (plan_outputs(run->outputs, run->output_count) != DONE)
        return FAILED;
    size_t i = 0;
    json_object_foreach(job->inputs, name, value) {
        run->args[i] = gridd_arg_input(name, GRIDD_NO_ARRAY);
        if (read_array_file(json_string_value(value), &run->inputs[i++]) != DONE)
            return FAILED;
    }
    return DONE;
}

static outcome download(gridd *g, gridd_array array, struct output_file *file) {
    struct host_array *host = &file->array;
    outcome result = check_call(g, gridd_describe(g, array, &host->dtype, &host->shape));
    if (result == DONE)
        result = allocate_host_array(file->path, host);
    return result == DONE ? check_call(g, gridd_get(g, array, host->data, host_array_bytes(host))) : result;
}

static double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static outcome compute(gridd *g, const struct job *job, struct run *run) {
    const double start = clock_seconds();
    for (size_t i = 0; i < run->input_count; i++) {
        struct host_array *input = &run->inputs[i];
        run->args[i].array = gridd_put(g, input->data, input->dtype, input->shape);
        free(input->data);
        input->data = NULL;
    }
    if (job->timed)
        gridd_time_jobs(g, true);
    outcome result = check_call(g, gridd_submit(g, job->op, run->args, run->arg_count));
    for (size_t i = 0; i < run->input_count; i++)
        gridd_free(g, run->args[i].array);
    for (size_t i = 0; i < run->output_count && result == DONE; i++)
        result = download(g, run->args[run->input_count + i].array, &run->outputs[i]);
    if (result != DONE || !job->timed)
        return result;

    const double wall = clock_seconds() - start;
    double on_device = 0;
    result = check_call(g, gridd_device_seconds(g, &on_device));
    if (result == DONE)
        printf("%s on %s: device %.3f ms, wall %.3f ms\n", job->op, gridd_device(g), 1e3 * on_device, 1e3 * wall);
    return result;
}

outcome run_job(const struct job *job, const struct destination *destination) {
    struct run run = {.input_count = json_object_size(job->inputs), .output_count = json_object_size(job->outputs)};
    const size_t file_count = run.input_count + run.output_count;
    run.arg_count = file_count + json_object_size(job->params);
    run.args = need(calloc(run.arg_count, sizeof *run.args));
    run.inputs = need(calloc(run.input_count + 1, sizeof *run.inputs));
    run.outputs = need(calloc(run.output_count, sizeof *run.outputs));

    gridd *g = NULL;
    outcome result = prepare(job, &run);
    if (result == DONE)
        result = open_session_for_jobs(destination, &g);
    if (result == DONE)
        result = compute(g, job, &run);
    gridd_close(g);
    if (result == DONE)
        result = save_outputs(run.outputs, run.output_count);

    for (size_t i = 0; i < run.input_count; i++)
        free(run.inputs[i].data);
    for (size_t i = file_count; i < run.arg_count; i++)
        free_parameter(&run.args[i]);
    free_outputs(run.outputs, run.output_count);
    free(run.outputs);
    free(run.inputs);
    free(run.args);
    return result;
}
