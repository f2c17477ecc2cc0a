// A differences_task as a function that writes one element of y.
#pragma once

#include "divisor.hpp"

namespace kernels {

struct Differences {
    differences_task task;
    Divisor n[3];

    explicit Differences(const differences_task &given)
        : task(given), n{Divisor(given.n[0]), Divisor(given.n[1]), Divisor(given.n[2])} {}

    [[nodiscard]] int64_t count() const { return task.batch * task.n[0] * task.n[1] * task.n[2]; }

    HOST_DEVICE void operator()(int64_t at) const {
        const Division column = n[2].divide(at), row = n[1].divide(column.quotient), plane = n[0].divide(row.quotient);
        const int64_t point[3] = {plane.remainder, row.remainder, column.remainder};
        const double centre = task.x[at];
        double sum = 0;
        for (int line = 0; line < task.line_count; line++)
            for (int j = 1; j <= task.radius; j++)
                sum += task.weight[line][j - 1] * ((neighbour(plane.quotient, point, line, j) - centre) +
                                                   (neighbour(plane.quotient, point, line, -j) - centre));
        task.y[at] = sum;
    }

private:
    [[nodiscard]] HOST_DEVICE double neighbour(int64_t grid, const int64_t (&point)[3], int line, int64_t steps) const {
        int64_t at = grid;
        for (int c = 0; c < 3; c++) {
            int64_t i = point[c] + steps * task.offset[line][c];
            if ((i < 0 || i >= task.n[c]) && !task.periodic[c])
                return 0;
            if (i < 0 || i >= task.n[c])
                i = n[c].divide(i + task.radius * task.n[c]).remainder;
            at = at * task.n[c] + i;
        }
        return task.x[at];
    }
};

} // namespace kernels
