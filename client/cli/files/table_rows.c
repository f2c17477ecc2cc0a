#include "files/table_rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static void add_cell(struct row *row, const char *at, const char *end) {
    if (row->count == row->room) {
        if (row->room == MOST_COLUMNS) {
            row->fault = ROW_TOO_WIDE;
            return;
        }
        row->room = row->room ? 2 * row->room : 16;
        row->cells = need(realloc(row->cells, row->room * sizeof *row->cells));
    }
    row->cells[row->count++] = (struct cell){at, end};
    if (at < end)
        row->filled = row->count;
}

static const char *trim_end(const char *at, const char *end) {
    while (end > at && is_blank(end[-1]))
        end--;
    return end;
}

/* A spreadsheet puts #N/A, #DIV/0! or their like in its own language where it has no value, and #### where one does
 * not fit. Such a row must not vanish as a comment. */
static bool is_spreadsheet_error(const char *at, const char *end) {
    const char *word = ++at;
    while (at < end && *at == '#')
        at++;
    if (at > word)
        return at - word > 1 && end - at > 1 && strchr(",;\t", *at) && (is_digit(at[1]) || is_sign(at[1]));
    while (at < end && (isupper((unsigned char)*at) || *at == '/' || *at == '0' || (*at & 0x80)))
        at++;
    const size_t length = (size_t)(at - word);
    if ((length == 3 && memcmp(word, "N/", 2) == 0) || (length == 2 && memcmp(word, "NV", 2) == 0))
        return true;
    return length >= 3 && at < end && (*at == '!' || *at == '?');
}

static bool begins_comment(const char *at, const char *end) {
    if (*at == '#')
        return !is_spreadsheet_error(at, end);
    return *at == '!' || *at == '%' || (*at == '/' && end - at > 1 && at[1] == '/');
}

/* After a number, % is a per cent sign. */
static bool ends_row(const char *at, const char *end) {
    return at == end || is_line_end(*at) || (*at != '%' && begins_comment(at, end));
}

const char *comment_text(const struct cursor *cursor) {
    const char *at = skip_blanks(cursor->at, cursor->end);
    if (at == cursor->end || !begins_comment(at, cursor->end))
        return NULL;
    for (const char mark = *at; at < cursor->end && *at == mark;)
        at++;
    return at;
}

/* A lone "" is a row: pandas writes it for a missing value in a single column. */
static bool line_is_void(const struct cursor *cursor) {
    bool quotes = false, separators = false;
    for (const char *at = cursor->at; at < cursor->end && !is_line_end(*at); at++) {
        if (*at == '"')
            quotes = true;
        else if (*at == ',' || *at == ';' || *at == '\t' || *at == '|')
            separators = true;
        else if (*at != ' ')
            return false;
    }
    return separators || !quotes;
}

bool skip_to_row(struct cursor *cursor) {
    while (cursor->at < cursor->end && (line_is_void(cursor) || comment_text(cursor)))
        next_line(cursor);
    return cursor->at < cursor->end;
}

/* Inside, a doubled quote stands for one, and lines may end. */
static void take_quoted(struct cursor *cursor, struct row *row) {
    const char *start = cursor->at + 1, *at = start;
    size_t lines = 0;
    for (; at < cursor->end && at - start < LONGEST_QUOTE; at++) {
        lines += *at == '\n';
        if (*at != '"')
            continue;
        at++;
        if (at == cursor->end || *at != '"') {
            start = skip_blanks(start, at - 1);
            add_cell(row, start, trim_end(start, at - 1));
            cursor->at = at;
            cursor->line += lines;
            return;
        }
    }
    row->fault = ROW_BAD_QUOTE;
}

/* The end of a bracket that opens at `at`, as around a complex number or a unit; `at` itself if there is none. */
static const char *skip_bracket(const char *at, const char *end) {
    enum { LONGEST_BRACKET = 100 };
    if (at == end || (*at != '(' && *at != '['))
        return at;
    for (const char *c = at; c < end && c - at < LONGEST_BRACKET && !is_line_end(*c); c++)
        if (*c == (*at == '(' ? ')' : ']'))
            return c + 1;
    return at;
}

