/* `gridctl bench`. */
#ifndef GRIDCTL_BENCH_H
#define GRIDCTL_BENCH_H

#include "session.h"
#include "words.h"

outcome bench_command(struct words *words, const struct destination *destination);

#endif
