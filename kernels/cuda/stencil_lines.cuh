// The kernel for stencils made of lines (lines.cuh). A thread takes one pack in one or two rows of a tile.
// A block has few warps, so each step's length counts: the usual jobs get loops compiled without what they do not use.
#pragma once

#include "line_sums.cuh"
#include "loader.cuh"

#include <cmath>

namespace kernels::cuda {

// What a job may have beside its stencil. Only ANY allows both extras, complex ones, and rows of odd length.
enum class Extras { NONE, REAL_POTENTIAL, REAL_BETA, ANY };

template <class T, int R, bool STAR, Extras EXTRAS> class LineSweep {
public:
    // A thread beyond the tile computes its first row again, and has no elements to store.
    __device__ __forceinline__ LineSweep(const Tiling &tiling, const Operands<T> &arrays,
                                         const Lines<RealOf<T>, R> &weights, const Ring<T> &memory)
        : t(tiling), operands(arrays), lines(weights), ring(memory), plane_size(tiling.ny * tiling.nx) {
        const int column = thread() % t.tile_packs, first_row = thread() / t.tile_packs * ROWS;
        const int x = ring.x0 + column * SIZE, y = ring.y0 + first_row;
        const bool in_tile = first_row < t.tile_rows;
        in_slot = (in_tile ? first_row * t.pitch : 0) + column;
        in_plane = y * t.nx + x;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            count[row] = in_tile && y + row < t.ny ? t.nx - x : 0;
    }

    __device__ __forceinline__ void run() {
        for (Segment segment(t); segment.exists(); segment.advance(t)) {
            Sums<T, R, STAR> sums{};
            T *grid = operands.y + segment.grid * t.nz * plane_size + in_plane;
            sweep(segment, sums, grid);
            if (segment.closes(t))
                join_ends(sums, grid);
        }
    }

private:
    static constexpr int ROWS = rows_per_thread<R>, SIZE = Pack<T>::SIZE;
    static constexpr bool ANY = EXTRAS == Extras::ANY;
    using Rows = Pack<T>[ROWS];

    const Tiling &t;
    const Operands<T> &operands;
    const Lines<RealOf<T>, R> &lines;
    const Ring<T> &ring;
    const int plane_size;
    int in_slot = 0, in_plane = 0;
    int count[ROWS] = {}; // of the elements from the thread's first to the end of each of its rows
    RingPosition position;

    static __device__ int thread() { return static_cast<int>(threadIdx.x) - LOADER_THREADS; }
    __device__ bool aligned() const { return !ANY || SIZE == 1 || t.aligned; }
    __device__ bool turned() const { return ANY && is_complex<T> && lines.turned; }
    __device__ bool has_potential() const {
        return ANY ? operands.potential != nullptr : EXTRAS == Extras::REAL_POTENTIAL;
    }
    __device__ bool has_complex_potential() const { return ANY && is_complex<T> && operands.complex_potential; }
    __device__ bool accumulates() const { return ANY && operands.y_in; }
    __device__ const T *old_y(const T *at) const { return operands.y_in + (at - operands.y); }

    __device__ Pack<T> &stashed(int z, int row) const {
        return ring.stash[(z * ROWS + row) * (t.threads - LOADER_THREADS) + thread()];
    }

    __device__ __forceinline__ void sweep(const Segment &segment, Sums<T, R, STAR> &sums, T *grid) {
        const int first = segment.begin - segment.margin(t), last = segment.end + segment.margin(t);
        const bool stashes = segment.closes(t);
        T *oldest_at = grid + int64_t{first - R} * plane_size;
        Rows extra{}; // the potential or y_in, read a whole step ahead of its use
        if (has_potential())
            load_potential(segment.begin, extra);
        if (EXTRAS == Extras::REAL_BETA)
            load_old_y(grid, segment.begin, segment.end, extra);
        for (int z = first; z < last; z++, oldest_at += plane_size, position.advance(t)) {
            ring.await(position);
            const Pack<T> *centre = ring.tile(t, position) + in_slot;
            Rows own, oldest;
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                own[row] = load_pack(centre + row * t.pitch);
            sums.move_on(own, lines);
            if (has_potential() && segment.writes(z)) {
                add_potential(extra, own, sums);
                if (z + 1 < segment.end)
                    load_potential(z + 1, extra);
            }
            if (EXTRAS == Extras::REAL_BETA && segment.writes(z)) {
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    sums.of[row][R] = multiply_add(from_bits<RealOf<T>>(operands.beta), extra[row], sums.of[row][R]);
                if (z + 1 < segment.end)
                    load_old_y(grid, z + 1, segment.end, extra);
            }
            sums.add_plane(centre, t.pitch, lines);
            ring.release(position);
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                if (accumulates() && segment.writes(z) && count[row] > 0)
                    prefetch(old_y(oldest_at + int64_t{R} * plane_size + row * t.nx));
                oldest[row] = sums.of[row][0];
            }
            if (z >= first + 2 * R) {
                finish(oldest, oldest_at);
            } else if (stashes) {
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    stashed(z, row) = oldest[row];
            }
        }
    }

