/* The C side of python_overhead.py: prints the least microseconds per job of each way, over ROUNDS rounds of JOBS. */
#include <gridd/ops.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 8 };
enum way { QUEUED, AWAITED, FROM_HOST, WAYS };

static const double cell[3][3] = {{3, 0, 0}, {0, 4, 0}, {0, 0, 5}};
static double host[SIDE][SIDE][SIDE];

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

static bool run_job(gridd *g, enum way way, gridd_array resident) {
    const gridd_array x = way == FROM_HOST ? gridd_put(g, host, GRIDD_F64, GRIDD_SHAPE(SIDE, SIDE, SIDE)) : resident;
    const gridd_array y = gridd_laplace(g, x, cell, NULL);
    const bool done = way != FROM_HOST || gridd_get(g, y, host, sizeof host) == GRIDD_OK;
    gridd_free(g, y);
    if (way == FROM_HOST)
        gridd_free(g, x);
    return done && (way != AWAITED || gridd_wait(g, GRIDD_FOREVER) == GRIDD_OK);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: python_overhead_in_c ROUNDS JOBS\n", stderr);
        return 2;
    }
    const long rounds = strtol(argv[1], NULL, 10), jobs = strtol(argv[2], NULL, 10);
    gridd *g = gridd_connect(NULL);
    const gridd_array x = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(SIDE, SIDE, SIDE));
    bool done = true;
    for (enum way way = QUEUED; way < WAYS; way++) {
        double least = INFINITY;
        for (long round = 0; round < rounds && done; round++) {
            const double start = microseconds();
            for (long job = 0; job < jobs && done; job++)
                done = run_job(g, way, x);
            least = fmin(least, (microseconds() - start) / (double)jobs);
            done = done && gridd_wait(g, GRIDD_FOREVER) == GRIDD_OK;
        }
        printf("%.3f\n", least);
    }
    if (!done)
        fprintf(stderr, "%s\n", gridd_message(g));
    gridd_close(g);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
