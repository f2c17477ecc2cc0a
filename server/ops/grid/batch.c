#include "batch.h"

gridd_shape batch_shape(const struct array *x) {
    return shape_slice(&x->shape, 0, x->shape.rank - 3);
}

int64_t batch_size(const struct array *x) {
    const gridd_shape batch = batch_shape(x);
    return shape_elements(&batch);
}

int64_t batch_piece(const struct job *job, const struct array *x) {
    return job_piece(job, batch_size(x), grid_bytes(x));
}

size_t grid_bytes(const struct array *x) {
    const int64_t *n = x->shape.extent + x->shape.rank - 3;
    return (size_t)(n[0] * n[1] * n[2]) * gridd_dtype_bytes(x->dtype);
}

void *grid_at(const struct array *x, int64_t number) {
    return (char *)x->data + (size_t)number * grid_bytes(x);
}
