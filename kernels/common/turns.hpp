// Points on the unit circle.
#pragma once

#include "numbers.hpp"

#include <cmath>

namespace kernels {

// exp(2 pi i turns), for about a turn at most.
HOST_DEVICE Complex<double> turned_by(double turns) {
    Complex<double> point{};
#ifdef __CUDA_ARCH__
    sincospi(2 * turns, &point.im, &point.re);
#else
    point = {cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
#endif
    return point;
}

// k * periods less whole turns, with no digit lost however many periods there are.
HOST_DEVICE double turns_of(double k, int64_t periods) {
    const double whole = rint(k * static_cast<double>(periods));
    return fma(k, static_cast<double>(periods), -whole);
}

} // namespace kernels