static void take_separated(struct cursor *cursor, char separator, struct row *row) {
    const char *start = cursor->at, *at = start, *end = cursor->end;
    if (at < end && *at == '(')
        at = skip_bracket(at, end);
    for (; at < end && *at != separator && !is_line_end(*at); at++) {
        if (*at == ' ' && (is_digit(*start) || is_sign(*start) || *start == '.') && ends_row(at + 1, end))
            break;
    }
    add_cell(row, start, trim_end(start, at));
    cursor->at = at;
}

static void split_at_separators(struct cursor *cursor, char separator, struct row *row) {
    for (;; cursor->at++) {
        while (cursor->at < cursor->end && is_blank(*cursor->at) && *cursor->at != separator)
            cursor->at++;
        if (cursor->at < cursor->end && *cursor->at == '"')
            take_quoted(cursor, row);
        else
            take_separated(cursor, separator, row);
        while (cursor->at < cursor->end && *cursor->at == ' ')
            cursor->at++;
        if (row->fault || ends_row(cursor->at, cursor->end))
            return;
        if (*cursor->at != separator) {
            row->count--;
            row->fault = ROW_BAD_QUOTE;
            return;
        }
    }
}

/* 3*0.5 is three cells. */
static bool add_repeated(struct row *row, const char *at, const char *end) {
    const char *star = skip_digits(at, end);
    struct number count, value;
    if (star == end || *star != '*' || !parse_number(at, star, false, &count) || count.re < 1 ||
        !parse_number(star + 1, end, false, &value))
        return false;
    if ((double)row->count + count.re > MOST_COLUMNS_WITH_REPEATS)
        row->fault = ROW_TOO_WIDE;
    for (size_t i = 0; (double)i < count.re && !row->fault; i++)
        add_cell(row, star + 1, end);
    return true;
}

/* 1-2.25 is two cells. One must have a point, unlike the parts of a date. */
static bool add_run_together(struct row *row, const char *at, const char *end) {
    const size_t count = row->count, filled = row->filled;
    bool has_point = false;
    for (struct number number; at && at < end;) {
        const char *after = scan_real(at, end, false, &number);
        add_cell(row, at, after ? after : end);
        has_point |= number.mark == '.';
        at = after && (after == end || *after == '-') ? after : NULL;
    }
    if (at && has_point)
        return true;
    row->count = count;
    row->filled = filled;
    return false;
}

/* Digits, points and letters all come after the minus sign, so most bytes take one comparison. */
static void take_word(struct cursor *cursor, struct row *row) {
    const char *start = cursor->at, *end = cursor->end, *at = skip_bracket(start, end);
    bool plain = true;
    for (; at < end; at++) {
        if (*at > '-')
            continue;
        if (is_blank(*at) || is_line_end(*at))
            break;
        if (*at == '*' || (*at == '-' && at > start && (is_digit(at[-1]) || at[-1] == '.')))
            plain = false;
    }
    const char *unit = isalpha((unsigned char)*start) ? skip_blanks(at, end) : end;
    if (end - unit > 1 && isalpha((unsigned char)unit[1]) && skip_bracket(unit, end) > unit)
        at = skip_bracket(unit, end); /* "mass (kg)" is one name */
    if (plain || !(add_repeated(row, start, at) || add_run_together(row, start, at)))
        add_cell(row, start, at);
    cursor->at = at;
}

static void split_at_blanks(struct cursor *cursor, struct row *row) {
    while (!row->fault && !ends_row(cursor->at = skip_blanks(cursor->at, cursor->end), cursor->end)) {
        if (*cursor->at == '"')
            take_quoted(cursor, row);
        else
            take_word(cursor, row);
    }
}

void split_row(struct cursor *cursor, char separator, struct row *row) {
    *row = (struct row){.cells = row->cells, .room = row->room, .line = cursor->line};
    if (separator == ' ')
        split_at_blanks(cursor, row);
    else
        split_at_separators(cursor, separator, row);
    next_line(cursor);
}
