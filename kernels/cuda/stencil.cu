// The choice of a stencil's method, and the plain one: a thread for each point, reading through the caches.
#include "common/differences.hpp"
#include "launch.cuh"
#include "stencil.cuh"

namespace kernels::cuda {

namespace {

struct Grid {
    int64_t n[3], points;
    bool periodic[3];
};

template <class T>
__global__ void plain_kernel(const Grid grid, const __grid_constant__ Operands<T> operands,
                             const stencil_term *__restrict__ terms, int term_count) {
    const int64_t grid_size = grid.n[0] * grid.n[1] * grid.n[2];
    for (int64_t at = first_item(); at < grid.points; at += item_stride()) {
        const int64_t in_grid = at % grid_size, row = in_grid / grid.n[2];
        const int64_t point[3] = {row / grid.n[1], row % grid.n[1], in_grid % grid.n[2]};
        T sum{};
        for (int i = 0; i < term_count; i++) {
            int64_t neighbour = 0;
            int wrap = 0;
            bool exists = true;
#pragma unroll
            for (int c = 0; c < 3; c++) {
                const int64_t index = point[c] + terms[i].offset[c];
                const int periods = periods_beyond(index, grid.n[c]);
                exists &= periods == 0 || grid.periodic[c];
                wrap = 3 * wrap + periods + 1;
                neighbour = neighbour * grid.n[c] + index - periods * grid.n[c];
            }
            if (!exists)
                continue;
            const T value = operands.x[at - in_grid + neighbour];
            const bool turn = operands.phased && wrap != Operands<T>::NO_WRAP;
            sum = multiply_add(narrow<T>(terms[i].weight), turn ? operands.phases[wrap] * value : value, sum);
        }
        operands.finish(at, in_grid, sum, operands.x[at]);
    }
}

template <class T> gridd_status stencil_plainly(kernel_call *call, const stencil_task &task) {
    const Grid grid{{task.n[0], task.n[1], task.n[2]},
                    task.batch * task.n[0] * task.n[1] * task.n[2],
                    {task.periodic[0], task.periodic[1], task.periodic[2]}};
    const stencil_term *terms = nullptr;
    if (task.term_count > 0)
        TRY(upload_terms(call, task, &terms));
    call->method = "plain";
    return launch(call, "launching stencil (plain)", plain_kernel<T>, striding_blocks(call, grid.points),
                  STRIDING_THREADS, 0, grid, Operands<T>(task), terms, task.term_count);
}

gridd_status stencil_by_any_method(kernel_call *call, const stencil_task &task) {
    return with_floating_type(task.dtype, [&](auto zero) {
        using T = decltype(zero);
        bool ran = false;
        if (call->level == KERNELS_FASTEST) // so that small tests reach the other methods too
            TRY(stencil_if_small(call, task, &ran));
        if (call->level != KERNELS_PLAIN && !ran)
            TRY(stencil_by_lines<T>(call, task, &ran));
        if (call->level != KERNELS_PLAIN && !ran)
            TRY(stencil_by_tiles(call, task, &ran));
        return ran ? GRIDD_OK : stencil_plainly<T>(call, task);
    });
}

} // namespace

gridd_status upload_terms(kernel_call *call, const stencil_task &task, const stencil_term **terms) {
    TRY(refuse_if_capturing(call));
    const size_t bytes = task.term_count * sizeof(stencil_term);
    void *memory = call->scratch(call, bytes);
    if (!memory)
        return call->error->status;
    CUDA_TRY(call->error, cudaMemcpyAsync(memory, task.terms, bytes, cudaMemcpyHostToDevice, call->stream->handle));
    *terms = static_cast<const stencil_term *>(memory);
    return GRIDD_OK;
}

// The fast methods sweep along z, and take several steps to start. So a grid of one plane is swept row by row.
gridd_status stencil(kernel_call *call, const stencil_task *task) {
    constexpr int64_t SHORTEST_ROW_BYTES = 2048;
    stencil_term terms[64];
    if (task->n[0] > 1 || task->n[2] * gridd_dtype_bytes(task->dtype) < SHORTEST_ROW_BYTES ||
        task->term_count > static_cast<int>(std::size(terms)))
        return stencil_by_any_method(call, *task);
    stencil_task turned = *task;
    std::swap(turned.n[0], turned.n[1]);
    std::swap(turned.periodic[0], turned.periodic[1]);
    std::swap(turned.phase[0], turned.phase[1]);
    turned.terms = terms;
    for (int i = 0; i < task->term_count; i++) {
        terms[i] = task->terms[i];
        std::swap(terms[i].offset[0], terms[i].offset[1]);
    }
    return stencil_by_any_method(call, turned);
}

gridd_status differences(kernel_call *call, const differences_task *task) {
    const Differences work(*task);
    call->method = "differences";
    return each_item(call, "launching differences", work.count(), work);
}

gridd_status load_stencil(const Device &device, error *failure) {
    TRY(load_stencil_small(failure));
    TRY(load_stencil_tiled(device, failure));
    return for_each_dtype(GRIDD_F32, [&](gridd_dtype dtype) {
        return with_floating_type(dtype, [&](auto zero) {
            TRY(load(plain_kernel<decltype(zero)>, 0, failure));
            return load_stencil_lines<decltype(zero)>(device, failure);
        });
    });
}

} // namespace kernels::cuda
