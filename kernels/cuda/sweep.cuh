// Streams a block's tile, plane by plane, through a ring in shared memory. Boundaries and Bloch phases end here: the
// threads that compute see each plane with its halo filled in.
//
// The block's first warps only load, which keeps all addressing out of the computing warps' loop. A table in shared
// memory tells them where in a plane each copy comes from. They run ahead, also from one grid into the next. Cells
// beyond a zero boundary of y or x are cleared once and never copied.
#pragma once

#include "async.cuh"
#include "stencil.cuh"
#include "tiling.cuh"

namespace kernels::cuda {

// The planes of one grid that a block has to write. The sweep has those from begin - lag to end + lag - 1.
struct Segment {
    int64_t grid;
    int begin, end;
    int planes_after; // in the block's later segments

    __device__ explicit Segment(const Tiling &t) {
        const int64_t first = int64_t{blockIdx.x / t.tiles} * t.planes_per_team;
        grid = first / t.nz;
        planes_after = static_cast<int>(min(int64_t{t.planes_per_team}, t.planes - first));
        start_at(static_cast<int>(first - grid * t.nz), t);
    }

    __device__ bool exists() const { return end > begin; }

    __device__ void advance(const Tiling &t) {
        grid++;
        start_at(0, t);
    }

  private:
    __device__ void start_at(int z, const Tiling &t) {
        begin = z;
        end = z + min(t.nz - z, planes_after);
        planes_after -= end - begin;
    }
};

// A place in the ring, and the parity of the round that has come to it.
struct RingPosition {
    int slot = 0, parity = 0;

    __device__ __forceinline__ void advance(const Tiling &t) {
        if (++slot == t.slots) {
            slot = 0;
            parity ^= 1;
        }
    }
};

// The block's shared memory, in the order that Tiling::shared_bytes counts it.
template <class T> struct Ring {
    WarpBarrier *filled, *emptied;
    Pack<T> *packs;
    int *sources;
    void *own; // the kernel's
    int y0, x0; // of the tile's first point

    // For all threads of the block, which then must pass a __syncthreads.
    __device__ Ring(const Tiling &t, uint4 *shared)
        : filled(reinterpret_cast<WarpBarrier *>(shared)), emptied(filled + MAX_SLOTS),
          packs(reinterpret_cast<Pack<T> *>(emptied + MAX_SLOTS)),
          sources(reinterpret_cast<int *>(packs + t.slots * t.slot_packs)), own(sources + t.copies),
          y0(static_cast<int>(blockIdx.x % t.tiles) / t.tiles_across * t.tile_rows),
          x0(static_cast<int>(blockIdx.x % t.tiles) % t.tiles_across * t.tile_packs * Pack<T>::SIZE) {
        const int thread = static_cast<int>(threadIdx.x);
        if (thread < t.slots) {
            filled[thread].init(LOADER_THREADS / WARP);
            emptied[thread].init((t.threads - LOADER_THREADS) / WARP);
        }
        for (int i = thread; i < t.slots * t.slot_packs; i += t.threads)
            packs[i] = {};
        for (int copy = thread; copy < t.copies; copy += t.threads)
            sources[copy] = source_of(t, copy);
    }

    // The tile's first point in a slot.
    __device__ __forceinline__ const Pack<T> *tile(const Tiling &t, int slot) const {
        return packs + slot * t.slot_packs + (t.needs.reach[1] * t.pitch + t.halo_packs);
    }

    // A source is a position in the plane, above these flags. The low bits count periods: 3 y + x + NO_WRAP.
    static constexpr int POSITION_SHIFT = 6, NEEDED = 32, INSIDE = 16, WRAP_MASK = 15, NO_WRAP = 4;

  private:
    __device__ int source_of(const Tiling &t, int copy) const {
        const int width = t.aligned ? Pack<T>::SIZE : 1, row_length = t.pitch * Pack<T>::SIZE;
        const int y = y0 + copy * width / row_length - t.needs.reach[1];
        const int x = x0 + copy * width % row_length - t.halo_packs * Pack<T>::SIZE;
        const int y_end = min(y0 + t.tile_rows, t.ny), x_end = min(x0 + t.tile_packs * Pack<T>::SIZE, t.nx);
        const bool y_inside = y >= y0 && y < y_end, x_inside = x >= x0 && x < x_end;
        const int y_periods = periods_beyond(y, t.ny), x_periods = periods_beyond(x, t.nx);
        if (y >= y_end + t.needs.reach[1] || x >= x_end + t.needs.reach[2] || x + width <= x0 - t.needs.reach[2] ||
            (!y_inside && !x_inside && !t.needs.corners) || (y_periods && !t.periodic[1]) ||
            (x_periods && !t.periodic[2]))
            return 0;
        const int position = (y - y_periods * t.ny) * t.nx + x - x_periods * t.nx;
        return position << POSITION_SHIFT | NEEDED | (y_inside && x_inside ? INSIDE : 0) |
               (3 * y_periods + x_periods + NO_WRAP);
    }
};

#ifndef IN_FLIGHT
#define IN_FLIGHT 2
#endif

// The work of the loading warps. Unit is what one copy moves: a pack or an element.
template <class T, class Unit> class Loader {
  public:
    __device__ Loader(const Tiling &tiling, const Operands<T> &arrays, const Ring<T> &memory)
        : t(tiling), operands(arrays), ring(memory) {}

    __device__ void run() {
        RingPosition position;
        Plane on_its_way[IN_FLIGHT - 1];
        for (Segment segment(t); segment.exists(); segment.advance(t)) {
            for (int z = segment.begin - t.needs.lag; z < segment.end + t.needs.lag; z++, position.advance(t)) {
                ring.emptied[position.slot].wait(position.parity ^ 1);
                const Plane started = start(segment, z, position.slot);
                commit_copies_and_wait<IN_FLIGHT - 1>();
                hand_over(on_its_way[0]);
                for (int i = 0; i < IN_FLIGHT - 2; i++)
                    on_its_way[i] = on_its_way[i + 1];
                on_its_way[IN_FLIGHT - 2] = started;
            }
        }
        commit_copies_and_wait<0>();
        for (const Plane &plane : on_its_way)
            hand_over(plane);
    }

  private:
    struct Plane {
        int slot = -1;
        int copied = 0; // the flag of the cells that were
        int z_periods = 0;
    };

    const Tiling &t;
    const Operands<T> &operands;
    const Ring<T> &ring;

    __device__ Unit *cells(int slot) const { return reinterpret_cast<Unit *>(ring.packs + slot * t.slot_packs); }

    // Calls take(first, sources) for this thread's copies: first, first + LOADER_THREADS, and so on.
    template <class Take> __device__ __forceinline__ void for_each_batch(Take take) const {
#pragma unroll 1
        for (int first = static_cast<int>(threadIdx.x); first < t.copies; first += LOADER_BATCH * LOADER_THREADS) {
            int sources[LOADER_BATCH];
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++)
                sources[k] = ring.sources[first + k * LOADER_THREADS];
            take(first, sources);
        }
    }

