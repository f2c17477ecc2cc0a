// What goes with the stepping of waves: the choice of a method, the chores, and the sums that make a gradient.
#include "common/wave_chores.hpp"
#include "waves.cuh"

namespace kernels::cuda {
namespace {

template <class Work> struct ByColumns {
    int64_t first;
    Divisor columns;
    Work work;

    __device__ void operator()(int64_t item) const {
        const Division split = columns.divide(item);
        work(first + split.quotient, split.remainder);
    }
};

struct Loops {
    template <class Work>
    static gridd_status each(kernel_call *call, wave_range range, int64_t columns, const Work &work) {
        return each_item(call, "launching maxwell", range.count * columns,
                         ByColumns<Work>{range.first, Divisor(columns), work});
    }
};

template <class Real> struct Correlate {
    wave_layout field;
    int64_t frame;
    wave_correlate_task task;
    Divisor rows;

    __device__ void operator()(int64_t row, int64_t x) const {
        const Division split = rows.divide(row);
        const int64_t at[3] = {split.quotient, split.remainder, x}, cell = waves::cell_in(field, at);
        double of_changes = 0, of_means = 0;
        for (int64_t start = cell; start < frame; start += field.size) {
            const Real *forward = static_cast<const Real *>(task.forward) + start;
            const Real *adjoint = static_cast<const Real *>(task.adjoint) + start;
            Real before = *forward, changes = 0, means = 0;
#pragma unroll 8
            for (int64_t step = 0; step < task.steps; step++) {
                const Real after = forward[(step + 1) * frame], weight = adjoint[step * frame];
                changes += weight * (after - before);
                means += weight * (after + before);
                before = after;
            }
            of_changes += changes;
            of_means += means;
        }
        task.sums[cell] += of_changes;
        task.sums[field.size + cell] += of_means;
    }
};

gridd_status correlate(kernel_call *call, const wave_grid *grid, const wave_correlate_task *task, wave_range range) {
    return waves::with_real(grid, [&](auto zero) {
        const Correlate<decltype(zero)> work{grid->field, grid->frame_size, *task, Divisor(grid->axis[WAVE_Y].cells)};
        return Loops::each(call, range, grid->axis[WAVE_X].cells, work);
    });
}

int tile_depth(const kernel_call *call, const wave_grid &grid) {
    return call->level == KERNELS_PLAIN ? 0 : depth_of_tiles(*call->stream->device, grid);
}

bool fuses(const kernel_call *call, const wave_grid &grid) {
    return call->level != KERNELS_PLAIN && grid.rank == 3 && grid.radius == 1;
}

wave_method method(const kernel_call *call, const wave_grid *grid) {
    constexpr int SECTOR_CELLS = 8;
    constexpr int64_t IDLE_CELLS = 1 << 20;
    const int depth = tile_depth(call, *grid);
    return {depth > 0 || fuses(call, *grid), std::max(depth, 1), SECTOR_CELLS, IDLE_CELLS};
}

gridd_status advance(kernel_call *call, const wave_grid *grid, const wave_steps_task *task) {
    if (tile_depth(call, *grid) > 0)
        return advance_tiles(call, *grid, *task);
    if (fuses(call, *grid)) {
        call->method = "fused";
        return advance_fused(call, *grid, *task);
    }
    call->method = "plain";
    return advance_plainly(call, *grid, *task);
}

using Chores = waves::Chores<Loops>;

} // namespace

const wave_calls WAVE_CALLS{method,
                            guarded<Chores::prepare>,
                            guarded<Chores::mark>,
                            guarded<Chores::load>,
                            guarded<Chores::unload>,
                            guarded<Chores::compare>,
                            guarded<Chores::snapshot>,
                            guarded<Chores::fold>,
                            guarded<correlate>,
                            guarded<advance>};

} // namespace kernels::cuda
