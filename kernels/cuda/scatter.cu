// Scatter by atomics in global memory, and the choice of method.
// An atomic that misses the L2 cache costs as much as streaming ten points. So a grid larger than the cache is updated
// one window at a time, through buckets or in passes over all points, unless a probe finds the points already in order.
// The order of updates varies, so the last bits of floating sums and products differ between runs.
#include "dealing.cuh"
#include "scatter_crowds.cuh"

namespace kernels::cuda {

namespace {

constexpr double WINDOW_SHARE_OF_L2 = 0.5; // the cache has two halves, and a line may be in both
constexpr int64_t MISS_COST_BYTES = 128;   // streamed bytes that take as long as one atomic that misses
constexpr int64_t MOST_PASSES = 3;         // that are faster than buckets
constexpr int64_t WIDEST_DEALT_ROW = 32;   // in bytes; the features of a wider one share a miss
constexpr int PROBES = 256, PROBE_DISTANCE = 64;

// The slots that one pass updates.
struct Window {
    int64_t begin, end;
    const unsigned long long *in_order; // the probe's finding, which makes the first window all and the others nothing
};

template <class Value, class Sum, class Reduction>
__global__ void __launch_bounds__(STRIDING_THREADS)
    direct_kernel(const __grid_constant__ ScatterJob job, Window window, int lanes_apart) {
    if (window.in_order && *window.in_order) {
        if (window.begin > 0)
            return;
        window.end = INT64_MAX;
    }
    const auto update = [&](int64_t slot, Sum value) {
        atomic_combine<Reduction>(static_cast<Sum *>(job.task.y) + slot, value, job.atomics);
    };
    for_each_quad<Value, int64_t, Sum>(job, [&](Quad<int64_t, Sum> &quad) {
#pragma unroll
        for (int64_t &slot : quad.slot)
            if (slot < window.begin || slot >= window.end)
                slot = NO_CELL;
        combine_crowds<Reduction>(quad, lanes_apart, update);
        combine_runs<Reduction>(quad, update);
    });
}

// One block. Finds whether most points share the next one's cell, or lie within `nearby` cells of one soon after.
__global__ void probe_kernel(const __grid_constant__ index_map map, int64_t nearby, unsigned long long *in_order) {
    const int64_t point = (map.points - 2L * PROBE_DISTANCE) / PROBES * threadIdx.x + threadIdx.x % PROBE_DISTANCE;
    const int64_t cell = locate(map, point), apart = cell - locate(map, point + PROBE_DISTANCE);
    const int near = __syncthreads_count((apart > -nearby && apart < nearby) || cell == locate(map, point + 1));
    if (threadIdx.x == 0)
        *in_order = near > PROBES * 3 / 4;
}

template <class Value, class Sum, class Reduction>
__global__ void plain_kernel(const __grid_constant__ ScatterJob job) {
    const scatter_task &task = job.task;
    bool saw_stray = false;
    for (int64_t i = first_item(); i < task.map.points * task.features; i += item_stride()) {
        const int64_t cell = locate(task.map, i / task.features);
        const Sum value = value_at<Value, Sum>(task, i);
        saw_stray |= cell == NO_CELL;
        if (cell != NO_CELL)
            atomic_combine<Reduction>(static_cast<Sum *>(task.y) + cell * task.features + i % task.features,
                                      task.reduction == REDUCE_SUB ? negated(value) : value, job.atomics);
    }
    report_stray(job.stray_flag, saw_stray);
}

int64_t row_bytes(const scatter_task &task) {
    return static_cast<int64_t>(task.features * gridd_dtype_bytes(task.y_dtype));
}

// Or 1, where the points are too few for windows to pay.
int64_t count_windows(const Device &device, const scatter_task &task) {
    const index_map &map = task.map;
    const auto window_bytes = static_cast<int64_t>(WINDOW_SHARE_OF_L2 * static_cast<double>(device.l2_bytes));
    const bool are_many = map.points >= map.cells / 2 && map.points >= 2L * PROBE_DISTANCE;
    return are_many ? divide_up(map.cells * row_bytes(task), window_bytes) : 1;
}

// Leaves its finding in the stream's word.
gridd_status probe(kernel_call *call, const index_map &map, int64_t windows) {
    return launch(call, "launching scatter (probe)", probe_kernel, 1, PROBES, 0, map, map.cells / windows / 16,
                  call->stream->word);
}

// It waits for the probe, so as to take no scratch for points that are in order.
gridd_status scatter_if_dealing_pays(kernel_call *call, const ScatterJob &job, int64_t &windows, bool *ran) {
    const stream &own = *call->stream;
    if (windows <= MOST_PASSES || row_bytes(job.task) > WIDEST_DEALT_ROW || own.capturing ||
        job.task.map.cells * row_bytes(job.task) > MOST_DEALT_BYTES)
        return GRIDD_OK;
    unsigned long long in_order = 0;
    TRY(probe(call, job.task.map, windows));
    TRY(own.device->calls->download(call, &in_order, own.word, sizeof in_order));
    windows = in_order ? 1 : windows;
    return in_order ? GRIDD_OK : scatter_through_buckets(call, job, ran);
}

gridd_status scatter_directly(kernel_call *call, const ScatterJob &job, int64_t windows) {
    const scatter_task &task = job.task;
    const auto point_bytes = static_cast<int64_t>(task.map.axes * gridd_dtype_bytes(task.map.dtype)) + row_bytes(task);
    const int64_t passes = windows * point_bytes <= MISS_COST_BYTES ? windows : 1;
    const int64_t slots = divide_up(task.map.cells, passes) * task.features;
    const unsigned long long *in_order = passes > 1 && !call->stream->capturing ? call->stream->word : nullptr;
    call->method = passes > 1 ? "passes" : "direct";
    if (in_order)
        TRY(probe(call, task.map, passes));
    const int64_t blocks = striding_blocks(call, job.quads);
    const auto lanes_apart = static_cast<int>((WARP / 2 - 1) / task.features * task.features); // with the same feature
    return with_reduction(task, [&](auto value, auto sum, auto reduction) {
        for (int64_t pass = 0; pass < passes; pass++)
            TRY(launch(call, "launching scatter", direct_kernel<decltype(value), decltype(sum), decltype(reduction)>,
                       blocks, STRIDING_THREADS, 0, job, Window{pass * slots, (pass + 1) * slots, in_order},
                       lanes_apart));
        return GRIDD_OK;
    });
}

gridd_status scatter_plainly(kernel_call *call, const ScatterJob &job) {
    call->method = "plain";
    return with_reduction(job.task, [&](auto value, auto sum, auto reduction) {
        return launch(call, "launching scatter (plain)",
                      plain_kernel<decltype(value), decltype(sum), decltype(reduction)>,
                      striding_blocks(call, job.task.map.points * job.task.features), STRIDING_THREADS, 0, job);
    });
}

} // namespace

gridd_status scatter(kernel_call *call, const scatter_task *task) {
    const index_map &map = task->map;
    ScatterJob job{};
    job.task = *task;
    job.quads = divide_up<int64_t>(map.points, QUAD) * task->features;
    job.packed = map.axes == 1 && task->features == 1 && is_aligned(map.index, 16) && is_aligned(task->values, 16);
    job.atomics = call->level == KERNELS_FASTEST && call->stream->device->has_sm90 ? Atomics::SM90 : Atomics::PORTABLE;
    return watching_for_strays(call, map, [&](int *stray_flag) {
        job.stray_flag = stray_flag;
        if (call->level == KERNELS_PLAIN)
            return scatter_plainly(call, job);
        bool ran = false;
        TRY(scatter_into_bins(call, job, &ran));
        if (ran)
            return GRIDD_OK;
        int64_t windows = count_windows(*call->stream->device, *task);
        TRY(scatter_if_dealing_pays(call, job, windows, &ran));
        return ran ? GRIDD_OK : scatter_directly(call, job, windows);
    });
}

gridd_status load_scatter(const Device &device, error *failure) {
    TRY(load(probe_kernel, 0, failure));
    TRY(load_scatter_bins(device, failure));
    return for_each_reduction([&](auto value, auto sum, auto reduction) {
        TRY(load(plain_kernel<decltype(value), decltype(sum), decltype(reduction)>, 0, failure));
        return load(direct_kernel<decltype(value), decltype(sum), decltype(reduction)>, 0, failure);
    });
}

} // namespace kernels::cuda
