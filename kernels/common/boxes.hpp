// Where on the grid the points of a box lie.
#pragma once

#include "divisor.hpp"
#include "turns.hpp"

namespace kernels {

struct BoxPoint {
    int64_t at;            // in a grid, or -1 beyond a wall
    int64_t run;           // of the box's points from this one on, that many follow it on the grid or are beyond too
    Complex<double> phase; // by which the continued grid differs there
};

struct BoxGrid {
    Divisor n[3];
    bool periodic[3], phased = false;
    double kpoint[3];

    explicit BoxGrid(const boxes_task &task) {
        for (int c = 0; c < 3; c++) {
            n[c] = Divisor(task.n[c]);
            periodic[c] = task.periodic[c];
            kpoint[c] = task.kpoint[c];
            phased |= kpoint[c] != 0;
        }
    }

    [[nodiscard]] HOST_DEVICE int64_t points() const { return n[0].value * n[1].value * n[2].value; }

    // Of a part of a box that lies so many periods beyond its corner's.
    [[nodiscard]] HOST_DEVICE Complex<double> phase_of(const box &of, const int64_t (&periods)[3]) const {
        const Complex<double> own = narrow<Complex<double>>(of.phase);
        if (!phased || (periods[0] | periods[1] | periods[2]) == 0)
            return own;
        return own * turned_by(turns_of(kpoint[0], periods[0]) + turns_of(kpoint[1], periods[1]) +
                               turns_of(kpoint[2], periods[2]));
    }

    [[nodiscard]] HOST_DEVICE BoxPoint locate(const box &of, int64_t point) const {
        const int64_t row = point / of.size[2], plane = row / of.size[1];
        const int64_t in_box[3] = {plane, row - plane * of.size[1], point - row * of.size[2]};
        int64_t at = 0, periods[3] = {}, to_edge = 0;
        bool inside = true;
        for (int c = 0; c < 3; c++) {
            int64_t i = of.corner[c] + in_box[c];
            if (periodic[c] && i >= n[c].value) {
                const Division division = n[c].divide(i);
                periods[c] = division.quotient;
                i = division.remainder;
            }
            inside &= i >= 0 && i < n[c].value;
            at = inside ? at * n[c].value + i : 0;
            to_edge = i < 0 ? -i : n[c].value - i;
        }
        const int64_t rest = of.size[2] - in_box[2];
        return {inside ? at : -1, to_edge > 0 && to_edge < rest ? to_edge : rest, phase_of(of, periods)};
    }
};

} // namespace kernels
