// Scatter without atomics: no two threads ever write the same element.
//   direct: one thread.
//   copies: for grids much smaller than the input. Threads share the points, and each has a grid of its own.
//   owners: threads share the cells, and each looks for its points in the blocks that may hold some.
#include "common/reductions.hpp"
#include "fold.hpp"
#include "primitives.hpp"

#include <atomic>

namespace kernels::cpu {
namespace {

constexpr int64_t LARGEST_COPY = int64_t{4} << 20; // bytes; beyond it, copies push each other out of the cache
constexpr int64_t POINTS_PER_COPIED_CELL = 4;      // pays for clearing and merging the copies
constexpr int SAMPLES = 1024;                      // of the index, to give owners equal work

class Scatter {
public:
    Scatter(kernel_call &for_call, const scatter_task &of_task)
        : call(for_call), task(of_task), map(of_task.map), folding(folding_for(of_task)),
          elements(map.cells * task.features),
          grid_bytes(elements * static_cast<int64_t>(gridd_dtype_bytes(task.y_dtype))),
          input_bytes(index_bytes(map) +
                      map.points * task.features * static_cast<int64_t>(gridd_dtype_bytes(task.dtype))),
          vectors(vectors_for(call.level, input_bytes)), threads(threads_for(input_bytes)) {}

    gridd_status run() {
        if (call.level == KERNELS_PLAIN) {
            call.method = "plain";
            plainly();
        } else if (threads > 1 && suits_copies() && with_copies()) {
            call.method = "copies";
        } else if (threads > 1 && with_owners()) {
            call.method = "owners";
        } else {
            call.method = "direct";
            fold_blocks({0, block_count(map)}, {0, map.cells}, task.y, nullptr);
        }
        return range_status(map, strays);
    }

private:
    [[nodiscard]] int64_t cell_at(int64_t point) const {
        return cell_of(map, point, map.out_of_range == OUT_OF_RANGE_WRAP);
    }

    void plainly() {
        for (int64_t point = 0; point < map.points; point++) {
            const int64_t cell = cell_at(point);
            if (cell == NO_CELL)
                strays.store(true, std::memory_order_relaxed);
            else
                folding.point(task, point, cell, task.y);
        }
    }

    // Folds those points of `blocks` that fall into `cells`, and notes each block's span if `spans` is given.
    void fold_blocks(Range blocks, Range cells, void *grid, Range *spans) {
        Block block;
        Selection selection;
        for (int64_t number = blocks.begin; number < blocks.end; number++) {
            locate(map, vectors, number, block);
            if (spans)
                spans[number] = block.span;
            if (block.has_strays() && !strays)
                strays = true;
            if (block.span.begin >= cells.begin && block.span.end <= cells.end) {
                folding.block(task, block, grid);
            } else {
                select(block, vectors, cells, selection);
                folding.selection(task, selection, grid);
            }
        }
    }

    [[nodiscard]] bool suits_copies() const {
        return grid_bytes <= LARGEST_COPY && map.cells * threads * POINTS_PER_COPIED_CELL <= map.points;
    }

    bool with_copies() {
        // A spare line keeps one thread's prefetching off the next one's grid.
        const int64_t stride = (divide_up(grid_bytes, CACHE_LINE) + 2) * CACHE_LINE;
        auto *copies = static_cast<char *>(call.scratch(&call, stride * threads));
        if (!copies)
            return false;
        in_parallel(threads, [&](int thread) {
            void *grid = copies + thread * stride;
            folding.clear(grid, elements);
            fold_blocks(share(block_count(map), thread, threads), {0, map.cells}, grid, nullptr);
        });
        const int mergers = threads_for(grid_bytes * threads);
        in_parallel(mergers, [&](int merger) {
            for (int thread = 0; thread < threads; thread++)
                folding.merge(copies + thread * stride, share(elements, merger, mergers), task.y);
        });
        return true;
    }

    // With sorted indices, a thread's cells are those of its share of the blocks, and the second round finds little.
    bool with_owners() {
        const int64_t blocks = block_count(map);
        auto *spans = static_cast<Range *>(call.scratch(&call, blocks * sizeof(Range)));
        if (!spans)
            return false;

        int64_t sample[SAMPLES];
        const int samples = static_cast<int>(std::clamp<int64_t>(map.points / 1024 / threads, 8, SAMPLES) * threads);
        const int count = std::min(samples, SAMPLES);
        for (int number = 0; number < count; number++)
            sample[number] =
                std::max<int64_t>(0, cell_at(std::min(share(map.points, number, count).begin, map.points - 1)));
        std::sort(sample, sample + count);
        const auto border = [&](int thread) -> int64_t {
            if (thread == 0)
                return 0;
            return thread == threads ? map.cells : sample[thread * count / threads];
        };

        in_parallel(threads, [&](int thread) {
            fold_blocks(share(blocks, thread, threads), {border(thread), border(thread + 1)}, task.y, spans);
        });
        in_parallel(threads, [&](int thread) {
            const Range cells = {border(thread), border(thread + 1)};
            const Range done = share(blocks, thread, threads);
            for (const Range others : {Range{0, done.begin}, Range{done.end, blocks}})
                for (int64_t number = others.begin; number < others.end; number++)
                    if (std::max(spans[number].begin, cells.begin) < std::min(spans[number].end, cells.end))
                        fold_blocks({number, number + 1}, cells, task.y, nullptr);
        });
        return true;
    }

    kernel_call &call;
    const scatter_task &task;
    const index_map &map;
    Folding folding;
    int64_t elements, grid_bytes, input_bytes;
    Vectors vectors;
    int threads;
    std::atomic<bool> strays{false};
};

} // namespace

gridd_status scatter(kernel_call *call, const scatter_task *task) noexcept {
    return Scatter(*call, *task).run();
}

gridd_status settle(kernel_call * /*call*/, const settle_task *task) noexcept {
    with_type(task->dtype, [&](auto zero) {
        using T = decltype(zero);
        split_among_threads(task->cells, task->features * int64_t{sizeof(T)}, [&](Range cells) {
            for (int64_t cell = cells.begin; cell < cells.end; cell++)
                for (int64_t feature = 0; feature < task->features; feature++)
                    settle_element<T>(*task, cell * task->features + feature, task->count[cell]);
        });
    });
    return GRIDD_OK;
}

} // namespace kernels::cpu
