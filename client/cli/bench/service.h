/* The benchmark's rows about the service itself: what a daemon costs, beside a process that has its own context. */
#ifndef GRIDCTL_BENCH_SERVICE_H
#define GRIDCTL_BENCH_SERVICE_H

#include "bench/children.h"

#include <jansson.h>

/* Counts the rows whose names contain `filter`, and lists them on `stream` unless that is NULL. */
int list_service_rows(const char *filter, FILE *stream);

/* Adds those rows to `list`, or prints them if that is NULL. `status` is the daemon's. */
outcome run_service_rows(const char *url, const char *device, const json_t *status, const char *filter, json_t *list);

/* Runs in a child. */
outcome play_role(const char *name, const struct destination *destination);

/* ---- For the rows ---- */

struct setting {
    gridd *g; /* a new session */
    struct destination destination;
    const json_t *status;
    bool is_local;
    char gpu[48]; /* the session's, as CUDA_VISIBLE_DEVICES names it; "" unless it is a GPU of this machine */
};

struct figures {
    double value, baseline;
    double mebibytes, baseline_mebibytes; /* in use on the GPU */
    const char *why_not;                  /* if the row does not apply */
};

/* Checks its results too. `variant` is the row's own. */
typedef outcome service_row(const struct setting *setting, int variant, struct figures *figures);
service_row time_transfer, time_both_ways, time_tcp_upload, time_first_result, time_small_jobs, time_many_clients,
    time_beside_flood, measure_fair_share, measure_idle_daemon;

enum transfer_variant { DOWNWARD = 1, ORDINARY = 2 };
enum small_job_variant { NOT_WAITING, AS_PROGRAM, WAITING };

/* Gives its figure. The variants are those of the rows. */
typedef double child_role(const struct destination *destination, int variant);
child_role be_first_client, be_waiting_client, be_flood, be_bare_receiver;
child_role own_context_first_result, own_context_transfer, own_context_small_jobs;

/* NAN if it cannot be had. */
double gpu_mebibytes_in_use(const char *gpu);

enum { SERVICE_RUNS = 7, SMALL_SIDE = 16, SMALL_POINTS = SMALL_SIDE * SMALL_SIDE * SMALL_SIDE };
#define TRANSFER_BYTES ((size_t)1 << 30)

void sort_values(double *values, size_t count);

/* The median time of SERVICE_RUNS calls, after one more; NAN if one gives false. */
double median_seconds(bool (*run)(void *context), void *context);

/* How many times a second `run` can be called, over one second; NAN if it gives false. */
double calls_a_second(bool (*run)(void *context), void *context);

#endif
