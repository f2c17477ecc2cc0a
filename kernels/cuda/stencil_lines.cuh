// Stencils made of whole lines through the centre, with real weights: every Laplacian, and the gradients of usual cells.
// Lines:   13 directions. One is z; the others are one of four tracks in the plane, with a slope of -1, 0 or 1 along z.
// Threads: one for each pack in one or two rows of a tile. Only the newest plane is in shared memory: each value read
//          from it is added to all the outputs it belongs to, whose sums wait in registers. So the 37 points of an fcc
//          cell take no more reads than a star with one diagonal.
#pragma once

#include "loader.cuh"

#include <cmath>

namespace kernels::cuda {

constexpr int MAX_LINE_RADIUS = 8, TRACKS = 4, SLOPES = 3;
constexpr int FALLING = 1, FLAT = 2, RISING = 4; // in a set of slopes, the bit of slope s is s + 1

// A track's step along y and x.
HOST_DEVICE constexpr int track_dy(int track) {
    return track == 0 ? 0 : 1;
}
HOST_DEVICE constexpr int track_dx(int track) {
    return track == 1 ? 0 : (track == 3 ? -1 : 1);
}

// Weights are indexed by the signed distance plus R.
template <class Real, int R> struct Lines {
    Real along_z[2 * R + 1]; // with the centre
    Real along_track[TRACKS][SLOPES][2 * R + 1];
    bool has_centre, has_z;
    bool is_cross; // in the plane there are just the flat lines along x and y
    bool turned; // alpha is not real: its size is in the weights, and its phase in the operands
    int slopes[TRACKS];
};

template <int R> constexpr int rows_per_thread = R <= 3 ? 2 : 1; // as the sums fill the registers

// The pack `dx` elements from `own`. It is cut from whole packs, whose loads the compiler then shares.
template <class T> __device__ __forceinline__ Pack<T> shifted(const Pack<T> *own, int dx) {
    constexpr int SIZE = Pack<T>::SIZE, BIAS = MAX_LINE_RADIUS;
    Pack<T> result;
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const int element = dx + i + BIAS * SIZE;
        result.at[i] = load_pack(own + (element / SIZE - BIAS)).at[element % SIZE];
    }
    return result;
}

