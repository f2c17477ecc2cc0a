// A block's tile passes, plane by plane, through a ring in shared memory. The block's first warps only load
// (loader.cuh); the others compute, and see each plane with its halo filled in. So boundaries, Bloch phases and all
// addressing of the input stay out of their loop.
#pragma once

#include "async.cuh"
#include "stencil.cuh"
#include "tiling.cuh"

namespace kernels::cuda {

// The planes of one grid that a block has to write.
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

    __device__ bool writes(int z) const { return z >= begin && z < end; }

    // Whether the kernel joins the ends of z itself, so that no plane is read twice.
    __device__ bool closes(const Tiling &t) const { return t.stash_packs > 0 && end - begin == t.nz; }

    // The ring brings this many planes before `begin` and from `end` on.
    __device__ int margin(const Tiling &t) const { return closes(t) ? 0 : t.needs.lag; }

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

struct RingHeader {
    Barrier landed[MAX_SLOTS];  // a slot's copies are done
    Barrier turned[MAX_SLOTS];  // its phases are applied
    Barrier emptied[MAX_SLOTS]; // it has been used
    int wrapped_count;
};
static_assert(sizeof(RingHeader) <= RING_HEADER_BYTES);

// The block's shared memory, as Tiling::shared_bytes counts it.
template <class T> struct Ring {
    RingHeader *header;
    const Barrier *ready;
    Pack<T> *packs, *stash;
    void *own;               // the kernel's
    int *sources;            // for each copy, where in a plane it comes from
    unsigned short *wrapped; // the copies that cross a periodic boundary of y or x
    int y0, x0;              // of the tile's first point

    // A source is a position in the plane, above these flags. The low bits count periods: 3 y + x + NO_WRAP.
    static constexpr int POSITION_SHIFT = 6, NEEDED = 32, INSIDE = 16, WRAP_MASK = 15, NO_WRAP = 4;

    // For all threads of the block, which then must pass a __syncthreads. Cells beyond a zero boundary of y or x are
    // cleared here and never copied.
    __device__ Ring(const Tiling &t, const Operands<T> &operands, uint4 *shared)
        : header(reinterpret_cast<RingHeader *>(shared)),
          ready(is_complex<T> && operands.phased ? header->turned : header->landed),
          packs(reinterpret_cast<Pack<T> *>(reinterpret_cast<char *>(shared) + RING_HEADER_BYTES)),
          stash(packs + t.slots * t.slot_packs), own(stash + t.stash_packs),
          sources(reinterpret_cast<int *>(static_cast<char *>(own) + t.needs.own_shared_bytes)),
          wrapped(reinterpret_cast<unsigned short *>(sources + t.copies)),
          y0(static_cast<int>(blockIdx.x % t.tiles) / t.tiles_across * t.tile_rows),
          x0(static_cast<int>(blockIdx.x % t.tiles) % t.tiles_across * t.tile_packs * Pack<T>::SIZE) {
        const int thread = static_cast<int>(threadIdx.x);
        if (thread < t.slots) {
            header->landed[thread].init(LOADER_THREADS);
            header->turned[thread].init(LOADER_THREADS);
            header->emptied[thread].init(t.threads - LOADER_THREADS);
        }
        if (thread == 0)
            header->wrapped_count = 0;
        for (int i = thread; i < t.slots * t.slot_packs; i += t.threads)
            packs[i] = {};
        __syncthreads();
        for (int copy = thread; copy < t.copies; copy += t.threads) {
            const int source = sources[copy] = source_of(t, copy);
            if (is_complex<T> && source && (source & WRAP_MASK) != NO_WRAP)
                wrapped[atomicAdd(&header->wrapped_count, 1)] = static_cast<unsigned short>(copy);
        }
    }

    // For the computing warps: wait for a plane, read it from its tile's first point, and let it go.
    __device__ __forceinline__ void await(RingPosition position) const { ready[position.slot].wait(position.parity); }

    __device__ __forceinline__ const Pack<T> *tile(const Tiling &t, RingPosition position) const {
        return packs + position.slot * t.slot_packs + (t.lead_packs + t.needs.reach[1] * t.pitch + t.halo_packs);
    }

    __device__ __forceinline__ void release(RingPosition position) const { header->emptied[position.slot].arrive(); }

private:
    __device__ int source_of(const Tiling &t, int copy) const {
        const int width = t.aligned ? Pack<T>::SIZE : 1, row_length = t.pitch * Pack<T>::SIZE;
        const int element = copy * width - t.lead_packs * Pack<T>::SIZE;
        const int y = y0 + element / row_length - t.needs.reach[1];
        const int x = x0 + element % row_length - t.halo_packs * Pack<T>::SIZE;
        const int y_end = min(y0 + t.tile_rows, t.ny), x_end = min(x0 + t.tile_packs * Pack<T>::SIZE, t.nx);
        const bool y_inside = y >= y0 && y < y_end, x_inside = x >= x0 && x < x_end;
        const int y_periods = periods_beyond(y, t.ny), x_periods = periods_beyond(x, t.nx);
        if (element < 0 || y >= y_end + t.needs.reach[1] || x >= x_end + t.needs.reach[2] ||
            x + width <= x0 - t.needs.reach[2] || (!y_inside && !x_inside && !t.needs.corners) ||
            (y_periods && !t.periodic[1]) || (x_periods && !t.periodic[2]))
            return 0;
        const int position = (y - y_periods * t.ny) * t.nx + x - x_periods * t.nx;
        return position << POSITION_SHIFT | NEEDED | (y_inside && x_inside ? INSIDE : 0) |
               (3 * y_periods + x_periods + NO_WRAP);
    }
};

} // namespace kernels::cuda
