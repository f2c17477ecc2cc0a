/* The numbers in a table's cells, and the question whether a point or a comma is their decimal mark. */
#ifndef GRIDCTL_TABLE_CELLS_H
#define GRIDCTL_TABLE_CELLS_H

#include "files/table_rows.h"

/* A cell, for a message. */
struct sighting {
    struct cell cell;
    size_t line, column; /* the column counts from 0 */
};

/* What has been seen of one mark. */
struct mark_use {
    struct sighting first; /* its line is 0 if there is none */
    bool is_decimal;       /* in some number it cannot be a separator of thousands */
};

struct cell_reader {
    const char *path;
    char decimal; /* as the user said, or 0 */
    struct mark_use point, comma;
};

/* False, and silent, if the cell holds no number. */
bool read_cell(struct cell_reader *reader, const struct row *row, size_t column, struct number *number);

/* Says why read_cell failed. */
outcome refuse_cell(const struct cell_reader *reader, const struct row *row, size_t column);

/* Refuses a table, once it is read, whose marks might mean something else. */
outcome check_marks(const struct cell_reader *reader, char separator);

/* Prints "PATH: line L, column C: "CELL" COMPLAINT". */
outcome complain_of(const char *path, struct sighting sighting, const char *complaint);

static inline struct sighting sight(const struct row *row, size_t column) {
    return (struct sighting){cell_at(row, column), row->line, column};
}

#endif
