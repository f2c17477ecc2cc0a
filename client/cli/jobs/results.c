#include "jobs/results.h"

#include "blame.h"
#include "jobs/loose_json.h"
#include "json_fields.h"
#include "progress.h"

#include <stdlib.h>

const char interrupted_json[] = "{\"ok\": false, \"error\": \"interrupted\", \"status\": \"GRIDD_ECANCELED\"}\n";

static const char *title_of(const struct job *job) {
    return job->is_program ? "program" : text_field(job->steps->operation, "name");
}

static void print_json_line(const json_t *value) {
    json_dumpf(value, stdout, JSON_ENCODE_ANY);
    putchar('\n');
}

void print_results(struct job *job) {
    size_t printed = 0;
    for (size_t i = 0; i < job->outputs.count; i++)
        printed += is_standard_stream(job->outputs.at[i].path);
    begin_stage(NULL);
    for (struct array_file *file = job->outputs.at; file < job->outputs.at + job->outputs.count; file++) {
        if (!is_standard_stream(file->path))
            continue;
        if (printed > 1) { /* quoted, since a program's array may have any name */
            json_t *name = json_string(file->name);
            fputs("# ", stdout);
            print_json_line(name);
            json_decref(name);
        }
        write_array_file(file, stdout);
    }
    if (job->timed)
        fprintf(printed ? stderr : stdout, "%s on %s: queue %.3f ms, transfer %.3f ms, kernels %.3f ms, wall %.3f ms\n",
                title_of(job), job->device, 1e3 * job->times.queue, 1e3 * job->times.transfer, 1e3 * job->times.kernels,
                1e3 * job->wall);
}

/* Paths, and messages that quote files, need not be UTF-8, but JSON must. */
static json_t *json_from_bytes(const char *bytes) {
    json_t *text = json_string(bytes);
    if (text)
        return text;
    char *plain = need(strdup(bytes));
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    text = json_string(plain);
    free(plain);
    return text;
}

static json_t *json_from_real(long double real) {
    return json_from_number(&(struct number){.re = (double)real});
}

/* Nested lists, of the elements from `*position` on. */
static json_t *json_from_elements(const struct host_array *array, int axis, size_t *position) {
    if (axis < array->shape.rank) {
        json_t *list = json_array();
        for (int64_t i = 0; i < array->shape.extent[axis]; i++)
            json_array_append_new(list, json_from_elements(array, axis + 1, position));
        return list;
    }
    const struct element element = element_at(array, (*position)++);
    if (dtype_in(array->dtype, COMPLEXES))
        return json_pack("[oo]", json_from_real(element.re), json_from_real(element.im));
    return dtype_in(array->dtype, INTEGERS) ? json_integer((json_int_t)element.re) : json_from_real(element.re);
}

static json_t *describe_output(const struct array_file *file) {
    const struct host_array *array = &file->array;
    json_t *shape = json_array(), *value = NULL;
    for (int axis = 0; axis < array->shape.rank; axis++)
        json_array_append_new(shape, json_integer(array->shape.extent[axis]));
    if (is_standard_stream(file->path) || array->shape.rank == 0)
        value = host_array_elements(array) ? json_from_elements(array, 0, &(size_t){0}) : json_array();
    return json_pack("{so ss so so* sO*}", "file", json_from_bytes(file->path), "dtype", gridd_dtype_name(array->dtype),
                     "shape", shape, "value", value, "picture", file->facts);
}

static json_t *describe_success(const struct job *job) {
    json_t *outputs = json_object();
    for (size_t i = 0; i < job->outputs.count; i++)
        json_object_set_new(outputs, job->outputs.at[i].name, describe_output(&job->outputs.at[i]));
    return json_pack("{sb ss ss so s{sf sf sf sf}}", "ok", true, "op", title_of(job), "device", job->device, "outputs",
                     outputs, "seconds", "queue", job->times.queue, "transfer", job->times.transfer, "kernels",
                     job->times.kernels, "wall", job->wall);
}

static json_t *describe_failure(const struct job *job, outcome result) {
    const size_t line = last_blamed_line();
    return json_pack("{sb so si ss* so*}", "ok", false, "error", json_from_bytes(last_message()), "exit_status", result,
                     "status", job->status ? gridd_status_name(job->status) : NULL, "line",
                     line ? json_integer((json_int_t)line) : NULL);
}

void print_json_report(const struct job *job, outcome result) {
    json_t *report = need(result == DONE ? describe_success(job) : describe_failure(job, result));
    print_json_line(report);
    json_decref(report);
}
