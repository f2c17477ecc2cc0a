/* Finds a grid point's Voronoi neighbours, and weights first differences toward them into a Cartesian derivative.
 * docs/operations.md has the rule. The work is done in a basis of the shortest steps, where those neighbours have
 * coordinates of -1, 0 and 1 however sheared the cell is. */
#include "directions.h"
#include "vectors.h"

#include <math.h>

enum { MAX_ROUNDS = 1000 };
static const wide MAX_OFFSET = 0x1p40L;

struct lattice {
    int64_t offset[3][3]; /* of each short step, on the array's axes */
    wide vector[3][3];
};

static void combine(const struct lattice *lattice, const int64_t coordinates[3], int64_t offset[3]) {
    for (int c = 0; c < 3; c++)
        offset[c] = coordinates[0] * lattice->offset[0][c] + coordinates[1] * lattice->offset[1][c] +
                    coordinates[2] * lattice->offset[2][c];
}

/* Adds `a` and `b` times the other two steps to step i, if that shortens it. */
static bool shorten(const struct grid *grid, struct lattice *lattice, int i, wide a, wide b) {
    int64_t offset[3];
    wide vector[3];
    for (int c = 0; c < 3; c++) {
        const wide sum = (wide)lattice->offset[i][c] + a * (wide)lattice->offset[(i + 1) % 3][c] +
                         b * (wide)lattice->offset[(i + 2) % 3][c];
        if (!(fabsl(sum) <= MAX_OFFSET))
            return false;
        offset[c] = (int64_t)sum;
    }
    grid_vector(grid, offset, vector);
    if (!(dot(vector, vector, 3) < (1 - 1e-12L) * dot(lattice->vector[i], lattice->vector[i], 3)))
        return false;
    memcpy(lattice->offset[i], offset, sizeof offset);
    memcpy(lattice->vector[i], vector, sizeof vector);
    return true;
}

static wide nearest_multiple(const wide *vector, const wide *along) {
    return roundl(dot(vector, along, 3) / dot(along, along, 3));
}

/* Minkowski's reduction. */
static bool find_short_steps(const struct grid *grid, struct lattice *lattice) {
    *lattice = (struct lattice){.offset = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    memcpy(lattice->vector, grid->step, sizeof lattice->vector);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        bool shorter = false;
        for (int i = 0; i < 3; i++) {
            const wide *own = lattice->vector[i];
            shorter |= shorten(grid, lattice, i, -nearest_multiple(own, lattice->vector[(i + 1) % 3]), 0);
            shorter |= shorten(grid, lattice, i, 0, -nearest_multiple(own, lattice->vector[(i + 2) % 3]));
            for (int signs = 0; signs < 4; signs++)
                shorter |= shorten(grid, lattice, i, signs & 1 ? -1 : 1, signs & 2 ? -1 : 1);
        }
        if (!shorter)
            return true;
    }
    return false;
}

/* Finds the shortest triple whose odd coordinates are the bits of `odd`. False if another, not its opposite, ties. */
static bool only_shortest(const struct grid *grid, const struct lattice *lattice, int odd, int64_t shortest[3]) {
    wide least = INFINITY, runner_up = INFINITY;
    for (int code = 63; code < 125; code++) { /* in base 5, one of each opposite pair with coordinates -2 to 2 */
        const int64_t coordinates[3] = {code / 25 - 2, code / 5 % 5 - 2, code % 5 - 2};
        if (((coordinates[0] & 1) | (coordinates[1] & 1) << 1 | (coordinates[2] & 1) << 2) != odd)
            continue;
        int64_t offset[3];
        wide vector[3];
        combine(lattice, coordinates, offset);
        grid_vector(grid, offset, vector);
        const wide length = dot(vector, vector, 3);
        runner_up = fminl(runner_up, fmaxl(least, length));
        if (length < least) {
            least = length;
            memcpy(shortest, coordinates, sizeof coordinates);
        }
    }
    /* A short step always has a face, though beside a step 10^5 times shorter it seems to tie. */
    const bool is_short_step = odd == 1 || odd == 2 || odd == 4;
    return is_short_step || runner_up > (1 + 1e-9L) * least;
}

struct neighbours {
    struct directions directions;
    int64_t coordinates[MAX_DIRECTIONS][3];
};

/* The least u with sum of u[d] * coordinates[d] = target, among the neighbours that move along array axis c. */
static void least_solution(const struct neighbours *neighbours, int c, const wide target[3], wide u[MAX_DIRECTIONS]) {
    struct basis rows = {.dimension = neighbours->directions.count};
    wide amounts[3];
    for (int i = 0; i < 3; i++) {
        wide row[MAX_DIRECTIONS];
        for (int d = 0; d < rows.dimension; d++)
            row[d] = neighbours->directions.offset[d][c] ? (wide)neighbours->coordinates[d][i] : 0;
        if (!basis_extend(&rows, row, 1e-6L))
            continue;
        const int last = rows.count - 1;
        amounts[last] = (target[i] - dot(rows.parts[last], amounts, last)) / rows.parts[last][last];
        for (int d = 0; d < rows.dimension; d++)
            u[d] += amounts[last] * rows.unit[last][d];
    }
}

struct directions gradient_directions(const struct grid *grid, int cartesian_axis) {
    struct lattice lattice;
    struct neighbours neighbours = {0};
    struct directions *found = &neighbours.directions;
    if (!find_short_steps(grid, &lattice))
        return *found;
    for (int odd = 1; odd < 8; odd++) {
        if (!only_shortest(grid, &lattice, odd, neighbours.coordinates[found->count]))
            continue;
        combine(&lattice, neighbours.coordinates[found->count], found->offset[found->count]);
        found->count++;
    }

    wide dual[3][3], short_dual[3][3];
    dual_vectors((const wide *const[]){grid->step[0], grid->step[1], grid->step[2]}, dual);
    dual_vectors((const wide *const[]){lattice.vector[0], lattice.vector[1], lattice.vector[2]}, short_dual);
    for (int c = 0; c < 3; c++) {
        wide target[3], u[MAX_DIRECTIONS] = {0};
        for (int i = 0; i < 3; i++)
            target[i] = dot(dual[c], short_dual[i], 3);
        least_solution(&neighbours, c, target, u);
        for (int d = 0; d < found->count; d++)
            found->weight[d] += grid->step[c][cartesian_axis] * u[d];
    }
    return *found;
}