// A thread's unfinished outputs. While plane z is added, of[row][k] belongs to plane z - R + k. 
template <class T, int R> struct Sums {
    static constexpr int ROWS = rows_per_thread<R>;
    using Weights = Lines<RealOf<T>, R>;
    Pack<T> of[ROWS][2 * R + 1];

    // Adds the line along z. Each multiply-add also moves its sum along, so nothing is copied. A missing line or centre
    // is added as zeros, since a branch here would cost a copy of every sum.
    __device__ __forceinline__ void move_on(const Pack<T> (&own)[ROWS], const Weights &lines) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const Pack<T> on_line = lines.has_z ? own[row] : Pack<T>{};
            const Pack<T> centre = lines.has_centre ? own[row] : Pack<T>{};
#pragma unroll
            for (int k = 0; k <= 2 * R; k++)
                of[row][k] = multiply_add(lines.along_z[2 * R - k], k == R ? centre : on_line,
                                          k < 2 * R ? of[row][k + 1] : Pack<T>{});
        }
    }

    // Moves one row's sums along with no plane to add.
    __device__ __forceinline__ Pack<T> take_oldest(int row) {
#pragma unroll
        for (int k = 0; k < 2 * R; k++)
            of[row][k] = of[row][k + 1];
        return of[row][0];
    }

    template <int TRACK, int CHOSEN>
    __device__ __forceinline__ void add_lines(const Pack<T> *own, int pitch, const Weights &lines) {
#pragma unroll
        for (int j = -R; j <= R; j++) {
#pragma unroll
            for (int row = 0; row < ROWS && j != 0; row++) {
                const Pack<T> value = shifted(own + (row + j * track_dy(TRACK)) * pitch, j * track_dx(TRACK));
#pragma unroll
                for (int slope = -1; slope <= 1; slope++) {
                    Pack<T> &sum = of[row][R - slope * j];
                    if (CHOSEN >> (slope + 1) & 1)
                        sum = multiply_add(lines.along_track[TRACK][slope + 1][R + j], value, sum);
                }
            }
        }
    }

    // Along x and y, a sloping line shares its reads with the flat one.
    template <int TRACK = 0>
    __device__ __forceinline__ void add_tracks(const Pack<T> *own, int pitch, const Weights &lines) {
        const int slopes = lines.slopes[TRACK];
        if (TRACK < 2 && slopes == (FLAT | FALLING)) {
            add_lines<TRACK, FLAT | FALLING>(own, pitch, lines);
        } else if (TRACK < 2 && slopes == (FLAT | RISING)) {
            add_lines<TRACK, FLAT | RISING>(own, pitch, lines);
        } else if (slopes) {
            if (slopes & FLAT)
                add_lines<TRACK, FLAT>(own, pitch, lines);
            if (slopes & FALLING)
                add_lines<TRACK, FALLING>(own, pitch, lines);
            if (slopes & RISING)
                add_lines<TRACK, RISING>(own, pitch, lines);
        }
        if constexpr (TRACK + 1 < TRACKS)
            add_tracks<TRACK + 1>(own, pitch, lines);
    }

    __device__ __forceinline__ void add_plane(const Pack<T> *own, int pitch, const Weights &lines) {
        if (lines.is_cross) {
            add_lines<0, FLAT>(own, pitch, lines);
            add_lines<1, FLAT>(own, pitch, lines);
        } else {
            add_tracks(own, pitch, lines);
        }
    }
};

// The first `count` elements at `from`. Stored is T, or its real type, which then lands in the real parts.
template <class T, class Stored> __device__ __forceinline__ Pack<T> load_row(const Stored *from, int count, bool aligned) {
    if constexpr (std::is_same_v<T, Stored>)
        if (aligned)
            return count > 0 ? load_pack(reinterpret_cast<const Pack<T> *>(from)) : Pack<T>{};
    Pack<T> pack{};
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++) {
        if constexpr (std::is_same_v<T, Stored>)
            pack.at[i] = i < count ? from[i] : T{};
        else
            pack.at[i].re = i < count ? from[i] : 0;
    }
    return pack;
}

template <class T> __device__ __forceinline__ void store_row(T *to, const Pack<T> &pack, int count, bool aligned) {
    if (aligned) {
        if (count > 0)
            store_once(reinterpret_cast<Pack<T> *>(to), pack);
        return;
    }
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++)
        if (i < count)
            store_once(to + i, pack.at[i]);
}

template <class T>
__device__ __forceinline__ Pack<T> load_potential(const Operands<T> &operands, int64_t at, int count, bool aligned) {
    if (is_complex<T> && !operands.complex_potential)
        return load_row<T>(static_cast<const RealOf<T> *>(operands.potential) + at, count, aligned);
    return load_row<T>(static_cast<const T *>(operands.potential) + at, count, aligned);
}

// The sum is yet to be turned by alpha's phase, and the potential is not to be: so it goes in turned back.
template <class T>
__device__ __forceinline__ void add_potential(const Operands<T> &operands, bool turned, const Pack<T> &potential,
                                              const Pack<T> &own, Pack<T> &sum) {
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++) {
        if constexpr (is_complex<T>) {
            const T value = turned ? conjugate(operands.alpha) * own.at[i] : own.at[i];
            sum.at[i] = operands.complex_potential ? multiply_add(potential.at[i], value, sum.at[i])
                                                   : multiply_add(potential.at[i].re, value, sum.at[i]);
        } else {
            sum.at[i] = multiply_add(potential.at[i], own.at[i], sum.at[i]);
        }
    }
}

