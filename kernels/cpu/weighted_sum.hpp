// The inner loop of a stencil: a weighted sum of shifted copies of one array, kept in vector registers.
#pragma once

#include "vectors.hpp"

#include <cstring>

namespace kernels::cpu {

template <class Real> struct Taps {
    const Real *weight;
    const int64_t *offset;
    int count;
};

// Memory that is asked for a line at a time during a sum. All at once, the requests would hold the sum up.
struct Prefetches {
    const void *memory = nullptr;
    int64_t next = 0, end = 0;

    INLINED void issue_one() {
        if (next < end) {
            prefetch(memory, next);
            next += CACHE_LINE;
        }
    }

    INLINED void issue_all() {
        while (next < end)
            issue_one();
    }
};

template <int BYTES, int VECTORS, class Real>
INLINED inline void sum_vectors(const Taps<Real> &taps, const Real *x, Real *sum, Prefetches &ahead) {
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias of a dependent type
    typedef Real Vector __attribute__((vector_size(BYTES), aligned(sizeof(Real)), may_alias));
    Vector total[VECTORS] = {};
    for (int tap = 0; tap < taps.count; tap++) {
        const auto *source = reinterpret_cast<const Vector *>(x + taps.offset[tap]);
        asm("" : "+r"(source)); // or GCC spends a register on the address of each vector
        ahead.issue_one();
        const Real weight = taps.weight[tap];
#pragma GCC unroll 12
        for (int vector = 0; vector < VECTORS; vector++)
            total[vector] += weight * source[vector];
    }
#pragma GCC unroll 12
    for (int vector = 0; vector < VECTORS; vector++)
        reinterpret_cast<Vector *>(sum)[vector] = total[vector];
}

// sum[k] = the sum over taps of weight * x[k + offset], for k up to `count` rounded up to whole vectors.
template <int BYTES, class Real>
INLINED inline void weighted_sum(const Taps<Real> &taps, const Real *x, int64_t count, Real *sum, Prefetches &ahead) {
    constexpr int64_t LANES = BYTES / sizeof(Real);
    int64_t done = 0;
    // Many independent sums hide the latency of a multiply-add. Twelve fit the registers of every instruction set.
    const auto advance = [&](auto vectors) INLINED {
        for (; count - done > (vectors - 1) * LANES; done += vectors * LANES)
            sum_vectors<BYTES, vectors>(taps, x + done, sum + done, ahead);
    };
    advance(std::integral_constant<int, 12>{});
    advance(std::integral_constant<int, 8>{});
    advance(std::integral_constant<int, 4>{});
    advance(std::integral_constant<int, 2>{});
    advance(std::integral_constant<int, 1>{});
}

} // namespace kernels::cpu
