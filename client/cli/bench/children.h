/* The other processes of a benchmark. Each is gridctl again, playing a role: it sets itself up, says that it is ready,
 * waits for the word to go, and reports one figure. */
#ifndef GRIDCTL_BENCH_CHILDREN_H
#define GRIDCTL_BENCH_CHILDREN_H

#include "session.h"

#include <stdio.h>
#include <sys/types.h>

#define CHILD_FLAG "role"

struct child {
    pid_t pid;
    FILE *from;
    int to;
};

/* A figure that could not be had is NAN; the child has then said why. */

void start_child(const struct destination *destination, const char *role, struct child *child);
/* The figure that came with its word that it is ready. */
double await_child(const struct child *child);
void let_child_go(const struct child *child);
/* Gives its figure, if it is wanted, and ends it. */
double finish_child(struct child *child, bool wants_figure);

/* All of the above, for one that runs alone. */
double run_child(const struct destination *destination, const char *role);

/* In the child. */
void report_ready_and_wait(double figure);

#endif
