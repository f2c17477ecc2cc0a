/* Cutting the lines of a table into cells. */
#ifndef GRIDCTL_TABLE_ROWS_H
#define GRIDCTL_TABLE_ROWS_H

#include "files/numerals.h"
#include "files/text.h"

enum { MOST_COLUMNS = 1 << 20, MOST_COLUMNS_WITH_REPEATS = 4096, LONGEST_QUOTE = 1 << 16 };

/* Without the blanks and quotes around it. */
struct cell {
    const char *at, *end;
};

enum row_fault { ROW_SOUND, ROW_BAD_QUOTE, ROW_TOO_WIDE };

/* Starts as zeros, serves for many lines, and the holder frees `cells`. */
struct row {
    struct cell *cells;
    size_t count;
    size_t filled; /* the count without the empty cells at the end */
    size_t room;
    size_t line;
    enum row_fault fault; /* it lies in the cell after the last */
};

/* Reads the row at the cursor, and moves on to the next. The separator ' ' is any run of spaces and tabs; with it,
 * Fortran's repeat counts are expanded and numbers that run together are parted. */
void split_row(struct cursor *cursor, char separator, struct row *row);

/* Where the text of the comment begins that fills the line at the cursor, or NULL if it is none. */
const char *comment_text(const struct cursor *cursor);

/* Moves past comments and lines that have nothing but separators. False at the end of the file. */
bool skip_to_row(struct cursor *cursor);

/* An empty cell beyond the row's end. */
static inline struct cell cell_at(const struct row *row, size_t column) {
    return column < row->count ? row->cells[column] : (struct cell){NULL, NULL};
}

static inline bool is_empty(struct cell cell) {
    return cell.at == cell.end;
}

#endif
