#include "damage.h"

#include <stdint.h>
#include <string.h>

bool damage_touches(const struct damage *damage, struct byte_range range) {
    for (int i = 0; i < damage->count && range.begin < range.end; i++)
        if (damage->at[i].begin < range.end && range.begin < damage->at[i].end)
            return true;
    return false;
}

/* The gap around the byte that was set last is never closed. */
static size_t gap_after(const struct damage *damage, int i, size_t latest) {
    const size_t begin = damage->at[i].end, end = damage->at[i + 1].begin;
    return begin <= latest && latest < end ? SIZE_MAX : end - begin;
}

static void join_closest(struct damage *damage, size_t latest) {
    int closest = 0;
    for (int i = 1; i + 1 < damage->count; i++)
        if (gap_after(damage, i, latest) < gap_after(damage, closest, latest))
            closest = i;
    damage->at[closest + 1].begin = damage->at[closest].begin;
    damage->count--;
    memmove(damage->at + closest, damage->at + closest + 1, (size_t)(damage->count - closest) * sizeof *damage->at);
}

static void append(struct damage *damage, size_t begin, size_t end) {
    if (begin < end)
        damage->at[damage->count++] = (struct byte_range){begin, end};
}

void damage_set(struct damage *damage, struct byte_range range, bool damaged) {
    if (!damaged && damage->count == 0)
        return;
    const struct damage old = *damage;
    damage->count = 0;
    for (int i = 0; i < old.count; i++)
        append(damage, old.at[i].begin, old.at[i].end < range.begin ? old.at[i].end : range.begin);
    if (damaged)
        append(damage, range.begin, range.end);
    for (int i = 0; i < old.count; i++)
        append(damage, old.at[i].begin > range.end ? old.at[i].begin : range.end, old.at[i].end);
    while (damage->count > DAMAGED_RANGES)
        join_closest(damage, range.begin);
}
