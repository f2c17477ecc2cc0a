#include "files/table_cells.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_GROUPED = 64 };

/* The end of digits in groups of three, as in 12,345,678; NULL if the cell does not begin so. */
static const char *skip_groups(struct cell cell, char mark) {
    const char *digits = cell.at + is_sign(*cell.at), *first_mark = skip_digits(digits, cell.end), *at = first_mark;
    if (at == digits || at - digits > 3 || *digits == '0')
        return NULL;
    while (at < cell.end && *at == mark && skip_digits(at + 1, cell.end) - at == 4)
        at += 4;
    return at > first_mark ? at : NULL;
}

static bool parse_grouped(struct cell cell, char decimal, struct number *number) {
    const char mark = decimal == ',' ? '.' : ',';
    const char *groups_end = skip_groups(cell, mark);
    char text[LONGEST_GROUPED];
    size_t length = 0;
    if (!groups_end || cell.end - cell.at > LONGEST_GROUPED)
        return false;
    for (const char *c = cell.at; c < cell.end; c++)
        if (c >= groups_end || *c != mark)
            text[length++] = *c;
    return parse_number(text, text + length, true, number) && number->mark != mark;
}

bool read_cell(struct cell_reader *reader, const struct row *row, size_t column, struct number *number) {
    const struct cell cell = cell_at(row, column);
    if (is_empty(cell))
        return false;
    const bool parsed = parse_number(cell.at, cell.end, true, number);
    if (reader->decimal)
        return (parsed && (!number->mark || number->mark == reader->decimal)) ||
               parse_grouped(cell, reader->decimal, number);
    struct mark_use *use = !parsed || !number->mark ? NULL : number->mark == ',' ? &reader->comma : &reader->point;
    if (use && !use->is_decimal) {
        if (!use->first.line)
            use->first = sight(row, column);
        use->is_decimal = skip_groups(cell, number->mark) != cell.end;
    }
    return parsed;
}

outcome complain_of(const char *path, struct sighting sighting, const char *complaint) {
    const struct cell cell = sighting.cell;
    if (is_empty(cell))
        return fail("%s: line %zu, column %zu: the cell is empty; fill it in, with nan if the value is missing", path,
                    sighting.line, sighting.column + 1);
    return fail("%s: line %zu, column %zu: \"%.*s\" %s", path, sighting.line, sighting.column + 1,
                quoted_length(cell.at, cell.end), cell.at, complaint);
}

static const char *fault_of(const struct cell_reader *reader, struct cell cell) {
    struct number number;
    if (memmem(cell.at, (size_t)(cell.end - cell.at), "**", 2))
        return "is what Fortran writes for a number that does not fit its format; write the table again with a wider "
               "one";
    if (parse_number(cell.at, cell.end, true, &number))
        return "does not have the decimal mark that --decimal gives";
    if (!reader->decimal && parse_grouped(cell, '.', &number))
        return "seems to have commas between thousands; if so, add --decimal point";
    if (!reader->decimal && parse_grouped(cell, ',', &number))
        return "seems to have points between thousands; if so, add --decimal comma";
    if (is_digit(*cell.at) || is_sign(*cell.at))
        return "is not a number, or is too large; mend it, or pick other columns as FILE:COLUMNS";
    return "is not a number; mend it, pick other columns as FILE:COLUMNS, or pass over a title with --skip-lines";
}

outcome refuse_cell(const struct cell_reader *reader, const struct row *row, size_t column) {
    const struct cell cell = cell_at(row, column);
    return complain_of(reader->path, sight(row, column), is_empty(cell) ? "" : fault_of(reader, cell));
}

/* Semicolons come from the countries that put points between thousands. Elsewhere a point is taken for what it seems.
 */
outcome check_marks(const struct cell_reader *reader, char separator) {
    const struct mark_use *point = &reader->point, *comma = &reader->comma;
    if (point->first.line && comma->first.line) {
        const bool point_is_later = point->first.cell.at > comma->first.cell.at;
        char *complaint =
            new_text("has a %s, but line %zu has a number with a %s; use one decimal mark, or if the other "
                     "parts thousands, name it with --decimal point or --decimal comma",
                     point_is_later ? "point" : "comma", (point_is_later ? comma : point)->first.line,
                     point_is_later ? "comma" : "point");
        complain_of(reader->path, (point_is_later ? point : comma)->first, complaint);
        free(complaint);
        return FAILED;
    }
    const struct mark_use *use = comma->first.line ? comma : separator == ';' && point->first.line ? point : NULL;
    if (!use || use->is_decimal)
        return DONE;
    return complain_of(
        reader->path, use->first,
        "could have decimals or thousands; name the decimal mark with --decimal point or --decimal comma");
}