    __device__ __forceinline__ Plane start(const Segment &segment, int z, int slot) const {
        if (z < segment.begin - t.needs.reach[0] || z >= segment.end + t.needs.reach[0])
            return {slot}; // whatever the slot holds reaches no output
        const bool needs_halo = t.needs.slopes || (z >= segment.begin && z < segment.end);
        const int wanted = needs_halo ? Ring<T>::NEEDED : Ring<T>::INSIDE, z_periods = periods_beyond(z, t.nz);
        Unit *to = cells(slot);
        if (z_periods && !t.periodic[0]) {
            for_each_batch([&](int first, const int *sources) {
#pragma unroll
                for (int k = 0; k < LOADER_BATCH; k++)
                    if (sources[k] & wanted)
                        to[first + k * LOADER_THREADS] = {};
            });
            return {slot};
        }
        const T *from = operands.x + ((segment.grid - z_periods) * t.nz + z) * (t.ny * t.nx);
        for_each_batch([&](int first, const int *sources) {
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++)
                start_copy_if<sizeof(Unit)>(sources[k] & wanted, shared_address(to + first + k * LOADER_THREADS),
                                            from + (sources[k] >> Ring<T>::POSITION_SHIFT));
        });
        return {slot, wanted, z_periods};
    }

    __device__ __forceinline__ void hand_over(const Plane &plane) const {
        if (plane.slot < 0)
            return;
        if constexpr (is_complex<T>)
            if (operands.phased && plane.copied)
                apply_phases(plane);
        ring.filled[plane.slot].arrive();
    }

    // Each thread turns the cells that it copied itself, so this needs no barrier of its own.
    __device__ __forceinline__ void apply_phases(const Plane &plane) const {
        Unit *to = cells(plane.slot);
        for_each_batch([&](int first, const int *sources) {
            Unit values[LOADER_BATCH];
            int wraps[LOADER_BATCH];
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++) {
                const int in_plane = (sources[k] & Ring<T>::WRAP_MASK) - Ring<T>::NO_WRAP;
                wraps[k] = sources[k] & plane.copied ? 9 * plane.z_periods + in_plane : 0;
                if (wraps[k])
                    values[k] = to[first + k * LOADER_THREADS];
            }
#pragma unroll
            for (int k = 0; k < LOADER_BATCH; k++)
                if (wraps[k])
                    to[first + k * LOADER_THREADS] =
                        multiply_add(operands.phases[Operands<T>::NO_WRAP + wraps[k]], values[k], Unit{});
        });
    }
};

// Does the loading if this thread is one of the loaders, and says whether it was.
template <class T>
__device__ __forceinline__ bool serve_as_loader(const Tiling &t, const Operands<T> &operands, const Ring<T> &ring) {
    // The shuffle shows the compiler that a warp stays together, so both sides keep their counters in uniform registers.
    if (__shfl_sync(ALL_LANES, threadIdx.x / WARP, 0) >= LOADER_THREADS / WARP)
        return false;
    if (Pack<T>::SIZE == 1 || t.aligned)
        Loader<T, Pack<T>>(t, operands, ring).run();
    else
        Loader<T, T>(t, operands, ring).run();
    return true;
}

} // namespace kernels::cuda
