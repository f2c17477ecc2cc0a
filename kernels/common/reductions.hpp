// What a scatter does with two values. `identity` leaves the other operand's value and sign as they are.
#pragma once

#include "numbers.hpp"

#include <cmath>
#include <limits>

namespace kernels {

// Integers are combined as unsigned, where overflow wraps around.
template <class T> HOST_DEVICE auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>)
        return static_cast<std::make_unsigned_t<T>>(value);
    else
        return value;
}

template <class T> HOST_DEVICE T negated(T value) {
    return static_cast<T>(-wrapping(value));
}

// Subtraction is the addition of negated values, which rounds the same.
struct Add {
    template <class T> static HOST_DEVICE T identity() { return negated(T{}); } // +0.0 would turn -0.0 into +0.0
    template <class T> static HOST_DEVICE T combine(T a, T b) { return static_cast<T>(wrapping(a) + wrapping(b)); }
};

struct Multiply {
    template <class T> static HOST_DEVICE T identity() { return narrow<T>({1, 0}); }
    template <class T> static HOST_DEVICE T combine(T a, T b) { return static_cast<T>(wrapping(a) * wrapping(b)); }
};

// NaN beats every number, and -0.0 lies below +0.0.
template <bool GREATEST> struct Extreme {
    template <class T>
    static constexpr T largest =
        std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
    template <class T> static constexpr T smallest = std::is_integral_v<T> ? -largest<T> - 1 : -largest<T>;

    template <class T> static HOST_DEVICE T identity() { return GREATEST ? smallest<T> : largest<T>; }

    template <class T> static HOST_DEVICE T combine(T a, T b) {
        if constexpr (std::is_floating_point_v<T>) {
            if (std::isnan(a) || std::isnan(b))
                return std::isnan(a) ? a : b;
            if (a == b)
                return std::signbit(a) == GREATEST ? b : a;
        }
        return (GREATEST ? b > a : b < a) ? b : a;
    }
};

using Least = Extreme<false>;
using Greatest = Extreme<true>;

// Calls visit(Value{}, Sum{}, Reduction{}) with the types of a task's values and cells. REDUCE_SUB gives Add.
template <class Visit> gridd_status with_reduction(const scatter_task &task, Visit visit) {
    if (task.dtype != task.y_dtype)
        return visit(int32_t{}, int64_t{}, Add{});
    return with_type(task.dtype, [&](auto zero) -> gridd_status {
        if constexpr (!is_complex<decltype(zero)>) {
            if (task.reduction == REDUCE_MIN)
                return visit(zero, zero, Least{});
            if (task.reduction == REDUCE_MAX)
                return visit(zero, zero, Greatest{});
        }
        return task.reduction == REDUCE_MUL ? visit(zero, zero, Multiply{}) : visit(zero, zero, Add{});
    });
}

// Does a settle_task for one element of y, in a cell that received `count` points.
template <class T> HOST_DEVICE void settle_element(const settle_task &task, int64_t element, int64_t count) {
    T &y = static_cast<T *>(task.y)[element];
    if (count == 0) {
        if (task.has_fill)
            y = from_bits<T>(task.fill);
    } else if (task.sums) {
        const auto sum = static_cast<const std::conditional_t<std::is_integral_v<T>, int64_t, T> *>(task.sums)[element];
        const auto divisor = static_cast<RealOf<T>>(count);
        if constexpr (std::is_integral_v<T>)
            y = static_cast<T>(sum / count - (sum % count < 0 ? 1 : 0));
        else if constexpr (is_complex<T>)
            y = {sum.re / divisor, sum.im / divisor};
        else
            y = sum / divisor;
    }
}

} // namespace kernels
