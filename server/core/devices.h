/* The devices that the daemon owns. */
#ifndef CORE_DEVICES_H
#define CORE_DEVICES_H

#include "regions.h"
#include "turns.h"

#include <stdatomic.h>

enum { MAX_DEVICES = 33 };

struct device {
    char name[24];
    bool is_gpu;
    struct backend *backend;
    enum kernel_level level;
    struct turns turns;
    int sessions; /* the loop's */
    atomic_int busy_sessions;
    atomic_size_t bytes_in_use, arrays;
    atomic_uint_least64_t jobs_done, jobs_failed;
    atomic_bool lost;
};

struct devices {
    struct device at[MAX_DEVICES];
    int count;
    struct pinned_budget pinned;
    char gpu_absent[512]; /* why no GPU is served, or "" */
};

/* Whether `list` is "auto", or names such as "cuda:0" and either "cpu" or "cpu:0", each once, between commas. */
bool devices_list_valid(const char *list);

/* Of the machine, or of its cgroup. */
size_t host_memory_bytes(void);

/* Opens and warms up the devices of a valid list, and logs what it finds. Close them after a failure too. */
gridd_status devices_open(struct devices *devices, const char *list, enum kernel_level level, struct error *error);
void devices_close(struct devices *devices);

/* The device called `name`; for "cuda" or "cpu" the least loaded of that kind; for "" of the GPUs, or else the CPUs. */
gridd_status devices_pick(struct devices *devices, const char *name, struct device **device, struct error *error);

#endif
