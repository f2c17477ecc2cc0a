// What a pass over 2D tiles gets from the host.
#pragma once

#include "tensor_copies.cuh"
#include "waves.cuh"

namespace kernels::cuda {

constexpr int TILE_THREADS = 256, TILE_WARPS = TILE_THREADS / WARP, LEAST_TILE_WIDTH = 32;

// Tiles overlap by two halos. The first and the last need none on the outside.
struct TileAxis {
    int count, size, halo;

    TileAxis(int64_t cells, int tile_size, int tile_halo)
        : count(static_cast<int>(
              std::max<int64_t>(1, divide_up<int64_t>(cells - 2L * tile_halo, tile_size - 2 * tile_halo)))),
          size(tile_size), halo(tile_halo) {}

    [[nodiscard]] HOST_DEVICE int start(int tile) const { return tile * (size - 2 * halo); }
    [[nodiscard]] __device__ int first_owned(int tile) const { return tile == 0 ? 0 : halo; }
    [[nodiscard]] __device__ int end_of_owned(int tile) const { return tile == count - 1 ? size : size - halo; }
};

// A field of one shot has fewer than 2^31 elements.
template <class Real> struct TilePass {
    BoxSource boxes[2]; // of the state and of the materials; a box is one array of a tile
    wave_grid grid;
    wave_steps_task task;
    const Real *from;
    Real *to;
    int first_step, end_step;
    TileAxis down, across;
    int lane_bits;
    unsigned tiles, *ticket;
    Divisor32 tiles_across, tiles_down;
    bool uses_copy_engine;
    int first_planes[6];                 // of each array among those of its boxes
    Real weights[2][2][WAVE_MAX_RADIUS]; // [E or H][z or x]
};

} // namespace kernels::cuda
