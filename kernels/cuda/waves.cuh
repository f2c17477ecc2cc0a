// The GPU's methods of stepping waves. One job keeps to one, as each has its own idea of what a state holds.
#pragma once

#include "common/waves.hpp"
#include "launch.cuh"

// Arrays stay in registers only if every loop over them is unrolled.
#ifdef __CUDA_ARCH__
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; (i) < (count); (i)++)
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `i`
#define UNROLLED(i, count) for (int i = 0; (i) < (count); (i)++)
#endif

// Leaves the L1 cache to the profiles and the antennas. The compiler would branch around a plain store.
#define GRIDD_STORE_IF "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p st.global.L1::no_allocate"

namespace kernels::cuda {

// Neighbours along x that one thread holds.
template <class Real> struct alignas(16) Cells {
    static constexpr int COUNT = 16 / sizeof(Real);
    Real at[COUNT];

    template <class Make> static HOST_DEVICE Cells from(const Make &make) {
        Cells cells;
        UNROLLED (c, COUNT)
            cells.at[c] = make(c);
        return cells;
    }

    static HOST_DEVICE Cells all(Real value) {
        return from([&](int /*c*/) { return value; });
    }
    static HOST_DEVICE Cells load(const Real *memory) { return *reinterpret_cast<const Cells *>(memory); }

    __device__ __forceinline__ void store_if(bool condition, Real *memory) const {
        if constexpr (COUNT == 4)
            asm volatile(GRIDD_STORE_IF ".v4.f32 [%1], {%2, %3, %4, %5}; }" ::"r"(int{condition}), "l"(memory),
                         "f"(at[0]), "f"(at[1]), "f"(at[2]), "f"(at[3]));
        else
            asm volatile(GRIDD_STORE_IF ".v2.f64 [%1], {%2, %3}; }" ::"r"(int{condition}), "l"(memory), "d"(at[0]),
                         "d"(at[1]));
    }

    HOST_DEVICE Cells operator+(const Cells &b) const {
        return from([&](int c) { return at[c] + b.at[c]; });
    }
    HOST_DEVICE Cells operator-(const Cells &b) const {
        return from([&](int c) { return at[c] - b.at[c]; });
    }
    HOST_DEVICE Cells operator*(const Cells &b) const {
        return from([&](int c) { return at[c] * b.at[c]; });
    }
    friend HOST_DEVICE Cells operator*(Real a, const Cells &b) { return all(a) * b; }
};

__device__ __forceinline__ void store_if(unsigned condition, float *memory, float value) {
    asm volatile(GRIDD_STORE_IF ".f32 [%1], %2; }" ::"r"(condition), "l"(memory), "f"(value));
}

__device__ __forceinline__ void store_if(unsigned condition, double *memory, double value) {
    asm volatile(GRIDD_STORE_IF ".f64 [%1], %2; }" ::"r"(condition), "l"(memory), "d"(value));
}

// The two components that have a difference along an axis take turns 0 and 1.
HOST_DEVICE constexpr int component_after(int axis, int turn) {
    return (axis + 1 + turn) % 3;
}

HOST_DEVICE constexpr int turn_of(int axis, int component) {
    return component == component_after(axis, 1);
}

template <class Real>
__device__ __forceinline__ waves::Profile<Cells<Real>> profile_at(const wave_grid &grid, int field, int axis,
                                                                  const waves::Place &place) {
    const Real *first = waves::profiles<Real>(grid, axis, field) + place.at[axis];
    const auto part = [&](int which) {
        const Real *at = first + which * grid.span;
        return axis == WAVE_X ? Cells<Real>::load(at) : Cells<Real>::all(*at);
    };
    return {part(WAVE_DECAY), part(WAVE_GAIN), part(WAVE_STRETCH)};
}

// Not 0 if the cell's chunk holds a source or a receiver.
__device__ __forceinline__ uint32_t sites_near(const wave_steps_task &task, int64_t cell) {
    const auto read = [&](const wave_mark *marks) { return marks ? __ldcg(&marks[cell / WAVE_CHUNK].cells) : 0; };
    return read(task.sources.marks) | read(task.receivers.marks);
}

// Ends a step of a component of E, from `cell` on: its antennas, the state and the frame.
template <class Real>
__device__ __forceinline__ void store_e(const wave_grid &grid, const wave_steps_task &task, int64_t step, Real *state,
                                        int component, int64_t cell, Cells<Real> e, bool has_sites) {
    if (has_sites)
        UNROLLED (c, Cells<Real>::COUNT)
            e.at[c] = waves::tapped(task, component, cell + c, step, e.at[c]);
    const int64_t at = grid.field_at[WAVE_E][component] + cell;
    e.store_if(true, state + at);
    if (task.frames)
        e.store_if(true, static_cast<Real *>(task.frames) + step * task.frame_stride + at);
}

gridd_status advance_plainly(kernel_call *call, const wave_grid &grid, const wave_steps_task &task);

// The steps that a pass over tiles likes to take, or 0 if that method cannot serve the grid.
int depth_of_tiles(const Device &device, const wave_grid &grid);
gridd_status advance_tiles(kernel_call *call, const wave_grid &grid, const wave_steps_task &task);

gridd_status correlate(kernel_call *call, const wave_grid *grid, const wave_correlate_task *task, wave_range range);

// For 3D grids of order 2.
gridd_status advance_fused(kernel_call *call, const wave_grid &grid, const wave_steps_task &task);

} // namespace kernels::cuda
