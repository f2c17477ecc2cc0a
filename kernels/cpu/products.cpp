// Overlaps and rotations. Both cut the long axis, that of the grid, among the threads.
#include "blas.hpp"
#include "common/partial_sums.hpp"
#include "primitives.hpp"
#include "threads.hpp"

namespace kernels::cpu {
namespace {

// As many as would be busy with moving memory for that long.
int threads_for_product(int64_t rows, int64_t columns, int64_t length) {
    const double bytes = static_cast<double>(length) * static_cast<double>(rows * columns / 2 + 4 * (rows + columns));
    return threads_for(static_cast<int64_t>(std::min(bytes, 1e15)));
}

// A large result is cut into tiles first, so that the threads' partial sums stay small.
template <class T> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    constexpr int64_t TILE = 384;
    const int threads = threads_for_product(task.rows, task.columns, task.length);
    const int64_t down = divide_up(task.rows, TILE), tiles = down * divide_up(task.columns, TILE);
    const int64_t parts = std::min(task.length, divide_up<int64_t>(tiles == 1 ? threads : 4 * threads, tiles));
    T *partial = scratch_for<T>(call, parts * task.rows * task.columns);
    if (!partial)
        return call->error->status;
    const T *x = static_cast<const T *>(task.x), *x2 = task.x2 ? static_cast<const T *>(task.x2) : x;
    in_parallel(threads, [&](int thread) {
        for (int64_t item = thread; item < tiles * parts; item += threads) {
            const int64_t part = item % parts, row = item / parts % down * TILE, column = item / parts / down * TILE;
            const int64_t rows = std::min(TILE, task.rows - row), columns = std::min(TILE, task.columns - column);
            const Range points = share(task.length, part, parts);
            const Matrix<const T> left{x + row * task.stride + points.begin, task.stride};
            const Matrix<const T> right{x2 + column * task.stride + points.begin, task.stride};
            const Matrix<T> result{partial + (part * task.columns + column) * task.rows + row, task.rows};
            if (task.x2 || row > column)
                multiply(true, rows, columns, points.size(), from_real<T>(1), left, right, T{}, result);
            else if (row == column)
                multiply_by_itself(rows, points.size(), left, result);
        }
    });
    each_item(task.rows * task.columns, parts * int64_t{sizeof(T)}, PartialSums<T>(task, partial, parts));
    return GRIDD_OK;
}

template <class T> void rotate_as(const rotate_task &task) {
    const int threads = threads_for_product(task.rows, task.columns, task.length);
    in_parallel(threads, [&](int thread) {
        const Range points = share(task.length, thread, threads);
        multiply<T>(false, points.size(), task.rows, task.columns, narrow<T>(task.alpha),
                    {static_cast<const T *>(task.x) + points.begin, task.stride},
                    {static_cast<const T *>(task.matrix), task.columns}, narrow<T>(task.beta),
                    {static_cast<T *>(task.y) + points.begin, task.stride});
    });
}

} // namespace

gridd_status overlap(kernel_call *call, const overlap_task *task) noexcept {
    return with_floating_type(task->dtype, [&](auto zero) { return overlap_as<decltype(zero)>(call, *task); });
}

gridd_status rotate(kernel_call * /*call*/, const rotate_task *task) noexcept {
    with_floating_type(task->dtype, [&](auto zero) { rotate_as<decltype(zero)>(*task); });
    return GRIDD_OK;
}

} // namespace kernels::cpu
