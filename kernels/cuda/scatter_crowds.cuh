// Combining the points of a warp that crowd into one cell without being neighbours.
#pragma once

#include "launch.cuh"
#include "scatter.cuh"

namespace kernels::cuda {

// A slot of this lane's that another lane has too, or NO_CELL. Equal low words will do, as it is only a guess.
template <class Slot, class Sum>
__device__ __forceinline__ Slot shared_slot(const Quad<Slot, Sum> &quad, int other_lane) {
    bool is_shared[QUAD] = {};
#pragma unroll
    for (const Slot offered : quad.slot) {
        const int other = from_lane(static_cast<int>(offered), other_lane);
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            is_shared[k] |= static_cast<int>(quad.slot[k]) == other;
    }
    Slot found = NO_CELL;
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        found = is_shared[k] && quad.slot[k] != NO_CELL ? quad.slot[k] : found;
    return found;
}

// Atomics on one address take turns, and set the time once they are over a hundredth of all. So a warp that finds a
// slot twice in a sample of its pairs of points takes all of that slot's out of its quads, for one update.
template <class Reduction, class Slot, class Sum, class Update>
__device__ __forceinline__ void combine_crowds(Quad<Slot, Sum> &quad, int lanes_apart, Update update) {
    constexpr int MOST_CROWDS = 4;
    const int lane = static_cast<int>(threadIdx.x % WARP);
#pragma unroll 1
    for (int crowds = 0; crowds < MOST_CROWDS && lanes_apart > 0; crowds++) {
        const Slot guess = shared_slot(quad, lane + lanes_apart);
        const unsigned finders = __ballot_sync(ALL_LANES, guess != NO_CELL);
        if (!finders)
            return;
        const Slot crowded = from_lane(guess, __ffs(static_cast<int>(finders)) - 1);
        Sum total{};
        bool has_any = false; // no identity leaves an infinite complex product as it is
        const auto take = [&](bool is_wanted, Sum value) {
            total = is_wanted ? (has_any ? Reduction::combine(total, value) : value) : total;
            has_any |= is_wanted;
        };
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            take(quad.slot[k] == crowded, quad.value[k]);
            quad.slot[k] = quad.slot[k] == crowded ? NO_CELL : quad.slot[k];
        }
#pragma unroll
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            take(from_lane(int{has_any}, lane ^ distance), from_lane(total, lane ^ distance));
        if (lane == 0)
            update(crowded, total);
    }
}

} // namespace kernels::cuda
