/* Along which lines of a grid, and with what weight on each, one-dimensional differences make up a derivative. */
#ifndef OPS_GRID_DIRECTIONS_H
#define OPS_GRID_DIRECTIONS_H

#include "geometry.h"

enum { MAX_DIRECTIONS = 7, MAX_RADIUS = 8 };

struct directions {
    int count;
    int64_t offset[MAX_DIRECTIONS][3];
    wide weight[MAX_DIRECTIONS];
};

struct directions laplace_directions(const struct grid *grid);

/* For the derivative along a Cartesian axis. Empty if the cell is too sheared to find its nearest neighbours. */
struct directions gradient_directions(const struct grid *grid, int cartesian_axis);

/* (-1)^(j+1) (R!)^2 / ((R-j)! (R+j)!), from which central differences of radius R follow. */
static inline wide central_factor(int radius, int j) {
    wide factor = -1;
    for (int i = 1; i <= j; i++)
        factor *= -(wide)(radius - i + 1) / (wide)(radius + i);
    return factor;
}

#endif
