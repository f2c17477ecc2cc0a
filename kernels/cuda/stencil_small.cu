// Stencils on grids so small that only latency counts: a sweep along z would take longer than its launch.
// Threads: one for each point, or on the smallest grids one in each of a block's warps, which share out the terms.
//          The terms come with the launch, and neighbours from the caches.
#include "stencil.cuh"

namespace kernels::cuda {

namespace {

constexpr int BATCH = 5;                    // terms whose loads are under way at once
constexpr int MAX_TERMS = 10 * BATCH;       // enough for a star of radius 8
constexpr int64_t MAX_PRODUCTS = 6'000'000; // about where the sweeps catch up
constexpr int THREADS = 4 * WARP;

template <class T> struct SmallStencil {
    int n[3], points, term_count;
    int block_points; // THREADS or WARP
    bool periodic[3];
    signed char offsets[MAX_TERMS][4];
    T weights[MAX_TERMS];
};

// The neighbours of one point, for one batch of terms.
struct Neighbours {
    int at[BATCH], wrap[BATCH]; // `at` is -1 where there is none

    template <class T>
    __device__ __forceinline__ Neighbours(const SmallStencil<T> &stencil, const int (&point)[3], int first) {
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            bool exists = first + k < stencil.term_count;
            at[k] = wrap[k] = 0;
#pragma unroll
            for (int c = 0; c < 3; c++) {
                const int index = point[c] + stencil.offsets[first + k][c];
                const int periods = periods_beyond(index, stencil.n[c]);
                exists &= periods == 0 || stencil.periodic[c];
                wrap[k] = 3 * wrap[k] + periods + 1;
                at[k] = at[k] * stencil.n[c] + index - periods * stencil.n[c];
            }
            at[k] = exists ? at[k] : -1;
        }
    }

    template <class T>
    __device__ __forceinline__ T add_to(T sum, const Operands<T> &operands, const T *grid, const T *weights) const {
        T values[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            values[k] = at[k] < 0 ? T{} : grid[at[k]];
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            if (is_complex<T> && operands.phased && wrap[k] != Operands<T>::NO_WRAP)
                values[k] = operands.phases[wrap[k]] * values[k];
            sum = multiply_add(weights[k], values[k], sum);
        }
        return sum;
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS)
    small_kernel(const __grid_constant__ SmallStencil<T> stencil, const __grid_constant__ Operands<T> operands) {
    __shared__ T partial[THREADS];
    const int thread = static_cast<int>(threadIdx.x);
    const bool shares = stencil.block_points == WARP;
    const int own = static_cast<int>(blockIdx.x) * stencil.block_points + (shares ? thread % WARP : thread);
    const int at = min(own, stencil.points - 1);
    const int in_grid = at % (stencil.n[0] * stencil.n[1] * stencil.n[2]), row = in_grid / stencil.n[2];
    const int point[3] = {row / stencil.n[1], row % stencil.n[1], in_grid % stencil.n[2]};
    const T *grid = operands.x + (at - in_grid);
    const int stride = shares ? THREADS / WARP * BATCH : BATCH;
    int first = shares ? thread / WARP * BATCH : 0;

    const Neighbours earliest(stencil, point, first);
    follow_earlier_kernel();
    const T centre = grid[in_grid];
    T sum = earliest.add_to(T{}, operands, grid, stencil.weights + first);
    for (first += stride; first < stencil.term_count; first += stride)
        sum = Neighbours(stencil, point, first).add_to(sum, operands, grid, stencil.weights + first);
    if (shares) {
        partial[thread] = sum;
        __syncthreads();
        for (int other = thread + WARP; thread < WARP && other < THREADS; other += WARP)
            sum = sum + partial[other];
    }
    if (own == at && thread < stencil.block_points)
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
    const Device &device = *call->stream->device;
    stencil.block_points = points <= 4 * WARP * device.multiprocessors ? WARP : THREADS;
    const cudaLaunchConfig_t config = launch_config(call, divide_up(points, stencil.block_points), THREADS, 0, true);
    return check(cudaLaunchKernelEx(&config, small_kernel<T>, stencil, Operands<T>(task)), "launching stencil (small)",
                 call->error);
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
