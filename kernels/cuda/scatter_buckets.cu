// Scatter into a grid many times the L2 cache, through buckets (dealing.cuh). An item is a slot and its value.
// Safety: slots are bounded as they are dealt, and only scratch memory is read after that.
#include "dealing.cuh"
#include "scatter_crowds.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 256, QUADS = 2, CHUNK_QUADS = THREADS * QUADS, CHUNK = CHUNK_QUADS * QUAD;
constexpr int64_t MOST_ROUND_QUADS = (int64_t{1} << 27) / QUAD; // bounds the scratch

struct Dealt {
    void *values;
    int *slots;
};

template <class T> __device__ __forceinline__ void store_chunk(Pack<T> *all, const Pack<T> *own, uint32_t count) {
    for (uint32_t i = threadIdx.x; i * Pack<T>::SIZE < count; i += THREADS)
        store_once(all + size_t{blockIdx.x} * (CHUNK / Pack<T>::SIZE) + i, load_pack(own + i));
}

template <class Value, class Sum>
__global__ void __launch_bounds__(THREADS, sizeof(Sum) == 16 ? 3 : 4)
    deal_kernel(const __grid_constant__ ScatterJob job, int64_t first_quad, const Deal deal, const Dealt dealt) {
    __shared__ Dealer dealer;
    __shared__ Pack<Sum> values[CHUNK / Pack<Sum>::SIZE];
    __shared__ Pack<int> slots[CHUNK / Pack<int>::SIZE];
    Quad<int, Sum> quads[QUADS];
    bool saw_stray = false;
#pragma unroll
    for (int q = 0; q < QUADS; q++)
        load_quad<Value>(job, first_quad + (int64_t{blockIdx.x} * QUADS + q) * THREADS + threadIdx.x, quads[q],
                         saw_stray);
    dealer.begin();
    uint32_t ranks[QUADS * QUAD];
#pragma unroll
    for (int k = 0; k < QUADS * QUAD; k++)
        if (const int slot = quads[k / QUAD].slot[k % QUAD]; slot != NO_CELL)
            ranks[k] = dealer.take_rank(slot >> deal.key_bits);
    const uint32_t count = dealer.lay_out(deal);
#pragma unroll
    for (int k = 0; k < QUADS * QUAD; k++) {
        if (const int slot = quads[k / QUAD].slot[k % QUAD]; slot != NO_CELL) {
            const uint32_t place = dealer.place(slot >> deal.key_bits, ranks[k]);
            reinterpret_cast<int *>(slots)[place] = slot;
            reinterpret_cast<Sum *>(values)[place] = quads[k / QUAD].value[k % QUAD];
        }
    }
    __syncthreads();
    store_chunk(static_cast<Pack<Sum> *>(dealt.values), values, count);
    store_chunk(reinterpret_cast<Pack<int> *>(dealt.slots), slots, count);
    report_stray(job.stray_flag, saw_stray);
}

template <class Sum, class Reduction>
__global__ void __launch_bounds__(COLLECTING_THREADS)
    collect_kernel(const __grid_constant__ ScatterJob job, const Deal deal, const Dealt dealt) {
    const RunShare run(deal, CHUNK);
    const auto update = [&](int slot, Sum value) {
        atomic_combine<Reduction>(static_cast<Sum *>(job.task.y) + slot,
                                  job.task.reduction == REDUCE_SUB ? negated(value) : value, job.atomics);
    };
    for (int first = run.own_lane; __any_sync(ALL_LANES, first < run.length); first += QUAD * deal.lanes_per_run) {
        Quad<int, Sum> quad;
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            const int i = first + k * deal.lanes_per_run;
            quad.slot[k] = i < run.length ? load_once(dealt.slots + run.first + i) : NO_CELL;
            quad.value[k] = i < run.length ? load_once(static_cast<const Sum *>(dealt.values) + run.first + i) : Sum{};
        }
        combine_crowds<Reduction>(quad, WARP / 2 - 1, update);
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            if (quad.slot[k] != NO_CELL)
                update(quad.slot[k], quad.value[k]);
    }
}

} // namespace

gridd_status scatter_through_buckets(kernel_call *call, const ScatterJob &job, bool *ran) {
    constexpr const char *NAME = "launching scatter (buckets)";
    const auto element_bytes = static_cast<int64_t>(gridd_dtype_bytes(job.task.y_dtype));
    const int64_t slots = job.task.map.cells * job.task.features, chunks = divide_up<int64_t>(job.quads, CHUNK_QUADS);
    *ran = false;
    const int64_t rounds = divide_up(job.quads, MOST_ROUND_QUADS), round_chunks = divide_up(chunks, rounds);
    Deal deal(slots, slots * element_bytes, round_chunks, 2 * CHUNK / QUAD);
    const int64_t items = round_chunks * CHUNK;
    char *scratch = spare_scratch(call, items * (element_bytes + sizeof(int)) + deal.table_bytes());
    if (!scratch)
        return GRIDD_OK;
    const Dealt dealt{scratch, reinterpret_cast<int *>(scratch + items * element_bytes)};
    deal.runs = reinterpret_cast<Run *>(dealt.slots + items);
    *ran = true;
    call->method = "buckets";
    return with_reduction(job.task, [&](auto value, auto sum, auto reduction) {
        using Sum = decltype(sum);
        for (int64_t chunk = 0; chunk < chunks; chunk += round_chunks) {
            TRY((launch_known<deal_kernel<decltype(value), Sum>>(call, NAME, deal.chunks, THREADS, 0, job,
                                                                 chunk * CHUNK_QUADS, deal, dealt)));
            TRY((launch_known<collect_kernel<Sum, decltype(reduction)>>(call, NAME, deal.collecting_blocks(),
                                                                        COLLECTING_THREADS, 0, job, deal, dealt)));
        }
        return GRIDD_OK;
    });
}

} // namespace kernels::cuda
