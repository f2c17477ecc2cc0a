#include "nearest.h"

#include "json_fields.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

enum { LONGEST_NAME = 64, LONGEST_LIST = 400, TOO_FAR = 1000 };

static int plain(char c) {
    return c == '-' ? '_' : tolower((unsigned char)c);
}

static size_t common_start(const char *one, const char *other) {
    size_t length = 0;
    while (one[length] && other[length] && plain(one[length]) == plain(other[length]))
        length++;
    return length;
}

bool same_name(const char *one, const char *other) {
    const size_t length = common_start(one, other);
    return !one[length] && !other[length];
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The fewest letters to add, drop, change or swap with their neighbours. */
static size_t edits_between(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = least(least(edits[i - 1][j], edits[i][j - 1]) + 1,
                             edits[i - 1][j - 1] + (plain(a[i - 1]) != plain(b[j - 1])));
            if (i > 1 && j > 1 && plain(a[i - 1]) == plain(b[j - 2]) && plain(a[i - 2]) == plain(b[j - 1]))
                best = least(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

/* A few slips are close, and so is a longer or shorter form of the word, as "parameters" is of "params". */
static size_t distance(const char *typed, const char *name) {
    const size_t typed_length = strlen(typed), length = strlen(name), shared = common_start(typed, name);
    if (typed_length > LONGEST_NAME || length > LONGEST_NAME)
        return TOO_FAR;
    const size_t edits = edits_between(typed, typed_length, name, length);
    const size_t shorter = least(typed_length, length), longer = typed_length + length - shorter;
    const bool close = 3 * edits <= longer || shared >= 4 || (shared == shorter && (shared >= 2 || longer == 2));
    return close ? edits : TOO_FAR;
}

/* A new list of the names as texts. */
static json_t *list_names(const json_t *names) {
    json_t *list = json_array(), *entry;
    const char *key;
    size_t i;
    json_object_foreach((json_t *)names, key, entry) {
        json_array_append_new(list, json_string_nocheck(key));
    }
    json_array_foreach(names, i, entry) {
        json_array_append(list, json_is_object(entry) ? json_object_get(entry, "name") : entry);
    }
    return list;
}

struct search {
    const char *typed, *best;
    size_t distance;
};

static void consider(struct search *search, const char *name) {
    const size_t found = distance(search->typed, name);
    if (found < search->distance)
        *search = (struct search){search->typed, name, found};
}

const char *nearest_name(const char *typed, const json_t *names) {
    struct search search = {typed, NULL, TOO_FAR};
    const char *key;
    json_t *entry;
    size_t i;
    json_object_foreach((json_t *)names, key, entry) {
        consider(&search, key);
    }
    json_array_foreach(names, i, entry) {
        consider(&search, json_is_string(entry) ? json_string_value(entry) : text_field(entry, "name"));
    }
    return search.best;
}

const char *known_name(const char *typed, const json_t *names) {
    const char *name = nearest_name(typed, names);
    return name && same_name(typed, name) ? name : NULL;
}

char *suggest_name(const char *typed, const json_t *names) {
    const char *nearest = nearest_name(typed, names);
    if (nearest)
        return new_text("did you mean \"%s\"?", nearest);
    json_t *list = list_names(names);
    char *text = new_text("there are%s", json_array_size(list) ? ":" : " none");
    bool full = false;
    for (size_t i = 0; i < json_array_size(list) && !full; i++) {
        full = strlen(text) > LONGEST_LIST;
        char *longer = new_text("%s%s %.*s", text, i ? "," : "", LONGEST_NAME,
                                full ? "..." : json_string_value(json_array_get(list, i)));
        free(text);
        text = longer;
    }
    json_decref(list);
    return text;
}

outcome refuse_unknown(const char *typed, const json_t *names, const char *format, ...) {
    char complaint[1024], *advice = suggest_name(typed, names);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    say("%s; %s", complaint, advice);
    free(advice);
    return FAILED;
}
