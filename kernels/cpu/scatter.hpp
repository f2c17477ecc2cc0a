// The methods of a scatter. None uses atomics: no two threads ever write the same element.
#pragma once

#include "fold.hpp"

#include <atomic>

namespace kernels::cpu {

struct Scatter {
    Scatter(kernel_call &for_call, const scatter_task &of_task);

    // NO_CELL for a point that is left out.
    [[nodiscard]] int64_t cell_at(int64_t point) const {
        return cell_of(map, point, map.out_of_range == OUT_OF_RANGE_WRAP);
    }

    // Locates a block, and remembers whether it had strays.
    void read(int64_t number, Block &block);
    // Folds those points of `blocks` that fall into `cells`, and notes each block's span if `spans` is given.
    void fold_blocks(Range blocks, Range cells, void *grid, Range *spans = nullptr);

    kernel_call &call;
    const scatter_task &task;
    const index_map &map;
    Folding folding;
    int64_t grid_bytes, input_bytes;
    Vectors vectors;
    int threads;
    std::atomic<bool> strays{false};
};

// Each gives false, having changed nothing, if it does not suit the task or scratch is short.
bool scatter_into_copies(Scatter &job);
bool scatter_through_buckets(Scatter &job);
bool scatter_by_owners(Scatter &job);

} // namespace kernels::cpu
