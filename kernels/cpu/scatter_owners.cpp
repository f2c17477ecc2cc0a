// Each thread owns a range of cells. It takes its points first from its own share of the blocks, and then from those
// other blocks that were seen to reach into its range. With sorted indices there are hardly any.
#include "scatter.hpp"

namespace kernels::cpu {
namespace {

// Ranges of cells that get about equally many points, judged by evenly spaced samples.
class Ownership {
public:
    explicit Ownership(const Scatter &job)
        : cells(job.map.cells), owners(job.threads),
          count(std::min(std::max<int64_t>(job.map.points / POINTS_PER_SAMPLE, 8 * owners), MOST_SAMPLES)) {
        for (int64_t number = 0; number < count; number++) {
            const int64_t point = std::min(share(job.map.points, number, count).begin, job.map.points - 1);
            sample[number] = std::max<int64_t>(job.cell_at(point), 0);
        }
        std::sort(sample, sample + count);
    }

    [[nodiscard]] Range cells_of(int64_t owner) const {
        return {owner == 0 ? 0 : sample[owner * count / owners],
                owner + 1 == owners ? cells : sample[(owner + 1) * count / owners]};
    }

private:
    static constexpr int64_t MOST_SAMPLES = 2048, POINTS_PER_SAMPLE = 1024;

    int64_t cells, owners, count;
    int64_t sample[MOST_SAMPLES];
};

bool overlap(Range a, Range b) {
    return std::max(a.begin, b.begin) < std::min(a.end, b.end);
}

} // namespace

bool scatter_by_owners(Scatter &job) {
    const int64_t blocks = block_count(job.map);
    const int threads = job.threads;
    auto *spans = threads > 1 ? static_cast<Range *>(job.call.scratch(&job.call, blocks * sizeof(Range))) : nullptr;
    if (!spans)
        return false;

    const Ownership ownership(job);
    in_parallel(threads, [&](int thread) {
        job.fold_blocks(share(blocks, thread, threads), ownership.cells_of(thread), job.task.y, spans);
    });
    in_parallel(threads, [&](int thread) {
        const Range cells = ownership.cells_of(thread), done = share(blocks, thread, threads);
        for (const Range others : {Range{0, done.begin}, Range{done.end, blocks}})
            for (int64_t number = others.begin; number < others.end; number++)
                if (overlap(spans[number], cells))
                    job.fold_blocks({number, number + 1}, cells, job.task.y);
    });
    return true;
}

} // namespace kernels::cpu
