#include "tiling.cuh"

#include <cmath>

namespace kernels::cuda {

namespace {

constexpr int LINE_PACKS = 8;               // in a cache line
constexpr int SHARED_BYTES_RESERVED = 1024; // by the driver, for each block

// Beyond its window a ring holds about this many packs of the tile. Fewer leave the memory idle; with more, a team's
// blocks drift apart and lose each other's halos.
constexpr int SPARE_PACKS = 1600, MIN_SPARE_SLOTS = 2, MAX_SPARE_SLOTS = 6;

// The cost of a plane, in units of the time to move one pack to or from device memory. Fitted on an H100.
constexpr double HALO_COST = 0.2; // of a pack in a row that a neighbouring tile loads too
constexpr double CUT_COST = 8;    // for each row, if rows are cut: both sides read the cache lines there
constexpr double STEP_COST = 120; // of the bookkeeping

// In planes.
constexpr double START_COST = 3;    // before a block's first plane has arrived
constexpr double MARGIN_COST = 0.6; // of one that is read only for its neighbours' sake
constexpr double JOIN_COST = 0.15;  // of one that comes out of the stash

int round_up(int value, int step) {
    return divide_up(value, step) * step;
}

// Tries tile sizes and numbers of teams, and keeps the cheapest.
class Planner {
public:
    Planner(const Device &gpu, const stencil_task &task, const TileNeeds &needs)
        : device(gpu), pack_size(static_cast<int>(16 / gridd_dtype_bytes(task.dtype))) {
        t.nz = static_cast<int>(task.n[0]);
        t.ny = static_cast<int>(task.n[1]);
        t.nx = static_cast<int>(task.n[2]);
        std::copy_n(task.periodic, 3, t.periodic);
        t.needs = needs;
        t.aligned = t.nx % pack_size == 0 && is_aligned(task.x, 16) && is_aligned(task.y, 16) &&
                    is_aligned(task.y_in, 16) && is_aligned(task.potential, 16);
        t.halo_packs = round_up(divide_up(needs.reach[2], pack_size), LINE_PACKS / 2);
        t.lead_packs = t.halo_packs % LINE_PACKS;
        t.planes = task.batch * task.n[0];
    }

    std::optional<Tiling> plan() {
        const int row_packs = divide_up(t.nx, pack_size);
        int tried = 0;
        for (const int widest : {512, 128, 64, 48, 32, 16, 8}) {
            if (best && widest < 32) // narrow tiles are only for want of shared memory
                break;
            int tile_packs = divide_up(row_packs, divide_up(row_packs, widest));
            if (tile_packs < row_packs) // tiles then share no cache line, or at least no 32-byte sector
                tile_packs = round_up(tile_packs, row_packs % LINE_PACKS ? 2 : LINE_PACKS);
            if (tile_packs != tried)
                try_heights(tile_packs);
            tried = tile_packs;
        }
        return best;
    }

private:
    const Device &device;
    const int pack_size;
    Tiling t{};
    std::optional<Tiling> best;
    double least_cost = INFINITY;

    void try_heights(int tile_packs) {
        const int step = t.needs.packs_per_thread, most = t.needs.max_threads - LOADER_THREADS;
        for (int threads = most; threads >= std::max(tile_packs, 2 * WARP); threads /= 2) {
            const int fewest = divide_up(t.ny, threads / tile_packs * step);
            for (int down = fewest; down < fewest + 3; down++)
                if (set_tile(round_up(divide_up(t.ny, down), step), tile_packs))
                    try_teams();
            if (best && threads < most)
                break;
        }
    }

