/* The parts of an array that a job or upload left half written, and that cannot be read until they are overwritten. */
#ifndef CORE_DAMAGE_H
#define CORE_DAMAGE_H

#include <stdbool.h>
#include <stddef.h>

struct byte_range {
    size_t begin, end;
};

enum { DAMAGED_RANGES = 8 }; /* beyond that many, the two closest count as one, with what lies between */

struct damage {
    int count;
    struct byte_range at[DAMAGED_RANGES + 2]; /* apart, in rising order */
};

bool damage_touches(const struct damage *damage, struct byte_range range);
void damage_set(struct damage *damage, struct byte_range range, bool damaged);

#endif
