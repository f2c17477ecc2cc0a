/* Real cubic grids of unit spacing on the host, for checking the multigrid rows. */
#ifndef GRIDCTL_BENCH_CUBES_H
#define GRIDCTL_BENCH_CUBES_H

#include <stdbool.h>
#include <stdint.h>

struct cube {
    int64_t side;
    double *at; /* which the caller frees */
};

struct cube cube_new(int64_t side);

static inline int64_t cube_points(struct cube cube) {
    return cube.side * cube.side * cube.side;
}

/* Periodic, of order 2 or 6. */
struct cube cube_regrid(struct cube x, int order, bool refines);

enum walls { WALLS_NONE, WALLS_MIRROR, WALLS_ZERO };

/* Of radius 1 or 3. */
struct cube cube_laplacian(struct cube x, int radius, enum walls walls);

/* y = a * y + b * x. Frees x. */
void cube_absorb(double a, struct cube y, double b, struct cube x);

#endif
