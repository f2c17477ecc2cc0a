/* The ten lowest states of a particle in the well V = r^2 / 2, by a preconditioned block eigensolver (LOBPCG). The wave
 * functions stay on the device: until the end, nothing larger than a band-by-band matrix comes back. */
#include "ritz.h"

#include <gridd/ops.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 31, RADIUS = 8, MOST_ITERATIONS = 300 };
enum { STATES, CORRECTIONS, DIRECTIONS }; /* the blocks of the basis */

#define SIDE 10.0 /* bohr, between the walls */

static const double cell[3][3] = {{SIDE, 0, 0}, {0, SIDE, 0}, {0, 0, SIDE}};
#define SET_WALLS(options) ((options).boundary[0] = (options).boundary[1] = (options).boundary[2] = "zero")

static gridd *g;

/* Three blocks of grids in one array, and a view of each. */
struct blocks {
    gridd_array all, block[3];
};

static struct blocks new_blocks(void) {
    struct blocks blocks = {.all = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(MOST_VECTORS, N, N, N))};
    for (int64_t k = 0; k < 3; k++)
        blocks.block[k] = gridd_view(g, blocks.all, k * BANDS, BANDS);
    return blocks;
}

/* Frees the array. A failure of any earlier call shows here. */
static void fetch(gridd_array array, void *data, size_t bytes) {
    if (gridd_get(g, array, data, bytes) != GRIDD_OK) {
        fprintf(stderr, "%s\n", gridd_message(g));
        gridd_close(g);
        exit(1);
    }
    gridd_free(g, array);
}

static void apply_hamiltonian(gridd_array potential, gridd_array x, gridd_array h_x) {
    gridd_laplace_options h = gridd_laplace_defaults();
    SET_WALLS(h);
    h.alpha = -0.5;
    h.radius = RADIUS;
    h.potential = potential;
    h.out = h_x;
    gridd_laplace(g, x, cell, &h);
}

/* The symmetric matrix of the integrals of left[i] * right[j], block by block. */
static struct matrix integrals(int blocks, const struct blocks *left, const struct blocks *right) {
    gridd_overlap_options options = gridd_overlap_defaults();
    SET_WALLS(options);
    struct matrix whole = {{{0}}};
    for (int row = 0; row < blocks; row++) {
        for (int column = 0; column <= row; column++) {
            double part[BANDS][BANDS];
            options.x2 = right->block[column];
            fetch(gridd_overlap(g, left->block[row], cell, &options), part, sizeof part);
            for (int i = row * BANDS; i < (row + 1) * BANDS; i++)
                for (int j = column * BANDS; j < (column + 1) * BANDS; j++)
                    whole.at[i][j] = whole.at[j][i] = part[i % BANDS][j % BANDS];
        }
    }
    return whole;
}

/* One block's share of the new states, added to `sum` if there is one. */
static gridd_array add_share(const struct matrix *c, const struct blocks *vectors, int block, gridd_array sum) {
    double part[BANDS][BANDS];
    for (int i = 0; i < BANDS; i++)
        for (int j = 0; j < BANDS; j++)
            part[i][j] = c->at[i][block * BANDS + j];
    const gridd_array coefficients = gridd_put(g, part, GRIDD_F64, GRIDD_SHAPE(BANDS, BANDS));
    gridd_rotate_options options = gridd_rotate_defaults();
    options.y = options.out = sum;
    options.beta = sum.handle ? 1 : 0;
    sum = gridd_rotate(g, vectors->block[block], coefficients, &options);
    gridd_free(g, coefficients);
    return sum;
}

/* The new directions are what the new states have from outside the old ones. */
static void move_on(int blocks, const struct matrix *c, const struct blocks *vectors) {
    gridd_copy_options into = gridd_copy_defaults();
    gridd_array sum = GRIDD_NO_ARRAY;
    for (int block = blocks - 1; block >= STATES; block--) {
        sum = add_share(c, vectors, block, sum);
        into.out = vectors->block[block == STATES ? STATES : DIRECTIONS];
        if (block != DIRECTIONS)
            gridd_copy(g, sum, &into);
    }
    gridd_free(g, sum);
}

