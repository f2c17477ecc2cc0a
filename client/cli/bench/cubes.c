#include "bench/cubes.h"

#include "report.h"

#include <stdlib.h>

struct cube cube_new(int64_t side) {
    return (struct cube){side, need(calloc((size_t)(side * side * side), sizeof(double)))};
}

/* Along the middle axis of x[outer, n, inner]. */
static double *regrid_axis(const double *x, int64_t outer, int64_t n, int64_t inner, int order, bool refines) {
    static const double weights[2][6] = {{1, 0.5}, {1, 150.0 / 256, 0, -25.0 / 256, 0, 3.0 / 256}};
    const int64_t fine = refines ? 2 * n : n, length = refines ? fine : n / 2;
    double *y = need(calloc((size_t)(outer * length * inner), sizeof *y));
    for (int64_t line = 0; line < outer * fine / 2; line++) {
        const int64_t slab = line / (fine / 2), coarse = line % (fine / 2);
        for (int t = 1 - order; t < order; t++) {
            const int64_t near = (2 * coarse + t + fine) % fine;
            const double weight = weights[order == 6][abs(t)] * (refines ? 1 : 0.5);
            const double *from = x + (slab * n + (refines ? coarse : near)) * inner;
            double *to = y + (slab * length + (refines ? near : coarse)) * inner;
            for (int64_t i = 0; i < inner && weight != 0; i++)
                to[i] += weight * from[i];
        }
    }
    return y;
}

struct cube cube_regrid(struct cube x, int order, bool refines) {
    const int64_t n = x.side, m = refines ? 2 * n : n / 2;
    const int64_t outer[3] = {1, m, m * m}, inner[3] = {n * n, n, 1};
    double *at = x.at;
    for (int c = 0; c < 3; c++) {
        double *next = regrid_axis(at, outer[c], n, inner[c], order, refines);
        if (c > 0)
            free(at);
        at = next;
    }
    return (struct cube){m, at};
}

/* Moves an index into the grid, and gives the factor of the value there. */
static double fold(int64_t *i, int64_t n, enum walls walls) {
    if (*i >= 0 && *i < n)
        return 1;
    if (walls == WALLS_NONE) {
        *i += *i < 0 ? n : -n;
        return 1;
    }
    const bool vanishes = walls == WALLS_ZERO || *i == -1 || *i == n;
    *i = vanishes ? 0 : (*i < 0 ? -2 - *i : 2 * n - *i);
    return vanishes ? 0 : -1;
}

struct cube cube_laplacian(struct cube x, int radius, enum walls walls) {
    static const double weights[2][4] = {{-2, 1}, {-49.0 / 18, 3.0 / 2, -3.0 / 20, 1.0 / 90}};
    const int64_t n = x.side;
    const struct cube y = cube_new(n);
    for (int64_t inner = 1; inner <= n * n; inner *= n) {
        for (int64_t line = 0; line < cube_points(x) / inner; line++) {
            const int64_t own = line % n;
            for (int step = -radius; step <= radius; step++) {
                int64_t near = own + step;
                const double weight = weights[radius == 3][abs(step)] * fold(&near, n, walls);
                for (int64_t i = 0; i < inner; i++)
                    y.at[line * inner + i] += weight * x.at[(line - own + near) * inner + i];
            }
        }
    }
    return y;
}

void cube_absorb(double a, struct cube y, double b, struct cube x) {
    for (int64_t i = 0; i < cube_points(y); i++)
        y.at[i] = a * y.at[i] + b * x.at[i];
    free(x.at);
}
