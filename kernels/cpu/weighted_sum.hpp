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

template <int BYTES, int VECTORS, class Real>
INLINED inline void sum_vectors(const Taps<Real> &taps, const Real *x, Real *sum) {
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias of a dependent type
    typedef Real Vector __attribute__((vector_size(BYTES), aligned(sizeof(Real)), may_alias));
    Vector total[VECTORS] = {};
    for (int tap = 0; tap < taps.count; tap++) {
        const auto *source = reinterpret_cast<const Vector *>(x + taps.offset[tap]);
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
INLINED inline void weighted_sum(const Taps<Real> &taps, const Real *x, int64_t count, Real *sum) {
    constexpr int64_t LANES = BYTES / sizeof(Real);
    int64_t done = 0;
    // Many independent sums hide the latency of a multiply-add. Twelve fit the registers of every instruction set.
    const auto advance = [&](auto vectors) INLINED {
        for (; count - done > (vectors - 1) * LANES; done += vectors * LANES)
            sum_vectors<BYTES, vectors>(taps, x + done, sum + done);
    };
    advance(std::integral_constant<int, 12>{});
    advance(std::integral_constant<int, 8>{});
    advance(std::integral_constant<int, 4>{});
    advance(std::integral_constant<int, 2>{});
    advance(std::integral_constant<int, 1>{});
}

} // namespace kernels::cpu
