// What sorting and the methods of spreading share: a sorted point, the bins, and data as pairs of real numbers.
#pragma once

#include "common/windows.hpp"
#include "launch.cuh"

namespace kernels::cuda {

// x is the grid's last axis, z the first of two or three, and y the one between. A missing one has one node.
template <class T> struct Xyz {
    T x, y, z;
};

template <int AXES, class T> HOST_DEVICE Xyz<T> as_xyz(const T *by_axis, T missing) {
    return {by_axis[AXES - 1], AXES == 3 ? by_axis[1] : missing, AXES > 1 ? by_axis[0] : missing};
}

// A block's tile of nodes. A warp holds every WARPS-th y row of it, and a quad is four z planes. The points that touch
// no node outside a tile make up its bin.
template <class Real_, int AXES_, int WIDEST_, int WARPS_, int ROWS_, int QUADS_, int BLOCKS_> struct TileShape {
    using Real = Real_;
    static constexpr int AXES = AXES_, WIDEST = WIDEST_, WARPS = WARPS_, ROWS = ROWS_, QUADS = QUADS_;
    static constexpr int BLOCKS_PER_MULTIPROCESSOR = BLOCKS_, THREADS = WARP * WARPS;
    static constexpr int X = 16, Y = WARPS * ROWS, Z = 4 * QUADS;
};

constexpr int WIDEST_SINGLE = 10; // more nodes add nothing that float32 could hold

// Calls `visit` with the shape for a placement, whose width must not exceed the WIDEST of its precision.
template <class Real, class Visit> auto with_tile_shape(const placement &where, Visit visit) {
    if constexpr (std::is_same_v<Real, float>) {
        if (where.axes == 1)
            return visit(TileShape<float, 1, WIDEST_SINGLE, 1, 1, 1, 24>{});
        if (where.axes == 2)
            return visit(TileShape<float, 2, WIDEST_SINGLE, 1, 1, 4, 24>{});
        if (where.width <= 6)
            return visit(TileShape<float, 3, 6, 2, 5, 2, 10>{});
        return visit(TileShape<float, 3, WIDEST_SINGLE, 2, 6, 3, 8>{});
    } else {
        if (where.axes == 1)
            return visit(TileShape<double, 1, WINDOW_MAX_WIDTH, 1, 1, 1, 20>{});
        if (where.axes == 2)
            return visit(TileShape<double, 2, WINDOW_MAX_WIDTH, 1, 1, 6, 14>{});
        if (where.width <= 6)
            return visit(TileShape<double, 3, 6, 2, 4, 2, 8>{});
        if (where.width <= 11)
            return visit(TileShape<double, 3, 11, 4, 4, 3, 3>{});
        return visit(TileShape<double, 3, WINDOW_MAX_WIDTH, 4, 5, 4, 2>{});
    }
}

template <class Visit> auto with_precision(const placement &where, Visit visit) {
    return where.precision == GRIDD_F32 ? visit(float{}) : visit(double{});
}

// A grid whose nodes have 32-bit numbers, cut into bins.
struct Lattice {
    Xyz<Divisor32> extent, bin;
    uint32_t unsorted_y_bits; // 0 or 1: within a bin, y is in order but for these

    template <int AXES> [[nodiscard]] __device__ __forceinline__ Xyz<uint32_t> coordinates(uint32_t node) const {
        if (AXES == 1)
            return {node, 0, 0};
        const auto [row, x] = extent.x.divide(node);
        const auto [z, y] = AXES == 3 ? extent.y.divide(row) : Division32{row, 0};
        return {x, y, z};
    }

