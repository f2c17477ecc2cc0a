// Sine transforms, which cuFFT lacks, and the division of a spectrum by a symbol.
#include "common/spectra.hpp"
#include "launch.cuh"
#include "libraries.cuh"

namespace kernels::cuda {

namespace {

// On tensor cores this takes about as long as a pass or two over the data, and any length suits it.
gridd_status sine_by_matrix(kernel_call *call, const sine_task &task) {
    const int64_t n = task.n, pitch = divide_up<int64_t>(n, 16) * 16, outer = task.outer, inner = task.inner;
    auto *entries = scratch_for<double>(call, n * pitch);
    if (!entries)
        return call->error->status;
    TRY(each_item(call, "launching a sine transform", n * pitch, SineMatrix{n, pitch, entries}));
    const Matrix sines{entries, pitch};
    if (inner == 1 && task.to_front)
        return multiply(call, {GRIDD_F64, outer, n, n, {task.x, n, 0, true}, sines, {task.y, outer}});
    if (inner == 1)
        return multiply(call, {GRIDD_F64, n, outer, n, sines, {task.x, outer, 0, true}, {task.y, n}});
    const auto lines = [&](const double *data, bool in_front) {
        return in_front ? Matrix{data, outer * inner, inner} : Matrix{data, inner, n * inner};
    };
    return multiply(
        call, {GRIDD_F64, inner, n, n, lines(task.x, !task.to_front), sines, lines(task.y, task.to_front), outer});
}

// The lines of a sine_task, and their odd continuations over a whole period.
struct OddLines {
    sine_task task;
    Divisor period, n, inner;
    double *continued;
    Complex<double> *spectra;

    [[nodiscard]] __device__ int64_t position(int64_t line, int64_t i, bool in_front) const {
        const Division split = inner.divide(line);
        return (in_front ? i * task.outer + split.quotient : split.quotient * task.n + i) * task.inner +
               split.remainder;
    }
};

struct Continue : OddLines {
    __device__ void operator()(int64_t at) const {
        const Division split = period.divide(at);
        const bool is_image = split.remainder > task.n;
        const int64_t i = (is_image ? period.value - split.remainder : split.remainder) - 1;
        const double value = i >= 0 && i < task.n ? task.x[position(split.quotient, i, !task.to_front)] : 0;
        continued[at] = is_image ? -value : value;
    }
};

struct TakeSines : OddLines {
    __device__ void operator()(int64_t at) const {
        const Division split = n.divide(at);
        task.y[position(split.quotient, split.remainder, task.to_front)] =
            -spectra[split.quotient * (task.n + 2) + split.remainder + 1].im;
    }
};

gridd_status sine_by_fft(kernel_call *call, const sine_task &task) {
    const int64_t lines = task.outer * task.inner, period = 2 * (task.n + 1);
    const OddLines odd{task,
                       Divisor(period),
                       Divisor(task.n),
                       Divisor(task.inner),
                       scratch_for<double>(call, lines * period),
                       scratch_for<Complex<double>>(call, lines * (task.n + 2))};
    if (!odd.continued || !odd.spectra)
        return call->error->status;
    const fft_task transform{FFT_FROM_REAL, GRIDD_C128, 1, lines, {period, 1, 1}, false, odd.continued, odd.spectra};
    TRY(each_item(call, "launching a sine transform", lines * period, Continue{odd}));
    TRY(fft(call, &transform));
    return each_item(call, "launching a sine transform", lines * task.n, TakeSines{odd});
}

// Divisions of 64 bits would take longer than the memory.
struct ShortSymbol {
    Symbol whole;
    Divisor32 short_extent[3], short_stride[3];

    explicit ShortSymbol(const Symbol &symbol) : whole(symbol) {
        for (int c = 0; c < 3; c++) {
            short_extent[c] = Divisor32(whole.extent[c].value);
            short_stride[c] = Divisor32(whole.stride[c].value);
        }
    }

    [[nodiscard]] __device__ double reciprocal(int64_t at) const {
        return whole.reciprocal(static_cast<uint32_t>(at), short_extent, short_stride);
    }
};

template <class T, class AnySymbol>
__global__ void divide_kernel(const __grid_constant__ AnySymbol symbol, int64_t count, T *y) {
    const Stretch<sizeof(T)> stretch(count);
    T values[Stretch<sizeof(T)>::SIZE] = {};
    stretch.each([&](int k, int i) { values[k] = y[stretch.first + i]; });
    stretch.each([&](int k, int i) { y[stretch.first + i] = symbol.reciprocal(stretch.first + i) * values[k]; });
}

template <class T> gridd_status divide_as(kernel_call *call, const Symbol &symbol) {
    using Share = Stretch<sizeof(T)>;
    const auto divide = [&](const auto &by) {
        return launch_known<divide_kernel<T, std::decay_t<decltype(by)>>>(
            call, "launching a division", Share::blocks(symbol.task.count), Share::THREADS, 0, by, symbol.task.count,
            static_cast<T *>(symbol.task.y));
    };
    return call->level != KERNELS_PLAIN && symbol.task.count <= UINT32_MAX ? divide(ShortSymbol(symbol))
                                                                           : divide(symbol);
}

} // namespace

gridd_status sine(kernel_call *call, const sine_task *task) {
    constexpr int64_t LONGEST_BY_MATRIX = 1024;
    const bool by_matrix = call->level == KERNELS_FASTEST && task->n <= LONGEST_BY_MATRIX;
    call->method = by_matrix ? "matrix" : "fft";
    return by_matrix ? sine_by_matrix(call, *task) : sine_by_fft(call, *task);
}

gridd_status divide_by_symbol(kernel_call *call, const symbol_task *task) {
    HalfAngles angles{{task->axes[0], task->axes[1], task->axes[2]}, nullptr};
    angles.table = scratch_for<Complex<double>>(call, angles.count());
    if (!angles.table)
        return call->error->status;
    TRY(each_item(call, "launching a division", angles.count(), angles));
    const Symbol symbol(*task, angles.table);
    return task->dtype == GRIDD_C128 ? divide_as<Complex<double>>(call, symbol) : divide_as<double>(call, symbol);
}

} // namespace kernels::cuda
