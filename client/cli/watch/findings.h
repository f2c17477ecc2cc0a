/* What `gridctl doctor` finds, step by step. */
#ifndef GRIDCTL_FINDINGS_H
#define GRIDCTL_FINDINGS_H

#include <jansson.h>
#include <stdbool.h>

/* Jobs still run after a warning, but not after a problem. */
enum verdict { FINE, WARNING, PROBLEM };

struct findings {
    json_t *steps;
    bool quiet; /* else each is printed as it is found, since a later step may hang in a driver */
    enum verdict worst;
};

/* `remedy` may be NULL. */
void note(struct findings *findings, const char *step, enum verdict verdict, const char *remedy, const char *format,
          ...) __attribute__((format(printf, 5, 6)));

/* Whether CUDA offers this process a GPU that gridd supports. If not, notes why, with `verdict`. */
bool examine_gpus(struct findings *findings, enum verdict verdict);

#endif
