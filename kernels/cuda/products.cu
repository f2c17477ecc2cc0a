// The choice of a method for overlaps and rotations, and the library's.
#include "common/partial_sums.hpp"
#include "libraries.cuh"
#include "tensor_cores.cuh"

namespace kernels::cuda {

namespace {

// The kernels of gridd's own are tuned for the tensor cores and the shared memory of sm_90.
bool may_use_own_kernel(const kernel_call *call, gridd_dtype dtype) {
    return call->level == KERNELS_FASTEST && call->stream->device->has_sm90 && !dtype_is_single(dtype);
}

// Of a Hermitian result only the lower triangle is needed, so a strip of columns begins at its diagonal. The library's
// own call for that does not cut the long sum into parts, and leaves most of the device idle.
template <class T> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    constexpr int64_t MOST_STRIPS = 4;
    constexpr int64_t NARROWEST = is_complex<T> ? 64 : 128;
    const int64_t width = task.x2 ? task.columns : NARROWEST * divide_up(task.columns, NARROWEST * MOST_STRIPS);
    T *sums = scratch_for<T>(call, task.rows * task.columns);
    if (!sums)
        return call->error->status;
    const T *x = static_cast<const T *>(task.x), *x2 = task.x2 ? static_cast<const T *>(task.x2) : x;
    for (int64_t first = 0; first < task.columns; first += width)
        TRY(multiply(call, {task.dtype,
                            task.rows - first,
                            std::min(width, task.columns - first),
                            task.length,
                            {x + first * task.stride, task.stride, 0, true},
                            {x2 + first * task.stride, task.stride},
                            {sums + first * task.rows + first, task.rows}}));
    return each_item(call, "launching overlap", task.rows * task.columns, PartialSums<T>(task, sums, 1));
}

} // namespace

gridd_status overlap(kernel_call *call, const overlap_task *task) {
    bool ran = false;
    if (may_use_own_kernel(call, task->dtype))
        TRY(overlap_on_tensor_cores(call, *task, &ran));
    if (ran)
        return GRIDD_OK;
    call->method = "library";
    return with_floating_type(task->dtype, [&](auto zero) { return overlap_as<decltype(zero)>(call, *task); });
}

gridd_status rotate(kernel_call *call, const rotate_task *task) {
    bool ran = false;
    if (may_use_own_kernel(call, task->dtype))
        TRY(rotate_on_tensor_cores(call, *task, &ran));
    if (ran)
        return GRIDD_OK;
    call->method = "library";
    return multiply(call, {task->dtype,
                           task->length,
                           task->rows,
                           task->columns,
                           {task->x, task->stride},
                           {task->matrix, task->columns},
                           {task->y, task->stride},
                           1,
                           task->alpha,
                           task->beta});
}

} // namespace kernels::cuda
