/* JSON as people type it and Python prints it, with the line of every key. */
#ifndef GRIDCTL_LOOSE_JSON_H
#define GRIDCTL_LOOSE_JSON_H

#include "files/numerals.h"
#include "files/text.h"

#include <jansson.h>

struct document {
    json_t *root;
    json_t *lines;
};

/* Takes comments, trailing commas, single quotes, keys without quotes, tuples, True, None, NaN, 1d-3 and 1+2j. A
 * mistake is reported through blame_line. Free the document whatever the outcome. */
outcome parse_document(struct bytes text, struct document *document);
void free_document(struct document *document);

/* The line of a key of one of the document's objects, or with NULL that of the object's opening brace; else 0. */
size_t line_of(const struct document *document, const json_t *object, const char *key);

/* A new value: [re, im] if the number is complex, and "nan", "inf" or "-inf" if JSON has no number for it. NULL for a
 * complex number that is not finite. */
json_t *json_from_number(const struct number *number);

#endif
