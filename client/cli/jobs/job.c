#include "jobs/job.h"

#include "clock.h"
#include "files/outputs.h"
#include "jobs/steps.h"

#include <stdlib.h>
#include <unistd.h>

/* What a job holds while it runs. The files are in the order of their names in the job. */
struct run {
    struct steps steps;
    struct host_array *inputs;
    struct output_file *outputs;
};

struct job new_job(struct words *words) {
    return (struct job){NULL, json_object(), json_object(), json_object(), take_switch(words, "time", 0), NULL, 1};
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
    struct output_file *output = run->outputs;
    struct host_array *input = run->inputs;
    json_object_foreach(job->outputs, name, value) {
        output++->path = json_string_value(value);
    }
    if (prepare_steps(job, &run->steps) != DONE || plan_outputs(run->outputs, json_object_size(job->outputs)) != DONE)
        return FAILED;
    json_object_foreach(job->inputs, name, value) {
        if (read_array_file(json_string_value(value), input++) != DONE)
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

/* On a terminal, a job that takes more than a moment shows how far it is. */
static outcome await_job(gridd *g) {
    const double interval = isatty(STDERR_FILENO) ? 0.5 : GRIDD_FOREVER;
    bool shown = false;
    gridd_status status;
    for (gridd_progress progress; (status = gridd_wait(g, interval)) == GRIDD_ETIMEOUT; shown = true)
        if (gridd_ask_progress(g, &progress) == GRIDD_OK)
            fprintf(stderr, "\rcomputing: %3.0f%%", progress.jobs_left ? 100 * progress.fraction : 100);
    if (shown)
        fputs("\r\033[K", stderr);
    return check_call(g, status);
}

static outcome print_times(gridd *g, const char *what, double wall) {
    gridd_times times;
    const outcome result = check_call(g, gridd_take_times(g, &times));
    if (result == DONE)
        printf("%s on %s: queue %.3f ms, transfer %.3f ms, kernels %.3f ms, wall %.3f ms\n", what, gridd_device(g),
               1e3 * times.queue, 1e3 * times.transfer, 1e3 * times.kernels, 1e3 * wall);
    return result;
}

static outcome compute(gridd *g, const struct job *job, struct run *run) {
    const double start = clock_seconds();
    const char *name;
    json_t *path, *arrays = json_object();
    struct host_array *input = run->inputs;
    struct output_file *output = run->outputs;
    gridd_set_timing(g, job->timed);
    json_object_foreach(job->inputs, name, path) {
        name_array(arrays, name, gridd_put(g, input->data, input->dtype, input->shape));
        free(input->data);
        input++->data = NULL;
    }
    submit_steps(g, job, &run->steps, arrays);
    outcome result = await_job(g);
    json_object_foreach(job->outputs, name, path) {
        if (result == DONE)
            result = download(g, array_named(arrays, name), output++);
    }
    json_decref(arrays);
    if (result != DONE || !job->timed)
        return result;
    return print_times(g, job->steps ? "program" : job->op, clock_seconds() - start);
}

outcome run_job(const struct job *job, const struct destination *destination) {
    const size_t input_count = json_object_size(job->inputs), output_count = json_object_size(job->outputs);
    struct run run = {.inputs = need(calloc(input_count + 1, sizeof *run.inputs)),
                      .outputs = need(calloc(output_count, sizeof *run.outputs))};
    gridd *g = NULL;
    outcome result = prepare(job, &run);
    if (result == DONE)
        result = open_session_for_jobs(destination, &g);
    if (result == DONE)
        result = compute(g, job, &run);
    gridd_close(g);
    if (result == DONE)
        result = save_outputs(run.outputs, output_count);

    for (size_t i = 0; i < input_count; i++)
        free(run.inputs[i].data);
    free_steps(&run.steps);
    free_outputs(run.outputs, output_count);
    free(run.outputs);
    free(run.inputs);
    return result;
}
