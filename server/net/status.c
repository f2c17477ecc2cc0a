#include "status.h"

#include <jansson.h>
#include <unistd.h>

char *status_json(const struct service_options *options, bool stopping, double uptime_seconds) {
    const struct devices *devices = options->devices;
    json_t *list = json_array(), *urls = json_array();
    for (int i = 0; i < options->address_count; i++)
        json_array_append_new(urls, json_string(options->addresses[i].url));
    json_int_t sessions = 0, arrays = 0, jobs_done = 0, jobs_failed = 0;
    bool ready = !stopping;
    for (const struct device *device = devices->at; device < devices->at + devices->count; device++) {
        sessions += device->sessions;
        arrays += (json_int_t)device->arrays;
        jobs_done += (json_int_t)device->jobs_done;
        jobs_failed += (json_int_t)device->jobs_failed;
        ready = ready && !device->lost;
        json_array_append_new(list, json_pack("{ss ss sb si sI sI}", "name", device->name, "description",
                                              device->backend->description, "ready", !device->lost, "sessions",
                                              device->sessions, "bytes_in_use", (json_int_t)device->bytes_in_use,
                                              "bytes_total", (json_int_t)device->backend->memory_bytes));
    }
    json_t *gpu_absent = devices->gpu_absent[0] ? json_string(devices->gpu_absent) : NULL;
    json_t *status = json_pack("{sb ss si sf sI sI sI sI sI sI so? so so}", "ready", ready, "version", GRIDD_VERSION,
                               "pid", (int)getpid(), "uptime_seconds", uptime_seconds, "sessions", sessions, "arrays",
                               arrays, "jobs_done", jobs_done, "jobs_failed", jobs_failed, "pinned_bytes",
                               (json_int_t)devices->pinned.bytes, "pinned_limit", (json_int_t)devices->pinned.limit,
                               "gpu_absent", gpu_absent, "urls", urls, "devices", list);
    char *text = json_dumps(status, JSON_COMPACT | JSON_REAL_PRECISION(12));
    json_decref(status);
    return text;
}
