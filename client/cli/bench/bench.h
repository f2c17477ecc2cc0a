/* `gridctl bench`. */
#ifndef GRIDCTL_BENCH_H
#define GRIDCTL_BENCH_H

#include "session.h"
#include "words.h"

outcome bench_command(struct words *words, const struct destination *destination);

/* Whether a workload's name contains one of the parts of `filter`, which commas separate. */
bool is_chosen(const char *name, const char *filter);

#endif
