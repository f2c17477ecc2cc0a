// The last step of a matrix product whose long axis was cut into parts. As a function, it writes one element of y.
#pragma once

#include "divisor.hpp"

namespace kernels {

constexpr int64_t LONGEST_SINGLE_SUM = 1 << 17; // of a part in single precision, as a library's rounding grows with it

// The parts are matrices of y's size, one after another, in Fortran's order.
template <class T> struct PartialSums {
    const T *parts;
    int64_t part_count, rows;
    Divisor row_divisor;
    int64_t columns;
    double scale;
    bool hermitian; // only the parts' lower triangles are read
    bool accumulates;
    T *y;

    PartialSums(const overlap_task &task, const T *partial, int64_t count)
        : parts(partial), part_count(count), rows(task.rows), row_divisor(task.rows), columns(task.columns),
          scale(task.scale), hermitian(!task.x2), accumulates(task.accumulates), y(static_cast<T *>(task.y)) {}

    HOST_DEVICE void operator()(int64_t at) const {
        if (is_wanted(at))
            finish(at, sum_of_parts(at, 0, 1));
    }

    [[nodiscard]] HOST_DEVICE bool is_wanted(int64_t at) const {
        const Division place = row_divisor.divide(at);
        return !hermitian || place.remainder >= place.quotient;
    }

    [[nodiscard]] HOST_DEVICE Wide<T> sum_of_parts(int64_t at, int64_t first, int64_t step) const {
        Wide<T> sum{};
#ifdef __CUDA_ARCH__
#pragma unroll 16
#endif
        for (int64_t part = first; part < part_count; part += step)
            sum = sum + converted<Wide<T>>(parts[part * rows * columns + at]);
        return sum;
    }

    HOST_DEVICE void finish(int64_t at, Wide<T> sum) const {
        const Division place = row_divisor.divide(at);
        const int64_t row = place.remainder, column = place.quotient;
        sum = scale * sum;
        if (accumulates)
            sum = sum + converted<Wide<T>>(y[row * columns + column]);
        const bool is_real = hermitian && row == column;
        y[row * columns + column] = is_real ? from_real<T>(converted<RealOf<T>>(sum)) : converted<T>(sum);
        if (hermitian && row > column)
            y[column * columns + row] = conjugate(converted<T>(sum));
    }
};

} // namespace kernels
