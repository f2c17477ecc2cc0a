// The choice of a method and a tiling for restriction and interpolation.
#include "regrid.cuh"

#include <cmath>

namespace kernels::cuda {

namespace {

// A tile's time for one plane, in units of moving a coarse point's share of the data.
double tile_cost(const Sweep &sweep, const SweepNeeds &needs) {
    constexpr double ROW_COST = 2;      // for the sectors that a row shares with its neighbours
    constexpr double THREAD_COST = 0.4; // a thread takes that long for its points even if it has none
    const double rows = sweep.groups * needs.rows_per_group, width = sweep.width + ROW_COST;
    return needs.read_share * (rows + needs.halo / 2.0) * (width + needs.halo) + (1 - needs.read_share) * rows * width +
           THREAD_COST * needs.threads * needs.rows_per_group / 2;
}

Sweep choose_tile(const int64_t (&cells)[3], const SweepNeeds &needs) {
    Sweep best{};
    double least_cost = INFINITY;
    const int ny = static_cast<int>(cells[1]), nx = static_cast<int>(cells[2]);
    for (const int widest : {128, 64, 48, 32, 24, 16, 8}) {
        Sweep sweep{};
        sweep.across = divide_up(nx, widest);
        sweep.width = sweep.across == 1 ? nx : divide_up(divide_up(nx, sweep.across), 4) * 4;
        sweep.across = divide_up(nx, sweep.width);
        sweep.columns = 2 * sweep.width + needs.extra_columns;
        const int fitting_rows = needs.most_points / (sweep.width + needs.halo) - needs.halo;
        const int most_groups =
            std::min({needs.threads / sweep.columns, fitting_rows / needs.rows_per_group, MAX_GROUPS});
        if (most_groups < 1)
            continue;
        sweep.down = divide_up(ny, most_groups * needs.rows_per_group);
        sweep.groups = divide_up(divide_up(ny, sweep.down), needs.rows_per_group);
        const double cost = tile_cost(sweep, needs) * sweep.across * sweep.down;
        if (cost < least_cost) {
            least_cost = cost;
            best = sweep;
        }
    }
    return best;
}

} // namespace

// Long segments leave multiprocessors idle at the end, and short ones read their margins again.
Sweep plan_sweep(const Device &device, int64_t batch, const int64_t (&cells)[3], const SweepNeeds &needs) {
    constexpr double TAIL_COST = 0.5;
    Sweep sweep = choose_tile(cells, needs);
    const double columns = static_cast<double>(batch) * sweep.across * sweep.down;
    const double slots = needs.resident_blocks * device.multiprocessors;
    const double length = std::sqrt(columns * static_cast<double>(cells[0]) * needs.margin_cost / (slots * TAIL_COST));
    sweep.planes = static_cast<int>(cells[0]);
    sweep.segments = divide_up(sweep.planes, static_cast<int>(std::clamp<double>(length, 1, sweep.planes)));
    sweep.planes_per_segment = divide_up(sweep.planes, sweep.segments);
    sweep.segments = divide_up(sweep.planes, sweep.planes_per_segment);
    sweep.blocks = batch * sweep.segments * sweep.across * sweep.down;
    return sweep;
}

gridd_status regrid(kernel_call *call, const regrid_task *task) {
    constexpr int64_t LARGEST = INT32_MAX / 8; // so that a position in a fine plane fits an int
    const int64_t *n = task->n;
    if (call->level != KERNELS_PLAIN && n[0] < LARGEST && (n[1] + 1) * (n[2] + 1) < LARGEST) {
        call->method = "sweeps";
        return task->refines ? interpolate_by_sweeps(call, *task) : restrict_by_sweeps(call, *task);
    }
    call->method = "plain";
    return with_floating_type(task->dtype, [&](auto zero) {
        const Regrid<decltype(zero)> plain(*task);
        return each_item(call, "launching a grid transfer (plain)", task->batch * plain.output_points(), plain);
    });
}

} // namespace kernels::cuda
