// The warps that fill the ring. They run ahead as far as its slots allow, also from one grid into the next.
#pragma once

#include "ring.cuh"

namespace kernels::cuda {

// Unit is what one copy moves: a pack or an element.
template <class T, class Unit> class Loader {
public:
    __device__ Loader(const Tiling &tiling, const Operands<T> &arrays, const Ring<T> &memory)
        : t(tiling), operands(arrays), ring(memory) {}

    __device__ void run() {
        RingPosition position;
        Plane previous;
        for (Segment segment(t); segment.exists(); segment.advance(t)) {
            const int margin = segment.margin(t);
            for (int z = segment.begin - margin; z < segment.end + margin; z++, position.advance(t)) {
                ring.header->emptied[position.slot].wait(position.parity ^ 1);
                const Plane started = start(segment, z, position);
                ring.header->landed[position.slot].arrive_after_copies();
                turn(previous);
                previous = started;
            }
        }
        turn(previous);
        await_own_copies();
    }

private:
    struct Plane {
        RingPosition position{-1, 0};
        int copied = 0; // the flag of the cells that came from the array
        int z_periods = 0;
    };

    const Tiling &t;
    const Operands<T> &operands;
    const Ring<T> &ring;

    __device__ Unit *cells(RingPosition position) const {
        return reinterpret_cast<Unit *>(ring.packs + position.slot * t.slot_packs);
    }

    __device__ __forceinline__ Plane start(const Segment &segment, int z, RingPosition position) const {
        if (z < segment.begin - t.needs.reach[0] || z >= segment.end + t.needs.reach[0])
            return {position}; // whatever the slot holds reaches no output
        const bool needs_halo = t.needs.slopes || segment.writes(z);
        const int wanted = needs_halo ? Ring<T>::NEEDED : Ring<T>::INSIDE, z_periods = periods_beyond(z, t.nz);
        const int bytes = z_periods && !t.periodic[0] ? 0 : sizeof(Unit);
        const int plane_size = t.ny * t.nx;
        const T *from = operands.x + ((segment.grid - z_periods) * t.nz + z) * plane_size;
        Unit *to = cells(position);
#pragma unroll 1
        for (int first = static_cast<int>(threadIdx.x); first < t.copies; first += LOADER_BATCH * LOADER_THREADS) {
            int sources[LOADER_BATCH];
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++)
                sources[k] = ring.sources[first + k * LOADER_THREADS];
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++)
                start_copy_if<sizeof(Unit)>(sources[k] & wanted, to + first + k * LOADER_THREADS,
                                            from + (sources[k] >> Ring<T>::POSITION_SHIFT), bytes);
        }
        return {position, bytes ? wanted : 0, z_periods};
    }

    // Applies the Bloch phases to a plane once it has landed.
    __device__ __forceinline__ void turn(const Plane &plane) const {
        if constexpr (is_complex<T>) {
            if (!operands.phased || plane.position.slot < 0)
                return;
            ring.header->landed[plane.position.slot].wait(plane.position.parity);
            Unit *to = cells(plane.position);
            const int count = !plane.copied ? 0 : (plane.z_periods ? t.copies : ring.header->wrapped_count);
            for (int i = static_cast<int>(threadIdx.x); i < count; i += LOADER_THREADS) {
                const int copy = plane.z_periods ? i : ring.wrapped[i], source = ring.sources[copy];
                const int wrap = 9 * plane.z_periods + (source & Ring<T>::WRAP_MASK) - Ring<T>::NO_WRAP;
                if (source & plane.copied)
                    to[copy] = multiply_add(operands.phases[Operands<T>::NO_WRAP + wrap], to[copy], Unit{});
            }
            ring.header->turned[plane.position.slot].arrive();
        }
    }
};

// Does the loading if this thread is one of the loaders, and says whether it was.
template <class T>
__device__ __forceinline__ bool serve_as_loader(const Tiling &t, const Operands<T> &operands, const Ring<T> &ring) {
    // The shuffle shows the compiler that a warp stays together, which spares both sides their reconvergence code.
    if (__shfl_sync(ALL_LANES, threadIdx.x / WARP, 0) >= LOADER_THREADS / WARP)
        return false;
    if (Pack<T>::SIZE == 1 || t.aligned)
        Loader<T, Pack<T>>(t, operands, ring).run();
    else
        Loader<T, T>(t, operands, ring).run();
    return true;
}

} // namespace kernels::cuda
