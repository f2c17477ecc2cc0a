/* Applies H = -1/2 Laplacian + V to plane waves in a constant potential. Each is an eigenfunction, so its energy is
 * known: |k|^2 / 2 + V. */
#include <gridd/ops.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>

enum { BANDS = 3, N = 32 };

static double complex waves[BANDS][N][N][N], h_waves[BANDS][N][N][N];
static double potential[N][N][N];

int main(void) {
    const double side = 10, depth = -0.75; /* bohr, hartree */
    const double cell[3][3] = {{side, 0, 0}, {0, side, 0}, {0, 0, side}};
    const double two_pi = 2 * acos(-1);

    for (int x = 0; x < N; x++)
        for (int y = 0; y < N; y++)
            for (int z = 0; z < N; z++) {
                potential[x][y][z] = depth;
                for (int band = 0; band < BANDS; band++)
                    waves[band][x][y][z] = cexp(I * two_pi * (band * x + y - z) / N);
            }

    gridd *g = gridd_connect(NULL);
    gridd_array psi = gridd_put(g, waves, GRIDD_C128, GRIDD_SHAPE(BANDS, N, N, N));

    gridd_laplace_options h = gridd_laplace_defaults();
    h.alpha = -0.5;
    h.radius = 6;
    h.potential = gridd_put(g, potential, GRIDD_F64, GRIDD_SHAPE(N, N, N));
    gridd_array h_psi = gridd_laplace(g, psi, cell, &h); /* does not wait */

    /* The one check: a failure of any call above shows here. */
    if (gridd_get(g, h_psi, h_waves, sizeof h_waves) != GRIDD_OK) {
        fprintf(stderr, "%s\n", gridd_message(g));
        gridd_close(g);
        return 1;
    }
    printf("on %s\n", gridd_device(g));
    gridd_close(g);

    bool agree = true;
    for (int band = 0; band < BANDS; band++) {
        const double energy = creal(h_waves[band][1][2][3] / waves[band][1][2][3]);
        const double exact = pow(two_pi / side, 2) * (band * band + 2) / 2 + depth;
        printf("band %d: %12.9f hartree, exactly %12.9f\n", band, energy, exact);
        agree &= fabs(energy - exact) < 1e-8;
    }
    return agree ? 0 : 1;
}
