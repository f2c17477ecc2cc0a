#include "words.h"
#include "op.h"

#include <inttypes.h>
#include <string.h>

void words_add(struct words *list, const char *word) {
    const size_t used = strlen(list->text);
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s", used ? ", " : "", word);
}

struct words shape_words(const gridd_shape *shape) {
    struct words extents = {0}, words;
    for (int axis = 0; axis < shape->rank; axis++) {
        (void)snprintf(words.text, sizeof words.text, "%" PRId64, shape->extent[axis]);
        words_add(&extents, words.text);
    }
    (void)snprintf(words.text, sizeof words.text, "[%.120s]", extents.text);
    return words;
}

struct words dtype_words(unsigned dtypes) {
    struct words list = {0};
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++)
        if (dtype_in(dtype, dtypes))
            words_add(&list, gridd_dtype_name(dtype));
    return list;
}

struct words choice_words(const char *const *choices) {
    struct words list = {0};
    for (; *choices; choices++)
        words_add(&list, *choices);
    return list;
}

struct words size_words(size_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    struct words words;
    (void)snprintf(words.text, sizeof words.text, "%.4g %s", amount, units[unit]);
    return words;
}
