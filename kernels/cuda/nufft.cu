// The steps of a non-uniform Fourier transform around its spreading and sampling.
#include "common/nufft.hpp"
#include "launch.cuh"

namespace kernels::cuda {
namespace {

gridd_status corrections(kernel_call *call, const corrections_task *task) {
    return with_precision(task->precision, [&](auto real) {
        return each_item(call, "launching nufft", task->count, Corrections<decltype(real)>(*task));
    });
}

gridd_status factors(kernel_call *call, const factors_task *task) {
    return with_precision(task->dtype, [&](auto real) {
        return each_item(call, "launching nufft", task->placement->count, Factors<decltype(real)>(*task));
    });
}

// A warp writes one segment of a row, so that several entries share the work of finding the row.
template <class Real, bool TO_MODES> struct ModeSegments {
    static constexpr int PER_LANE = TO_MODES ? 4 : 8, LENGTH = WARP * PER_LANE;
    ModeRows<Real, TO_MODES> all;
    Divisor per_row;

    explicit ModeSegments(const modes_task &task) : all(task), per_row(divide_up<int64_t>(all.length, LENGTH)) {}

    int64_t items() const { return all.rows * per_row.value * WARP; }

    __device__ void operator()(int64_t item) const {
        const Division segment = per_row.divide(item / WARP);
        const auto row = all.row(segment.quotient);
        const int64_t first = segment.remainder * LENGTH + item % WARP;
        Complex<Real> entries[PER_LANE] = {};
        if (row.from) {
#pragma unroll
            for (int k = 0; k < PER_LANE; k++)
                if (first + int64_t{k} * WARP < all.length)
                    entries[k] = all.entry(row, first + int64_t{k} * WARP);
        }
#pragma unroll
        for (int k = 0; k < PER_LANE; k++)
            if (first + int64_t{k} * WARP < all.length)
                row.to[first + int64_t{k} * WARP] = entries[k];
    }
};

template <bool TO_MODES> gridd_status move_modes(kernel_call *call, const modes_task &task) {
    return with_precision(task.dtype, [&](auto real) {
        const ModeSegments<decltype(real), TO_MODES> segments(task);
        return each_item(call, "launching nufft", segments.items(), segments);
    });
}

gridd_status transform(kernel_call *call, const modes_task &task, bool starts_in_band) {
    int64_t reach[3] = {};
    for (int axis = 0; axis < task.axes; axis++)
        reach[axis] = divide_up<int64_t>(task.modes[axis], 2);
    return fft_of_low_band(call, transform_of(task), reach, starts_in_band);
}

gridd_status grids_to_modes(kernel_call *call, const modes_task *task) {
    TRY(transform(call, *task, false));
    return move_modes<true>(call, *task);
}

gridd_status modes_to_grids(kernel_call *call, const modes_task *task) {
    TRY(move_modes<false>(call, *task));
    return transform(call, *task, true);
}

constexpr int MOST_BOUNDS = 1 << 17, FEW_BOUNDS = 1 << 9;

struct BoundsOfPoints {
    placement where;
    int64_t count;
    bounds *found;

    __device__ void operator()(int64_t item) const { found[item] = bounds_of(where, item, where.count, count); }
};

// Leaves the first FEW_BOUNDS to stand for all.
struct MergedBounds {
    int64_t count;
    bounds *found;

    __device__ void operator()(int64_t item) const {
        bounds box = found[item];
        for (int64_t other = item + FEW_BOUNDS; other < count; other += FEW_BOUNDS)
            widen(box, found[other]);
        found[item] = box;
    }
};

gridd_status widen_bounds(kernel_call *call, const placement *where, bounds *box) {
    TRY(refuse_if_capturing(call));
    const int64_t many = std::min<int64_t>(where->count, MOST_BOUNDS), few = std::min<int64_t>(many, FEW_BOUNDS);
    auto *found = scratch_for<bounds>(call, many);
    if (!found)
        return call->error->status;
    TRY(each_item(call, "launching nufft", many, BoundsOfPoints{*where, many, found}));
    TRY(each_item(call, "launching nufft", few, MergedBounds{many, found}));
    bounds fetched[FEW_BOUNDS];
    TRY(call->stream->device->calls->download(call, fetched, found, static_cast<size_t>(few) * sizeof *found));
    for (int64_t i = 0; i < few; i++)
        widen(*box, fetched[i]);
    return GRIDD_OK;
}

} // namespace

const nufft_calls NUFFT_CALLS{guarded<corrections>, guarded<grids_to_modes>, guarded<modes_to_grids>, guarded<factors>,
                              guarded<widen_bounds>};

} // namespace kernels::cuda
