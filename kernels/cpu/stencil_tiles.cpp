// Compact stencils. A thread moves a tile along axis 0, and keeps the planes within reach in a ring that fits its
// cache. Boundaries and phases are applied as a plane enters the ring, so the sum itself has no special cases.
#include "stencil.hpp"
#include "tiling.hpp"
#include "weighted_sum.hpp"

namespace kernels::cpu {
namespace {

template <class T> class Sweeper {
    using Real = RealOf<T>;
    static constexpr int64_t PARTS = is_complex<T> ? 2 : 1;

public:
    static int64_t scratch_bytes(const Tiling &tiling) {
        const int64_t bytes = (tiling.planes * tiling.plane_size + 2 * tiling.strip_size) * int64_t{sizeof(T)} +
                              tiling.task.term_count * int64_t{sizeof(int64_t) + 2 * sizeof(Real)};
        return divide_up(bytes, CACHE_LINE) * CACHE_LINE;
    }

    Sweeper(const Tiling &plan, void *scratch)
        : tiling(plan), task(plan.task), ring(static_cast<T *>(scratch)), sum(ring + plan.planes * plan.plane_size),
          imaginary_sum(sum + plan.strip_size), offsets(reinterpret_cast<int64_t *>(imaginary_sum + plan.strip_size)),
          real_weights(reinterpret_cast<Real *>(offsets + task.term_count)),
          imaginary_weights(real_weights + task.term_count) {
        // Lanes between rows are summed and thrown away; stale subnormal numbers there would be slow.
        std::fill(ring, sum, T{});
        for (int term = 0; term < task.term_count; term++) {
            const T weight = rounded<T>(widen(task.alpha) * widen(task.terms[term].weight));
            if constexpr (is_complex<T>) {
                real_weights[term] = weight.re;
                imaginary_weights[term] = weight.im;
                has_real = has_real || weight.re != 0;
                has_imaginary = has_imaginary || weight.im != 0;
            } else {
                real_weights[term] = weight;
            }
        }
    }

    // A step is one plane of one tile. They are counted by grid, then tile, then plane.
    template <int BYTES> INLINED void run(Range steps) {
        for (int64_t step = steps.begin; step < steps.end;) {
            const int64_t tile = step / task.n[0], first = step % task.n[0];
            const int64_t count = std::min(task.n[0] - first, steps.end - step);
            const int64_t row = tile / tiling.column_tiles % tiling.row_tiles * tiling.rows;
            const int64_t column = tile % tiling.column_tiles * tiling.columns;
            grid = tile / tiling.column_tiles / tiling.row_tiles;
            rows = {row, std::min(row + tiling.rows, task.n[1])};
            columns = {column, std::min(column + tiling.columns, task.n[2])};
            sweep<BYTES>({first, first + count});
            step += count;
        }
    }

private:
    template <int BYTES> INLINED void sweep(Range planes) {
        for (int64_t i = planes.begin - tiling.planes + 1; i < planes.end; i++) {
            const int64_t entering = i + tiling.above[0];
            T *slot = ring + start_of(entering);
            const bool sums = i >= planes.begin;
            if (sums)
                aim_at(i);
            int64_t loaded = rows.begin - tiling.below[1];
            for (int64_t j = rows.begin; j < rows.end; j += tiling.strip_rows) {
                const Range strip = {j, std::min(j + tiling.strip_rows, rows.end)};
                for (; loaded < strip.end + tiling.above[1]; loaded++)
                    load_row(entering, loaded, slot + (loaded - rows.begin) * tiling.pitch);
                if (sums)
                    sum_strip<BYTES>(i, strip);
            }
        }
    }

    // Where the tile's first point of plane `i` lies in the ring.
    [[nodiscard]] INLINED int64_t start_of(int64_t i) const {
        return (i + tiling.planes) % tiling.planes * tiling.plane_size + tiling.below[1] * tiling.pitch + tiling.margin;
    }

    INLINED void aim_at(int64_t i) {
        const int *axis = tiling.term_axis;
        for (int term = 0; term < task.term_count; term++) {
            const int64_t *offset = task.terms[term].offset;
            offsets[term] = PARTS * (start_of(i + offset[axis[0]]) + offset[axis[1]] * tiling.pitch + offset[axis[2]]);
        }
    }

    INLINED void load_row(int64_t i, int64_t j, T *row) const {
        Image row_image;
        row_image.fold(task, 0, i);
        row_image.fold(task, 1, j);
        const T *source = static_cast<const T *>(task.x) + ((grid * task.n[0] + i) * task.n[1] + j) * task.n[2];
        const int64_t end = columns.end + tiling.above[2];
        for (int64_t column = columns.begin - tiling.below[2]; column < end;) {
            Image image = row_image;
            int64_t k = column;
            image.fold(task, 2, k);
            const int64_t count = std::min(end - column, task.n[2] - k);
            load_piece(image, source + k, count, row + (column - columns.begin));
            column += count;
        }
    }

    INLINED static void load_piece(const Image &image, const T *__restrict from, int64_t count, T *__restrict to) {
        if (image.vanishes) {
            std::fill_n(to, count, T{});
        } else if (!is_complex<T> || (image.factor.re == 1 && image.factor.im == 0)) {
            std::copy_n(from, count, to);
        } else {
            const T factor = rounded<T>(image.factor);
            for (int64_t k = 0; k < count; k++)
                to[k] = factor * from[k];
        }
    }

    template <int BYTES> INLINED void sum_strip(int64_t i, Range strip) {
        const auto *x = reinterpret_cast<const Real *>(ring + (strip.begin - rows.begin) * tiling.pitch);
        const int64_t count = (strip.size() - 1) * tiling.pitch + columns.size();
        const int real_taps = has_real || !has_imaginary ? task.term_count : 0;
        weighted_sum<BYTES, Real>({real_weights, offsets, real_taps}, x, PARTS * count, reinterpret_cast<Real *>(sum));
        if constexpr (is_complex<T>) {
            if (has_imaginary) {
                weighted_sum<BYTES, Real>({imaginary_weights, offsets, task.term_count}, x, PARTS * count,
                                          reinterpret_cast<Real *>(imaginary_sum));
                add_scaled(sum, T{0, 1}, imaginary_sum, count);
            }
        }
        for (int64_t j = strip.begin; j < strip.end; j++) {
            T *row = sum + (j - strip.begin) * tiling.pitch;
            const int64_t point = (i * task.n[1] + j) * task.n[2] + columns.begin;
            add_local_terms(task, grid, point, columns.size(), row);
            std::copy_n(row, columns.size(), static_cast<T *>(task.y) + grid * grid_points(task) + point);
        }
    }

    const Tiling &tiling;
    const stencil_task &task;
    T *ring, *sum, *imaginary_sum;
    int64_t *offsets; // of each term in the ring, counted in real numbers
    Real *real_weights, *imaginary_weights;
    bool has_real = false, has_imaginary = false;
    int64_t grid = 0;
    Range rows{}, columns{};
};

template <class T> bool sweep_tiles(kernel_call &call, const Tiling &tiling) {
    const stencil_task &task = tiling.task;
    const int64_t steps = task.batch * tiling.row_tiles * tiling.column_tiles * task.n[0];
    const int threads = static_cast<int>(std::min<int64_t>(stencil_threads(task), steps));
    const Vectors vectors = vectors_for(call.level, array_bytes(task));
    const int64_t bytes = Sweeper<T>::scratch_bytes(tiling);
    auto *scratch = static_cast<char *>(call.scratch(&call, bytes * threads));
    if (!scratch)
        return false;
    in_parallel(threads, [&](int thread) {
        Sweeper<T> sweeper(tiling, scratch + thread * bytes);
        with_vectors(vectors, [&](auto width) INLINED { sweeper.template run<width>(share(steps, thread, threads)); });
    });
    return true;
}

} // namespace

bool stencil_by_tiles(kernel_call &call, const stencil_task &task) {
    const std::optional<Tiling> tiling = plan_tiles(task);
    return tiling &&
           with_floating_type(task.dtype, [&](auto zero) { return sweep_tiles<decltype(zero)>(call, *tiling); });
}

} // namespace kernels::cpu
