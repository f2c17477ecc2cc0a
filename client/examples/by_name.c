/* A job by name, as a binding or an interpreter would send it. This stencil adds each entry to its right-hand
 * neighbour, which turns one row of Pascal's triangle into the next. The rows stay on the device meanwhile. */
#include <gridd/gridd.h>

#include <stdio.h>

enum { POWER = 10 };

int main(void) {
    const int64_t offsets[2][3] = {{0, 0, -1}, {0, 0, 0}};
    const double coefficients[2] = {1, 1};
    double binomials[POWER + 1] = {1};

    gridd *g = gridd_connect(NULL);
    gridd_array row = gridd_put(g, binomials, GRIDD_F64, GRIDD_SHAPE(1, 1, POWER + 1));

    for (int step = 0; step < POWER; step++) {
        gridd_arg args[] = {
            gridd_arg_output("y", GRIDD_NO_ARRAY), /* replaced by the new array */
            gridd_arg_input("x", row),
            gridd_arg_table("offsets", GRIDD_ARG_INT, offsets, 2, 3),
            gridd_arg_list("coefficients", GRIDD_ARG_REAL, coefficients, 2),
            gridd_arg_text("boundary", "zero"),
        };
        gridd_submit(g, "stencil", args, sizeof args / sizeof *args);
        gridd_free(g, row);
        row = args[0].array;
    }

    if (gridd_get(g, row, binomials, sizeof binomials) != GRIDD_OK) {
        fprintf(stderr, "%s\n", gridd_message(g));
        gridd_close(g);
        return 1;
    }
    gridd_close(g);

    for (int k = 0; k <= POWER; k++)
        printf("%g%c", binomials[k], k < POWER ? ' ' : '\n');
    return binomials[5] == 252 ? 0 : 1;
}
