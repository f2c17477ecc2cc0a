// Scatter by atomics in global memory, and the choice of method.
// An atomic that misses the L2 cache costs as much as streaming ten points. So a grid larger than the cache is updated
// in passes over all points, each into a window that fits, unless a probe finds the points already in order.
// The order of updates varies, so the last bits of floating sums and products differ between runs.
#include "launch.cuh"
#include "scatter.cuh"

namespace kernels::cuda {

namespace {

constexpr double WINDOW_SHARE_OF_L2 = 0.5; // the cache has two halves, and a line may be in both
constexpr int64_t MISS_COST_BYTES = 128;   // streamed bytes that take as long as one atomic that misses
constexpr int PROBES = 256, PROBE_DISTANCE = 64;

// The slots that one pass updates.
struct Window {
    int64_t begin, end;
    const unsigned long long *in_order; // the probe's finding, which makes the first window all and the others nothing
};

// A slot of this lane's that another lane has too, or NO_CELL. Equal low words will do, as it is only a guess.
template <class Sum> __device__ __forceinline__ int64_t shared_slot(const Quad<int64_t, Sum> &quad, int other_lane) {
    bool is_shared[QUAD] = {};
#pragma unroll
    for (const int64_t offered : quad.slot) {
        const int other = from_lane(static_cast<int>(offered), other_lane);
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            is_shared[k] |= static_cast<int>(quad.slot[k]) == other;
    }
    int64_t found = NO_CELL;
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        found = is_shared[k] && quad.slot[k] != NO_CELL ? quad.slot[k] : found;
    return found;
}

// Atomics on one address take turns, and set the time once they are over a hundredth of all. So a warp that finds a
// slot twice in a sample of its pairs of points takes all of that slot's out of its quads, for one update.
template <class Reduction, class Sum, class Update>
__device__ __forceinline__ void combine_crowds(Quad<int64_t, Sum> &quad, int lanes_apart, Update update) {
    constexpr int MOST_CROWDS = 4;
    const int lane = static_cast<int>(threadIdx.x % WARP);
#pragma unroll 1
    for (int crowds = 0; crowds < MOST_CROWDS && lanes_apart > 0; crowds++) {
        const int64_t guess = shared_slot(quad, lane + lanes_apart);
        const unsigned finders = __ballot_sync(ALL_LANES, guess != NO_CELL);
        if (!finders)
            return;
        const int64_t crowded = from_lane(guess, __ffs(static_cast<int>(finders)) - 1);
        Sum total{};
        bool has_any = false; // no identity leaves an infinite complex product as it is
        const auto take = [&](bool is_wanted, Sum value) {
            total = is_wanted ? (has_any ? Reduction::combine(total, value) : value) : total;
            has_any |= is_wanted;
        };
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            take(quad.slot[k] == crowded, quad.value[k]);
            quad.slot[k] = quad.slot[k] == crowded ? NO_CELL : quad.slot[k];
        }
#pragma unroll
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            take(from_lane(int{has_any}, lane ^ distance), from_lane(total, lane ^ distance));
        if (lane == 0)
            update(crowded, total);
    }
}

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

// One block. Finds whether most points lie within `nearby` cells of one that comes soon after.
__global__ void probe_kernel(const __grid_constant__ index_map map, int64_t nearby, unsigned long long *in_order) {
    const int64_t point = (map.points - 1 - PROBE_DISTANCE) / PROBES * threadIdx.x;
    const int64_t apart = locate(map, point) - locate(map, point + PROBE_DISTANCE);
    const int near = __syncthreads_count(apart > -nearby && apart < nearby);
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

int64_t count_passes(const Device &device, const scatter_task &task) {
    const index_map &map = task.map;
    const auto row_bytes = static_cast<int64_t>(task.features * gridd_dtype_bytes(task.y_dtype));
    const auto point_bytes = static_cast<int64_t>(map.axes * gridd_dtype_bytes(map.dtype)) + row_bytes;
    const int64_t passes = divide_up(map.cells * row_bytes,
                                     static_cast<int64_t>(WINDOW_SHARE_OF_L2 * static_cast<double>(device.l2_bytes)));
    const bool pays =
        map.points >= map.cells / 2 && map.points > PROBE_DISTANCE && passes * point_bytes <= MISS_COST_BYTES;
    return pays ? passes : 1;
}

gridd_status scatter_directly(kernel_call *call, const ScatterJob &job) {
    const scatter_task &task = job.task;
    const int64_t passes = count_passes(*call->stream->device, task), cells = divide_up(task.map.cells, passes);
    const int64_t slots = cells * task.features;
    unsigned long long *in_order = passes > 1 && !call->stream->capturing ? call->stream->word : nullptr;
    call->method = passes > 1 ? "passes" : "direct";
    if (in_order)
        TRY(launch(call, "launching scatter (probe)", probe_kernel, 1, PROBES, 0, task.map, cells / 16, in_order));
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
        return ran ? GRIDD_OK : scatter_directly(call, job);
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
