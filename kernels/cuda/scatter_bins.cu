// Scatter into a grid small enough for shared memory, where atomics on the same few addresses would queue in L2.
// Layout:  each block has `copies` private grids, interleaved. A lane uses copy lane % copies, so with enough of them
//          the lanes of a warp share neither an address nor a bank.
// Threads: one block for each multiprocessor. At the end it folds its copies and adds them to y.
#include "scatter.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 1024;
constexpr int BANK_ROW_BYTES = 128;
constexpr int64_t MIN_POINTS = 1 << 16, MIN_POINTS_PER_CELL = 8; // below these, clearing and folding cost too much

// Its atomic form exists for global memory only.
template <class Sum, class Reduction>
constexpr bool is_wide_product = sizeof(Sum) == 16 && std::is_same_v<Reduction, Multiply>;

template <class Value, class Sum, class Reduction>
__global__ void __launch_bounds__(THREADS) bins_kernel(const __grid_constant__ ScatterJob job, int slots, int copies) {
    extern __shared__ uint4 shared[];
    Sum *bins = reinterpret_cast<Sum *>(shared);
    const Sum identity = Reduction::template identity<Sum>();
    const int thread = static_cast<int>(threadIdx.x);
    for (int i = thread; i < slots * copies; i += THREADS)
        bins[i] = identity;
    __syncthreads();

    Sum *own = bins + (thread & (copies - 1));
    for_each_quad<Value, int, Sum>(job, [&](const Quad<int, Sum> &quad) {
        combine_runs<Reduction>(quad, [&](int slot, Sum value) {
            atomic_combine<Reduction>(own + slot * copies, value, Atomics::PORTABLE);
        });
    });
    __syncthreads();

    for (int slot = thread; slot < slots; slot += THREADS) {
        Sum total = identity;
        for (int copy = 0; copy < copies; copy++) {
            const Sum part = bins[slot * copies + ((copy + thread) & (copies - 1))];
            if (!same_bits(part, identity))
                total = same_bits(total, identity) ? part : Reduction::combine(total, part);
        }
        if (!same_bits(total, identity)) // a cell that got no point keeps its bits
            atomic_combine<Reduction>(static_cast<Sum *>(job.task.y) + slot, total, job.atomics);
    }
}

} // namespace

gridd_status scatter_into_bins(kernel_call *call, const ScatterJob &job, bool *ran) {
    const Device &device = *call->stream->device;
    const index_map &map = job.task.map;
    const auto element_bytes = static_cast<int64_t>(gridd_dtype_bytes(job.task.y_dtype));
    const int64_t slots = map.cells * job.task.features;
    *ran = false;
    if (slots * element_bytes > device.shared_bytes || map.points < MIN_POINTS ||
        map.points < MIN_POINTS_PER_CELL * map.cells)
        return GRIDD_OK;
    auto copies = static_cast<int>(BANK_ROW_BYTES / element_bytes);
    while (copies * slots * element_bytes > device.shared_bytes)
        copies /= 2;
    const int64_t blocks = std::min<int64_t>(divide_up<int64_t>(job.quads, THREADS), device.multiprocessors);
    return with_reduction(job.task, [&](auto value, auto sum, auto reduction) {
        if constexpr (is_wide_product<decltype(sum), decltype(reduction)>) {
            return GRIDD_OK;
        } else {
            *ran = true;
            call->method = "bins";
            return launch(call, "launching scatter (bins)",
                          bins_kernel<decltype(value), decltype(sum), decltype(reduction)>, blocks, THREADS,
                          copies * slots * element_bytes, job, static_cast<int>(slots), copies);
        }
    });
}

gridd_status load_scatter_bins(const Device &device, error *failure) {
    return for_each_reduction([&](auto value, auto sum, auto reduction) {
        if constexpr (is_wide_product<decltype(sum), decltype(reduction)>)
            return GRIDD_OK;
        else
            return load(bins_kernel<decltype(value), decltype(sum), decltype(reduction)>, device.shared_bytes, failure);
    });
}

} // namespace kernels::cuda
