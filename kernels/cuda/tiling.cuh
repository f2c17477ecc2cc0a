// How the fast stencil kernels share out a batch of grids. Array axes 0, 1, 2 are called z, y, x.
//
// A plane is cut into tiles, and a team has one block for each tile. The planes of all grids, one after another, are
// divided evenly among the teams. A team's blocks sweep along z side by side, so the halos that they share come from
// the L2 cache.
#pragma once

#include "words.cuh"

#include <optional>

namespace kernels::cuda {

constexpr int LOADER_THREADS = 4 * WARP;
constexpr int MAX_THREADS = LOADER_THREADS + 512; // which leaves each 96 registers
constexpr int LOADER_BATCH = 4;                   // copies that a thread starts at once
constexpr int MAX_SLOTS = 24, RING_HEADER_BYTES = 640;
constexpr int MAX_PLANE_BITS = 25; // a position in a plane shares an int with six bits of flags

// What a kernel asks of its tiles.
struct TileNeeds {
    int reach[3];    // of the stencil along z, y and x
    bool corners;    // some term leaves a point along both y and x
    bool slopes;     // some term leaves its plane along y or x too
    int lag;         // a point is finished this many planes after its own
    int window;      // planes that must be in shared memory at once
    bool can_close;  // given a stash, the kernel joins the two ends of z itself
    int max_threads; // the loaders included
    int packs_per_thread;
    size_t own_shared_bytes;
};

struct Tiling {
    int nz, ny, nx;
    bool periodic[3];
    TileNeeds needs;
    bool aligned; // rows are whole packs, so copies and stores take 16 bytes; else they take an element

    int tile_rows, tile_packs, halo_packs;
    int lead_packs;  // before a slot's first row, so that rows of a tile start on a cache line in the order of copying
    int stash_packs; // 0 if there is no stash
    int pitch, slot_packs; // of a row and of a plane in shared memory, halos included
    int slots;             // planes in the ring
    int copies;            // that fill one slot, rounded up to whole batches
    int tiles_across, tiles;
    int64_t planes, teams;
    int planes_per_team;

    int threads;
    size_t shared_bytes;
};

// The reach, corners and slopes of a task's terms. The rest is for the kernel to set.
TileNeeds needs_of(const stencil_task &task);

// The fastest tiling by a simple model, or none if the task does not fit the sweeping kernels.
std::optional<Tiling> plan_tiling(const Device &device, const stencil_task &task, const TileNeeds &needs);

} // namespace kernels::cuda
