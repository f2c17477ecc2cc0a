// Stencils on grids so small that only latency counts: a sweep along z would take longer than its launch.
// Threads: one for each point. The terms come with the launch, and neighbours from the caches.
#include "stencil.cuh"

namespace kernels::cuda {

namespace {

constexpr int MAX_TERMS = 49, THREADS = 128; // a star of radius 8
constexpr int64_t MAX_PRODUCTS = 6'000'000;  // about where the sweeps catch up

template <class T> struct SmallStencil {
    int n[3], points, term_count;
    bool periodic[3];
    signed char offsets[MAX_TERMS][4];
    T weights[MAX_TERMS];
};

template <class T>
__global__ void __launch_bounds__(THREADS)
    small_kernel(const __grid_constant__ SmallStencil<T> stencil, const __grid_constant__ Operands<T> operands) {
    const int at = static_cast<int>(blockIdx.x * THREADS + threadIdx.x);
    if (at >= stencil.points)
        return;
    const int in_grid = at % (stencil.n[0] * stencil.n[1] * stencil.n[2]), row = in_grid / stencil.n[2];
    const int point[3] = {row / stencil.n[1], row % stencil.n[1], in_grid % stencil.n[2]};
    const T *__restrict__ grid = operands.x + (at - in_grid);
    const T centre = grid[in_grid];
    T sum{};
    // Without branches, a batch's loads are all under way at once.
    constexpr int BATCH = 7;
    static_assert(MAX_TERMS % BATCH == 0);
    for (int first = 0; first < stencil.term_count; first += BATCH) {
        T values[BATCH];
        int wraps[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            int neighbour = 0;
            bool exists = first + k < stencil.term_count;
            wraps[k] = 0;
#pragma unroll
            for (int c = 0; c < 3; c++) {
                const int index = point[c] + stencil.offsets[first + k][c];
                const int periods = periods_beyond(index, stencil.n[c]);
                exists &= periods == 0 || stencil.periodic[c];
                wraps[k] = 3 * wraps[k] + periods + 1;
                neighbour = neighbour * stencil.n[c] + index - periods * stencil.n[c];
            }
            values[k] = exists ? grid[neighbour] : T{};
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (is_complex<T> && operands.phased && wraps[k] != Operands<T>::NO_WRAP)
                values[k] = operands.phases[wraps[k]] * values[k];
            sum = multiply_add(stencil.weights[first + k], values[k], sum);
        }
    }
    operands.finish(at, in_grid, sum, centre);
}

template <class T> gridd_status launch_small(kernel_call *call, const stencil_task &task, int points, bool *ran) {
    SmallStencil<T> stencil{};
    stencil.points = points;
    stencil.term_count = task.term_count;
    for (int c = 0; c < 3; c++) {
        stencil.n[c] = static_cast<int>(task.n[c]);
        stencil.periodic[c] = task.periodic[c];
    }
    for (int i = 0; i < task.term_count; i++) {
        stencil.weights[i] = narrow<T>(task.terms[i].weight);
        for (int c = 0; c < 3; c++) {
            if (std::abs(task.terms[i].offset[c]) > INT8_MAX)
                return GRIDD_OK;
            stencil.offsets[i][c] = static_cast<signed char>(task.terms[i].offset[c]);
        }
    }
    *ran = true;
    call->method = "small";
    return launch(call, "launching stencil (small)", small_kernel<T>, divide_up(points, THREADS), THREADS, 0, stencil,
                  Operands<T>(task));
}

} // namespace

gridd_status stencil_if_small(kernel_call *call, const stencil_task &task, bool *ran) {
    const int64_t points = task.batch * task.n[0] * task.n[1] * task.n[2];
    if (task.term_count > MAX_TERMS || points > MAX_PRODUCTS / std::max(task.term_count, 16))
        return GRIDD_OK;
    return with_floating_type(
        task.dtype, [&](auto zero) { return launch_small<decltype(zero)>(call, task, static_cast<int>(points), ran); });
}

gridd_status load_stencil_small(error *failure) {
    return for_each_dtype(GRIDD_F32, [&](gridd_dtype dtype) {
        return with_floating_type(dtype, [&](auto zero) { return load(small_kernel<decltype(zero)>, 0, failure); });
    });
}

} // namespace kernels::cuda
