/* The devices that the daemon owns. */
#ifndef CORE_DEVICES_H
#define CORE_DEVICES_H

#include "kernels.h"

#include <stdatomic.h>

enum { MAX_DEVICES = 33 };

struct device {
    char name[24];
    bool is_gpu;
    struct backend *backend;
    enum kernel_level level;
    int sessions; /* the loop's */
    atomic_size_t bytes_in_use, arrays;
    atomic_uint_least64_t jobs_done, jobs_failed;
    atomic_bool lost;
};

struct devices {
    struct device at[MAX_DEVICES];
    int count;
    char gpu_absent[512]; /* why no GPU is served, or "" */
};

/* Whether `list` is "auto", or names such as "cpu" and "cuda:0", each once, with commas between them. */
bool devices_list_valid(const char *list);

/* Opens and warms up the devices of a valid list, and logs what it finds. Close them after a failure too. */
gridd_status devices_open(struct devices *devices, const char *list, enum kernel_level level, struct error *error);
void devices_close(struct devices *devices);

/* The device called `name`; for "cuda" the GPU with the fewest sessions; for "" that, or else the CPU. */
gridd_status devices_pick(struct devices *devices, const char *name, struct device **device, struct error *error);

#endif