/* Preconditions H x - energy * x into the corrections, and gives the largest norm that it had. */
static double correct(const struct blocks *basis, const struct blocks *h_basis, const double energies[BANDS]) {
    gridd_combine_options residual = gridd_combine_defaults();
    residual.x2 = basis->block[STATES];
    residual.b = gridd_put(g, energies, GRIDD_F64, GRIDD_SHAPE(BANDS, 1, 1, 1));
    residual.beta = -1;
    residual.out = basis->block[CORRECTIONS];
    gridd_combine(g, h_basis->block[STATES], &residual);
    gridd_free(g, residual.b);

    gridd_norm_options of_each = gridd_norm_defaults();
    of_each.last_axes = 3;
    const gridd_array norms = gridd_norm(g, residual.out, &of_each);
    double largest = 0;
    fetch(gridd_max(g, norms, NULL), &largest, sizeof largest);
    gridd_free(g, norms);

    gridd_precondition_options in_place = gridd_precondition_defaults();
    SET_WALLS(in_place);
    in_place.radius = RADIUS;
    in_place.out = residual.out;
    gridd_precondition(g, residual.out, cell, &in_place);
    return largest * pow(SIDE / (N + 1), 1.5);
}

static double squared_distance(int point) {
    const int index[3] = {point / N / N, point / N % N, point % N};
    double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += pow(SIDE * ((index[c] + 1.0) / (N + 1) - 0.5), 2);
    return sum;
}

static double grids[BANDS][N * N * N];

int main(void) {
    g = gridd_connect(NULL);
    for (int point = 0; point < N * N * N; point++)
        grids[0][point] = squared_distance(point) / 2;
    const gridd_array potential = gridd_put(g, grids, GRIDD_F64, GRIDD_SHAPE(N, N, N));

    uint32_t noise = 1;
    for (int band = 0; band < BANDS; band++)
        for (int point = 0; point < N * N * N; point++)
            grids[band][point] =
                ((noise = noise * 1664525 + 1013904223) / 0x1p32 - 0.5) * exp(-squared_distance(point) / 4);
    const struct blocks basis = new_blocks(), h_basis = new_blocks();
    gridd_set(g, basis.block[STATES], grids, sizeof grids);

    double energies[BANDS], residual = INFINITY;
    int iteration = 0;
    for (; residual > 1e-4 && iteration < MOST_ITERATIONS; iteration++) {
        const int blocks = iteration < 3 ? iteration + 1 : 3, newest = iteration == 0 ? STATES : CORRECTIONS;
        apply_hamiltonian(potential, basis.block[newest], h_basis.block[newest]);
        const struct matrix h = integrals(blocks, &basis, &h_basis), s = integrals(blocks, &basis, &basis);
        const struct matrix c = lowest_states(blocks * BANDS, &h, &s, energies);
        move_on(blocks, &c, &basis);
        move_on(blocks, &c, &h_basis);
        residual = correct(&basis, &h_basis, energies);
    }
    fetch(basis.block[STATES], grids, sizeof grids);
    printf("%d iterations on %s, to a residual of %.0e\n", iteration, gridd_device(g), residual);
    gridd_close(g);

    /* Level n has the energy n + 3/2 and (n + 1)(n + 2) / 2 states. The lowest is a Gaussian, of height pi^(-3/4). */
    const double height = fabs(grids[0][N * N * N / 2]), exact_height = pow(acos(-1), -0.75);
    bool agree = fabs(height - exact_height) < 1e-4;
    for (int band = 0; band < BANDS; band++) {
        const double exact = 1.5 + (band >= 1) + (band >= 4);
        printf("state %d: %.7f hartree, exactly %.1f\n", band, energies[band], exact);
        agree &= fabs(energies[band] - exact) < 1e-6;
    }
    printf("the lowest at the centre: %.5f, exactly %.5f\n", height, exact_height);
    return agree ? 0 : 1;
}
