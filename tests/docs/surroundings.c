/* What the manual's fragments of C take for granted. Each is put in place of the comment in `example`. */
#include <gridd/ops.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { bands = 2, n = 8, parts = 3, part = bands * n * n * n };

static const double cell[3][3] = {{3, 0, 0}, {0, 4, 0}, {0, 0, 5}};
static double complex waves[part], result[part], input[parts * part], output[parts * part];
static double v[n * n * n];
static const size_t bytes = sizeof waves;

static gridd *g;
static gridd_array x, y, u, in[2], out[2], index, weights, bins;
static gridd_laplace_options options, step;

static void example(void) {
    /* EXAMPLE */
}

int main(void) {
    g = gridd_connect(NULL);
    gridd_array *grids[] = {&x, &y, &u, &in[0], &in[1], &out[0], &out[1]};
    for (size_t i = 0; i < sizeof grids / sizeof *grids; i++)
        *grids[i] = gridd_zeros(g, GRIDD_C128, GRIDD_SHAPE(bands, n, n, n));
    index = gridd_put(g, (int32_t[]){2, 0, 2}, GRIDD_I32, GRIDD_SHAPE(3));
    weights = gridd_put(g, (double[]){1, 2, 3}, GRIDD_F64, GRIDD_SHAPE(3));
    bins = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(4));
    options = step = gridd_laplace_defaults();

    example();

    const gridd_status status = gridd_wait(g, GRIDD_FOREVER);
    if (status != GRIDD_OK)
        fprintf(stderr, "%s\n", gridd_message(g));
    gridd_close(g);
    return status != GRIDD_OK;
}
