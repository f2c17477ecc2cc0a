// The loops of a scatter that depend on its types and reduction. The methods in scatter.cpp do not.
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

} // namespace kernels::cpu