    [[nodiscard]] __device__ __forceinline__ uint32_t node(Xyz<uint32_t> at) const {
        return (at.z * extent.y.value + at.y) * extent.x.value + at.x;
    }
};

// For a placement that is sorted.
Lattice lattice_of(const placement &where);

// A point in the sorted order: by bins, z fastest, and within a bin by y. Its size is that of one or two stores.
template <class Real, int AXES> struct alignas(16) SortedPoint {
    uint32_t number, first_node;
    Real fractions[AXES];

    __device__ void set_fractions(const Location (&at)[AXES]) {
        for (int axis = 0; axis < AXES; axis++)
            fractions[axis] = static_cast<Real>(at[axis].fraction);
    }

    [[nodiscard]] __device__ Real fraction(int axis) const { return fractions[axis]; }
};

// Three fractions of 21 bits, which place a point within 2.4e-7 of a step wherever it lies on the grid.
template <> struct alignas(16) SortedPoint<float, 3> {
    static constexpr unsigned BITS = 21, ONE = 1U << BITS;
    uint32_t number, first_node;
    uint64_t fractions;

    __device__ void set_fractions(const Location (&at)[3]) {
        fractions = 0;
        for (int axis = 0; axis < 3; axis++)
            fractions |= uint64_t{min(__double2uint_rn(at[axis].fraction * ONE), ONE - 1)} << axis * BITS;
    }

    [[nodiscard]] __device__ float fraction(int axis) const {
        return static_cast<float>(static_cast<unsigned>(fractions >> axis * BITS) % ONE) / ONE;
    }
};

// So many points in a bin may give a node 256 terms. On an axis shorter than the window, each point gives several.
inline int64_t crowd_size(const placement &where) {
    int64_t points = 256;
    for (int axis = 0; axis < where.axes; axis++)
        points = divide_up(points, divide_up(int64_t{where.width}, where.extent[axis]));
    return points;
}

enum : uint8_t { NOTE_OCCUPIED_BINS, NOTE_FULLEST_BIN }; // in sorted_points.notes

size_t sorted_bytes(const kernel_call *call, const placement *where);
gridd_status sort_into_bins(kernel_call *call, const placement &where, sorted_points *sorted);

// Channels, two real numbers at a time: the parts of a complex channel, or two real ones. The last may lack a second.
template <class Real> struct Pairs {
    Real *data;
    int64_t item_stride, pair_stride, part_stride;
    bool are_vectors;

    Pairs(const channels &given, const transfer_task &task) : data(static_cast<Real *>(given.data)) {
        const bool is_whole = dtype_is_complex(task.dtype);
        item_stride = given.item_stride * (is_whole ? 2 : 1);
        pair_stride = 2 * given.channel_stride;
        part_stride = is_whole ? 1 : given.channel_stride;
        are_vectors = is_whole || (part_stride == 1 && item_stride % 2 == 0 && task.channels % 2 == 0 &&
                                   is_aligned(data, 2 * sizeof(Real)));
    }

    [[nodiscard]] __device__ __forceinline__ Real *at(int64_t pair, int64_t item) const {
        return data + pair * pair_stride + item * item_stride;
    }

    // Calls visit(are_vectors) with a constant, so that a long run of accesses has no branches.
    template <class Visit> __device__ __forceinline__ void with_layout(Visit visit) const {
        if (are_vectors)
            visit(true);
        else
            visit(false);
    }

    [[nodiscard]] __device__ __forceinline__ Complex<Real> load(const Real *first, bool has_second, bool whole) const {
        if (whole)
            return from_bits<Complex<Real>>(__ldg(reinterpret_cast<const Vector *>(first)));
        return {__ldg(first), has_second ? __ldg(first + part_stride) : 0};
    }

    __device__ __forceinline__ void store(Real *first, Complex<Real> pair, bool has_second) const {
        if (are_vectors)
            return __stcs(reinterpret_cast<Vector *>(first), from_bits<Vector>(pair));
        *first = pair.re;
        if (has_second)
            first[part_stride] = pair.im;
    }

private:
    using Vector = std::conditional_t<std::is_same_v<Real, float>, float2, double2>;
};

// What the kernels of both methods get. Each pair of channels has its own `blocks_per_pair` blocks.
template <class Real> struct Transfer {
    Window<Real> window;
    Pairs<Real> values, grid;
    int64_t parts; // real numbers for each point
    Lattice lattice{};
    const void *sorted;
    int first, end;
    unsigned blocks_per_pair = 1;
    bool may_smear;

    explicit Transfer(const transfer_task &task)
        : window(*task.window), values(task.values, task), grid(task.grid, task),
          parts(task.channels * (dtype_is_complex(task.dtype) ? 2 : 1)), sorted(task.sorted->data),
          first(static_cast<int>(task.first)), end(static_cast<int>(task.first + task.count)),
          may_smear(task.may_smear) {
        if (sorted)
            lattice = lattice_of(*task.placement);
    }

    [[nodiscard]] int64_t pairs() const { return divide_up<int64_t>(parts, 2); }
};

// A number that the tensor cores can multiply by 0, in whatever parts, and get 0.
template <class Real> __device__ __forceinline__ bool is_tame(Real value) {
    return fabs(value) < static_cast<Real>(std::is_same_v<Real, float> ? FLT_MAX / 2 : DBL_MAX);
}

enum class Direction : uint8_t { SPREAD, SAMPLE };

// Leaves out, or gets wrong, the values that are not tame, unless the task may smear.
gridd_status transfer_by_tiles(kernel_call *call, const transfer_task &task, Direction direction);
gridd_status transfer_directly(kernel_call *call, const transfer_task &task, Direction direction);
// Makes up for that, over all the points.
gridd_status transfer_untame(kernel_call *call, const transfer_task &task, Direction direction);

} // namespace kernels::cuda
