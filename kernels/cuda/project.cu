// project: y[b, m] = scale * the sum over a box's points of f_m * x[b].
// Threads: a block takes 16 functions of a box and some bands. Its warps share out the points, 32 at a time: each lane
//          finds where one lies, and copies it for every band and function into the warp's own shared memory.
// Result:  partial sums are added in a fixed order, so the bits are the same on every run.
#include "async.cuh"
#include "boxes.cuh"
#include "common/partial_sums.hpp"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 4, THREADS = WARPS * WARP, FUNCTIONS = 16;

// A box's sets of functions are numbered from here on. That leaves gaps, but needs no list.
HOST_DEVICE int64_t first_set(const box *boxes, int k) {
    return boxes[k].first_function / FUNCTIONS + k;
}

__device__ int box_of_set(const box *boxes, int count, int64_t set) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        (first_set(boxes, middle) <= set ? low : high) = middle;
    }
    return low;
}

struct Shares {
    int64_t sets, parts; // a box's points are dealt out to `parts` blocks
};

// The rows are padded, so that the tensor cores' way of reading them meets no bank twice.
template <class T> union Stage {
    static constexpr int BANDS = 8 * OCTETS<T>, PITCH = WARP + 4;

    struct {
        T x[BANDS][PITCH];
        RealOf<T> values[FUNCTIONS][PITCH];
    } points;
    Wide<T> sums[BANDS][FUNCTIONS];
};

template <class T> struct Projection {
    const boxes_task &task;
    const BoxGrid &grid;
    const box &own;
    const int64_t band, function; // the first
    Stage<T> &stage;
    BandSums<T> sums[FUNCTIONS / 8];

    // Rows from `rows` on, and all if the lane's point lies beyond a wall, become zeros.
    template <class Number, int ROWS>
    static __device__ __forceinline__ void start_column(Number (&to)[ROWS][Stage<T>::PITCH], const Number *from,
                                                        int64_t stride, int64_t rows) {
        const int wanted = static_cast<int>(min(rows, int64_t{ROWS}));
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            start_copy_if<sizeof(Number)>(1, &to[row][lane()], from, row < wanted ? sizeof(Number) : 0);
            from += row + 1 < wanted ? stride : 0;
        }
    }

    __device__ __forceinline__ void add_points(int64_t first) {
        const int64_t number = min(first + lane(), own.points - 1);
        const BoxPoint point = grid.locate(own, number);
        const bool counts = first + lane() < own.points && point.at >= 0;
        start_column(stage.points.x, static_cast<const T *>(task.x) + band * grid.points() + (counts ? point.at : 0),
                     grid.points(), counts ? task.batch - band : 0);
        start_column(stage.points.values,
                     static_cast<const RealOf<T> *>(task.values) + own.first_value + function * own.points + number,
                     own.points, counts ? own.count - function : 0);
        await_own_copies();
        __syncwarp();
        const bool turns = is_complex<T> && grid.phased;
#pragma unroll
        for (int step = 0; step < WARP / 4; step++) {
            const int column = 4 * step + lane() % 4;
            const auto phase = converted<Wide<T>>(turns ? from_lane(point.phase, column) : Complex<double>{});
            Wide<T> left[OCTETS<T>];
#pragma unroll
            for (int i = 0; i < OCTETS<T>; i++) {
                left[i] = converted<Wide<T>>(stage.points.x[8 * i + lane() / 4][column]);
                left[i] = turns ? phase * left[i] : left[i];
            }
#pragma unroll
            for (int j = 0; j < FUNCTIONS / 8; j++)
                sums[j].add_products(left, stage.points.values[8 * j + lane() / 4][column]);
        }
        __syncwarp();
    }

    __device__ __forceinline__ void publish() const {
#pragma unroll
        for (int i = 0; i < OCTETS<T>; i++)
#pragma unroll
            for (int k = 0; k < FUNCTIONS / 4; k++)
                stage.sums[8 * i + lane() / 4][k / 2 * 8 + 2 * (lane() % 4) + k % 2] = sums[k / 2].entry(i, k % 2);
    }
};

