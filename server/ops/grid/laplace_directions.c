/* Takes the shortest of the 13 lines through a point's neighbours until their second differences add up to a
 * Laplacian. docs/operations.md has the rule. */
#include "directions.h"
#include "vectors.h"

#include <math.h>

enum { CANDIDATES = 13, MOMENTS = 6 };

struct candidate {
    int64_t offset[3];
    wide length; /* squared, were all steps of length 1 */
};

static void sort_candidates(const struct grid *grid, struct candidate *sorted) {
    struct grid angles = *grid;
    for (int c = 0; c < 3; c++)
        for (int v = 0; v < 3; v++)
            angles.step[c][v] /= sqrtl(dot(grid->step[c], grid->step[c], 3));
    for (int i = 0; i < CANDIDATES; i++) {
        const int code = CANDIDATES + 1 + i; /* in base 3, the triples above (0, 0, 0) in lexicographic order */
        struct candidate next = {.offset = {code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1}};
        wide vector[3];
        grid_vector(&angles, next.offset, vector);
        next.length = dot(vector, vector, 3);
        int place = i;
        for (; place > 0 && sorted[place - 1].length > next.length + 1e-9L; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = next;
    }
}

static bool add_moments(struct basis *basis, const wide r[3], wide tolerance) {
    const wide moments[MOMENTS] = {r[0] * r[0], r[1] * r[1], r[2] * r[2], r[1] * r[2], r[0] * r[2], r[0] * r[1]};
    return basis_extend(basis, moments, tolerance);
}

struct directions laplace_directions(const struct grid *grid) {
    struct candidate candidates[CANDIDATES];
    sort_candidates(grid, candidates);

    /* Whether moments are independent does not depend on the cell, so it is decided on the exact integers. */
    struct basis integers = {.dimension = MOMENTS}, cartesian = {.dimension = MOMENTS};
    struct directions found = {0};
    wide parts[MOMENTS] = {0};
    for (int i = 0; i < CANDIDATES; i++) {
        const int64_t *offset = candidates[i].offset;
        wide vector[3];
        grid_vector(grid, offset, vector);
        if (!add_moments(&integers, (wide[]){(wide)offset[0], (wide)offset[1], (wide)offset[2]}, 1e-6L) ||
            !add_moments(&cartesian, vector, 0))
            continue;
        memcpy(found.offset[found.count++], offset, sizeof found.offset[0]);
        wide residual[MOMENTS] = {1, 1, 1, 0, 0, 0};
        basis_project_out(&cartesian, residual, parts);
        if (found.count >= 3 && dot(residual, residual, MOMENTS) < 1e-14L)
            break;
    }
    for (int d = found.count - 1; d >= 0; d--) {
        for (int later = d + 1; later < found.count; later++)
            parts[d] -= cartesian.parts[later][d] * found.weight[later];
        found.weight[d] = parts[d] / cartesian.parts[d][d];
    }
    return found;
}