    // After a sweep of just the grid's own planes, the outputs -R to R - 1 wait in the stash. The sums hold the other
    // part of each, one period further on.
    __device__ __forceinline__ void join_ends(Sums<T, R, STAR> &sums, T *grid) const {
#pragma unroll 1
        for (int k = 0; k < 2 * R; k++) {
            const bool at_top = k < R;
            const T phase = operands.phases[Operands<T>::NO_WRAP + (at_top ? 9 : -9)];
            Rows joined;
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                const Pack<T> top = sums.take_oldest(row), bottom = stashed(k, row), far = at_top ? bottom : top;
                joined[row] = at_top ? top : bottom;
                if (t.periodic[0])
                    joined[row] = operands.phased ? multiply_add(phase, far, joined[row])
                                                  : multiply_add(RealOf<T>{1}, far, joined[row]);
            }
            finish(joined, grid + int64_t{at_top ? t.nz - R + k : k - R} * plane_size);
        }
    }

    __device__ __forceinline__ void load_potential(int z, Rows &potential) const {
        const int64_t at = int64_t{z} * plane_size + in_plane;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const auto from = [&](const auto *array) {
                return load_elements<T>(array + at + row * t.nx, count[row], aligned());
            };
            potential[row] = has_complex_potential() ? from(static_cast<const T *>(operands.potential))
                                                     : from(static_cast<const RealOf<T> *>(operands.potential));
        }
    }

    __device__ __forceinline__ void load_old_y(const T *grid, int z, int end, Rows &rows) const {
        constexpr int LEAD = 2; // in planes, of the request to the L2 cache
        const T *from = old_y(grid) + int64_t{z} * plane_size;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            rows[row] = load_elements<T>(from + row * t.nx, count[row], true);
            if (z + LEAD < end && count[row] > 0)
                prefetch(from + int64_t{LEAD} * plane_size + row * t.nx);
        }
    }

    // The sums are yet to be turned by alpha's phase, and the potential is not to be: so it goes in turned back.
    __device__ __forceinline__ void add_potential(const Rows &potential, const Rows &own,
                                                  Sums<T, R, STAR> &sums) const {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
#pragma unroll
            for (int i = 0; i < SIZE; i++) {
                const T value = turned() ? conjugate(operands.alpha) * own[row].at[i] : own[row].at[i];
                const T weight = potential[row].at[i];
                T &sum = sums.of[row][R].at[i];
                sum = has_complex_potential() ? multiply_add(weight, value, sum)
                                              : multiply_add(from_bits<RealOf<T>>(weight), value, sum);
            }
        }
    }

    __device__ __forceinline__ void finish(Rows &results, T *to) const {
        if (turned()) {
#pragma unroll
            for (Pack<T> &result : results)
                result = multiply_add(operands.alpha, result, Pack<T>{});
        }
        if (accumulates()) {
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                results[row] = multiply_add(
                    operands.beta, load_elements<T>(old_y(to + row * t.nx), count[row], aligned()), results[row]);
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            store_elements(to + row * t.nx, results[row], count[row], aligned());
    }
};

