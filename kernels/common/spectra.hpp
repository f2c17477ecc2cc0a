// Element-wise steps around a Fourier transform. Each is a function of an element's number.
#pragma once

#include "divisor.hpp"
#include "turns.hpp"

namespace kernels {

inline int64_t last_length(const fft_task &task) {
    return task.axes == 1 ? task.n[0] : (task.axes == 2 ? task.n[1] : task.n[2]);
}

inline int64_t signal_points(const fft_task &task) {
    int64_t points = 1;
    for (int c = 0; c < task.axes; c++)
        points *= task.n[c];
    return points;
}

inline int64_t spectrum_points(const fft_task &task) {
    const int64_t last = last_length(task);
    const bool is_halved = task.kind == FFT_FROM_REAL || task.kind == FFT_TO_REAL;
    return is_halved ? signal_points(task) / last * (last / 2 + 1) : signal_points(task);
}

// Copies half a spectrum. Only the first and the middle frequency of its last axis hold both k and -k, which the
// libraries take to be conjugate without looking.
template <class T> struct HermitianPart {
    Divisor n[2], half;
    int64_t last;
    const T *x;
    T *y;

    HermitianPart(const fft_task &task, T *to)
        : half(last_length(task) / 2 + 1), last(last_length(task)), x(static_cast<const T *>(task.x)), y(to) {
        for (int c = 0; c + 1 < task.axes; c++)
            n[3 - task.axes + c] = Divisor(task.n[c]);
    }

    HOST_DEVICE void operator()(int64_t at) const {
        const Division column = half.divide(at);
        T value = x[at];
        if (column.remainder == 0 || 2 * column.remainder == last) {
            const Division row = n[1].divide(column.quotient), plane = n[0].divide(row.quotient);
            const int64_t i0 = plane.remainder ? n[0].value - plane.remainder : 0;
            const int64_t i1 = row.remainder ? n[1].value - row.remainder : 0;
            const T opposite =
                x[((plane.quotient * n[0].value + i0) * n[1].value + i1) * half.value + column.remainder];
            value = RealOf<T>{0.5} * value + RealOf<T>{0.5} * conjugate(opposite);
        }
        y[at] = value;
    }
};

// Of a sine_task, with rows `pitch` apart.
struct SineMatrix {
    int64_t n, pitch;
    double *entries;

    HOST_DEVICE void operator()(int64_t at) const {
        const int64_t period = 2 * (n + 1), product = (at / pitch + 1) * (at % pitch + 1) % period;
        entries[at] = 2 * turned_by(static_cast<double>(product) / static_cast<double>(period)).im;
    }
};

// Tabulates exp(i angle / 2) for the three axes of a spectrum, one after another. Angles lie within half a turn of 0,
// so that the small sines, on which the long waves depend, keep all their digits.
struct HalfAngles {
    spectrum_axis axes[3];
    Complex<double> *table;

    [[nodiscard]] int64_t count() const { return axes[0].extent + axes[1].extent + axes[2].extent; }

    HOST_DEVICE void operator()(int64_t at) const {
        const int c = (at >= axes[0].extent) + (at >= axes[0].extent + axes[1].extent);
        const int64_t k = at - (c > 0 ? axes[0].extent : 0) - (c > 1 ? axes[1].extent : 0) + axes[c].first;
        const int64_t period = axes[c].period;
        table[at] = turned_by(static_cast<double>(2 * k > period ? k - period : k) / static_cast<double>(2 * period));
    }
};

struct Symbol {
    symbol_task task;
    Divisor extent[3], stride[3];
    const Complex<double> *half_angles[3];
    bool along_axes; // line c is axis c, and there are no others

    Symbol(const symbol_task &given, const Complex<double> *table) : task(given), along_axes(given.line_count == 3) {
        for (int c = 0; c < 3; c++) {
            extent[c] = Divisor(task.axes[c].extent);
            stride[c] = Divisor(task.axes[c].stride);
            half_angles[c] = table;
            table += task.axes[c].extent;
            for (int other = 0; other < 3; other++)
                along_axes &= task.offset[c][other] == (c == other);
        }
    }

    // 1 / symbol, or 0.
    [[nodiscard]] HOST_DEVICE double reciprocal(int64_t at) const { return reciprocal(at, extent, stride); }

    // With copies of those divisors that are as narrow as `at`.
    template <class Index, class By>
    [[nodiscard]] HOST_DEVICE double reciprocal(Index at, const By (&extents)[3], const By (&strides)[3]) const {
        Complex<double> half[3];
        for (int c = 0; c < 3; c++)
            half[c] = half_angles[c][extents[c].divide(strides[c].divide(at).quotient).remainder];
        double sum = 0;
        if (along_axes) {
            for (int c = 0; c < 3; c++)
                sum += along_line(c, half[c].im);
        }
        for (int line = 0; !along_axes && line < task.line_count; line++) {
            Complex<double> turn{1, 0};
            for (int c = 0; c < 3; c++)
                if (task.offset[line][c] != 0)
                    turn = turn * (task.offset[line][c] > 0 ? half[c] : conjugate(half[c]));
            sum += along_line(line, turn.im);
        }
        return half[0].im == 0 && half[1].im == 0 && half[2].im == 0 ? 0 : 1 / sum;
    }

private:
    [[nodiscard]] HOST_DEVICE double along_line(int line, double sine) const {
        const double square = sine * sine;
        double sum = 0;
        for (int m = task.degree - 1; m >= 0; m--)
            sum = (sum + task.series[m]) * square;
        return task.weight[line] * sum;
    }
};

} // namespace kernels
