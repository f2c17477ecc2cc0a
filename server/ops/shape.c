#include "job.h"

gridd_shape shape_slice(const gridd_shape *shape, int first, int end) {
    gridd_shape slice = {.rank = end - first};
    memcpy(slice.extent, shape->extent + first, (size_t)slice.rank * sizeof(int64_t));
    return slice;
}

bool shape_equal(const gridd_shape *a, const gridd_shape *b) {
    return a->rank == b->rank && memcmp(a->extent, b->extent, (size_t)a->rank * sizeof(int64_t)) == 0;
}

int64_t shape_elements(const gridd_shape *shape) {
    int64_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        elements *= shape->extent[axis];
    return elements;
}