template <int R> constexpr int max_threads = R <= 6 ? MAX_THREADS : 512; // the widest need 128 registers

// The loop for a real beta is a kernel apart: beside the others, it costs them registers.
template <class T, int R, bool REAL_BETA>
__global__ void __launch_bounds__(max_threads<R>, 1)
    lines_kernel(const __grid_constant__ Tiling t, const __grid_constant__ Operands<T> operands,
                 const __grid_constant__ Lines<RealOf<T>, R> lines) {
    extern __shared__ uint4 shared[];
    const Ring<T> ring(t, operands, shared);
    __syncthreads();
    if (serve_as_loader(t, operands, ring))
        return;
    const bool usual = t.aligned && !operands.y_in && !lines.turned && !operands.complex_potential;
    if constexpr (REAL_BETA)
        LineSweep<T, R, true, Extras::REAL_BETA>(t, operands, lines, ring).run();
    else if (!lines.is_star)
        LineSweep<T, R, false, Extras::ANY>(t, operands, lines, ring).run();
    else if (!usual)
        LineSweep<T, R, true, Extras::ANY>(t, operands, lines, ring).run();
    else if (operands.potential)
        LineSweep<T, R, true, Extras::REAL_POTENTIAL>(t, operands, lines, ring).run();
    else
        LineSweep<T, R, true, Extras::NONE>(t, operands, lines, ring).run();
}

template <class T, int R>
gridd_status launch_lines(kernel_call *call, const stencil_task &task, TileNeeds needs, bool *ran) {
    Lines<RealOf<T>, R> lines{};
    lines.turned = task.alpha.im != 0;
    const double scale = lines.turned ? std::hypot(task.alpha.re, task.alpha.im) : task.alpha.re;
    if (!find_lines(task, scale, lines))
        return GRIDD_OK;
    needs.lag = R;
    needs.window = 1;
    needs.can_close = true;
    needs.max_threads = max_threads<R>;
    needs.packs_per_thread = rows_per_thread<R>;
    const std::optional<Tiling> tiling = plan_tiling(*call->stream->device, task, needs);
    if (!tiling)
        return GRIDD_OK;
    Operands<T> operands(task);
    if (lines.turned)
        operands.alpha = narrow<T>({task.alpha.re / scale, task.alpha.im / scale});
    *ran = true;
    call->method = "lines";
    const bool real_beta =
        lines.is_star && tiling->aligned && task.y_in && task.beta.im == 0 && !task.potential && !lines.turned;
    return launch(call, "launching stencil (lines)", real_beta ? lines_kernel<T, R, true> : lines_kernel<T, R, false>,
                  tiling->teams * tiling->tiles, tiling->threads, tiling->shared_bytes, *tiling, operands, lines);
}

template <int R = 1, class Visit> gridd_status for_each_radius(Visit visit) {
    TRY(visit(std::integral_constant<int, R>{}));
    if constexpr (R < MAX_LINE_RADIUS)
        return for_each_radius<R + 1>(visit);
    else
        return GRIDD_OK;
}

template <class T> gridd_status stencil_by_lines(kernel_call *call, const stencil_task &task, bool *ran) {
    const TileNeeds needs = needs_of(task);
    const int reach = std::max({needs.reach[0], needs.reach[1], needs.reach[2]});
    return for_each_radius(
        [&](auto radius) { return radius == reach ? launch_lines<T, radius>(call, task, needs, ran) : GRIDD_OK; });
}

template <class T> gridd_status load_stencil_lines(const Device &device, error *failure) {
    return for_each_radius([&](auto radius) {
        TRY(load(lines_kernel<T, radius, true>, device.shared_bytes, failure));
        return load(lines_kernel<T, radius, false>, device.shared_bytes, failure);
    });
}

} // namespace kernels::cuda
