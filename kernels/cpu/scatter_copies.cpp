// For grids much smaller than the input: threads share the points, and each has a grid of its own.
#include "scatter.hpp"

namespace kernels::cpu {
namespace {

constexpr int64_t LARGEST_COPY = int64_t{4} << 20; // bytes; beyond it, copies push each other out of the cache
constexpr int64_t POINTS_PER_COPIED_CELL = 4;      // pays for clearing and merging the copies

} // namespace

bool scatter_into_copies(Scatter &job) {
    const index_map &map = job.map;
    const int threads = job.threads;
    if (threads == 1 || job.grid_bytes > LARGEST_COPY || map.cells * threads * POINTS_PER_COPIED_CELL > map.points)
        return false;
    // Spare lines keep the processor from prefetching a neighbour's grid.
    const int64_t stride = round_up(job.grid_bytes, CACHE_LINE) + 2 * CACHE_LINE;
    auto *copies = static_cast<char *>(job.call.scratch(&job.call, stride * threads));
    if (!copies)
        return false;

    const int64_t elements = map.cells * job.task.features;
    in_parallel(threads, [&](int thread) {
        void *grid = copies + thread * stride;
        job.folding.clear(grid, elements);
        job.fold_blocks(share(block_count(map), thread, threads), {0, map.cells}, grid);
    });
    split_among_threads(elements, threads * element_bytes(job.task.y_dtype), [&](Range range) {
        for (int thread = 0; thread < threads; thread++)
            job.folding.merge(copies + thread * stride, range, job.task.y);
    });
    return true;
}

} // namespace kernels::cpu
