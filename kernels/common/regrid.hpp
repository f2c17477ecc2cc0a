// The weights and index arithmetic of restriction and interpolation, and the plain method for both.
#pragma once

#include "divisor.hpp"

namespace kernels {

constexpr int MAX_ORDER = 8;

// Of the k-th of the `order` points around a midpoint, in Lagrange's polynomial there.
HOST_DEVICE constexpr double midpoint_weight(int order, int k) {
    constexpr double weights[4][4] = {{1.0 / 2},
                                      {9.0 / 16, -1.0 / 16},
                                      {150.0 / 256, -25.0 / 256, 3.0 / 256},
                                      {1225.0 / 2048, -245.0 / 2048, 49.0 / 2048, -5.0 / 2048}};
    return weights[order / 2 - 1][k < order / 2 ? order / 2 - 1 - k : k - order / 2];
}

// What an index, perhaps many periods outside an axis, stands for: `factor` times the value at `index`.
template <class T> struct Source {
    int64_t index; // -1 where the value is 0
    T factor;
};

// One axis of the input.
template <class T> struct InputAxis {
    int64_t n;
    bool periodic;
    T phase;

    // Fine index 2 i + shift() lies on coarse index i.
    [[nodiscard]] HOST_DEVICE int shift() const { return periodic ? 0 : 1; }

    // For an index a few points outside at most.
    [[nodiscard]] HOST_DEVICE Source<T> source(int64_t i) const {
        T factor = from_real<T>(1);
        for (; periodic && i < 0; i += n)
            factor = factor * conjugate(phase);
        for (; periodic && i >= n; i -= n)
            factor = factor * phase;
        return {i >= 0 && i < n ? i : -1, factor};
    }
};

// The inputs that one output takes along an axis, before boundaries are applied.
struct RegridTaps {
    int count = 0;
    int64_t index[MAX_ORDER + 1];
    double weight[MAX_ORDER + 1];

    HOST_DEVICE RegridTaps(bool refines, int order, int shift, int64_t output) {
        const int64_t point = output + shift; // the wall is point 0
        if (!refines)
            add(2 * output + shift, 0.5);
        if (refines && point % 2 == 0) {
            add(point / 2 - shift, 1);
            return;
        }
        for (int k = 0; k < order; k++) {
            if (refines)
                add(point / 2 - shift + k - order / 2 + 1, midpoint_weight(order, k));
            else
                add(2 * (output + k) + shift - order + 1, 0.5 * midpoint_weight(order, k));
        }
    }

private:
    HOST_DEVICE void add(int64_t at, double factor) {
        index[count] = at;
        weight[count++] = factor;
    }
};

// A regrid_task in its own type. As a function, it writes one element of y.
template <class T> struct Regrid {
    bool refines, phased = false;
    int order;
    InputAxis<T> in[3];
    Divisor out[3];
    RealOf<T> beta;
    const T *x, *y_in;
    T *y;

    explicit Regrid(const regrid_task &task)
        : refines(task.refines), order(task.order), beta(static_cast<RealOf<T>>(task.beta)),
          x(static_cast<const T *>(task.x)), y_in(static_cast<const T *>(task.y_in)), y(static_cast<T *>(task.y)) {
        for (int c = 0; c < 3; c++) {
            const int64_t fine = 2 * task.n[c] + !task.periodic[c];
            in[c] = {refines ? task.n[c] : fine, task.periodic[c], narrow<T>(task.phase[c])};
            out[c] = Divisor(refines ? fine : task.n[c]);
            phased |= task.phase[c].re != 1 || task.phase[c].im != 0;
        }
    }

    [[nodiscard]] HOST_DEVICE int64_t input_points() const { return in[0].n * in[1].n * in[2].n; }
    [[nodiscard]] HOST_DEVICE int64_t output_points() const { return out[0].value * out[1].value * out[2].value; }
    [[nodiscard]] HOST_DEVICE RegridTaps taps(int c, int64_t output) const {
        return {refines, order, in[c].shift(), output};
    }

    HOST_DEVICE void operator()(int64_t at) const {
        const Division column = out[2].divide(at), row = out[1].divide(column.quotient);
        const Division plane = out[0].divide(row.quotient);
        const RegridTaps along[3] = {taps(0, plane.remainder), taps(1, row.remainder), taps(2, column.remainder)};
        const T sum = sum_from<0>(along, plane.quotient);
        y[at] = y_in ? sum + beta * y_in[at] : sum;
    }

private:
    template <int C> HOST_DEVICE T sum_from(const RegridTaps (&along)[3], int64_t outer) const {
        if constexpr (C == 3) {
            return x[outer];
        } else {
            T sum{};
            for (int k = 0; k < along[C].count; k++) {
                const Source<T> source = in[C].source(along[C].index[k]);
                if (source.index >= 0)
                    sum = sum + scaled(static_cast<RealOf<T>>(along[C].weight[k]) * source.factor,
                                       sum_from<C + 1>(along, outer * in[C].n + source.index));
            }
            return sum;
        }
    }
};

} // namespace kernels
