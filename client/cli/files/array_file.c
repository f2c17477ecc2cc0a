#include "files/array_file.h"

#include "files/npy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

outcome allocate_host_array(const char *path, struct host_array *array) {
    const size_t bytes = host_array_bytes(array);
    array->data = malloc(bytes ? bytes : 1);
    return array->data ? DONE : fail("%s: the array is too large: no memory for its %zu bytes", path, bytes);
}

outcome read_array_file(const char *path, struct host_array *array) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return fail("%s: %s", path, strerror(errno));
    const outcome result = read_npy(path, file, array);
    fclose(file);
    return result;
}

outcome choose_array_writer(const char *path, array_writer **writer) {
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcasecmp(suffix, ".npy") != 0)
        return fail("%s: an output's name gives its format, and must end in .npy", path);
    *writer = write_npy;
    return DONE;
}
