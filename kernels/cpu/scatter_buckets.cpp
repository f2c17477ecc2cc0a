// For scattered points on a grid larger than the cache, where each update would wait for memory. In rounds, threads
// deal their points into buckets, one for each slice of the grid, and then fold the buckets slice by slice.
#include "scatter.hpp"

namespace kernels::cpu {
namespace {

constexpr int64_t SMALLEST_GRID = int64_t{24} << 20; // bytes
constexpr int64_t SLICE_BYTES = int64_t{512} << 10;
constexpr int64_t MOST_SLICES = 256;         // each takes two lines of the first-level cache while dealing
constexpr int64_t CELLS_PER_ROUND_POINT = 2; // so that each line of the grid, once fetched, gets several points
constexpr int64_t MOST_ROUND_POINTS = int64_t{1} << 25; // bounds the scratch

// Whether most points lie in another slice than the point before.
bool is_scattered(const Scatter &job, int shift) {
    constexpr int SAMPLES = 64;
    int jumps = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t point = share(job.map.points - 1, sample, SAMPLES).begin;
        jumps += job.cell_at(point) >> shift != job.cell_at(point + 1) >> shift ? 1 : 0;
    }
    return 2 * jumps > SAMPLES;
}

// One thread's buckets. Bucket s takes the places from s * capacity up to end[s].
struct alignas(CACHE_LINE) Dealer {
    Range blocks;  // still to be dealt
    int32_t *cell; // counted from the start of the slice
    char *values;
    int32_t end[MOST_SLICES];
};

class Buckets {
public:
    explicit Buckets(Scatter &of_job) : job(of_job), value_bytes(job.task.values ? element_bytes(job.task.dtype) : 0) {
        const int64_t cells = job.map.cells;
        while (element_bytes(job.task.y_dtype) << shift < SLICE_BYTES || MOST_SLICES << shift < cells)
            shift++;
        slices = divide_up(cells, int64_t{1} << shift);
        const int64_t round_points = std::min(cells / CELLS_PER_ROUND_POINT, MOST_ROUND_POINTS);
        // An odd number of lines, so that the buckets' ends do not compete for the same sets of the cache.
        capacity = round_up(round_points / slices / job.threads + 2 * BLOCK_POINTS, 32) + 16;
    }

    bool prepare() {
        if (shift > 30 || !is_scattered(job, shift))
            return false;
        const int64_t places = slices * capacity;
        const int64_t bytes = int64_t{sizeof(Dealer)} + places * (int64_t{sizeof(int32_t)} + value_bytes);
        dealers = static_cast<Dealer *>(job.call.scratch(&job.call, bytes * job.threads));
        if (!dealers)
            return false;
        auto *cells = reinterpret_cast<int32_t *>(dealers + job.threads);
        auto *values = reinterpret_cast<char *>(cells + places * job.threads);
        for (int thread = 0; thread < job.threads; thread++)
            dealers[thread] = {share(block_count(job.map), thread, job.threads),
                               cells + thread * places,
                               values + thread * places * value_bytes,
                               {}};
        return true;
    }

    void run() {
        const auto has_blocks = [](const Dealer &dealer) { return dealer.blocks.size() > 0; };
        while (std::any_of(dealers, dealers + job.threads, has_blocks)) {
            in_parallel(job.threads, [&](int thread) {
                with_type(job.task.dtype, [&](auto zero) { deal<decltype(zero)>(dealers[thread]); });
            });
            std::atomic<int64_t> next{0};
            in_parallel(job.threads, [&](int) {
                for (int64_t slice = next++; slice < slices; slice = next++)
                    fold_slice(slice);
            });
        }
    }

private:
    // Stops when some bucket might not have room for another block.
    template <class Value> void deal(Dealer &dealer) {
        const auto *from = static_cast<const Value *>(job.task.values);
        auto *__restrict values = reinterpret_cast<Value *>(dealer.values);
        int32_t *__restrict cells = dealer.cell, *__restrict end = dealer.end;
        const int bits = shift;
        const int64_t index_stride = index_bytes_per_point(job.map);
        for (int64_t slice = 0; slice < slices; slice++)
            end[slice] = static_cast<int32_t>(slice * capacity);

        Block block;
        for (int64_t blocks = free_blocks(dealer); blocks > 0 && dealer.blocks.size() > 0;) {
            job.read(dealer.blocks.begin++, block);
            const int64_t first = block.first_point;
            for (int place = 0, count = block.count; place < count; place++) {
                if (place % 8 == 0)
                    prefetch_inputs(job.task, first + place, index_stride, sizeof(Value));
                const int64_t cell = block.cell[place];
                if (cell == NO_CELL)
                    continue;
                const int64_t to = end[cell >> bits]++;
                // There are more streams here than the processor follows by itself.
                prefetch(cells + to, CACHE_LINE);
                cells[to] = static_cast<int32_t>(cell & ((int64_t{1} << bits) - 1));
                if (from) {
                    prefetch(values + to, CACHE_LINE);
                    values[to] = from[first + place];
                }
            }
            if (--blocks == 0)
                blocks = free_blocks(dealer);
        }
    }

    // How many more blocks the fullest bucket can take.
    [[nodiscard]] int64_t free_blocks(const Dealer &dealer) const {
        int64_t room = capacity;
        for (int64_t slice = 0; slice < slices; slice++)
            room = std::min(room, (slice + 1) * capacity - dealer.end[slice]);
        return room / BLOCK_POINTS;
    }

    // Each bucket is a scatter of its own, into the slice.
    void fold_slice(int64_t slice) const {
        const int64_t first = slice * capacity, first_cell = slice << shift;
        const int64_t cells = std::min(int64_t{1} << shift, job.map.cells - first_cell);
        scatter_task part = job.task;
        const int64_t cell_bytes = element_bytes(part.y_dtype), lines = cells * cell_bytes / CACHE_LINE;
        part.y = static_cast<char *>(job.task.y) + first_cell * cell_bytes;

        // Memory gives lines faster in order than at random, if most of them will be needed.
        if ((dealers[0].end[slice] - first) * job.threads > lines)
            for (int64_t line = 0; line < lines; line++)
                prefetch(part.y, line * CACHE_LINE);
        for (const Dealer *dealer = dealers; dealer != dealers + job.threads; dealer++) {
            part.map = {dealer->cell + first, GRIDD_I32, dealer->end[slice] - first, cells, 1, {cells},
                        OUT_OF_RANGE_DROP};
            part.values = job.task.values ? dealer->values + first * value_bytes : nullptr;
            Scatter(job.call, part).fold_blocks({0, block_count(part.map)}, {0, cells}, part.y);
        }
    }

    Scatter &job;
    int64_t value_bytes;
    int shift = 0; // a slice has 2^shift cells
    int64_t slices, capacity;
    Dealer *dealers = nullptr;
};

} // namespace

bool scatter_through_buckets(Scatter &job) {
    if (job.task.features > 1 || job.grid_bytes < SMALLEST_GRID ||
        job.map.points < job.map.cells / CELLS_PER_ROUND_POINT)
        return false;
    Buckets buckets(job);
    if (!buckets.prepare())
        return false;
    buckets.run();
    return true;
}

} // namespace kernels::cpu
