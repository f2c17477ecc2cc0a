// Atomic forms of the reductions, for every element type. Subtraction is the addition of negated values.
#pragma once

#include "common/reductions.hpp"
#include "words.cuh"

namespace kernels::cuda {

// Which instructions an update may use. sm_90 adds a float2 addition and a 16-byte swap, for global memory.
enum class Atomics { PORTABLE, SM90 };

// For what has no instruction. A value that would change nothing, as most do in a minimum, costs only the read.
template <class Reduction, class T> __device__ __forceinline__ void combine_by_swapping(T *cell, T value) {
    using Bits = Word<sizeof(T)>;
    auto *word = reinterpret_cast<Bits *>(cell);
    for (Bits seen = *static_cast<volatile Bits *>(word);;) {
        const Bits expected = seen, wanted = from_bits<Bits>(Reduction::combine(from_bits<T>(expected), value));
        if (wanted == expected || (seen = atomicCAS(word, expected, wanted)) == expected)
            return;
    }
}

constexpr unsigned LOCK_COUNT = 16384;
static __device__ unsigned cell_locks[LOCK_COUNT];

__device__ inline void multiply_under_lock(Complex<double> *cell, Complex<double> value) {
    unsigned *lock = &cell_locks[reinterpret_cast<uintptr_t>(cell) / sizeof *cell % LOCK_COUNT];
    auto *parts = reinterpret_cast<volatile double *>(cell);
    for (bool done = false; !done;) {
        if (atomicCAS(lock, 0, 1) != 0)
            continue;
        __threadfence();
        const Complex<double> product = Complex<double>{parts[0], parts[1]} * value;
        parts[0] = product.re;
        parts[1] = product.im;
        __threadfence();
        atomicExch(lock, 0);
        done = true;
    }
}

// In global memory only.
__device__ inline void multiply_wide(Complex<double> *cell, Complex<double> value, [[maybe_unused]] Atomics atomics) {
#if __CUDA_ARCH__ >= 900
    if (atomics == Atomics::SM90) {
        const auto *parts = reinterpret_cast<volatile double *>(cell);
        Complex<double> seen{parts[0], parts[1]}, expected;
        do {
            expected = seen;
            seen = atomicCAS(cell, expected, expected * value);
        } while (!same_bits(seen, expected));
        return;
    }
#endif
    multiply_under_lock(cell, value);
}

// A complex sum is atomic in each part, which is all that a sum needs.
template <class T> __device__ __forceinline__ void atomic_add(T *cell, T value, [[maybe_unused]] Atomics atomics) {
#if __CUDA_ARCH__ >= 900
    if constexpr (std::is_same_v<T, Complex<float>>) {
        if (atomics == Atomics::SM90) {
            atomicAdd(reinterpret_cast<float2 *>(cell), make_float2(value.re, value.im));
            return;
        }
    }
#endif
    if constexpr (is_complex<T>) {
        atomicAdd(&cell->re, value.re);
        atomicAdd(&cell->im, value.im);
    } else if constexpr (std::is_integral_v<T>) {
        atomicAdd(reinterpret_cast<Word<sizeof(T)> *>(cell), static_cast<Word<sizeof(T)>>(value));
    } else {
        atomicAdd(cell, value);
    }
}

// Floating minima and maxima are swapped in: comparing their bits as integers loses a NaN of the wrong sign.
template <class Reduction, class T> __device__ __forceinline__ void atomic_combine(T *cell, T value, Atomics atomics) {
    using Signed = std::conditional_t<sizeof(T) == 4, int, long long>;
    if constexpr (std::is_same_v<Reduction, Add>)
        atomic_add(cell, value, atomics);
    else if constexpr (std::is_integral_v<T> && std::is_same_v<Reduction, Least>)
        atomicMin(reinterpret_cast<Signed *>(cell), static_cast<Signed>(value));
    else if constexpr (std::is_integral_v<T> && std::is_same_v<Reduction, Greatest>)
        atomicMax(reinterpret_cast<Signed *>(cell), static_cast<Signed>(value));
    else if constexpr (sizeof(T) == 16)
        multiply_wide(cell, value, atomics);
    else
        combine_by_swapping<Reduction>(cell, value);
}

} // namespace kernels::cuda
