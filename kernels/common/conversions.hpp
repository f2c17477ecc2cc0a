// The functions of one element, and the step from a convert_task to one of them.
#pragma once

#include "reductions.hpp"

#include <cfloat>

namespace kernels {

template <class T> HOST_DEVICE RealOf<T> modulus(T value) {
    if constexpr (is_complex<T>) {
        const double square = squared_modulus(converted<Complex<double>>(value));
        const bool in_range = square >= DBL_MIN / DBL_EPSILON && square <= DBL_MAX; // hypot is several times as slow
        return static_cast<RealOf<T>>(in_range ? sqrt(square) : hypot(double{value.re}, double{value.im}));
    } else {
        return std::abs(value);
    }
}

template <class Integer, class Real> HOST_DEVICE Integer saturated(Real value) {
    constexpr Integer least = Extreme<true>::smallest<Integer>, most = Extreme<true>::largest<Integer>;
    if (std::isnan(value))
        return 0;
    if (value <= static_cast<Real>(least))
        return least;
    return value >= -static_cast<Real>(least) ? most : static_cast<Integer>(value);
}

template <conversion KIND, class In, class Out> struct Conversion {
    using From = In;
    using To = Out;

    static HOST_DEVICE To of(From x) {
        if constexpr (KIND == CONVERT_CONJUGATE)
            return conjugate(x);
        else if constexpr (KIND == CONVERT_IMAG_PART)
            return x.im;
        else if constexpr (KIND == CONVERT_MODULUS)
            return modulus(x);
        else if constexpr (std::is_integral_v<From>)
            return from_real<To>(static_cast<RealOf<To>>(x));
        else if constexpr (std::is_integral_v<To>)
            return saturated<To>(converted<RealOf<From>>(x));
        else
            return converted<To>(x);
    }
};

// Calls `visit` with the task's Conversion.
template <class Visit> gridd_status with_conversion(const convert_task &task, Visit visit) {
    return with_type(task.from, [&](auto from) {
        using From = decltype(from);
        if constexpr (is_complex<From>) {
            if (task.conversion == CONVERT_CONJUGATE)
                return visit(Conversion<CONVERT_CONJUGATE, From, From>{});
            if (task.conversion == CONVERT_IMAG_PART)
                return visit(Conversion<CONVERT_IMAG_PART, From, RealOf<From>>{});
        }
        if constexpr (!std::is_integral_v<From>) {
            if (task.conversion == CONVERT_MODULUS)
                return visit(Conversion<CONVERT_MODULUS, From, RealOf<From>>{});
        }
        return with_type(task.to, [&](auto to) { return visit(Conversion<CONVERT_CAST, From, decltype(to)>{}); });
    });
}

} // namespace kernels
