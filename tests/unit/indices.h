/* Index arrays for scatter and gather, with the cell of each point worked out from the definition. */
#ifndef UNIT_INDICES_H
#define UNIT_INDICES_H

#include "numbers.h"

enum order { RANDOM, SORTED, NEARLY_SORTED, DESCENDING, RUNS, ONE_CELL, CROWDED, ORDERS };

struct index_case {
    int64_t points;
    int64_t extent[4]; /* as many as there are axes, then zeros */
    enum order order;
    enum out_of_range rule;
    bool wide_index; /* int64 */
    int strays;      /* about how many points lie outside the grid */
};

struct indices {
    struct index_map map; /* its index is on the host */
    int64_t *cell;        /* of each point, or -1 if it is left out */
    int64_t first_stray;  /* or -1 */
    gridd_status status;  /* of a scatter or gather */
    char words[160];
};

/* Picks the order, the rule, the index's type and whether there are strays. */
struct index_case random_index_case(int64_t points, int64_t cells);
/* Turns the case's one axis into several with about as many cells. */
void split_axes(struct index_case *test, int axes);

struct indices make_indices(const struct index_case *test);
void free_indices(struct indices *indices);
struct guarded put_index(struct device *device, const struct indices *indices, bool shifted);

#endif
