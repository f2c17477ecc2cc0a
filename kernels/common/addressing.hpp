// From a point's index to its cell. Each index is read once and bounded here, so no data can address outside a grid.
#pragma once

#include "numbers.hpp"

namespace kernels {

constexpr int64_t NO_CELL = -1;

// The coordinate inside 0 .. extent - 1 that `index` stands for, or NO_CELL.
HOST_DEVICE int64_t bounded(int64_t index, int64_t extent, bool wrap) {
    if (static_cast<uint64_t>(index) < static_cast<uint64_t>(extent))
        return index;
    if (!wrap)
        return NO_CELL;
    const int64_t remainder = index % extent;
    return remainder < 0 ? remainder + extent : remainder;
}

template <class Index> HOST_DEVICE int64_t cell_of(const index_map &map, int64_t point, bool wrap) {
    const Index *coordinates = static_cast<const Index *>(map.index) + point * map.axes;
    int64_t cell = 0;
    for (int axis = 0; axis < map.axes; axis++) {
        const int64_t coordinate = bounded(coordinates[axis], map.extent[axis], wrap);
        if (coordinate == NO_CELL)
            return NO_CELL;
        cell = cell * map.extent[axis] + coordinate;
    }
    return cell;
}

HOST_DEVICE int64_t cell_of(const index_map &map, int64_t point, bool wrap) {
    return map.dtype == GRIDD_I32 ? cell_of<int32_t>(map, point, wrap) : cell_of<int64_t>(map, point, wrap);
}

} // namespace kernels
