/* An array in gridctl's own memory, and its elements. */
#ifndef GRIDCTL_HOST_ARRAY_H
#define GRIDCTL_HOST_ARRAY_H

#include "report.h"

#include <gridd/types.h>

/* In C order and this machine's byte order. The holder frees `data`. */
struct host_array {
    gridd_dtype dtype;
    gridd_shape shape;
    void *data;
};

/* Sets of dtypes. */
enum {
    INTEGERS = 1 << GRIDD_I32 | 1 << GRIDD_I64,
    REALS = 1 << GRIDD_F32 | 1 << GRIDD_F64,
    COMPLEXES = 1 << GRIDD_C64 | 1 << GRIDD_C128,
    SINGLES = 1 << GRIDD_F32 | 1 << GRIDD_C64,
    DOUBLES = 1 << GRIDD_F64 | 1 << GRIDD_C128,
    ANY_DTYPE = INTEGERS | REALS | COMPLEXES
};

static inline bool dtype_in(gridd_dtype dtype, unsigned set) {
    return (set >> dtype & 1) != 0;
}

static inline size_t host_array_bytes(const struct host_array *array) {
    return (size_t)gridd_array_bytes(array->dtype, &array->shape);
}

size_t host_array_elements(const struct host_array *array);

/* Sets `data` to fit the type and shape. `path` names the array if there is no room. */
outcome allocate_host_array(const char *path, struct host_array *array);

/* Holds an element of any dtype exactly. */
struct element {
    long double re, im;
};

struct element element_at(const struct host_array *array, size_t position);

enum complex_part { PART_UNSAID, PART_REAL, PART_IMAG, PART_ABS, PART_PHASE };

/* The names of the parts from PART_REAL on, and NULL. */
extern const char *const part_names[];

/* PART_UNSAID is the real part. */
double part_at(const struct host_array *array, size_t position, enum complex_part part);

/* Changes the dtype if every element keeps its value, and otherwise names the first that would not. */
outcome convert_array(const char *path, struct host_array *array, gridd_dtype dtype);

/* Text such as "[3, 0, 17]", for a message. */
struct bracketed {
    char text[24 * GRIDD_MAX_RANK];
};

struct bracketed shape_text(const gridd_shape *shape);
struct bracketed position_text(const gridd_shape *shape, size_t position);

#endif
