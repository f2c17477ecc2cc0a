// Sharing a job among OpenMP's threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <omp.h>

namespace kernels::cpu {

struct Range {
    int64_t begin, end;

    [[nodiscard]] int64_t size() const { return end - begin; }
};

// One of `parts` nearly equal, consecutive pieces of 0 .. count - 1.
inline Range share(int64_t count, int64_t part, int64_t parts) {
    const auto start = [&](int64_t piece) { return count / parts * piece + std::min(piece, count % parts); };
    return {start(part), start(part + 1)};
}

// How many threads a job that moves about `bytes` can keep busy for longer than it takes to wake them.
inline int threads_for(int64_t bytes) {
    constexpr int64_t BYTES_PER_THREAD = int64_t{256} << 10;
    return static_cast<int>(std::clamp<int64_t>(bytes / BYTES_PER_THREAD, 1, omp_get_max_threads()));
}

// Calls work(0) .. work(parts - 1) side by side.
template <class Work> void in_parallel(int parts, const Work &work) {
    if (parts == 1) {
        work(0);
        return;
    }
    // Always the whole team: libgomp ends the threads that a smaller one leaves out, and has to start them again.
#pragma omp parallel for schedule(static, 1)
    for (int part = 0; part < parts; part++)
        work(part);
}

// Calls work(Range) on pieces that cover 0 .. count - 1.
template <class Work> void split_among_threads(int64_t count, int64_t bytes_each, const Work &work) {
    const int parts = threads_for(count * bytes_each);
    in_parallel(parts, [&](int part) { work(share(count, part, parts)); });
}

} // namespace kernels::cpu
