// A combine_task in its own type: where an element's operands lie, and what is made of them.
#pragma once

#include "divisor.hpp"

#include <cmath>

namespace kernels {

// Smith's method, whose intermediate values overflow only if the quotient nearly does.
template <class T> HOST_DEVICE T quotient(T x, T y) {
    if constexpr (is_complex<T>) {
        if (y.im == 0)
            return {x.re / y.re, x.im / y.re};
        if (std::abs(y.re) < std::abs(y.im)) {
            x = {x.im, -x.re};
            y = {y.im, -y.re};
        }
        const RealOf<T> ratio = y.im / y.re, size = y.re + y.im * ratio;
        return {(x.re + x.im * ratio) / size, (x.im - x.re * ratio) / size};
    } else {
        return x / y;
    }
}

template <class T> struct Combination {
    int rank;
    Divisor extent[GRIDD_MAX_RANK];
    operand operands[OPERAND_COUNT];
    bool is_whole[OPERAND_COUNT]; // it has an element for each of y's
    T alpha, beta, offset;
    T *y;

    explicit Combination(const combine_task &task)
        : rank(task.rank), alpha(narrow<T>(task.alpha)), beta(narrow<T>(task.beta)),
          offset(-narrow<T>({0 - task.offset.re, 0 - task.offset.im})), // -0.0 for 0, as adding that changes nothing
          y(static_cast<T *>(task.y)) {
        for (int axis = 0; axis < rank; axis++)
            extent[axis] = Divisor(task.extent[axis]);
        for (int k = 0; k < OPERAND_COUNT; k++) {
            operands[k] = task.operands[k];
            is_whole[k] = true;
            for (int axis = 0; axis < rank; axis++)
                is_whole[k] &= operands[k].stride[axis] != 0;
        }
    }

    [[nodiscard]] HOST_DEVICE bool has(int k) const { return operands[k].data != nullptr; }

    // Where operand k has its value for element i of y.
    [[nodiscard]] HOST_DEVICE int64_t position(int k, int64_t i) const {
        if (is_whole[k])
            return i;
        int64_t at = 0;
        for (int axis = rank - 1; axis > 0; axis--) {
            const Division division = extent[axis].divide(i);
            at += division.remainder * operands[k].stride[axis];
            i = division.quotient;
        }
        return at + i * operands[k].stride[0];
    }

    // How far operand k moves from each of `count` elements from `first` to the next, or -1 if that varies.
    [[nodiscard]] HOST_DEVICE int step(int k, int64_t first, int64_t count) const {
        const Divisor &row = extent[rank - 1];
        if (is_whole[k])
            return 1;
        return row.divide(first).remainder + count <= row.value ? static_cast<int>(operands[k].stride[rank - 1]) : -1;
    }

    [[nodiscard]] HOST_DEVICE T load(int k, int64_t at) const {
        if (is_complex<T> && operands[k].is_complex)
            return static_cast<const T *>(operands[k].data)[at];
        return from_real<T>(static_cast<const RealOf<T> *>(operands[k].data)[at]);
    }
};

} // namespace kernels
