/* Random writes are fast only within a window that fits the L2 cache. So a first kernel deals items into buckets, one
 * for each window, and a second collects one bucket after another.
 * Layout: a block deals one chunk, in place. So nothing is counted beforehand, and no bucket can overflow. */
#pragma once

#include "launch.cuh"

namespace kernels::cuda {

constexpr int MOST_BUCKETS = 128;
constexpr int64_t BEST_BUCKET_BYTES = 4 << 20, MOST_DEALT_BYTES = MOST_BUCKETS * (int64_t{16} << 20);
constexpr int COLLECTING_THREADS = 256;

// Or null. Dealing is only faster, so it is not worth anybody's caches.
inline char *spare_scratch(kernel_call *call, size_t bytes) {
    return call->scratch_left && call->scratch_left(call) < bytes ? nullptr
                                                                  : static_cast<char *>(call->scratch(call, bytes));
}

// The items of one chunk that are in one bucket.
struct alignas(4) Run {
    uint16_t start, length;
};

// Items have keys, and those of one bucket differ only in the last `key_bits`.
struct Deal {
    int key_bits = 0, buckets;
    int64_t chunks;
    int lanes_per_run = 4; // of those that collect
    Run *runs = nullptr;   // by [chunk][bucket]

    // For keys below `keys`, which stand for `bytes` in all. A chunk's runs get about `lanes_per_chunk` together.
    Deal(int64_t keys, int64_t bytes, int64_t chunk_count, int lanes_per_chunk) : chunks(chunk_count) {
        const int64_t wanted = std::min<int64_t>(divide_up(bytes, BEST_BUCKET_BYTES), MOST_BUCKETS);
        while ((keys - 1) >> key_bits >= wanted)
            key_bits++;
        buckets = static_cast<int>((keys - 1) >> key_bits) + 1;
        while (lanes_per_run < WARP && lanes_per_run * buckets < lanes_per_chunk)
            lanes_per_run *= 2;
    }

    [[nodiscard]] size_t table_bytes() const { return chunks * buckets * sizeof(Run); }
    [[nodiscard]] HOST_DEVICE int64_t blocks_per_bucket() const {
        return divide_up<int64_t>(chunks * lanes_per_run, COLLECTING_THREADS);
    }
    [[nodiscard]] int64_t collecting_blocks() const { return blocks_per_bucket() * buckets; }
};

// In shared memory. The whole block calls begin, then take_rank for its items, then lay_out, and then asks for places.
class Dealer {
public:
    __device__ __forceinline__ void begin() {
        if (threadIdx.x < MOST_BUCKETS)
            counts[threadIdx.x] = 0;
        __syncthreads();
    }

    __device__ __forceinline__ uint32_t take_rank(uint32_t bucket) { return atomicAdd(&counts[bucket], 1); }

    // Writes the chunk's runs, and gives its number of items.
    __device__ __forceinline__ uint32_t lay_out(const Deal &deal) {
        __syncthreads();
        uint32_t earlier = 0;
        for (int first = 0; threadIdx.x < WARP && first < deal.buckets; first += WARP) {
            const int bucket = first + lane();
            const uint32_t own = counts[bucket], through = earlier + sum_through_lane(own);
            counts[bucket] = through - own;
            if (bucket < deal.buckets)
                deal.runs[int64_t{blockIdx.x} * deal.buckets + bucket] = {static_cast<uint16_t>(through - own),
                                                                          static_cast<uint16_t>(own)};
            earlier = from_lane(through, WARP - 1);
        }
        if (threadIdx.x == 0)
            total = earlier;
        __syncthreads();
        return total;
    }

    [[nodiscard]] __device__ __forceinline__ uint32_t place(uint32_t bucket, uint32_t rank) const {
        return counts[bucket] + rank;
    }

private:
    uint32_t counts[MOST_BUCKETS], total;
};

// The run that a collecting thread shares with its neighbours. Past the last chunk it is empty.
struct RunShare {
    int own_lane, length = 0;
    int64_t first = 0; // among the items of all chunks

    __device__ __forceinline__ RunShare(const Deal &deal, int chunk_size) {
        const auto blocks = static_cast<unsigned>(deal.blocks_per_bucket());
        const unsigned bucket = blockIdx.x / blocks, block_in_bucket = blockIdx.x % blocks;
        own_lane = static_cast<int>(threadIdx.x) & (deal.lanes_per_run - 1);
        const int64_t chunk =
            (int64_t{block_in_bucket} * COLLECTING_THREADS + threadIdx.x) >> (__ffs(deal.lanes_per_run) - 1);
        if (chunk >= deal.chunks)
            return;
        const Run run = deal.runs[chunk * deal.buckets + bucket];
        first = chunk * chunk_size + run.start;
        length = run.length;
    }
};

} // namespace kernels::cuda