// An output near an end of z: its own part, from the planes at that end, and what wraps around from the other.
template <class T>
__device__ __forceinline__ Pack<T> join_ends(const Operands<T> &operands, bool periodic, bool at_top,
                                             const Pack<T> &from_top, const Pack<T> &from_bottom) {
    const Pack<T> near = at_top ? from_top : from_bottom, far = at_top ? from_bottom : from_top;
    const T phase = operands.phases[Operands<T>::NO_WRAP + (at_top ? 9 : -9)];
    if (!periodic)
        return near;
    return operands.phased ? multiply_add(phase, far, near) : multiply_add(RealOf<T>{1}, far, near);
}

template <class T, int R>
__global__ void __launch_bounds__(SWEEP_THREADS, 1)
    lines_kernel(const __grid_constant__ Tiling t, const __grid_constant__ Operands<T> operands,
                 const __grid_constant__ Lines<RealOf<T>, R> lines) {
    constexpr int ROWS = rows_per_thread<R>, SIZE = Pack<T>::SIZE;
    extern __shared__ uint4 shared[];
    const Ring<T> ring(t, shared);
    __syncthreads();
    if (serve_as_loader(t, operands, ring))
        return;

    // A thread beyond the tile computes its first row again, and has no elements to store.
    const int thread = static_cast<int>(threadIdx.x) - LOADER_THREADS;
    const int column = thread % t.tile_packs, first_row = thread / t.tile_packs * ROWS;
    const int x = ring.x0 + column * SIZE, y = ring.y0 + first_row, plane_size = t.ny * t.nx;
    const bool in_tile = first_row < t.tile_rows, aligned = SIZE == 1 || t.aligned;
    const int in_slot = (in_tile ? first_row * t.pitch : 0) + column, in_plane = y * t.nx + x;
    const auto count = [&](int row) { return in_tile && y + row < t.ny ? t.nx - x : 0; };

    // Writes one plane's outputs, which begin at y[at].
    const auto finish = [&](Pack<T>(&results)[ROWS], int64_t at) {
#pragma unroll
        for (int row = 0; row < ROWS && is_complex<T> && lines.turned; row++)
            results[row] = multiply_add(operands.alpha, results[row], Pack<T>{});
        if (operands.y_in) {
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                results[row] = multiply_add(
                    operands.beta, load_row<T>(operands.y_in + at + row * t.nx, count(row), aligned), results[row]);
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            store_row(operands.y + at + row * t.nx, results[row], count(row), aligned);
    };
    const auto stashed = [&](int z, int row) -> Pack<T> & {
        return ring.stash[(z * ROWS + row) * (t.threads - LOADER_THREADS) + thread];
    };

    RingPosition position;
    for (Segment segment(t); segment.exists(); segment.advance(t)) {
        const int first = segment.begin - segment.margin(t), last = segment.end + segment.margin(t);
        const int64_t grid_start = segment.grid * t.nz * plane_size;
        int64_t newest = int64_t{first} * plane_size + in_plane; // in the grid
        Sums<T, R> sums{};
        for (int z = first; z < last; z++, newest += plane_size, position.advance(t)) {
            const bool is_own_plane = z >= segment.begin && z < segment.end;
            Pack<T> potential[ROWS], own[ROWS], oldest[ROWS];
#pragma unroll
            for (int row = 0; row < ROWS && is_own_plane; row++) { // asked for early, to arrive during the work
                if (operands.potential)
                    potential[row] = load_potential(operands, newest + row * t.nx, count(row), aligned);
                if (operands.y_in && count(row) > 0)
                    prefetch(operands.y_in + grid_start + newest + row * t.nx);
            }
            ring.await(operands, position);
            const Pack<T> *centre = ring.tile(t, position) + in_slot;
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                own[row] = load_pack(centre + row * t.pitch);
            sums.move_on(own, lines);
            sums.add_plane(centre, t.pitch, lines);
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                if (operands.potential && is_own_plane)
                    add_potential(operands, lines.turned, potential[row], load_pack(centre + row * t.pitch),
                                  sums.of[row][R]);
                oldest[row] = sums.of[row][0];
            }
            ring.release(position);
            if (z >= first + 2 * R) {
                finish(oldest, grid_start + newest - int64_t{R} * plane_size);
            } else if (segment.closes(t)) {
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    stashed(z, row) = oldest[row];
            }
        }

        // Planes -R to R - 1 wait in the stash, and the sums hold the rest of them, one period on.
#pragma unroll 1
        for (int k = 0; k < 2 * R && segment.closes(t); k++) {
            Pack<T> joined[ROWS];
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                joined[row] = join_ends(operands, t.periodic[0], k < R, sums.take_oldest(row), stashed(k, row));
            finish(joined, grid_start + int64_t{k < R ? t.nz - R + k : k - R} * plane_size + in_plane);
        }
    }
}

