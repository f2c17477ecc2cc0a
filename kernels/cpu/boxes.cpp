// project and expand. A stretch of a box's points, for a group of bands, is a small real matrix with a column for each
// real or imaginary part; it meets the box's functions in a matrix product.
#include "common/boxes.hpp"

#include "blas.hpp"
#include "primitives.hpp"
#include "threads.hpp"

namespace kernels::cpu {
namespace {

constexpr int64_t STRETCH = 512, BANDS = 32, FUNCTIONS = 64;

// One thread's memory, and the two operations on one box and one group of bands.
template <class T> struct Workshop {
    using Real = RealOf<T>;
    static constexpr int64_t PARTS = is_complex<T> ? 2 : 1;

    struct Run {
        int64_t first, count, at; // `first` is in the stretch
        T phase;
    };

    Real on_points[BANDS * PARTS][STRETCH], on_functions[BANDS * PARTS][FUNCTIONS];
    Real packed_values[FUNCTIONS][STRETCH];
    Run runs[STRETCH];
    int64_t run_count;

    void project(const boxes_task &task, const BoxGrid &grid, const box &of, Range bands) {
        for (int64_t function = 0; function < of.count; function += FUNCTIONS) {
            const int64_t functions = std::min(FUNCTIONS, of.count - function);
            std::fill_n(&on_functions[0][0], bands.size() * PARTS * FUNCTIONS, 0);
            for (int64_t point = 0; point < of.points; point += STRETCH) {
                const int64_t points = find_runs(grid, of, point);
                for (int64_t band = 0; band < bands.size(); band++)
                    gather(static_cast<const T *>(task.x) + (bands.begin + band) * grid.points(), band, points);
                multiply<Real>(functions, bands.size() * PARTS, points, 1,
                               values_of(task, of, {function, function + functions}, {point, point + points}, true),
                               {&on_points[0][0], STRETCH}, 1, {&on_functions[0][0], FUNCTIONS});
            }
            for (int64_t band = 0; band < bands.size(); band++) {
                T *y = static_cast<T *>(task.y) + (bands.begin + band) * task.functions + of.first_function + function;
                for (int64_t m = 0; m < functions; m++)
                    y[m] = converted<T>(task.scale * converted<Wide<T>>(joined(on_functions, band, m)));
            }
        }
    }

    void expand(const boxes_task &task, const BoxGrid &grid, const box &of, Range bands) {
        for (int64_t function = 0; function < of.count && of.points > 0; function += FUNCTIONS) {
            const int64_t functions = std::min(FUNCTIONS, of.count - function);
            for (int64_t band = 0; band < bands.size(); band++) {
                const T *x = static_cast<const T *>(task.x) + (bands.begin + band) * task.functions + of.first_function;
                for (int64_t m = 0; m < functions; m++)
                    split(x[function + m], on_functions, band, m);
            }
            for (int64_t point = 0; point < of.points; point += STRETCH) {
                const int64_t points = find_runs(grid, of, point);
                multiply<Real>(points, bands.size() * PARTS, functions, 1,
                               values_of(task, of, {function, function + functions}, {point, point + points}, false),
                               {&on_functions[0][0], FUNCTIONS}, 0, {&on_points[0][0], STRETCH});
                for (int64_t band = 0; band < bands.size(); band++)
                    scatter(band, static_cast<T *>(task.y) + (bands.begin + band) * grid.points());
            }
        }
    }

private:
    template <class Rows> static void split(T value, Rows &rows, int64_t band, int64_t i) {
        rows[band * PARTS][i] = converted<Real>(value);
        if constexpr (is_complex<T>)
            rows[band * PARTS + 1][i] = value.im;
    }

    template <class Rows> static T joined(const Rows &rows, int64_t band, int64_t i) {
        if constexpr (is_complex<T>)
            return {rows[2 * band][i], rows[2 * band + 1][i]};
        else
            return rows[band][i];
    }

    // They are copied only if the library's integers cannot reach from one function to the next.
    Matrix<const Real> values_of(const boxes_task &task, const box &of, Range functions, Range points,
                                 bool transposed) {
        const Real *first =
            static_cast<const Real *>(task.values) + of.first_value + functions.begin * of.points + points.begin;
        if (of.points <= INT32_MAX)
            return {first, of.points, transposed};
        for (int64_t m = 0; m < functions.size(); m++)
            std::copy_n(first + m * of.points, points.size(), packed_values[m]);
        return {&packed_values[0][0], STRETCH, transposed};
    }

    // Gives the length of the stretch that begins at `first`.
    int64_t find_runs(const BoxGrid &grid, const box &of, int64_t first) {
        const int64_t points = std::min(STRETCH, of.points - first);
        run_count = 0;
        for (int64_t point = 0, count = 0; point < points; point += count) {
            const BoxPoint place = grid.locate(of, first + point);
            count = std::min(place.run, points - point);
            if (place.at >= 0)
                runs[run_count++] = {point, count, place.at, converted<T>(place.phase)};
        }
        return points;
    }

    void gather(const T *__restrict x, int64_t band, int64_t points) {
        for (int64_t part = 0; part < PARTS; part++)
            std::fill_n(on_points[band * PARTS + part], points, 0);
        for (const Run *run = runs; run != runs + run_count; run++)
            for (int64_t i = 0; i < run->count; i++)
                split(scaled(run->phase, x[run->at + i]), on_points, band, run->first + i);
    }

    void scatter(int64_t band, T *__restrict y) const {
        for (const Run *run = runs; run != runs + run_count; run++)
            for (int64_t i = 0; i < run->count; i++)
                y[run->at + i] =
                    y[run->at + i] + scaled(conjugate(run->phase), joined(on_points, band, run->first + i));
    }
};

int threads_for_boxes(const boxes_task &task, int64_t most) {
    int64_t points = task.n[0] * task.n[1] * task.n[2];
    for (int k = 0; k < task.box_count; k++)
        points += task.boxes[k].points;
    const double bytes = static_cast<double>(points) * static_cast<double>(task.batch * element_bytes(task.dtype));
    return static_cast<int>(std::min<int64_t>(threads_for(static_cast<int64_t>(std::min(bytes, 1e15))), most));
}

template <class T> gridd_status project_as(kernel_call *call, const boxes_task &task) {
    const BoxGrid grid(task);
    const int64_t groups = divide_up(task.batch, BANDS), items = groups * task.box_count;
    int threads = threads_for_boxes(task, items);
    TRY(prepare_blas(call, threads));
    auto *workshops = scratch_for<Workshop<T>>(call, threads);
    if (!workshops)
        return call->error->status;
    in_parallel(threads, [&](int thread) {
        for (int64_t item = thread; item < items; item += threads)
            workshops[thread].project(task, grid, task.boxes[item % task.box_count],
                                      share(task.batch, item / task.box_count, groups));
    });
    return GRIDD_OK;
}

// Boxes overlap, so threads share out the bands.
template <class T> gridd_status expand_as(kernel_call *call, const boxes_task &task) {
    const BoxGrid grid(task);
    int threads = threads_for_boxes(task, task.batch);
    TRY(prepare_blas(call, threads));
    auto *workshops = scratch_for<Workshop<T>>(call, threads);
    if (!workshops)
        return call->error->status;
    const int64_t groups = round_up(divide_up(task.batch, BANDS), threads);
    const T *y_in = static_cast<const T *>(task.y_in), beta = narrow<T>(task.beta);
    const bool is_ready = task.y_in == task.y && task.beta.re == 1 && task.beta.im == 0;
    in_parallel(threads, [&](int thread) {
        for (int64_t group = thread; group < groups; group += threads) {
            const Range bands = share(task.batch, group, groups);
            for (int64_t i = bands.begin * grid.points(); !is_ready && i < bands.end * grid.points(); i++)
                static_cast<T *>(task.y)[i] = y_in ? scaled(beta, y_in[i]) : T{};
            for (int k = 0; k < task.box_count; k++)
                workshops[thread].expand(task, grid, task.boxes[k], bands);
        }
    });
    return GRIDD_OK;
}

} // namespace

gridd_status project(kernel_call *call, const boxes_task *task) noexcept {
    return with_floating_type(task->dtype, [&](auto zero) { return project_as<decltype(zero)>(call, *task); });
}

gridd_status expand(kernel_call *call, const boxes_task *task) noexcept {
    return with_floating_type(task->dtype, [&](auto zero) { return expand_as<decltype(zero)>(call, *task); });
}

} // namespace kernels::cpu
