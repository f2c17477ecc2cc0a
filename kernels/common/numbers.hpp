// The element types of both back ends, and the step from a run-time dtype to one of them.
#pragma once

#include "kernels.h"

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#define HOST_DEVICE inline __attribute__((always_inline))
#endif

namespace kernels {

// Unlike std::complex it works on the GPU, and its product has no special cases for infinities.
template <class Real> struct alignas(2 * sizeof(Real)) Complex {
    Real re, im;

    friend HOST_DEVICE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
    friend HOST_DEVICE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
    friend HOST_DEVICE Complex operator-(Complex a) { return {-a.re, -a.im}; }
    friend HOST_DEVICE Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
    friend HOST_DEVICE Complex operator*(Complex a, Complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
};

template <class T> struct NumberTraits {
    using Real = T;
};
template <class T> struct NumberTraits<Complex<T>> {
    using Real = T;
};

template <class T> using RealOf = typename NumberTraits<T>::Real;
template <class T> constexpr bool is_complex = !std::is_same_v<T, RealOf<T>>;

template <class T> HOST_DEVICE T conjugate(T value) {
    if constexpr (is_complex<T>)
        value.im = -value.im;
    return value;
}

// A real T takes the real part.
template <class T> HOST_DEVICE T narrow(complex_number value) {
    if constexpr (is_complex<T>)
        return {static_cast<RealOf<T>>(value.re), static_cast<RealOf<T>>(value.im)};
    else
        return static_cast<T>(value.re);
}

template <class T> HOST_DEVICE T from_real(RealOf<T> value) {
    if constexpr (is_complex<T>)
        return {value, 0};
    else
        return value;
}

// From one floating type to another. A real To takes the real part.
template <class To, class From> HOST_DEVICE To converted(From value) {
    if constexpr (is_complex<From>)
        return narrow<To>({value.re, value.im});
    else
        return narrow<To>({value, 0});
}

// What sums of T are kept in.
template <class T>
using Wide =
    std::conditional_t<std::is_integral_v<T>, int64_t, std::conditional_t<is_complex<T>, Complex<double>, double>>;

template <class T> HOST_DEVICE RealOf<T> squared_modulus(T value) {
    if constexpr (is_complex<T>)
        return value.re * value.re + value.im * value.im;
    else
        return value * value;
}

// A real factor scales both parts alike, so that it makes no NaN of an infinity.
template <class T> HOST_DEVICE T scaled(T factor, T value) {
    if constexpr (is_complex<T>)
        if (factor.im == 0)
            return factor.re * value;
    return factor * value;
}

// The leading bytes of `from`, read as a To.
template <class To, class From> HOST_DEVICE To from_bits(const From &from) {
    static_assert(sizeof(To) <= sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

template <class Integer> HOST_DEVICE constexpr Integer divide_up(Integer a, Integer b) {
    return (a + b - 1) / b;
}

// Calls `visit` with a zero of the type that `dtype` names.
template <class Visit> auto with_floating_type(gridd_dtype dtype, Visit visit) {
    switch (dtype) {
    case GRIDD_F32:
        return visit(float{});
    case GRIDD_F64:
        return visit(double{});
    case GRIDD_C64:
        return visit(Complex<float>{});
    default:
        return visit(Complex<double>{});
    }
}

template <class Visit> auto with_type(gridd_dtype dtype, Visit visit) {
    if (dtype == GRIDD_I32)
        return visit(int32_t{});
    if (dtype == GRIDD_I64)
        return visit(int64_t{});
    return with_floating_type(dtype, visit);
}

// Room for `count` numbers, or NULL with the call's error set.
template <class T> T *scratch_for(kernel_call *call, int64_t count) {
    return static_cast<T *>(call->scratch(call, static_cast<size_t>(count) * sizeof(T)));
}

// One that a GPU does not fuse with a sum. A CPU's compiler may, unless something else needs it too.
HOST_DEVICE double rounded_product(double a, double b) {
#ifdef __CUDA_ARCH__
    return __dmul_rn(a, b);
#else
    return a * b;
#endif
}

} // namespace kernels
