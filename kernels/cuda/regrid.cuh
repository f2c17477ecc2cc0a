// What restriction and interpolation share. Array axes 0, 1, 2 are called z, y, x, and sizes here count coarse points.
// A block sweeps a tile along z, for a segment of the planes. A thread keeps to one fine column and a group of rows.
#pragma once

#include "common/regrid.hpp"
#include "launch.cuh"
#include "stencil.cuh"

namespace kernels::cuda {

constexpr int MAX_GROUPS = 32;

struct Sweep {
    int width, groups; // of a tile
    int columns;       // of threads in a group
    int across, down, segments, planes_per_segment, planes;
    int64_t blocks;
};

// What a kernel makes of a tile.
struct SweepNeeds {
    int rows_per_group, extra_columns; // a group has 2 * width + extra_columns threads
    int threads, resident_blocks;      // of a multiprocessor
    int halo;                          // a tile reads that many more points than it has, along each axis
    int most_points;                   // of a tile with its halo
    double margin_cost;                // of starting a segment, in planes
    double read_share;                 // of the bytes that are moved
};

// `cells` are the extents to cover.
Sweep plan_sweep(const Device &device, int64_t batch, const int64_t (&cells)[3], const SweepNeeds &needs);

struct SweepPlace {
    int64_t grid;
    int begin, end, y0, x0; // of the block
    int column, group;      // of the thread; one beyond the groups has no work

    __device__ SweepPlace(const Sweep &sweep, int rows_per_group) {
        const int tiles = sweep.across * sweep.down, block = static_cast<int>(blockIdx.x), tile = block % tiles;
        grid = block / tiles / sweep.segments;
        begin = block / tiles % sweep.segments * sweep.planes_per_segment;
        end = min(begin + sweep.planes_per_segment, sweep.planes);
        y0 = tile / sweep.across * sweep.groups * rows_per_group;
        x0 = tile % sweep.across * sweep.width;
        column = static_cast<int>(threadIdx.x) % sweep.columns;
        group = static_cast<int>(threadIdx.x) / sweep.columns;
    }
};

// The value midway between the middle two of value(0) .. value(ORDER - 1).
template <int ORDER, class T, class Value> __device__ __forceinline__ T midpoint(Value value) {
    T sum{};
#pragma unroll
    for (int k = 0; k < ORDER; k++)
        sum = multiply_add(static_cast<RealOf<T>>(midpoint_weight(ORDER, k)), value(k), sum);
    return sum;
}

// The same for values that come one at a time. Each multiply-add also moves its sum along.
template <int ORDER, class T> struct RunningMidpoint {
    T sums[ORDER - 1] = {};

    // Gives the midpoint of the last ORDER values.
    __device__ __forceinline__ T add(T value) {
        const T done = multiply_add(static_cast<RealOf<T>>(midpoint_weight(ORDER, 0)), value, sums[0]);
#pragma unroll
        for (int k = 1; k < ORDER; k++)
            sums[k - 1] =
                multiply_add(static_cast<RealOf<T>>(midpoint_weight(ORDER, k)), value, k + 1 < ORDER ? sums[k] : T{});
        return done;
    }
};

template <class Visit> gridd_status with_type_and_order(const regrid_task &task, Visit visit) {
    return with_floating_type(task.dtype, [&](auto zero) {
        if (task.order == 2)
            return visit(zero, std::integral_constant<int, 2>{});
        if (task.order == 4)
            return visit(zero, std::integral_constant<int, 4>{});
        return task.order == 6 ? visit(zero, std::integral_constant<int, 6>{})
                               : visit(zero, std::integral_constant<int, 8>{});
    });
}

gridd_status restrict_by_sweeps(kernel_call *call, const regrid_task &task);
gridd_status interpolate_by_sweeps(kernel_call *call, const regrid_task &task);

} // namespace kernels::cuda
