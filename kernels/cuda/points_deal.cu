// The first and last step of a sort whose result far outgrows the L2 cache, through buckets (dealing.cuh).
// Safety: the coordinates are read once, and a point's key follows from what was stored then.
#include "dealing.cuh"
#include "points_keys.cuh"

namespace kernels::cuda {
namespace {

constexpr int THREADS = 512, CHUNK = 2 * THREADS;
constexpr const char *NAME = "launching the sorting of points";

struct DealtPoints {
    Deal deal;
    size_t point_bytes;
    uint4 *points = nullptr;
    uint32_t *ranks = nullptr;

    explicit DealtPoints(const Sorting &sorting)
        : deal(sorting.keys.count(), static_cast<int64_t>(bytes_when_sorted(sorting.where)),
               divide_up<int64_t>(sorting.where.count, CHUNK), CHUNK),
          point_bytes(bytes_when_sorted(sorting.where) / sorting.where.count) {}

    DealtPoints(const Sorting &sorting, void *scratch) : DealtPoints(sorting) {
        points = static_cast<uint4 *>(scratch);
        ranks = reinterpret_cast<uint32_t *>(static_cast<char *>(scratch) + deal.chunks * CHUNK * point_bytes);
        deal.runs = reinterpret_cast<Run *>(ranks + deal.chunks * CHUNK);
    }

    [[nodiscard]] size_t bytes() const {
        return deal.chunks * CHUNK * (point_bytes + sizeof *ranks) + deal.table_bytes();
    }
};

template <class Real, int AXES>
__global__ void __launch_bounds__(THREADS, 3)
    deal_kernel(const __grid_constant__ Sorting sorting, const DealtPoints dealt) {
    constexpr int EACH = CHUNK / THREADS, PARTS = STORES<SortedPoint<Real, AXES>>;
    __shared__ Dealer dealer;
    __shared__ uint4 stores[CHUNK * PARTS];
    __shared__ uint32_t ranks[CHUNK];
    const int64_t first = int64_t{blockIdx.x} * CHUNK, last = sorting.where.count - 1;
    const auto number = [&](int k) { return first + int64_t{k} * THREADS + threadIdx.x; };
    StoredPoint<Real, AXES> points[EACH];
    uint32_t key[EACH], rank[EACH] = {}, rank_in_bucket[EACH] = {};
    bool are_finite = true;
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        Location at[AXES];
        are_finite &= locate_point(sorting.where, min(number(k), last), at);
        points[k] = {sorting.keys.lattice, number(k), at};
        key[k] = sorting.keys.of(number(k), first_node(at));
    }
    if (!are_finite)
        sorting.findings->saw_nonfinite = 1;
    dealer.begin();
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        if (const unsigned lanes = __ballot_sync(ALL_LANES, number(k) <= last); number(k) <= last) {
            rank[k] = take_rank_in_key(sorting.counts, key[k], lanes);
            rank_in_bucket[k] = dealer.take_rank(key[k] >> dealt.deal.key_bits);
        }
    }
    const uint32_t count = dealer.lay_out(dealt.deal);
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        if (number(k) <= last) {
            const uint32_t place = dealer.place(key[k] >> dealt.deal.key_bits, rank_in_bucket[k]);
            for (int part = 0; part < PARTS; part++)
                stores[place * PARTS + part] = points[k].stores[part];
            ranks[place] = rank[k];
        }
    }
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < count * PARTS; i += THREADS)
        store_once(dealt.points + first * PARTS + i, stores[i]);
    for (uint32_t i = threadIdx.x; i < count; i += THREADS)
        store_once(dealt.ranks + first + i, ranks[i]);
}

// A lane for each 16 bytes, so that one instruction writes all of a point. Its first has the number and the node.
template <int PARTS, int AXES>
__global__ void __launch_bounds__(COLLECTING_THREADS)
    place_kernel(const __grid_constant__ Sorting sorting, const DealtPoints dealt) {
    constexpr int EACH = 2 * PARTS;
    const RunShare run(dealt.deal, CHUNK);
    const int lanes = dealt.deal.lanes_per_run, end = run.length * PARTS;
    for (int first = run.own_lane; __any_sync(ALL_LANES, first < end); first += EACH * lanes) {
        uint4 stores[EACH] = {};
        uint32_t places[EACH] = {};
#pragma unroll
        for (int k = 0; k < EACH; k++) {
            if (const int i = first + k * lanes; i < end) {
                stores[k] = load_once(dealt.points + run.first * PARTS + i);
                places[k] = load_once(dealt.ranks + run.first + i / PARTS);
            }
        }
#pragma unroll
        for (int k = 0; k < EACH; k++) {
            const auto of_point = [](uint32_t own) { return PARTS == 1 ? own : from_lane(own, lane() & -PARTS); };
            const Xyz<uint32_t> node = sorting.keys.lattice.coordinates<AXES>(of_point(stores[k].y));
            places[k] += __ldg(sorting.counts + sorting.keys.of(of_point(stores[k].x), node));
        }
#pragma unroll
        for (int k = 0; k < EACH; k++)
            if (first + k * lanes < end)
                sorting.sorted[size_t{places[k]} * PARTS + lane() % PARTS] = stores[k];
    }
}

} // namespace

void *scratch_for_dealing(kernel_call *call, const Sorting &sorting) {
    const size_t bytes = bytes_when_sorted(sorting.where);
    const bool pays = bytes > 2 * call->stream->device->l2_bytes && bytes <= MOST_DEALT_BYTES;
    return pays ? spare_scratch(call, DealtPoints(sorting).bytes()) : nullptr;
}

gridd_status count_and_deal(kernel_call *call, const Sorting &sorting, void *scratch) {
    const DealtPoints dealt(sorting, scratch);
    return with_precision_and_axes(sorting.where, [&](auto zero, auto axes) {
        return launch_known<deal_kernel<decltype(zero), axes>>(call, NAME, dealt.deal.chunks, THREADS, 0, sorting,
                                                               dealt);
    });
}

gridd_status place_dealt(kernel_call *call, const Sorting &sorting, void *scratch) {
    const DealtPoints dealt(sorting, scratch);
    return with_precision_and_axes(sorting.where, [&](auto zero, auto axes) {
        return launch_known<place_kernel<STORES<SortedPoint<decltype(zero), axes>>, axes>>(
            call, NAME, dealt.deal.collecting_blocks(), COLLECTING_THREADS, 0, sorting, dealt);
    });
}

} // namespace kernels::cuda
