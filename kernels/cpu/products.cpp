// Overlaps, rotations and short sine transforms. All cut the long axis, that of the grid, among the threads.
#include "blas.hpp"
#include "common/partial_sums.hpp"
#include "common/spectra.hpp"
#include "primitives.hpp"
#include "threads.hpp"

namespace kernels::cpu {
namespace {

// As many as would be busy with moving memory for that long.
int threads_for_product(int64_t rows, int64_t columns, int64_t length) {
    const int64_t point_bytes = rows * columns / 2 + 4 * (rows + columns);
    const double bytes = static_cast<double>(length) * static_cast<double>(point_bytes);
    return threads_for(static_cast<int64_t>(std::min(bytes, 1e15)));
}

// A large result is cut into tiles first, so that the threads' partial sums stay small.
template <class T> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    constexpr int64_t TILE = 384;
    int threads = threads_for_product(task.rows, task.columns, task.length);
    TRY(prepare_blas(call, threads));
    const int64_t down = divide_up(task.rows, TILE), tiles = down * divide_up(task.columns, TILE);
    int64_t parts = std::min(task.length, divide_up<int64_t>(tiles == 1 ? threads : 4 * threads, tiles));
    if (dtype_is_single(task.dtype))
        parts *= divide_up(task.length, parts * LONGEST_SINGLE_SUM);
    T *partial = scratch_for<T>(call, parts * task.rows * task.columns);
    if (!partial)
        return call->error->status;
    const T *x = static_cast<const T *>(task.x), *x2 = task.x2 ? static_cast<const T *>(task.x2) : x;
    in_parallel(threads, [&](int thread) {
        for (int64_t item = thread; item < tiles * parts; item += threads) {
            const int64_t part = item % parts, row = item / parts % down * TILE, column = item / parts / down * TILE;
            const int64_t rows = std::min(TILE, task.rows - row), columns = std::min(TILE, task.columns - column);
            const Range points = share(task.length, part, parts);
            const Matrix<const T> left{x + row * task.stride + points.begin, task.stride, true};
            const Matrix<const T> right{x2 + column * task.stride + points.begin, task.stride};
            const Matrix<T> result{partial + (part * task.columns + column) * task.rows + row, task.rows};
            if (task.x2 || row > column)
                multiply(rows, columns, points.size(), from_real<T>(1), left, right, T{}, result);
            else if (row == column)
                multiply_by_itself(rows, points.size(), left, result);
        }
    });
    each_item(task.rows * task.columns, parts * int64_t{sizeof(T)}, PartialSums<T>(task, partial, parts));
    return GRIDD_OK;
}

template <class T> gridd_status rotate_as(kernel_call *call, const rotate_task &task) {
    int threads = threads_for_product(task.rows, task.columns, task.length);
    TRY(prepare_blas(call, threads));
    in_parallel(threads, [&](int thread) {
        const Range points = share(task.length, thread, threads);
        multiply<T>(points.size(), task.rows, task.columns, narrow<T>(task.alpha),
                    {static_cast<const T *>(task.x) + points.begin, task.stride},
                    {static_cast<const T *>(task.matrix), task.columns}, narrow<T>(task.beta),
                    {static_cast<T *>(task.y) + points.begin, task.stride});
    });
    return GRIDD_OK;
}

} // namespace

gridd_status overlap(kernel_call *call, const overlap_task *task) noexcept {
    return with_floating_type(task->dtype, [&](auto zero) { return overlap_as<decltype(zero)>(call, *task); });
}

gridd_status rotate(kernel_call *call, const rotate_task *task) noexcept {
    return with_floating_type(task->dtype, [&](auto zero) { return rotate_as<decltype(zero)>(call, *task); });
}

gridd_status sine_by_matrix(kernel_call *call, const sine_task &task) {
    const int64_t n = task.n, outer = task.outer, inner = task.inner;
    int threads = threads_for_product(n, n, outer * inner);
    TRY(prepare_blas(call, threads));
    auto *entries = scratch_for<double>(call, n * n);
    if (!entries)
        return call->error->status;
    each_item(n * n, 256, SineMatrix{n, n, entries});
    const Matrix<const double> sines{entries, n};
    in_parallel(threads, [&](int thread) {
        const Range lines = share(outer * inner, thread, threads);
        if (inner == 1 && task.to_front)
            multiply<double>(lines.size(), n, n, 1, {task.x + lines.begin * n, n, true}, sines, 0,
                             {task.y + lines.begin, outer});
        else if (inner == 1)
            multiply<double>(n, lines.size(), n, 1, sines, {task.x + lines.begin, outer, true}, 0,
                             {task.y + lines.begin * n, n});
        for (int64_t line = lines.begin, count = 0; inner > 1 && line < lines.end; line += count) {
            count = std::min(lines.end - line, inner - line % inner);
            const auto lines_of = [&](auto *data, bool in_front) {
                using Lines = Matrix<std::remove_pointer_t<decltype(data)>>;
                return in_front ? Lines{data + line, outer * inner}
                                : Lines{data + line / inner * n * inner + line % inner, inner};
            };
            multiply<double>(count, n, n, 1, lines_of(task.x, !task.to_front), sines, 0,
                             lines_of(task.y, task.to_front));
        }
    });
    return GRIDD_OK;
}

} // namespace kernels::cpu
