// Scatter and gather go through their points a block at a time: first to cells, with vectors, and then to values.
#pragma once

#include "common/addressing.hpp"
#include "threads.hpp"
#include "vectors.hpp"

namespace kernels::cpu {

constexpr int BLOCK_POINTS = 512;

// Consecutive points and their cells, which are bounded: each is inside the grid, or NO_CELL.
struct Block {
    alignas(CACHE_LINE) int64_t cell[BLOCK_POINTS];
    int64_t first_point;
    int count;
    Range span; // holds every cell; it begins at NO_CELL if a point is stray

    [[nodiscard]] bool has_strays() const { return span.begin == NO_CELL; }
};

// Some of a block's points.
struct Selection {
    alignas(CACHE_LINE) int64_t cell[BLOCK_POINTS];
    alignas(CACHE_LINE) int32_t place[BLOCK_POINTS]; // in the block
    int64_t first_point;
    int count;
};

inline int64_t block_count(const index_map &map) {
    return divide_up<int64_t>(map.points, BLOCK_POINTS);
}

inline int64_t index_bytes_per_point(const index_map &map) {
    return map.axes * element_bytes(map.dtype);
}

inline int64_t index_bytes(const index_map &map) {
    return map.points * index_bytes_per_point(map);
}

// Fills `block` with the points of block number `number`.
void locate(const index_map &map, Vectors vectors, int64_t number, Block &block);

// Picks the points whose cells lie in `cells`.
void select(const Block &block, Vectors vectors, Range cells, Selection &selection);

inline gridd_status range_status(const index_map &map, bool has_strays) {
    return has_strays && map.out_of_range == OUT_OF_RANGE_ERROR ? GRIDD_ERANGE : GRIDD_OK;
}

} // namespace kernels::cpu
