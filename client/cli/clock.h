#ifndef GRIDCTL_CLOCK_H
#define GRIDCTL_CLOCK_H

#include <time.h>

/* On a clock that all processes of the machine share. */
static inline double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
