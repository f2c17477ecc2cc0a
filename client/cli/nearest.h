/* The right name for a misspelt one. */
#ifndef GRIDCTL_NEAREST_H
#define GRIDCTL_NEAREST_H

#include "report.h"

#include <jansson.h>
#include <stdbool.h>

/* Whether two names differ at most in letter case, and in hyphens for underscores. */
bool same_name(const char *one, const char *other);

/* In the calls below, `names` is a list of texts or of objects with a "name", or an object whose keys are the names. */

/* The entry of `names` that is `typed`, as same_name sees it, or NULL. */
const char *known_name(const char *typed, const json_t *names);

/* The entry of `names` that `typed` most likely stands for, or NULL if none is close. */
const char *nearest_name(const char *typed, const json_t *names);

/* The end of a message: `did you mean "radius"?`, or else `there are: ...` with the names. The caller frees it. */
char *suggest_name(const char *typed, const json_t *names);

/* Prints the complaint, and the nearest of `names` to `typed`. */
outcome refuse_unknown(const char *typed, const json_t *names, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
