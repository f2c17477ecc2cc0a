#include "files/table_census.h"

#include <string.h>
#include <strings.h>

bool is_number(struct cell cell) {
    struct number number;
    return !is_empty(cell) && parse_number(cell.at, cell.end, true, &number);
}

bool is_like_number(struct cell cell) {
    static const char *const missing[] = {"NA", "N/A", "<NA>", "null", "none", "missing", "error", "failed", "?"};
    const size_t length = (size_t)(cell.end - cell.at);
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        if (length == strlen(missing[i]) && strncasecmp(cell.at, missing[i], length) == 0)
            return true;
    return is_empty(cell) || is_digit(*cell.at) || strchr("+-.*#", *cell.at) || is_number(cell) ||
           (length > 1 && strchr("($<>~", *cell.at) && is_digit(cell.at[1]));
}

/* A date such as 01.05.2024 has two points too, but at most two digits between them. */
static bool is_clump(struct cell cell) {
    const char *point = is_empty(cell) ? NULL : memchr(cell.at, '.', (size_t)(cell.end - cell.at));
    const char *next = point ? skip_digits(point + 1, cell.end) : cell.end;
    return next < cell.end && *next == '.' && next - point > 3;
}

struct census count_cells(const struct row *row) {
    struct census census = {.rules = true};
    for (size_t i = 0; i < row->filled; i++) {
        const struct cell cell = row->cells[i];
        const bool number = is_number(cell);
        census.numbers += number;
        census.number_bytes += number ? (size_t)(cell.end - cell.at) : 0;
        census.others += !number && !is_empty(cell);
        census.words += !is_like_number(cell);
        census.rules &= is_empty(cell) || (cell.end - cell.at > 1 && memcmp(cell.at, "--", 2) == 0);
        census.has_clump |= is_clump(cell);
    }
    return census;
}

bool counts_up(const struct row *row, size_t first) {
    for (size_t i = first; i < row->count; i++) {
        struct number number;
        const struct cell cell = row->cells[i];
        if (is_empty(cell) || !parse_number(cell.at, cell.end, false, &number) || !number.is_integer ||
            number.integer != (int64_t)(i - first))
            return false;
    }
    return row->count > first;
}
