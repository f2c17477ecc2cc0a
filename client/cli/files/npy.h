/* NumPy's .npy format, versions 1 to 3: a magic word, a header that is a Python dictionary, and the elements. */
#ifndef GRIDCTL_NPY_H
#define GRIDCTL_NPY_H

#include "files/array_file.h"

enum { NPY_FIRST_BYTE = 0x93 };

/* The types that gridd lacks, and reads into a wider one. */
enum npy_foreign { NPY_NATIVE, NPY_BOOL, NPY_I1, NPY_I2, NPY_U1, NPY_U2, NPY_U4, NPY_U8, NPY_F2 };

struct npy_type {
    const char *code;
    size_t bytes;
    gridd_dtype dtype;
    enum npy_foreign foreign;
};

struct npy_header {
    struct npy_type type;
    gridd_shape shape;
    bool swapped; /* not in this machine's byte order */
    bool fortran_order;
};

/* `path` is for messages. The caller frees `array->data` whatever the outcome. */
outcome read_npy(const char *path, FILE *file, const struct file_options *options, struct host_array *array);
void write_npy(FILE *file, const struct host_array *array);

/* Leaves `file` at the first element. The size of the array is known not to overflow. */
outcome read_npy_header(const char *path, FILE *file, struct npy_header *header);
void write_npy_header(FILE *file, gridd_dtype dtype, const gridd_shape *shape);

#endif
