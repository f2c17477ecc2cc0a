// project: y[b, m] = scale * the sum over a box's points of f_m * x[b].
// Threads: a block takes 16 functions of a box and some bands. Its warps share out the points, 32 at a time: each lane
//          finds where one lies, and all then load four points of eight bands at once.
// Result:  partial sums are added in a fixed order, so the bits are the same on every run.
#include "boxes.cuh"
#include "common/partial_sums.hpp"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP, FUNCTIONS = 16;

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

template <class T> struct Projection {
    Sums8x8<T> sums[OCTETS<T>][FUNCTIONS / 8];

    __device__ __forceinline__ void add_points(const boxes_task &task, const BoxGrid &grid, const box &own,
                                               int64_t band, int64_t function, int64_t first) {
        const int lane = static_cast<int>(threadIdx.x) % WARP;
        const bool is_point = first + lane < own.points;
        const BoxPoint point = grid.locate(own, is_point ? first + lane : 0);
        const T *x = static_cast<const T *>(task.x) + (band + lane / 4) * grid.points();
        const auto *values =
            static_cast<const RealOf<T> *>(task.values) + own.first_value + (function + lane / 4) * own.points + first;
        constexpr int STEPS = 4; // whose loads are under way at once
#pragma unroll 1
        for (int half = 0; half < WARP; half += 4 * STEPS) {
            T left[STEPS][OCTETS<T>];
            RealOf<T> right[STEPS][FUNCTIONS / 8];
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const int source = half + 4 * step + lane % 4;
                const int64_t at = from_lane(is_point ? point.at : -1, source);
#pragma unroll
                for (int i = 0; i < OCTETS<T>; i++)
                    left[step][i] =
                        at >= 0 && band + 8 * i + lane / 4 < task.batch ? x[8 * i * grid.points() + at] : T{};
#pragma unroll
                for (int j = 0; j < FUNCTIONS / 8; j++)
                    right[step][j] =
                        at >= 0 && function + 8 * j + lane / 4 < own.count ? values[8 * j * own.points + source] : 0;
            }
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const bool turns = is_complex<T> && grid.phased;
                const auto phase =
                    converted<Wide<T>>(turns ? from_lane(point.phase, half + 4 * step + lane % 4) : Complex<double>{});
#pragma unroll
                for (int i = 0; i < OCTETS<T>; i++) {
                    const auto value = converted<Wide<T>>(left[step][i]), turned = turns ? phase * value : value;
#pragma unroll
                    for (int j = 0; j < FUNCTIONS / 8; j++)
                        sums[i][j].add_product(turned, right[step][j]);
                }
            }
        }
    }
};

// With one part it writes y; otherwise partial sums, in Fortran's order.
template <class T>
__global__ void __launch_bounds__(THREADS, 2)
    project_kernel(const __grid_constant__ boxes_task task, const __grid_constant__ BoxGrid grid, Shares shares,
                   T *partial) {
    constexpr int BANDS = 8 * OCTETS<T>;
    __shared__ Wide<T> of_warp[WARPS][BANDS][FUNCTIONS];
    const int64_t set = blockIdx.x % shares.sets, part = blockIdx.x / shares.sets % shares.parts;
    const int64_t band = blockIdx.x / shares.sets / shares.parts * BANDS;
    const int number = box_of_set(task.boxes, task.box_count, set);
    const box own = task.boxes[number];
    const int64_t function = (set - first_set(task.boxes, number)) * FUNCTIONS;
    if (function >= own.count)
        return;

    const int thread = static_cast<int>(threadIdx.x), warp = thread / WARP, lane = thread % WARP;
    Projection<T> projection;
    for (int64_t first = part * THREADS + warp * WARP; first < own.points; first += shares.parts * THREADS)
        projection.add_points(task, grid, own, band, function, first);
#pragma unroll
    for (int i = 0; i < OCTETS<T>; i++)
#pragma unroll
        for (int k = 0; k < FUNCTIONS / 4; k++)
            of_warp[warp][8 * i + lane / 4][k / 2 * 8 + 2 * (lane % 4) + k % 2] =
                projection.sums[i][k / 2].entry(k % 2);
    __syncthreads();

    for (int item = thread; item < BANDS * FUNCTIONS; item += THREADS) {
        const int64_t b = band + item / FUNCTIONS, m = function + item % FUNCTIONS;
        Wide<T> sum{};
        for (const auto &sums : of_warp)
            sum = sum + sums[item / FUNCTIONS][item % FUNCTIONS];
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
    const int64_t enough = int64_t{8} * device.multiprocessors;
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
    TRY(launch_known<project_kernel<T>>(call, "launching project", shares.sets * shares.parts * band_groups, THREADS, 0,
                                        task, BoxGrid(task), shares, partial));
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
