/* NumPy's .npy format, versions 1 to 3: a magic word, a header that is a Python dictionary, and the elements. */
#ifndef GRIDCTL_NPY_H
#define GRIDCTL_NPY_H

#include "files/array_file.h"

struct npy_header {
    gridd_dtype dtype;
    gridd_shape shape;
    bool swapped; /* not in this machine's byte order */
    bool fortran_order;
};

/* `path` is for messages. The caller frees `array->data` whatever the outcome. */
outcome read_npy(const char *path, FILE *file, struct host_array *array);
bool write_npy(FILE *file, const struct host_array *array);

/* Leaves `file` at the first element. The size of the array is known not to overflow. */
outcome read_npy_header(const char *path, FILE *file, struct npy_header *header);
bool write_npy_header(FILE *file, gridd_dtype dtype, const gridd_shape *shape);

#endif
