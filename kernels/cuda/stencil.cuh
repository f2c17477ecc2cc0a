// What the stencil kernels share.
#pragma once

#include "words.cuh"

namespace kernels::cuda {

// A task's arrays and factors, in its own type.
template <class T> struct Operands {
    const T *x, *y_in;
    T *y;
    const void *potential;
    bool complex_potential, phased;
    T alpha, beta;
    T phases[27]; // for -1, 0 or 1 periods along z, y and x, at 9 z + 3 y + x + NO_WRAP

    static constexpr int NO_WRAP = 13;

    explicit Operands(const stencil_task &task)
        : x(static_cast<const T *>(task.x)), y_in(static_cast<const T *>(task.y_in)), y(static_cast<T *>(task.y)),
          potential(task.potential), complex_potential(task.complex_potential), phased(false),
          alpha(narrow<T>(task.alpha)), beta(narrow<T>(task.beta)) {
        std::fill(std::begin(phases), std::end(phases), narrow<T>({1, 0}));
        for (int i = 0; is_complex<T> && i < 27; i++) {
            const int periods[3] = {i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1};
            Complex<double> phase{1, 0};
            for (int c = 0; c < 3; c++)
                if (periods[c] != 0 && task.periodic[c])
                    phase = phase * Complex<double>{task.phase[c].re, periods[c] * task.phase[c].im};
            phases[i] = narrow<T>({phase.re, phase.im});
            phased |= phase.re != 1 || phase.im != 0;
        }
    }

    // Writes y[at], given the stencil's sum and x there. `in_grid` is the point's position in its grid.
    __device__ __forceinline__ void finish(int64_t at, int64_t in_grid, T sum, T centre) const {
        T result = alpha * sum;
        if (is_complex<T> && potential && complex_potential)
            result = result + static_cast<const T *>(potential)[in_grid] * centre;
        else if (potential)
            result = result + static_cast<const RealOf<T> *>(potential)[in_grid] * centre;
        store_once(y + at, y_in ? result + beta * y_in[at] : result);
    }
};

// -1, 0 or 1: how many periods an index lies outside an axis of n points.
template <class Index> __device__ __forceinline__ int periods_beyond(Index i, Index n) {
    return i < 0 ? -1 : static_cast<int>(i >= n);
}

// weight * value + sum, for a real or complex weight, in fused steps.
template <class Weight, class T> __device__ __forceinline__ T multiply_add(Weight weight, T value, T sum) {
    if constexpr (is_complex<Weight>)
        return multiply_add(weight.re, value, multiply_add(weight.im, T{-value.im, value.re}, sum));
    else if constexpr (is_complex<T>)
        return {multiply_add(weight, value.re, sum.re), multiply_add(weight, value.im, sum.im)};
    else
        return fma(weight, value, sum);
}

template <class Weight, class T>
__device__ __forceinline__ Pack<T> multiply_add(Weight weight, const Pack<T> &value, Pack<T> sum) {
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++)
        sum.at[i] = multiply_add(weight, value.at[i], sum.at[i]);
    return sum;
}

// Each runs the task if its method suits it; `*ran` tells.
template <class T> gridd_status stencil_by_lines(kernel_call *call, const stencil_task &task, bool *ran);
gridd_status stencil_by_tiles(kernel_call *call, const stencil_task &task, bool *ran);
gridd_status stencil_if_small(kernel_call *call, const stencil_task &task, bool *ran);

template <class T> gridd_status load_stencil_lines(const Device &device, error *failure);
gridd_status load_stencil_small(error *failure);
gridd_status load_stencil_tiled(const Device &device, error *failure);

// Copies the task's terms to the device.
gridd_status upload_terms(kernel_call *call, const stencil_task &task, const stencil_term **terms);

} // namespace kernels::cuda