// Puts a term on its line, and counts it there. False if it lies on none.
template <class Real, int R>
bool place_term(const stencil_term &term, double scale, Lines<Real, R> &lines, int (&counts)[TRACKS * SLOPES + 1]) {
    const auto [dz, dy, dx] = term.offset;
    const auto weight = static_cast<Real>(scale * term.weight.re);
    if (term.weight.im != 0)
        return false;
    if (dy == 0 && dx == 0) {
        lines.along_z[R + dz] = weight;
        (dz == 0 ? lines.has_centre : lines.has_z) = true;
        counts[TRACKS * SLOPES] += dz != 0;
        return true;
    }
    const int64_t j = dy != 0 ? dy : dx;
    for (int track = 0; track < TRACKS; track++) {
        if (dy != j * track_dy(track) || dx != j * track_dx(track) || (dz != 0 && dz != j && dz != -j))
            continue;
        const auto slope = static_cast<int>(dz / j) + 1;
        lines.along_track[track][slope][R + j] = weight;
        lines.slopes[track] |= 1 << slope;
        counts[track * SLOPES + slope]++;
        return true;
    }
    return false;
}

// A line with gaps does not count: a zero weight there would spread NaN to points that have no term on it.
template <class Real, int R> bool find_lines(const stencil_task &task, double scale, Lines<Real, R> &lines) {
    int counts[TRACKS * SLOPES + 1] = {};
    for (int i = 0; i < task.term_count; i++)
        if (!place_term(task.terms[i], scale, lines, counts))
            return false;
    return std::all_of(std::begin(counts), std::end(counts), [](int count) { return count == 0 || count == 2 * R; });
}

template <class T, int R>
gridd_status launch_lines(kernel_call *call, const stencil_task &task, TileNeeds needs, bool *ran) {
    Lines<RealOf<T>, R> lines{};
    lines.turned = task.alpha.im != 0;
    const double scale = lines.turned ? std::hypot(task.alpha.re, task.alpha.im) : task.alpha.re;
    if (!find_lines(task, scale, lines))
        return GRIDD_OK;
    lines.is_cross = lines.slopes[0] == FLAT && lines.slopes[1] == FLAT && !lines.slopes[2] && !lines.slopes[3];
    needs.lag = R;
    needs.window = 1;
    needs.can_close = true;
    needs.packs_per_thread = rows_per_thread<R>;
    const std::optional<Tiling> tiling = plan_tiling(*call->stream->device, task, needs);
    if (!tiling)
        return GRIDD_OK;
    Operands<T> operands(task);
    if (lines.turned)
        operands.alpha = narrow<T>({task.alpha.re / scale, task.alpha.im / scale});
    *ran = true;
    call->method = "lines";
    return launch(call, "launching stencil (lines)", lines_kernel<T, R>, tiling->teams * tiling->tiles, tiling->threads,
                  tiling->shared_bytes, *tiling, operands, lines);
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
    return for_each_radius([&](auto radius) { return load(lines_kernel<T, radius>, device.shared_bytes, failure); });
}

} // namespace kernels::cuda
