// One thread for each element: fill, and the last step of a scatter.
#include "common/reductions.hpp"
#include "words.cuh"

namespace kernels::cuda {

namespace {

template <class T> __global__ void fill_kernel(T *to, int64_t count, T value) {
    for (int64_t i = first_item(); i < count; i += item_stride())
        to[i] = value;
}

template <class T> __global__ void settle_kernel(const settle_task task) {
    for (int64_t i = first_item(); i < task.cells * task.features; i += item_stride())
        settle_element<T>(task, i, task.count[task.features == 1 ? i : i / task.features]);
}

} // namespace

gridd_status fill(kernel_call *call, void *to, gridd_dtype dtype, int64_t count, element value) {
    return with_word(gridd_dtype_bytes(dtype), [&](auto word) {
        using T = decltype(word);
        return launch(call, "launching fill", fill_kernel<T>, striding_blocks(call, count), STRIDING_THREADS, 0,
                      static_cast<T *>(to), count, from_bits<T>(value));
    });
}

gridd_status settle(kernel_call *call, const settle_task *task) {
    return with_type(task->dtype, [&](auto zero) {
        return launch(call, "launching settle", settle_kernel<decltype(zero)>,
                      striding_blocks(call, task->cells * task->features), STRIDING_THREADS, 0, *task);
    });
}

gridd_status load_elementwise(error *failure) {
    return for_each_dtype(GRIDD_I32, [&](gridd_dtype dtype) {
        return with_type(dtype, [&](auto zero) {
            TRY(load(fill_kernel<Word<sizeof zero>>, 0, failure));
            return load(settle_kernel<decltype(zero)>, 0, failure);
        });
    });
}

} // namespace kernels::cuda
