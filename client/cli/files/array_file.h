/* Arrays in files. The rest of gridctl knows no file format. */
#ifndef GRIDCTL_ARRAY_FILE_H
#define GRIDCTL_ARRAY_FILE_H

#include "report.h"

#include <gridd/types.h>
#include <stdio.h>

/* In C order and this machine's byte order. The holder frees `data`. */
struct host_array {
    gridd_dtype dtype;
    gridd_shape shape;
    void *data;
};

static inline size_t host_array_bytes(const struct host_array *array) {
    return (size_t)gridd_array_bytes(array->dtype, &array->shape);
}

/* Sets `data` to fit the type and shape. `path` names the array if there is no room. */
outcome allocate_host_array(const char *path, struct host_array *array);

outcome read_array_file(const char *path, struct host_array *array);

/* Writes an array to an open file; false, with errno set, if that failed. */
typedef bool array_writer(FILE *file, const struct host_array *array);

/* Picks the format by the file's name. */
outcome choose_array_writer(const char *path, array_writer **writer);

#endif
