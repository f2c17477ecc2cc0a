// Division of many non-negative numbers by the same one, as a multiplication.
#pragma once

#include "numbers.hpp"

namespace kernels {

struct Division {
    int64_t quotient, remainder;
};

struct Divisor {
    int64_t value = 1;
    uint64_t reciprocal = UINT64_MAX;

    Divisor() = default;
    explicit Divisor(int64_t positive) : value(positive), reciprocal(UINT64_MAX / static_cast<uint64_t>(positive)) {}

    [[nodiscard]] HOST_DEVICE Division divide(int64_t number) const {
#ifdef __CUDA_ARCH__
        const auto low = static_cast<int64_t>(__umul64hi(number, reciprocal));
#else
        const auto low = static_cast<int64_t>(static_cast<__uint128_t>(number) * reciprocal >> 64);
#endif
        const int64_t rest = number - low * value; // `low` is short by 1 at most
        return rest < value ? Division{low, rest} : Division{low + 1, rest - value};
    }
};

} // namespace kernels
