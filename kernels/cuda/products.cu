// The choice of a method for overlaps and rotations, and the library's.
#include "common/partial_sums.hpp"
#include "libraries.cuh"
#include "tensor_cores.cuh"

namespace kernels::cuda {

namespace {

// The kernels of gridd's own are tuned for the tensor cores and the shared memory of sm_90.
bool may_use_own_kernel(const kernel_call *call) {
    return call->level == KERNELS_FASTEST && call->stream->device->has_sm90;
}

// In single precision the long sum is cut into short ones, as far as memory allows, and those are added in double.
template <class T> int64_t part_length_for(const overlap_task &task) {
    constexpr int64_t SHORTEST = 256, FEWEST_PARTS = 32, MOST_BYTES = 16 << 20;
    const int64_t most_parts =
        std::max<int64_t>(1, MOST_BYTES / static_cast<int64_t>(sizeof(T)) / task.rows / task.columns);
    if (sizeof(RealOf<T>) == 8)
        return task.length;
    const int64_t length = SHORTEST * divide_up(task.length, SHORTEST * (most_parts < FEWEST_PARTS ? 1 : most_parts));
    return std::min({length, task.length, LONGEST_SINGLE_SUM});
}

// Of a Hermitian result only the lower triangle is needed, so a strip of columns begins at its diagonal. The library's
// own call for that does not cut the long sum into parts, and leaves most of the device idle.
template <class T> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    constexpr int64_t MOST_STRIPS = 4, NARROWEST = is_complex<T> ? 64 : 128;
    const int64_t width = task.x2 ? task.columns : NARROWEST * divide_up(task.columns, NARROWEST * MOST_STRIPS);
    const int64_t size = task.rows * task.columns, length = part_length_for<T>(task),
                  parts = divide_up(task.length, length);
    const T *x = static_cast<const T *>(task.x), *x2 = task.x2 ? static_cast<const T *>(task.x2) : x;
    T *sums = scratch_for<T>(call, parts * size);
    if (!sums)
        return call->error->status;
    const auto multiply_parts = [&](int64_t band, int64_t part, int64_t count, int64_t points) {
        const int64_t first = band * task.stride + part * length;
        return multiply(call, {task.dtype,
                               task.rows - band,
                               std::min(width, task.columns - band),
                               points,
                               {x + first, task.stride, length, true},
                               {x2 + first, task.stride, length},
                               {sums + part * size + band * task.rows + band, task.rows, size},
                               count});
    };
    for (int64_t band = 0; band < task.columns; band += width) {
        TRY(multiply_parts(band, 0, task.length / length, length));
        if (task.length % length != 0)
            TRY(multiply_parts(band, parts - 1, 1, task.length % length));
    }
    return each_item(call, "launching overlap", size, PartialSums<T>(task, sums, parts));
}

} // namespace

gridd_status overlap(kernel_call *call, const overlap_task *task) {
    bool ran = false;
    if (may_use_own_kernel(call))
        TRY(overlap_of_few_bands(call, *task, &ran));
    if (may_use_own_kernel(call) && !ran)
        TRY(overlap_on_tensor_cores(call, *task, &ran));
    if (ran)
        return GRIDD_OK;
    call->method = "library";
    return with_floating_type(task->dtype, [&](auto zero) { return overlap_as<decltype(zero)>(call, *task); });
}

gridd_status rotate(kernel_call *call, const rotate_task *task) {
    bool ran = false;
    if (may_use_own_kernel(call) && !dtype_is_single(task->dtype))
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
