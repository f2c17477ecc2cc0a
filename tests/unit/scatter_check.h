/* Checking a device's answer to a scatter.
 *
 * The values are chosen so that no sum or product rounds, in whatever order it is formed. So answers are compared
 * exactly, and one lost update among millions shows. */
#ifndef UNIT_SCATTER_CHECK_H
#define UNIT_SCATTER_CHECK_H

#include "indices.h"

enum flavour {
    ORDINARY,
    NOT_FINITE, /* some values and cells are infinite, or NaN of either sign */
    ZEROS,      /* all are zeros of either sign */
    WIDENED,    /* int32 values are added into int64 */
    COUNTS      /* the same, without values */
};

struct scatter_case {
    struct index_case index;
    enum reduction reduction;
    gridd_dtype dtype;
    int64_t features;
    enum flavour flavour;
    bool shifted; /* the arrays are aligned only to their elements */
};

/* Runs the case at every level, and reports wrong answers. */
void check_scatter(const struct scatter_case *test);

#endif
