/* Lists, shapes and sizes as they appear in messages. Results are values: `FAIL(..., "%s", shape_words(s).text)`. */
#ifndef OPS_WORDS_H
#define OPS_WORDS_H

#include <gridd/types.h>

struct words {
    char text[384];
};

/* Appends to a list that commas separate. What does not fit is cut. */
void words_add(struct words *list, const char *word);

struct words shape_words(const gridd_shape *shape);
struct words dtype_words(unsigned dtypes);
struct words choice_words(const char *const *choices);
struct words size_words(size_t bytes);

#endif
