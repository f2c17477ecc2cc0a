/* A counting sort of points into the bins of their tiles.
 * Safety:  a point's place follows from the key and rank that the first pass stored, so the order is a permutation
 *          even if the coordinates change meanwhile.
 * Result:  the order within a key varies from run to run. */
#include "points_keys.cuh"

namespace kernels::cuda {
namespace {

constexpr int THREADS = 256;

Keys keys_of(const placement &where) {
    constexpr int64_t UNCROWDED = 1 << 14, MOST_COPIES = 32;
    Keys keys{lattice_of(where), {}, 1};
    const Xyz<Divisor32> &extent = keys.lattice.extent, &bin = keys.lattice.bin;
    keys.bins = {divide_up(extent.x.value, bin.x.value), divide_up(extent.y.value, bin.y.value),
                 divide_up(extent.z.value, bin.z.value)};
    while (keys.copies < MOST_COPIES && keys.count() < std::min(UNCROWDED, where.count / THREADS))
        keys.copies *= 2;
    return keys;
}

constexpr int STRETCHES = 1024; // of bins, which the scan takes side by side

struct Totals {
    Findings findings;
    uint32_t of_stretches[STRETCHES];
};

struct alignas(8) Ticket {
    uint32_t key, rank;
};

template <int AXES> __global__ void count_kernel(const __grid_constant__ Sorting sorting, Ticket *tickets) {
    const int64_t number = first_item();
    const unsigned lanes = __ballot_sync(ALL_LANES, number < sorting.where.count);
    if (number >= sorting.where.count)
        return;
    Location at[AXES];
    if (!locate_point(sorting.where, number, at))
        sorting.findings->saw_nonfinite = 1;
    const uint32_t key = sorting.keys.of(number, first_node(at));
    __stcs(reinterpret_cast<uint2 *>(tickets + number), uint2{key, take_rank_in_key(sorting.counts, key, lanes)});
}

// Calls visit(first key, keys, points) for the thread's bins of its block's stretch. All threads come equally often.
template <class Visit> __device__ void each_bin(const Keys &keys, const uint32_t *counts, Visit visit) {
    const int64_t rounds = divide_up(keys.bin_count(), item_stride());
    for (int64_t round = 0; round < rounds; round++) {
        const int64_t bin = (blockIdx.x * rounds + round) * THREADS + threadIdx.x;
        const uint32_t own = bin < keys.bin_count() ? keys.per_bin() : 0;
        uint32_t points = 0;
        for (uint32_t key = 0; key < own; key++)
            points += counts[bin * own + key];
        visit(bin * own, own, points);
    }
}

__global__ void total_kernel(const Keys keys, const uint32_t *counts, Totals *totals) {
    uint32_t sum = 0, occupied = 0, fullest = 0;
    each_bin(keys, counts, [&](int64_t, uint32_t, uint32_t points) {
        sum += points;
        occupied += points > 0;
        fullest = max(fullest, points);
    });
    sum = __reduce_add_sync(ALL_LANES, sum);
    occupied = __reduce_add_sync(ALL_LANES, occupied);
    fullest = __reduce_max_sync(ALL_LANES, fullest);
    if (lane() == 0 && sum > 0) {
        atomicAdd(&totals->of_stretches[blockIdx.x], sum);
        atomicAdd(&totals->findings.occupied_bins, occupied);
        atomicMax(&totals->findings.fullest_bin, fullest);
    }
}

// Gives `total` plus the numbers of the block's earlier threads, and adds those of all its threads to `total`.
__device__ uint32_t scan_block(uint32_t own, uint32_t &total) {
    __shared__ uint32_t of_warps[THREADS / WARP];
    const uint32_t through = sum_through_lane(own);
    __syncthreads();
    if (lane() == WARP - 1)
        of_warps[threadIdx.x / WARP] = through;
    __syncthreads();
    uint32_t before = total + through - own;
    for (unsigned other = 0; other < THREADS / WARP; other++) {
        before += other < threadIdx.x / WARP ? of_warps[other] : 0;
        total += of_warps[other];
    }
    return before;
}

// Turns counts into starts. Neighbouring tiles must follow each other closely, to meet in the L2 cache.
__global__ void start_kernel(const Keys keys, uint32_t *counts, const Totals *totals) {
    uint32_t earlier = 0, total = 0;
    for (unsigned stretch = threadIdx.x; stretch < blockIdx.x; stretch += THREADS)
        earlier += totals->of_stretches[stretch];
    scan_block(earlier, total);
    each_bin(keys, counts, [&](int64_t first, uint32_t own, uint32_t points) {
        uint32_t start = scan_block(points, total);
        for (int64_t key = first; key < first + own; key++) {
            const uint32_t count = counts[key];
            counts[key] = start;
            start += count;
        }
    });
}

// A thread for each 16 bytes, so that one instruction writes all of a point.
template <class Real, int AXES>
__global__ void place_kernel(const __grid_constant__ Sorting sorting, const Ticket *tickets) {
    using Point = SortedPoint<Real, AXES>;
    const int64_t number = first_item() / STORES<Point>, store = first_item() % STORES<Point>;
    if (number >= sorting.where.count)
        return;
    const auto ticket = from_bits<Ticket>(__ldcs(reinterpret_cast<const uint2 *>(tickets + number)));
    const int64_t place = sorting.counts[ticket.key] + ticket.rank;
    Location at[AXES];
    locate_point(sorting.where, number, at);
    const StoredPoint<Real, AXES> point(sorting.keys.lattice, number, at);
    sorting.sorted[place * STORES<Point> + store] = store ? point.stores[STORES<Point> - 1] : point.stores[0];
}

constexpr const char *NAME = "launching the sorting of points";

int64_t blocks_for(int64_t threads) {
    return divide_up<int64_t>(threads, THREADS);
}

gridd_status turn_counts_into_starts(kernel_call *call, const Sorting &sorting, Totals *totals) {
    const int64_t stretches = std::min<int64_t>(blocks_for(sorting.keys.bin_count()), STRETCHES);
    TRY(launch_known<total_kernel>(call, NAME, stretches, THREADS, 0, sorting.keys, sorting.counts, totals));
    return launch_known<start_kernel>(call, NAME, stretches, THREADS, 0, sorting.keys, sorting.counts, totals);
}

gridd_status sort_by_tickets(kernel_call *call, const Sorting &sorting, Totals *totals) {
    const placement &where = sorting.where;
    auto *tickets = scratch_for<Ticket>(call, where.count);
    if (!tickets)
        return call->error->status;
    call->method = "tickets";
    return with_precision_and_axes(where, [&](auto zero, auto axes) {
        const auto stores = static_cast<int64_t>(bytes_when_sorted(where) / sizeof(uint4));
        TRY(launch_known<count_kernel<axes>>(call, NAME, blocks_for(where.count), THREADS, 0, sorting, tickets));
        TRY(turn_counts_into_starts(call, sorting, totals));
        return launch_known<place_kernel<decltype(zero), axes>>(call, NAME, blocks_for(stores), THREADS, 0, sorting,
                                                                tickets);
    });
}

gridd_status sort_by_any_method(kernel_call *call, const Sorting &sorting, Totals *totals) {
    void *scratch = scratch_for_dealing(call, sorting);
    if (!scratch)
        return sort_by_tickets(call, sorting, totals);
    call->method = "dealt";
    TRY(count_and_deal(call, sorting, scratch));
    TRY(turn_counts_into_starts(call, sorting, totals));
    return place_dealt(call, sorting, scratch);
}

// Single precision needs it sooner, as the direct method rounds a node's sum after every term.
bool is_worth_sorting(const placement &where) {
    constexpr int64_t MOST_KEYS_PER_POINT = 128, LONGEST_AXIS = INT32_MAX;
    const bool is_single = where.precision == GRIDD_F32;
    const int64_t fewest_points = is_single ? crowd_size(where) : 2048, keys_for_any = is_single ? 1 << 25 : 0;
    int64_t nodes = 1;
    for (int axis = 0; axis < where.axes; axis++) {
        if (where.extent[axis] > LONGEST_AXIS)
            return false;
        nodes *= where.extent[axis];
    }
    if (where.count < fewest_points || nodes >= UINT32_MAX || (is_single && where.width > WIDEST_SINGLE))
        return false;
    const Keys keys = keys_of(where);
    return keys.count() <= std::clamp<int64_t>(where.count * MOST_KEYS_PER_POINT, keys_for_any, UINT32_MAX);
}

} // namespace

Lattice lattice_of(const placement &where) {
    return with_precision(where, [&](auto zero) {
        return with_tile_shape<decltype(zero)>(where, [&](auto shape) {
            using Shape = decltype(shape);
            const Xyz<int64_t> extent = as_xyz<Shape::AXES, int64_t>(where.extent, 1);
            const auto bin = [&](int tile, bool exists) { return Divisor32(exists ? tile - where.width + 1 : 1); };
            Lattice lattice{{Divisor32(extent.x), Divisor32(extent.y), Divisor32(extent.z)},
                            {bin(Shape::X, true), bin(Shape::Y, Shape::AXES == 3), bin(Shape::Z, Shape::AXES > 1)},
                            0};
            // With more keys, a point has left the L2 cache before its neighbour in the order is written.
            constexpr int64_t MOST_KEYS = 1 << 20;
            const int64_t keys = extent.x * extent.y * extent.z / lattice.bin.x.value / lattice.bin.z.value;
            lattice.unsorted_y_bits = Shape::AXES == 3 && keys > MOST_KEYS;
            return lattice;
        });
    });
}

size_t sorted_bytes(const kernel_call *call, const placement *where) {
    return call->level != KERNELS_PLAIN && is_worth_sorting(*where) ? bytes_when_sorted(*where) : 0;
}

gridd_status sort_into_bins(kernel_call *call, const placement &where, sorted_points *sorted) {
    TRY(refuse_if_capturing(call));
    const Keys keys = keys_of(where);
    const size_t counter_bytes = sizeof(Totals) + keys.count() * sizeof(uint32_t);
    auto *totals = static_cast<Totals *>(call->scratch(call, counter_bytes));
    if (!totals)
        return call->error->status;
    CUDA_TRY(call->error, cudaMemsetAsync(totals, 0, counter_bytes, call->stream->handle));
    const Sorting sorting{where, keys, reinterpret_cast<uint32_t *>(totals + 1), &totals->findings,
                          static_cast<uint4 *>(sorted->data)};
    TRY(sort_by_any_method(call, sorting, totals));
    Findings found{};
    TRY(call->stream->device->calls->download(call, &found, sorting.findings, sizeof found));
    sorted->notes[NOTE_OCCUPIED_BINS] = found.occupied_bins;
    sorted->notes[NOTE_FULLEST_BIN] = found.fullest_bin;
    return found.saw_nonfinite ? GRIDD_ERANGE : GRIDD_OK;
}

} // namespace kernels::cuda