// With one part it writes y; otherwise partial sums, in Fortran's order.
template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    project_kernel(const __grid_constant__ boxes_task task, const __grid_constant__ BoxGrid grid, Shares shares,
                   T *partial) {
    constexpr int BANDS = 8 * OCTETS<T>;
    extern __shared__ uint4 shared[];
    auto *stages = reinterpret_cast<Stage<T> *>(shared);
    const int64_t set = blockIdx.x % shares.sets, part = blockIdx.x / shares.sets % shares.parts;
    const int64_t band = blockIdx.x / shares.sets / shares.parts * BANDS;
    const int number = box_of_set(task.boxes, task.box_count, set);
    const box own = task.boxes[number];
    const int64_t function = (set - first_set(task.boxes, number)) * FUNCTIONS;
    if (function >= own.count)
        return;

    const int thread = static_cast<int>(threadIdx.x);
    Projection<T> projection{task, grid, own, band, function, stages[warp()]};
    for (int64_t first = part * THREADS + int64_t{warp()} * WARP; first < own.points; first += shares.parts * THREADS)
        projection.add_points(first);
    projection.publish();
    __syncthreads();

    for (int item = thread; item < BANDS * FUNCTIONS; item += THREADS) {
        const int64_t b = band + item / FUNCTIONS, m = function + item % FUNCTIONS;
        Wide<T> sum{};
        for (int other = 0; other < WARPS; other++)
            sum = sum + stages[other].sums[item / FUNCTIONS][item % FUNCTIONS];
        T *to = partial ? partial + (part * task.functions + own.first_function + m) * task.batch + b
                        : static_cast<T *>(task.y) + b * task.functions + own.first_function + m;
        if (b < task.batch && m < own.count)
            *to = converted<T>(task.scale * sum);
    }
}

// Where boxes and bands are few, several blocks share a box's points.
int64_t parts_for(const Device &device, const boxes_task &task, int64_t band_groups) {
    constexpr int64_t LEAST_POINTS = 2 * THREADS;
    int64_t blocks = 0, most_points = 0;
    for (const box *own = task.boxes; own != task.boxes + task.box_count; own++) {
        blocks += divide_up<int64_t>(own->count, FUNCTIONS) * band_groups;
        most_points = std::max(most_points, own->points);
    }
    const int64_t enough = int64_t{16} * device.multiprocessors;
    return static_cast<int>(
        std::max<int64_t>(1, std::min(enough / std::max<int64_t>(blocks, 1), most_points / LEAST_POINTS)));
}

template <class T> gridd_status project_as(kernel_call *call, const boxes_task &given) {
    boxes_task task = given;
    const int64_t band_groups = divide_up<int64_t>(task.batch, 8 * OCTETS<T>);
    const Shares shares{task.functions / FUNCTIONS + task.box_count,
                        parts_for(*call->stream->device, given, band_groups)};
    T *partial = shares.parts > 1 ? scratch_for<T>(call, shares.parts * task.batch * task.functions) : nullptr;
    if (shares.parts > 1 && !partial)
        return call->error->status;
    TRY(upload_list(call, given.boxes, given.box_count, &task.boxes));
    call->method = partial ? "parts" : "whole";
    TRY(launch_known<project_kernel<T>>(call, "launching project", shares.sets * shares.parts * band_groups, THREADS,
                                        WARPS * sizeof(Stage<T>), task, BoxGrid(task), shares, partial));
    if (!partial)
        return GRIDD_OK;
    const overlap_task sum{task.dtype, task.batch, task.functions, 0, 0, 1, false, task.x, task.values, task.y};
    return each_item(call, "launching project", task.batch * task.functions,
                     PartialSums<T>(sum, partial, shares.parts));
}

} // namespace

gridd_status project(kernel_call *call, const boxes_task *task) {
    return with_floating_type(task->dtype, [&](auto zero) { return project_as<decltype(zero)>(call, *task); });
}

} // namespace kernels::cuda
