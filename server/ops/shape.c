#include "job.h"

void *array_at(const struct array *array, int64_t first) {
    return array && array->data ? (char *)array->data + (size_t)first * gridd_dtype_bytes(array->dtype) : NULL;
}

gridd_status shape_join(struct job *job, const gridd_shape *a, const gridd_shape *b, gridd_shape *joined) {
    if (a->rank + b->rank > GRIDD_MAX_RANK)
        return REFUSE(job, "the output's shape would have %d axes, and the limit is %d; reshape the batch to fewer",
                      a->rank + b->rank, GRIDD_MAX_RANK);
    *joined = *a;
    for (int axis = 0; axis < b->rank; axis++)
        joined->extent[joined->rank++] = b->extent[axis];
    return GRIDD_OK;
}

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
