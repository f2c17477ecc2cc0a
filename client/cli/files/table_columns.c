#include "files/table_layout.h"

#include "nearest.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SEVERAL_COLUMNS = -2 };

struct picker {
    const char *path;
    const struct table_layout *layout;
    struct selection *selection;
    size_t room;
};

static bool is_exactly(const char *name, const char *typed) {
    return strcmp(name, typed) == 0;
}

/* "mass" finds "Mass (kg)". */
static bool is_but_for_unit(const char *name, const char *typed) {
    if (strncasecmp(name, typed, strlen(typed)) != 0)
        return false;
    const char *rest = name + strlen(typed);
    rest += strspn(rest, " ");
    return *rest == '(' || *rest == '[';
}

static int either(int found, int column) {
    return found == NO_COLUMN || found == column ? column : column == NO_COLUMN ? found : SEVERAL_COLUMNS;
}

static int column_in(const json_t *heading, const char *typed) {
    bool (*const matchers[])(const char *, const char *) = {is_exactly, same_name, is_but_for_unit};
    int found = NO_COLUMN;
    for (size_t i = 0; i < sizeof matchers / sizeof *matchers && found == NO_COLUMN; i++)
        for (size_t column = 0; column < json_array_size(heading); column++)
            if (matchers[i](json_string_value(json_array_get(heading, column)), typed))
                found = either(found, (int)column);
    return found;
}

/* The header's names count before the words of a title. Of several comments, any may be the header. */
static int column_named(const struct table_layout *layout, const char *typed) {
    const size_t count = json_array_size(layout->headings);
    int found = layout->ends_in_header ? column_in(json_array_get(layout->headings, count - 1), typed) : NO_COLUMN;
    if (found != NO_COLUMN)
        return found;
    for (size_t i = 0; i < count; i++)
        found = either(found, column_in(json_array_get(layout->headings, i), typed));
    return found;
}

bool picks_by_name(const char *typed, const char *name) {
    char *first = need(strndup(typed, strcspn(typed, "+-")));
    const bool picks = *name && (same_name(name, typed) || is_but_for_unit(name, typed) ||
                                 (*first && (same_name(name, first) || is_but_for_unit(name, first))));
    free(first);
    return picks;
}

static bool is_numeral(const char *text) {
    return *text && !text[strspn(text, "0123456789")];
}

static outcome refuse_name(const struct picker *picker, const char *typed) {
    const json_t *headings = picker->layout->headings;
    if (json_array_size(headings) == 0)
        return fail("%s: no line above line %zu has one name for each of its %zu columns, so there is no \"%s\"; pick "
                    "by number, from 1, or pass over a preamble with --skip-lines",
                    picker->path, picker->layout->start.line, picker->layout->model.filled, typed);
    const json_t *names = json_array_get(headings, json_array_size(headings) - 1);
    for (size_t i = 0; i < json_array_size(headings); i++)
        if (nearest_name(typed, json_array_get(headings, i)))
            names = json_array_get(headings, i);
    return refuse_unknown(typed, names, "%s: the header above line %zu has no column \"%.100s\"", picker->path,
                          picker->layout->start.line, typed);
}

/* A name or a number; #2 is always a number, and =2 always a name. */
static outcome find_column(const struct picker *picker, const char *typed, int *column) {
    const char *name = typed + (*typed == '='), *digits = typed + (*typed == '#');
    const int named = column_named(picker->layout, name);
    if (!is_numeral(digits)) {
        *column = named;
        if (named == SEVERAL_COLUMNS)
            return fail("%s: several columns are named \"%s\"; pick by number, from 1", picker->path, name);
        return named == NO_COLUMN ? refuse_name(picker, name) : DONE;
    }
    const unsigned long long number = strtoull(digits, NULL, 10);
    const bool exists = number >= 1 && number <= picker->layout->model.count;
    *column = exists ? (int)number - 1 : named;
    if (*column < 0)
        return fail("%s: there is no column %s; line %zu has %zu, counted from 1 (--skip-lines passes over a preamble)",
                    picker->path, digits, picker->layout->model.line, picker->layout->model.filled);
    if (named != NO_COLUMN && named != *column)
        return fail("%s: %s is the number of one column and the name of another; write #%s for the number or =%s for "
                    "the name",
                    picker->path, typed, typed, typed);
    return DONE;
}

static outcome add_pick(struct picker *picker, int re, int im) {
    struct selection *selection = picker->selection;
    if (selection->count == MOST_COLUMNS)
        return fail("%s: more than %d columns are picked", picker->path, MOST_COLUMNS);
    if (selection->count == picker->room) {
        picker->room = 2 * picker->room + 4;
        selection->picks = need(realloc(selection->picks, picker->room * sizeof *selection->picks));
    }
    selection->picks[selection->count++] = (struct pick){re, im};
    return DONE;
}

/* Two columns with `joint` between them: + makes a complex number of them, and - a range. */
static outcome add_pair(struct picker *picker, const char *typed, const char *joint) {
    char *left = need(strndup(typed, (size_t)(joint - typed)));
    int first = 0, last = 0;
    outcome result = find_column(picker, left, &first) == DONE ? find_column(picker, joint + 1, &last) : FAILED;
    free(left);
    if (result != DONE || *joint == '+')
        return result == DONE ? add_pick(picker, first, last) : result;
    if (last < first)
        return fail("%s: the range of columns %s runs backwards", picker->path, typed);
    picker->selection->keeps_axis = true;
    for (int column = first; column <= last && result == DONE; column++)
        result = add_pick(picker, column, NO_COLUMN);
    return result;
}

static outcome add_typed(struct picker *picker, const char *typed) {
    const char *joint = strchr(typed, '+') ? strchr(typed, '+') : strchr(typed, '-');
    if (joint && joint > typed && column_named(picker->layout, typed + (*typed == '=')) == NO_COLUMN)
        return add_pair(picker, typed, joint);
    int column = 0;
    return find_column(picker, typed, &column) == DONE ? add_pick(picker, column, NO_COLUMN) : FAILED;
}

/* pandas calls its index "Unnamed: 0" once it has read it back. */
static bool has_name(const struct table_layout *layout, size_t column) {
    for (size_t i = 0; i < json_array_size(layout->headings); i++) {
        const char *name = json_string_value(json_array_get(json_array_get(layout->headings, i), column));
        if (name && *name && strcmp(name, "Unnamed: 0") != 0)
            return true;
    }
    return false;
}

/* All but the unnamed ones in front, which are pandas' index, and those that hold nothing. */
static outcome add_all(struct picker *picker) {
    const struct table_layout *layout = picker->layout;
    bool in_index = json_array_size(layout->headings) > 0;
    picker->selection->must_be_empty = need(calloc(layout->model.count, sizeof(bool)));
    for (size_t column = 0; column < layout->model.count; column++) {
        const bool named = has_name(layout, column);
        in_index &= !named && column + 1 < layout->model.filled;
        if (!named && is_empty(layout->model.cells[column]))
            picker->selection->must_be_empty[column] = true;
        else if (!in_index && add_pick(picker, (int)column, NO_COLUMN) != DONE)
            return FAILED;
    }
    return DONE;
}

outcome select_columns(const char *path, const struct table_layout *layout, const json_t *columns,
                       struct selection *selection) {
    struct picker picker = {path, layout, selection, 0};
    *selection = (struct selection){0};
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (add_typed(&picker, json_string_value(json_array_get(columns, i))) != DONE)
            return FAILED;
    return selection->count ? DONE : add_all(&picker);
}

void free_selection(struct selection *selection) {
    free(selection->picks);
    free(selection->must_be_empty);
}
