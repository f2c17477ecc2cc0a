/* Short ways to read the JSON that gridd itself wrote. A field that is not there reads as "", 0 or false. */
#ifndef GRIDCTL_JSON_FIELDS_H
#define GRIDCTL_JSON_FIELDS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline const char *text_field(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double number_field(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static inline bool truth_field(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline bool field_is(const json_t *object, const char *key, const char *text) {
    return strcmp(text_field(object, key), text) == 0;
}

/* The entry of `list` whose "name" is `name`, or NULL. */
static inline const json_t *entry_named(const json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (field_is(json_array_get(list, i), "name", name))
            return json_array_get(list, i);
    return NULL;
}

static inline void print_json(const json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

#endif
