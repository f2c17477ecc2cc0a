/* A program: a hot spot spreads over a periodic plate, by 10,000 explicit steps that the daemon runs on its own. */
#include <gridd/ops.h>

#include <math.h>
#include <stdio.h>

enum { N = 96, STEPS = 10000 };

static const double dt = 0.005, first_variance = 16;
static const double cell[3][3] = {{1, 0, 0}, {0, N, 0}, {0, 0, N}};

/* The exact solution of du/dt = Laplacian(u): a Gaussian that widens, and its nearest periodic images. */
static double temperature(int point, double time) {
    const double variance = first_variance + 2 * time;
    const int row = point / N, column = point % N;
    double sum = 0;
    for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
            sum += exp(-(pow(row + (i - 0.5) * N, 2) + pow(column + (j - 0.5) * N, 2)) / (2 * variance));
    return sum * first_variance / variance;
}

int main(void) {
    static double plate[N * N], ones[N * N];
    for (int point = 0; point < N * N; point++) {
        plate[point] = temperature(point, 0);
        ones[point] = 1;
    }

    gridd *g = gridd_connect(NULL);
    gridd_array u = gridd_put(g, plate, GRIDD_F64, GRIDD_SHAPE(1, N, N));
    gridd_laplace_options step = gridd_laplace_defaults(); /* dt * Laplacian(u) + 1 * u */
    step.alpha = dt;
    step.potential = gridd_put(g, ones, GRIDD_F64, GRIDD_SHAPE(1, N, N));

    /* A stencil cannot overwrite its input, so a round is two steps: there and back. */
    gridd_begin_program(g);
    gridd_array next = gridd_laplace(g, u, cell, &step);
    step.out = u;
    gridd_laplace(g, next, cell, &step);
    gridd_program two_steps = gridd_end_program(g);

    gridd_repeat(g, two_steps, STEPS / 2);
    if (gridd_get(g, u, plate, sizeof plate) != GRIDD_OK) {
        fprintf(stderr, "%s\n", gridd_message(g));
        gridd_close(g);
        return 1;
    }
    gridd_close(g);

    const int centre = N * N / 2 + N / 2;
    const double peak = temperature(centre, STEPS * dt);
    int wrong = 0;
    for (int point = 0; point < N * N; point++) /* Euler's method is of first order: its error is near dt / 100 */
        wrong += !(fabs(plate[point] - temperature(point, STEPS * dt)) < 1e-4 * peak);
    printf("after %d steps the centre has %.6f; exactly %.6f\n", STEPS, plate[centre], peak);
    return wrong != 0;
}
