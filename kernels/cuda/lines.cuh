// A stencil seen as whole lines through its centre, with real weights: every Laplacian, and the gradients of usual
// cells. There are 13 directions. One is z; the others are one of four tracks in the plane, with a slope of -1, 0 or 1
// along z.
#pragma once

#include "runtime.cuh"

namespace kernels::cuda {

constexpr int MAX_LINE_RADIUS = 8, TRACKS = 4, SLOPES = 3, TRACK_LINES = TRACKS * SLOPES;
constexpr int FALLING = 1, FLAT = 2, RISING = 4; // in a set of slopes, the bit of slope s is s + 1

// A track's step along y and x.
HOST_DEVICE constexpr int track_dy(int track) {
    return track == 0 ? 0 : 1;
}
HOST_DEVICE constexpr int track_dx(int track) {
    return track == 1 ? 0 : (track == 3 ? -1 : 1);
}

// Weights are indexed by the signed distance plus R.
template <class Real, int R> struct Lines {
    Real along_z[2 * R + 1]; // with the centre
    Real along_track[TRACKS][SLOPES][2 * R + 1];
    bool has_centre, has_z;
    bool is_star; // just the centre and the three axes
    bool turned;  // alpha is not real: its size is in the weights, and its phase in the operands
    int slopes[TRACKS];
};

// Puts a term on its line, and counts it there. False if it lies on none.
template <class Real, int R>
bool place_term(const stencil_term &term, double scale, Lines<Real, R> &lines, int (&counts)[TRACK_LINES + 1]) {
    const auto [dz, dy, dx] = term.offset;
    const auto weight = static_cast<Real>(scale * term.weight.re);
    if (term.weight.im != 0)
        return false;
    if (dy == 0 && dx == 0) {
        lines.along_z[R + dz] = weight;
        (dz == 0 ? lines.has_centre : lines.has_z) = true;
        counts[TRACK_LINES] += dz != 0;
        return true;
    }
    const int64_t j = dy != 0 ? dy : dx;
    for (int track = 0; track < TRACKS; track++) {
        if (dy != j * track_dy(track) || dx != j * track_dx(track) || (dz != 0 && dz != j && dz != -j))
            continue;
        const auto slope = static_cast<int>(dz / j) + 1;
        lines.along_track[track][slope][R + j] = weight;
        lines.slopes[track] |= 1 << slope;
        counts[track * SLOPES + slope]++;
        return true;
    }
    return false;
}

// A line with gaps does not count: a zero weight there would spread NaN to points that have no term on it.
template <class Real, int R> bool find_lines(const stencil_task &task, double scale, Lines<Real, R> &lines) {
    int counts[TRACK_LINES + 1] = {};
    for (int i = 0; i < task.term_count; i++)
        if (!place_term(task.terms[i], scale, lines, counts))
            return false;
    lines.is_star = lines.has_centre && lines.has_z && lines.slopes[0] == FLAT && lines.slopes[1] == FLAT &&
                    !lines.slopes[2] && !lines.slopes[3];
    return std::all_of(std::begin(counts), std::end(counts), [](int count) { return count == 0 || count == 2 * R; });
}

} // namespace kernels::cuda
