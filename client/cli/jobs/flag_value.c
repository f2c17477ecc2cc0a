#include "jobs/parameter.h"

#include "json_fields.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

static bool is_imaginary_unit(const char *text) {
    return strcmp(text, "j") == 0 || strcmp(text, "i") == 0;
}

/* 2j and 1+2j, as [re, im]; NULL for anything else. */
static json_t *parse_complex(const char *text) {
    char *end;
    double re = 0;
    double im = strtod(text, &end);
    if (end != text && (*end == '+' || *end == '-')) {
        re = im;
        text = end;
        im = strtod(text, &end);
    }
    return end != text && is_imaginary_unit(end) && isfinite(re) && isfinite(im) ? json_pack("[ff]", re, im) : NULL;
}

/* NULL if `text` is no number. Those that JSON cannot hold become the texts that stand for them in a job file. */
static json_t *parse_number(const char *text) {
    char *end;
    errno = 0;
    const long long integer = strtoll(text, &end, 10);
    if (end != text && !*end && !errno)
        return json_integer(integer);
    errno = 0;
    const double real = strtod(text, &end);
    if (end == text || *end || (errno && isinf(real)))
        return NULL;
    if (isinf(real))
        return json_string(real < 0 ? "-inf" : "inf");
    return isnan(real) ? json_string("nan") : json_real(real);
}

static json_t *parse_entry(const json_t *param, const char *text) {
    if (field_is(param, "type", "choice"))
        return json_string_nocheck(text);
    json_t *number = parse_number(text);
    return !number && field_is(param, "type", "complex") ? parse_complex(text) : number;
}

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t\r\n");
}

static outcome parse_entries(const json_t *param, const char *text, json_t *entries) {
    char *copy = need(strdup(text));
    outcome result = DONE;
    for (char *rest = copy; rest && result == DONE;) {
        const char *word = trim(strsep(&rest, ","));
        if (json_array_append_new(entries, parse_entry(param, word)) != 0)
            result = wrong_usage("%s: \"%s\" is not a%s number; separate numbers by commas", text_field(param, "name"),
                                 word, field_is(param, "type", "complex") ? "" : " real");
    }
    free(copy);
    return result;
}

static outcome fold_into_rows(const json_t *param, const json_t *entries, json_t **table) {
    const json_t *extent = json_object_get(param, "extent");
    const size_t rows = (size_t)json_integer_value(json_array_get(extent, 0));
    const size_t columns = (size_t)json_integer_value(json_array_get(extent, 1));
    const size_t count = json_array_size(entries);
    if (rows && count != rows * columns)
        return wrong_usage("%s needs %zu numbers, as %zu rows of %zu, but has %zu", text_field(param, "name"),
                           rows * columns, rows, columns, count);
    if (columns == 0 || count % columns != 0)
        return wrong_usage("%s needs rows of %zu numbers, but has %zu in all", text_field(param, "name"), columns,
                           count);
    *table = json_array();
    for (size_t i = 0; i < count; i++) {
        if (i % columns == 0)
            json_array_append_new(*table, json_array());
        json_array_append(json_array_get(*table, i / columns), json_array_get(entries, i));
    }
    return DONE;
}

/* A comma list has no brackets, so the parameter's extent says whether it is one value, a list or a table. */
static outcome arrange(const json_t *param, json_t *entries, json_t **value) {
    const json_t *extent = json_object_get(param, "extent");
    if (json_array_size(extent) == 2)
        return fold_into_rows(param, entries, value);
    if (json_array_size(extent) == 0 && json_array_size(entries) > 1)
        return wrong_usage("%s takes one value, not a list; write numbers like 0.5 or 1+2j", text_field(param, "name"));
    const bool any_length = json_is_null(json_array_get(extent, 0));
    *value = json_incref(json_array_size(entries) == 1 && !any_length ? json_array_get(entries, 0) : entries);
    return DONE;
}

outcome json_from_flag(const json_t *param, const char *text, json_t **value) {
    if (text[strspn(text, " \t\r\n")] == '[') {
        json_error_t error;
        *value = json_loads(text, 0, &error);
        return *value ? DONE : wrong_usage("%s is not valid JSON: %s", text_field(param, "name"), error.text);
    }
    json_t *entries = json_array();
    outcome result = parse_entries(param, text, entries);
    if (result == DONE)
        result = arrange(param, entries, value);
    json_decref(entries);
    return result;
}
