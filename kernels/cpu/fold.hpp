// The loops of a scatter that depend on its types and reduction. Its methods do not.
#pragma once

#include "points.hpp"

namespace kernels::cpu {

// Each `grid` has the layout of the task's y. Cells must be inside it.
struct Folding {
    void (*point)(const scatter_task &task, int64_t point, int64_t cell, void *grid);
    void (*block)(const scatter_task &task, const Block &block, void *grid);
    void (*selection)(const scatter_task &task, const Selection &selection, void *grid);
    // Fills a grid with the reduction's identity.
    void (*clear)(void *grid, int64_t elements);
    // Folds elements of a grid that began cleared into `y`.
    void (*merge)(const void *grid, Range elements, void *y);
};

Folding folding_for(const scatter_task &task);

// For a task with one feature. The processor's own prefetching pauses on each input while the other is being read.
INLINED inline void prefetch_inputs(const scatter_task &task, int64_t point, int64_t index_stride,
                                    int64_t value_bytes) {
    const int64_t upcoming = point + 2 * BLOCK_POINTS;
    prefetch(task.map.index, upcoming * index_stride);
    if (task.values)
        prefetch(task.values, upcoming * value_bytes);
}

} // namespace kernels::cpu
