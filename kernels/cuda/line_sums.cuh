// The arithmetic of the line kernel. Only the newest plane is in shared memory: each value read from it is added to all
// the outputs that it belongs to, whose sums wait in registers. So the 37 points of an fcc cell take no more reads than
// a star with one diagonal.
#pragma once

#include "lines.cuh"
#include "stencil.cuh"

namespace kernels::cuda {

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
template <class T, int R, bool STAR> struct Sums {
    static constexpr int ROWS = rows_per_thread<R>;
    using Weights = Lines<RealOf<T>, R>;
    Pack<T> of[ROWS][2 * R + 1];

    // Adds the line along z. Each multiply-add also moves its sum along, so nothing is copied. A missing line or centre
    // is added as zeros, since a branch here would cost a copy of every sum.
    __device__ __forceinline__ void move_on(const Pack<T> (&own)[ROWS], const Weights &lines) {
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const Pack<T> on_line = STAR || lines.has_z ? own[row] : Pack<T>{};
            const Pack<T> centre = STAR || lines.has_centre ? own[row] : Pack<T>{};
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
        if constexpr (STAR) {
            add_lines<0, FLAT>(own, pitch, lines);
            add_lines<1, FLAT>(own, pitch, lines);
        } else {
            add_tracks(own, pitch, lines);
        }
    }
};

} // namespace kernels::cuda