    // Sets all that follows from a tile's size. False if it does not fit shared memory.
    bool set_tile(int tile_rows, int tile_packs) {
        t.tile_rows = tile_rows;
        t.tile_packs = tile_packs;
        t.pitch = tile_packs + 2 * t.halo_packs;
        t.slot_packs = round_up(t.lead_packs + t.pitch * (tile_rows + 2 * t.needs.reach[1]), LINE_PACKS);
        t.copies = round_up(t.slot_packs * (t.aligned ? 1 : pack_size), LOADER_BATCH * LOADER_THREADS);
        t.tiles_across = divide_up(t.nx, tile_packs * pack_size);
        t.tiles = t.tiles_across * divide_up(t.ny, tile_rows);
        const int tile = tile_packs * tile_rows, computing = round_up(tile / t.needs.packs_per_thread, WARP);
        t.threads = LOADER_THREADS + computing;
        t.slots = t.needs.window + std::clamp((SPARE_PACKS + tile / 2) / tile, MIN_SPARE_SLOTS, MAX_SPARE_SLOTS);
        t.shared_bytes = RING_HEADER_BYTES + size_t{16} * t.slots * t.slot_packs + t.needs.own_shared_bytes +
                         (sizeof(int) + sizeof(short)) * t.copies;

        const auto limit = static_cast<size_t>(device.shared_bytes);
        t.stash_packs = 2 * t.needs.lag * t.needs.packs_per_thread * computing;
        if (!t.needs.can_close || t.nz < 2 * t.needs.lag || t.shared_bytes + size_t{16} * t.stash_packs > limit)
            t.stash_packs = 0;
        t.shared_bytes += size_t{16} * t.stash_packs;
        return t.shared_bytes <= limit;
    }

    double plane_cost() const {
        const int cuts = t.tiles_across == 1 ? 0 : (t.aligned ? 1 : 3); // off a pack's edge, both sides write them too
        return 2 * t.tile_rows * t.tile_packs + HALO_COST * 2 * t.needs.reach[1] * t.tile_packs +
               CUT_COST * cuts * t.tile_rows + STEP_COST;
    }

    double steps_per_block() const {
        const int planes = t.planes_per_team;
        const double grids = static_cast<double>(planes) / t.nz;
        const int cut_grids = planes % t.nz == 0 ? 0 : (t.nz % planes == 0 ? 1 : 2);
        const double ends = t.stash_packs ? MARGIN_COST * cut_grids + JOIN_COST * grids
                                          : MARGIN_COST * std::max(grids + cut_grids / 2.0, 1.0);
        return START_COST + planes + 2 * t.needs.lag * ends;
    }

    void try_teams() {
        const size_t fitting = (device.shared_bytes + SHARED_BYTES_RESERVED) / (t.shared_bytes + SHARED_BYTES_RESERVED);
        const int64_t resident = std::min<int64_t>(t.needs.max_threads / t.threads, static_cast<int64_t>(fitting));
        for (int64_t waves = 1; waves <= 4; waves++) {
            const int64_t teams = std::max<int64_t>(1, waves * resident * device.multiprocessors / t.tiles);
            const int64_t planes = divide_up(t.planes, teams);
            if (planes > INT32_MAX)
                continue;
            t.planes_per_team = static_cast<int>(planes);
            t.teams = divide_up(t.planes, planes);
            const auto turns = static_cast<double>(divide_up<int64_t>(t.teams * t.tiles, device.multiprocessors));
            const double cost = turns * steps_per_block() * plane_cost();
            if (cost < least_cost) {
                least_cost = cost;
                best = t;
            }
        }
    }
};

} // namespace

TileNeeds needs_of(const stencil_task &task) {
    TileNeeds needs{};
    for (int i = 0; i < task.term_count; i++) {
        const int64_t *offset = task.terms[i].offset;
        for (int c = 0; c < 3; c++)
            needs.reach[c] = static_cast<int>(std::clamp<int64_t>(std::abs(offset[c]), needs.reach[c], INT32_MAX));
        needs.corners |= offset[1] != 0 && offset[2] != 0;
        needs.slopes |= offset[0] != 0 && (offset[1] != 0 || offset[2] != 0);
    }
    return needs;
}

std::optional<Tiling> plan_tiling(const Device &device, const stencil_task &task, const TileNeeds &needs) {
    if (task.n[1] * task.n[2] > int64_t{1} << MAX_PLANE_BITS || task.n[0] > INT32_MAX / 2)
        return std::nullopt;
    return Planner(device, task, needs).plan();
}

} // namespace kernels::cuda
