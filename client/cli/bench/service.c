#include "bench/service.h"

#include "bench/bench.h"

#include "clock.h"
#include "json_fields.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

/* A baseline is played by a child, on the session's GPU. */
static const struct row {
    const char *name, *unit;
    service_row *measure;
    int variant;
    const char *baseline;
} rows[] = {
    {"service-idle", "% of a core", measure_idle_daemon, 0, NULL},
    {"service-first-result", "ms", time_first_result, 0, NULL},
    {"service-small-jobs", "jobs/s", time_small_jobs, NOT_WAITING, "own-launches"},
    {"service-small-program", "jobs/s", time_small_jobs, AS_PROGRAM, "own-graph"},
    {"service-small-waiting", "jobs/s", time_small_jobs, WAITING, "own-waiting"},
    {"service-14-clients", "jobs/s", time_many_clients, 0, NULL},
    {"service-beside-flood", "ms, p99", time_beside_flood, 0, NULL},
    {"service-fair-share", "% of its speed alone", measure_fair_share, 0, NULL},
    {"service-upload-shared", "GB/s", time_transfer, 0, "own-upload-pinned"},
    {"service-download-shared", "GB/s", time_transfer, DOWNWARD, "own-download-pinned"},
    {"service-upload-ordinary", "GB/s", time_transfer, ORDINARY, "own-upload-pageable"},
    {"service-download-ordinary", "GB/s", time_transfer, ORDINARY | DOWNWARD, "own-download-pageable"},
    {"service-both-ways", "GB/s", time_both_ways, 0, NULL},
    {"service-upload-tcp", "GB/s", time_tcp_upload, 0, NULL},
};

static const struct role {
    const char *name;
    child_role *play;
    int variant;
} roles[] = {
    {"first-client", be_first_client, 0},
    {"waiting-client", be_waiting_client, 0},
    {"flood", be_flood, 1},
    {"long-flood", be_flood, 5},
    {"bare-receiver", be_bare_receiver, 0},
    {"own-first-result", own_context_first_result, 0},
    {"own-launches", own_context_small_jobs, NOT_WAITING},
    {"own-graph", own_context_small_jobs, AS_PROGRAM},
    {"own-waiting", own_context_small_jobs, WAITING},
    {"own-upload-pinned", own_context_transfer, 0},
    {"own-download-pinned", own_context_transfer, DOWNWARD},
    {"own-upload-pageable", own_context_transfer, ORDINARY},
    {"own-download-pageable", own_context_transfer, ORDINARY | DOWNWARD},
};

outcome play_role(const char *name, const struct destination *destination) {
    for (const struct role *role = roles; role < roles + sizeof roles / sizeof *roles; role++) {
        if (strcmp(role->name, name) != 0)
            continue;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        printf("%.17g\n", role->play(destination, role->variant));
        return DONE;
    }
    return wrong_usage("--" CHILD_FLAG " is for the benchmark's own use");
}

/* ---- Timing ---- */

static int by_value(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

void sort_values(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
}

double median_seconds(bool (*run)(void *context), void *context) {
    double seconds[1 + SERVICE_RUNS];
    for (int i = 0; i <= SERVICE_RUNS; i++) {
        const double start = clock_seconds();
        if (!run(context))
            return NAN;
        seconds[i] = clock_seconds() - start;
    }
    sort_values(seconds + 1, SERVICE_RUNS);
    return seconds[1 + SERVICE_RUNS / 2];
}

double calls_a_second(bool (*run)(void *context), void *context) {
    const double start = clock_seconds();
    double seconds = 0;
    int64_t calls = 0;
    while (seconds < 1) {
        if (!run(context))
            return NAN;
        seconds = clock_seconds() - start;
        calls++;
    }
    return (double)calls / seconds;
}

/* ---- The table ---- */

int list_service_rows(const char *filter, FILE *stream) {
    int count = 0;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        count += is_chosen(row->name, filter);
        if (stream && is_chosen(row->name, filter))
            fprintf(stream, "  %s\n", row->name);
    }
    return count;
}

/* Only an array on a GPU of this machine can be exported, and its GPU's number may be another here. */
static void survey(struct setting *setting) {
    gridd *g = gridd_connect_device(setting->destination.url, setting->destination.device);
    gridd_cuda_memory memory;
    setting->is_local = gridd_host_is_shared(g, gridd_host_alloc(g, 1));
    if (gridd_export(g, gridd_zeros(g, GRIDD_I32, GRIDD_SHAPE(1)), &memory) == GRIDD_OK) {
        char *end = stpcpy(setting->gpu, "GPU");
        for (int i = 0; i < 16; i++)
            end += sprintf(end, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x",
                           (unsigned char)memory.device_uuid[i]);
    }
    gridd_close(g);
}

static void report(json_t *list, const char *name, const char *unit, double value, double baseline) {
    if (list) {
        json_array_append_new(list, json_pack("{ss ss so? so?}", "name", name, "unit", unit, "value", json_real(value),
                                              "baseline", json_real(baseline)));
        return;
    }
    char other[32] = "";
    if (!isnan(baseline))
        snprintf(other, sizeof other, "%.*f", baseline < 1000 ? 2 : 0, baseline);
    printf("%-32s %10.*f %14s  %s\n", name, value < 1000 ? 2 : 0, value, other, unit);
    fflush(stdout);
}

static outcome run_row(const struct row *row, struct setting *setting, json_t *list) {
    struct figures figures = {NAN, NAN, NAN, NAN, NULL};
    outcome result = open_session(&setting->destination, &setting->g);
    if (result == DONE)
        result = row->measure(setting, row->variant, &figures);
    gridd_close(setting->g);
    if (figures.why_not) {
        say("%s is left out: %s", row->name, figures.why_not);
        return result;
    }
    if (result != DONE || isnan(figures.value)) {
        say("%s was not measured", row->name);
        return result != DONE ? result : FAILED;
    }
    if (row->baseline && setting->gpu[0])
        figures.baseline = run_child(&(struct destination){NULL, setting->gpu}, row->baseline);
    report(list, row->name, row->unit, figures.value, figures.baseline);
    if (!isnan(figures.mebibytes))
        report(list, row->name, "MiB on the GPU", figures.mebibytes, figures.baseline_mebibytes);
    return DONE;
}

outcome run_service_rows(const char *url, const char *device, const json_t *status, const char *filter, json_t *list) {
    if (list_service_rows(filter, NULL) == 0)
        return DONE;
    struct setting setting = {.destination = {url, device}, .status = status};
    survey(&setting);
    if (!list)
        printf("%-32s %10s %14s\n", "workload", "gridd", "without gridd");
    outcome worst = DONE;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows && worst != NO_DAEMON; row++) {
        const outcome result = is_chosen(row->name, filter) ? run_row(row, &setting, list) : DONE;
        worst = result > worst ? result : worst;
    }
    return worst;
}
