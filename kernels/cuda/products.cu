// Overlaps and rotations, as matrix products.
#include "common/partial_sums.hpp"
#include "launch.cuh"
#include "libraries.cuh"

namespace kernels::cuda {

namespace {

// The result is small and the sum long, so it is cut into a batch of products that fills the device.
int64_t parts_for(const Device &device, const overlap_task &task) {
    constexpr int64_t TILE = 64, SHORTEST_PART = 512;
    const int64_t tiles = divide_up(task.rows, TILE) * divide_up(task.columns, TILE);
    return static_cast<int>(
        std::max<int64_t>(1, std::min(4 * device.multiprocessors / tiles, task.length / SHORTEST_PART)));
}

template <class T> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    const int64_t size = task.rows * task.columns, wanted = parts_for(*call->stream->device, task);
    const int64_t part_length = wanted == 1 ? task.length : task.length / wanted / 16 * 16;
    const int64_t whole_parts = task.length / part_length, rest = task.length % part_length;
    T *partial = scratch_for<T>(call, (whole_parts + 1) * size);
    if (!partial)
        return call->error->status;
    const T *x = static_cast<const T *>(task.x), *x2 = task.x2 ? static_cast<const T *>(task.x2) : x;
    const auto multiply_parts = [&](int64_t first, int64_t count, int64_t length) {
        return multiply(call, {task.dtype,
                               task.rows,
                               task.columns,
                               length,
                               {x + first * part_length, task.stride, part_length, true},
                               {x2 + first * part_length, task.stride, part_length},
                               {partial + first * size, task.rows, size},
                               count});
    };
    TRY(multiply_parts(0, whole_parts, part_length));
    if (rest > 0)
        TRY(multiply_parts(whole_parts, 1, rest));
    return each_item(call, "launching overlap", size, PartialSums<T>(task, partial, whole_parts + (rest > 0)));
}

} // namespace

gridd_status overlap(kernel_call *call, const overlap_task *task) {
    return with_floating_type(task->dtype, [&](auto zero) { return overlap_as<decltype(zero)>(call, *task); });
}

gridd_status rotate(kernel_call *call, const rotate_task *task) {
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
