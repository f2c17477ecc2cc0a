// Arithmetic on sizes and ranges, all in signed 64-bit numbers.
#pragma once

#include "common/numbers.hpp"

#include <algorithm>

namespace kernels::cpu {

constexpr int64_t CACHE_LINE = 64;

struct Range {
    int64_t begin, end;

    [[nodiscard]] int64_t size() const { return end - begin; }
};

// One of `parts` nearly equal, consecutive pieces of 0 .. count - 1.
inline Range share(int64_t count, int64_t part, int64_t parts) {
    const auto start = [&](int64_t piece) { return count / parts * piece + std::min(piece, count % parts); };
    return {start(part), start(part + 1)};
}

inline int64_t round_up(int64_t count, int64_t step) {
    return divide_up(count, step) * step;
}

inline int64_t element_bytes(gridd_dtype dtype) {
    return static_cast<int64_t>(gridd_dtype_bytes(dtype));
}

} // namespace kernels::cpu
