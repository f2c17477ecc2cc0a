/* What the cells of a line look like, from which titles, headers and rows are told apart. */
#ifndef GRIDCTL_TABLE_CENSUS_H
#define GRIDCTL_TABLE_CENSUS_H

#include "files/table_rows.h"

bool is_number(struct cell cell);

/* Also true of what was meant as a number, but is broken or missing. */
bool is_like_number(struct cell cell);

struct census {
    size_t numbers, number_bytes, others, words; /* `words` are the others that look nothing like a number */
    bool rules;                                  /* it has only dashes, as under a header */
    bool has_clump;                              /* of numbers with nothing between them, as in 100.00200.00 */
};

struct census count_cells(const struct row *row);

/* Whether the cells from `first` on are 0, 1, 2, ...: the names that pandas gives to columns that have none. */
bool counts_up(const struct row *row, size_t first);

#endif
