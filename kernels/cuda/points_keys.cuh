// What both ways of sorting points share. A key is a bin, then y within the bin, then one of several copies where few
// counters would be crowded. A point's rank is its number among those with its key.
#pragma once

#include "points.cuh"

namespace kernels::cuda {

struct Keys {
    static constexpr int POINTS_PER_COPY = 256; // in a row
    Lattice lattice;
    Xyz<uint32_t> bins;
    uint32_t copies; // a power of 2

    [[nodiscard]] HOST_DEVICE int64_t bin_count() const { return int64_t{bins.x} * bins.y * bins.z; }
    [[nodiscard]] HOST_DEVICE uint32_t per_bin() const {
        return (((lattice.bin.y.value - 1) >> lattice.unsorted_y_bits) + 1) * copies;
    }
    [[nodiscard]] int64_t count() const { return bin_count() * per_bin(); }

    [[nodiscard]] __device__ uint32_t of(uint32_t number, Xyz<uint32_t> node) const {
        const auto [bin_y, y] = lattice.bin.y.divide(node.y);
        const uint32_t pencil = bin_y * bins.x + lattice.bin.x.divide(node.x).quotient;
        const uint32_t bin = pencil * bins.z + lattice.bin.z.divide(node.z).quotient;
        return bin * per_bin() + (y >> lattice.unsorted_y_bits) * copies + (number / POINTS_PER_COPY & (copies - 1));
    }
};

template <int AXES> __device__ Xyz<uint32_t> first_node(const Location (&at)[AXES]) {
    const Xyz<Location> along = as_xyz<AXES>(at, Location{});
    return {static_cast<uint32_t>(along.x.first), static_cast<uint32_t>(along.y.first),
            static_cast<uint32_t>(along.z.first)};
}

// Lanes that share a key add once, where a glance at their neighbours says that finding them is worth it.
__device__ inline uint32_t take_rank_in_key(uint32_t *counts, uint32_t key, unsigned lanes) {
    if (lanes != ALL_LANES || !__any_sync(lanes, key == __shfl_xor_sync(lanes, key, 1)))
        return atomicAdd(counts + key, 1);
    const unsigned peers = __match_any_sync(lanes, key);
    const int before = __popc(peers & ((1U << lane()) - 1));
    const uint32_t rank = before == 0 ? atomicAdd(counts + key, __popc(peers)) : 0;
    return __shfl_sync(lanes, rank, __ffs(static_cast<int>(peers)) - 1) + before;
}

template <class Point> constexpr int STORES = sizeof(Point) / sizeof(uint4);

// A sorted point as it is stored, with zeros for its padding.
template <class Real, int AXES> struct StoredPoint {
    using Point = SortedPoint<Real, AXES>;
    uint4 stores[STORES<Point>] = {};

    StoredPoint() = default;
    __device__ __forceinline__ StoredPoint(const Lattice &lattice, int64_t number, const Location (&at)[AXES]) {
        Point point{static_cast<uint32_t>(number), lattice.node(first_node(at)), {}};
        point.set_fractions(at);
        memcpy(stores, &point, offsetof(Point, fractions) + sizeof point.fractions);
    }
};

struct Findings {
    uint32_t occupied_bins, fullest_bin, saw_nonfinite;
};

// The first step of a sort adds to `counts`, by key, and the last finds the keys' starts there.
struct Sorting {
    placement where;
    Keys keys;
    uint32_t *counts;
    Findings *findings;
    uint4 *sorted;
};

// Both steps, for points that far outgrow the L2 cache. They get no scratch if it is short, or if they would not pay.
void *scratch_for_dealing(kernel_call *call, const Sorting &sorting);
gridd_status count_and_deal(kernel_call *call, const Sorting &sorting, void *scratch);
gridd_status place_dealt(kernel_call *call, const Sorting &sorting, void *scratch);

template <class Visit> auto with_precision_and_axes(const placement &where, Visit visit) {
    return with_precision(
        where, [&](auto zero) { return with_axes(where.axes, [&](auto axes) { return visit(zero, axes); }); });
}

inline size_t bytes_when_sorted(const placement &where) {
    return with_precision_and_axes(
        where, [&](auto zero, auto axes) { return where.count * sizeof(SortedPoint<decltype(zero), axes>); });
}

} // namespace kernels::cuda
