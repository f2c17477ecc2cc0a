// Gather: each thread copies the cells of a range of points.
#include "points.hpp"
#include "primitives.hpp"

#include <atomic>

namespace kernels::cpu {
namespace {

template <class T> void gather_point(const gather_task &task, int64_t point, int64_t cell) {
    T *y = static_cast<T *>(task.y) + point * task.features;
    if (cell == NO_CELL)
        std::fill_n(y, task.features, from_bits<T>(task.fill));
    else
        std::copy_n(static_cast<const T *>(task.x) + cell * task.features, task.features, y);
}

template <class T> void gather_block(const gather_task &task, const Block &block) {
    if (task.features == 1 && !block.has_strays()) {
        const T *__restrict x = static_cast<const T *>(task.x);
        T *__restrict y = static_cast<T *>(task.y) + block.first_point;
        for (int place = 0, count = block.count; place < count; place++)
            y[place] = x[block.cell[place]];
        return;
    }
    for (int place = 0; place < block.count; place++)
        gather_point<T>(task, block.first_point + place, block.cell[place]);
}

// Both methods give whether a point was stray.
template <class T> bool gather_plainly(const gather_task &task) {
    bool strays = false;
    for (int64_t point = 0; point < task.map.points; point++) {
        const int64_t cell = cell_of(task.map, point, task.map.out_of_range == OUT_OF_RANGE_WRAP);
        strays = strays || cell == NO_CELL;
        gather_point<T>(task, point, cell);
    }
    return strays;
}

template <class T> bool gather_in_blocks(kernel_level level, const gather_task &task) {
    const int64_t bytes = index_bytes(task.map) + task.map.points * task.features * int64_t{sizeof(T)};
    const Vectors vectors = vectors_for(level, bytes);
    const int threads = threads_for(bytes);
    std::atomic<bool> strays{false};
    in_parallel(threads, [&](int thread) {
        const Range blocks = share(block_count(task.map), thread, threads);
        bool seen = false;
        Block block;
        for (int64_t number = blocks.begin; number < blocks.end; number++) {
            locate(task.map, vectors, number, block);
            seen = seen || block.has_strays();
            gather_block<T>(task, block);
        }
        if (seen)
            strays = true;
    });
    return strays;
}

} // namespace

gridd_status gather(kernel_call *call, const gather_task *task) noexcept {
    const bool plain = call->level == KERNELS_PLAIN;
    call->method = plain ? "plain" : "direct";
    return range_status(task->map, with_type(task->dtype, [&](auto zero) {
                            using T = decltype(zero);
                            return plain ? gather_plainly<T>(*task) : gather_in_blocks<T>(call->level, *task);
                        }));
}

} // namespace kernels::cpu
