#include "tiling.cuh"

#include <cmath>

namespace kernels::cuda {

namespace {

constexpr int LINE_PACKS = 8;
// Beyond its window a ring holds about this many packs of the tile. Fewer leave the memory idle; with more, a team's
// blocks drift apart and lose each other's halos.
constexpr int SPARE_PACKS = 2000, MIN_SPARE_SLOTS = 2, MAX_SPARE_SLOTS = 6;
constexpr int SHARED_BYTES_RESERVED = 1024; // by the driver, for each block

// Costs, in units of the time to move one pack to or from device memory.
constexpr double HALO_COST = 0.4;  // of a pack that a neighbouring tile loads too
constexpr double STEP_COST = 200;  // of a barrier, and the bookkeeping of a plane
constexpr double START_STEPS = 3;  // before a block's first plane has arrived
constexpr double EXTRA_PLANE = 0.6; // one that is read for its neighbours' sake, against one that is also written

int tune(const char *name, int fallback) { return getenv(name) ? atoi(getenv(name)) : fallback; } // TUNING

int round_up(int value, int step) {
    return divide_up(value, step) * step;
}

struct Candidate {
    Tiling tiling{};
    double cost = INFINITY;
};

// Sets all that follows from a tile's size. False if it does not fit.
bool set_tile(Tiling &t, int pack_size, int tile_rows, int tile_packs, const Device &device) {
    t.tile_rows = tile_rows;
    t.tile_packs = tile_packs;
    t.pitch = tile_packs + 2 * t.halo_packs;
    t.slot_packs = round_up(t.lead_packs + t.pitch * (tile_rows + 2 * t.needs.reach[1]), LINE_PACKS);
    t.copies = round_up(t.slot_packs * (t.aligned ? 1 : pack_size), LOADER_BATCH * LOADER_THREADS);
    t.tiles_across = divide_up(t.nx, tile_packs * pack_size);
    t.tiles = t.tiles_across * divide_up(t.ny, tile_rows);
    const int tile = tile_packs * tile_rows, computing = round_up(tile / t.needs.packs_per_thread, WARP);
    t.threads = LOADER_THREADS + computing;
    t.slots = t.needs.window + tune("T_SPARE", std::clamp((SPARE_PACKS + tile / 2) / tile, MIN_SPARE_SLOTS, MAX_SPARE_SLOTS));
    t.shared_bytes = RING_HEADER_BYTES + size_t{16} * t.slots * t.slot_packs + t.needs.own_shared_bytes +
                     (sizeof(int) + sizeof(short)) * t.copies;

    const auto limit = static_cast<size_t>(device.shared_bytes);
    t.stash_packs = 2 * t.needs.lag * t.needs.packs_per_thread * computing;
    if (!t.needs.can_close || t.nz < 2 * t.needs.lag || t.shared_bytes + size_t{16} * t.stash_packs > limit || !tune("T_STASH", 1))
        t.stash_packs = 0;
    t.shared_bytes += size_t{16} * t.stash_packs;
    return t.shared_bytes <= limit;
}

void try_teams(Tiling t, const Device &device, Candidate &best) {
    const auto shared_limit = (device.shared_bytes + SHARED_BYTES_RESERVED) / (t.shared_bytes + SHARED_BYTES_RESERVED);
    const int64_t resident = std::min<int64_t>(SWEEP_THREADS / t.threads, static_cast<int64_t>(shared_limit));
    const int64_t capacity = resident * device.multiprocessors;
    const int tile = t.tile_rows * t.tile_packs;
    const double plane_cost = 2 * tile + HALO_COST * 2 * (t.needs.reach[1] * t.tile_packs + t.halo_packs * t.tile_rows);
    for (int64_t rounds = 1; rounds <= 4; rounds++) {
        const int64_t planes = divide_up(t.planes, std::max<int64_t>(1, rounds * capacity / t.tiles));
        t.teams = divide_up(t.planes, planes);
        const int64_t blocks = t.teams * t.tiles;
        if (planes > INT32_MAX || blocks > INT32_MAX)
            continue;
        t.planes_per_team = static_cast<int>(planes);
        const double cuts = planes % t.nz == 0 ? 0 : (t.nz % planes == 0 ? 1 : 2); // segments that are not whole grids
        const double segments = static_cast<double>(planes) / t.nz + cuts / 2;
        const double steps =
            START_STEPS + static_cast<double>(planes) + EXTRA_PLANE * 2 * t.needs.lag * (t.stash_packs ? cuts + segments / 4 : std::max(segments, 1.0));
        const double cost = steps * (plane_cost * static_cast<double>(divide_up<int64_t>(blocks, device.multiprocessors)) +
                                     STEP_COST * static_cast<double>(divide_up(blocks, capacity)));
        if (cost < best.cost)
            best = {t, cost};
    }
}

void try_heights(Tiling t, int pack_size, int tile_packs, const Device &device, Candidate &best) {
    const int step = t.needs.packs_per_thread;
    for (int threads = COMPUTE_THREADS; threads >= std::max(tile_packs, 2 * WARP); threads /= 2) {
        const int fewest = divide_up(t.ny, threads / tile_packs * step);
        for (int down = fewest; down < fewest + 3; down++)
            if (set_tile(t, pack_size, round_up(divide_up(t.ny, down), step), tile_packs, device))
                try_teams(t, device, best);
        if (best.cost < INFINITY && threads < COMPUTE_THREADS) // smaller tiles are only for want of shared memory
            break;
    }
}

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
    const auto pack_size = static_cast<int>(16 / gridd_dtype_bytes(task.dtype));
    Tiling t{};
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

    Candidate best;
    if (tune("T_W", 0)) { // TUNING
        if (set_tile(t, pack_size, tune("T_H", 0), tune("T_W", 0), device) && t.threads <= SWEEP_THREADS) try_teams(t, device, best);
        return best.cost < INFINITY ? std::optional(best.tiling) : std::nullopt;
    }
    const int row_packs = divide_up(t.nx, pack_size);
    int tried = 0;
    for (const int widest : {512, 128, 64, 48, 32, 16, 8}) {
        int tile_packs = divide_up(row_packs, divide_up(row_packs, widest));
        if (tile_packs < row_packs) // tiles then share no cache line, or at least no 32-byte sector
            tile_packs = round_up(tile_packs, row_packs % LINE_PACKS ? 2 : LINE_PACKS);
        if (tile_packs != tried && (widest >= 32 || best.cost == INFINITY))
            try_heights(t, pack_size, tile_packs, device, best);
        tried = tile_packs;
    }
    if (tune("T_SHOW", 0)) printf("[%dx%d, %d blocks] ", best.tiling.tile_packs, best.tiling.tile_rows, int(best.tiling.teams * best.tiling.tiles)); // TUNING
    return best.cost < INFINITY ? std::optional(best.tiling) : std::nullopt;
}

} // namespace kernels::cuda
