// Where a point lies on a periodic grid, and the weights that it gives the nodes around it.
#pragma once

#include "numbers.hpp"
#include "tasks/points.h"

#include <cmath>

namespace kernels {

// Along one axis: the first node that a point touches, and frac(t - width / 2), which may round to 1.
struct Location {
    int64_t first;
    double fraction;
};

// Products are rounded before anything else sees them, so that both back ends break a tie the same way.
template <int AXES> HOST_DEVICE double grid_coordinate(const placement &where, const double (&point)[AXES], int axis) {
    if (!where.is_sheared)
        return rounded_product(point[axis] - where.origin[axis], where.scale[axis][axis]);
    double sum = 0;
    for (int c = 0; c < AXES; c++)
        sum += (point[c] - where.origin[c]) * where.scale[c][axis];
    return sum;
}

// Gives a node of the axis for any t at all: one that is not finite counts as 0.
HOST_DEVICE Location locate(double t, int64_t extent, int width) {
    const auto period = static_cast<double>(extent);
    if (!(fabs(t) < period))
        t = fabs(t) <= DBL_MAX ? fmod(t, period) : 0;
    const double below = floor(t);
    Location location{static_cast<int64_t>(below) + 1 - width / 2, t - below};
    if (width % 2 != 0) {
        const bool is_low = location.fraction < 0.5;
        location.first -= is_low;
        location.fraction += is_low ? 0.5 : -0.5;
    }
    location.first += extent & -static_cast<int64_t>(location.first < 0); // common, so without a branch
    while (location.first < 0)
        location.first += extent;
    location.first -= location.first == extent ? extent : 0;
    return location;
}

// Says whether the point's coordinates are finite. Its locations are on the grid either way.
template <int AXES> HOST_DEVICE bool locate_point(const placement &where, int64_t number, Location (&at)[AXES]) {
    double point[AXES];
    bool is_finite = true;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t i = number * AXES + axis;
        point[axis] = where.dtype == GRIDD_F32 ? static_cast<const float *>(where.points)[i]
                                               : static_cast<const double *>(where.points)[i];
        is_finite &= fabs(point[axis]) <= DBL_MAX;
    }
    for (int axis = 0; axis < AXES; axis++)
        at[axis] = locate(grid_coordinate(where, point, axis), where.extent[axis], where.width);
    return is_finite;
}

// Calls `visit` with the number of axes as a constant.
template <class Visit> auto with_axes(int axes, Visit visit) {
    if (axes == 1)
        return visit(std::integral_constant<int, 1>{});
    return axes == 2 ? visit(std::integral_constant<int, 2>{}) : visit(std::integral_constant<int, 3>{});
}

// A window in the precision of the data.
template <class Real> struct Window {
    int width, terms;
    Real coefficient[WINDOW_MAX_WIDTH / 2][WINDOW_MAX_TERMS];

    Window() = default;
    explicit Window(const window &exact) : width(exact.width), terms(exact.terms) {
        for (int tap = 0; tap < WINDOW_MAX_WIDTH / 2; tap++)
            for (int k = 0; k < WINDOW_MAX_TERMS; k++)
                coefficient[tap][k] = static_cast<Real>(exact.coefficient[tap][k]);
    }

    // Never negative, where rounding would leave a little less than the 0 at a window's end.
    [[nodiscard]] HOST_DEVICE Real weight(int tap, Real fraction) const {
        const bool is_mirrored = 2 * tap >= width;
        const Real s = is_mirrored ? 1 - 2 * fraction : 2 * fraction - 1;
        const Real *c = coefficient[is_mirrored ? width - 1 - tap : tap];
        Real sum = 0;
        for (int k = terms - 1; k >= 0; k--)
            sum = sum * s + c[k];
        return sum > 0 ? sum : 0;
    }
};

} // namespace kernels
