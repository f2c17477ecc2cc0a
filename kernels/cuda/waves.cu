// What goes with the stepping of waves: the choice of a method, and the chores.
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
