/* Device memory, counted against its device, and the arrays that a session holds in it. */
#ifndef CORE_ARRAYS_H
#define CORE_ARRAYS_H

#include "devices.h"
#include "ops/job.h"

/* No bytes give NULL. */
gridd_status memory_take(struct device *device, struct kernel_call *call, size_t bytes, void **memory);
void memory_return(struct device *device, struct kernel_call *call, void *memory, size_t bytes);

struct array_entry {
    uint64_t handle;
    struct array *array; /* NULL once freed */
};

/* Handles only rise, so appending keeps the entries sorted, whatever numbers a client picks. */
struct arrays {
    struct device *device;
    struct array_entry *entries;
    size_t count, freed, capacity;
    uint64_t last_handle;
};

/* The new array's memory is uninitialised: the caller writes all of it, or frees it. */
gridd_status arrays_create(struct arrays *arrays, struct kernel_call *call, uint64_t handle, gridd_dtype dtype,
                           const gridd_shape *shape, struct array **array);

/* `name` is what a refusal calls the array. */
gridd_status arrays_find(const struct arrays *arrays, uint64_t handle, const char *name, struct array **array,
                         struct error *error);
/* The same, but refuses a spoiled array too. */
gridd_status arrays_find_readable(const struct arrays *arrays, uint64_t handle, const char *name, struct array **array,
                                  struct error *error);

/* Does nothing if there is no such array. */
void arrays_free(struct arrays *arrays, struct kernel_call *call, uint64_t handle);
void arrays_free_all(struct arrays *arrays, struct kernel_call *call);

#endif
