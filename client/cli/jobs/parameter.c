#include "jobs/parameter.h"

#include <complex.h>
#include <stdlib.h>

/* How many of a list's entries are of each kind. */
struct census {
    size_t entries, integers, reals, texts, lists;
    size_t long_integers; /* those that a double might round */
};

static void count_entries(const json_t *list, struct census *census) {
    const json_int_t exact = (json_int_t)1 << 53;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        census->entries++;
        census->integers += json_is_integer(entry);
        census->reals += json_is_real(entry);
        census->texts += json_is_string(entry);
        census->lists += json_is_array(entry);
        census->long_integers += json_integer_value(entry) > exact || json_integer_value(entry) < -exact;
    }
}

static const json_t *entry_at(const json_t *list, const gridd_arg *arg, size_t i) {
    return arg->rank == 1 ? json_array_get(list, i)
                          : json_array_get(json_array_get(list, i / arg->extent[1]), i % arg->extent[1]);
}

static outcome refuse_mixture(const json_t *list, const gridd_arg *arg) {
    const bool texts = json_is_string(entry_at(list, arg, 0));
    size_t odd = 0;
    while (texts ? json_is_string(entry_at(list, arg, odd)) : json_is_number(entry_at(list, arg, odd)))
        odd++;
    char *entry = need(json_dumps(entry_at(list, arg, odd), JSON_ENCODE_ANY));
    say("%s must hold only numbers or only texts, but entry %zu is %.60s", arg->name, odd + 1, entry);
    free(entry);
    return FAILED;
}

/* Fills in the kind and data of a list or table whose extents are set. */
static outcome copy_entries(const json_t *list, const struct census *census, gridd_arg *arg) {
    const size_t count = census->entries;
    if (census->integers == count) {
        int64_t *integers = need(calloc(count + 1, sizeof *integers));
        for (size_t i = 0; i < count; i++)
            integers[i] = json_integer_value(entry_at(list, arg, i));
        arg->kind = GRIDD_ARG_INT;
        arg->data = integers;
    } else if (census->integers + census->reals == count) {
        if (census->long_integers)
            return fail("%s mixes real numbers with integers that a real cannot hold; write all as one kind",
                        arg->name);
        double *reals = need(calloc(count, sizeof *reals));
        for (size_t i = 0; i < count; i++)
            reals[i] = json_number_value(entry_at(list, arg, i));
        arg->kind = GRIDD_ARG_REAL;
        arg->data = reals;
    } else if (census->texts == count) {
        const char **texts = (const char **)need(calloc(count, sizeof *texts));
        for (size_t i = 0; i < count; i++)
            texts[i] = json_string_value(entry_at(list, arg, i));
        arg->kind = GRIDD_ARG_TEXT;
        arg->data = (const void *)texts;
    } else {
        return refuse_mixture(list, arg);
    }
    return DONE;
}

static outcome copy_table(const json_t *rows, gridd_arg *arg) {
    struct census census = {0};
    arg->rank = 2;
    arg->extent[1] = json_array_size(json_array_get(rows, 0));
    for (size_t i = 0; i < arg->extent[0]; i++) {
        const json_t *row = json_array_get(rows, i);
        if (json_array_size(row) != arg->extent[1])
            return fail("%s: row %zu has %zu entries, but row 1 has %zu", arg->name, i + 1, json_array_size(row),
                        arg->extent[1]);
        count_entries(row, &census);
    }
    return copy_entries(rows, &census, arg);
}

static outcome copy_reals_and_pairs(const json_t *list, gridd_arg *arg) {
    gridd_complex *numbers = need(calloc(arg->extent[0], sizeof *numbers));
    arg->kind = GRIDD_ARG_COMPLEX;
    arg->data = numbers;
    for (size_t i = 0; i < arg->extent[0]; i++) {
        json_t *entry = json_array_get(list, i);
        double re = json_number_value(entry);
        double im = 0;
        if (!json_is_number(entry) && json_unpack(entry, "[FF!]", &re, &im) != 0)
            return fail("%s: entry %zu is neither a number nor [re, im]", arg->name, i + 1);
        numbers[i] = re + im * I;
    }
    return DONE;
}

static outcome copy_list(const char *name, const json_t *list, gridd_arg *arg) {
    struct census census = {0};
    count_entries(list, &census);
    *arg = gridd_arg_list(name, GRIDD_ARG_ABSENT, NULL, census.entries);
    if (census.lists == 0)
        return copy_entries(list, &census, arg);
    return census.lists == census.entries ? copy_table(list, arg) : copy_reals_and_pairs(list, arg);
}

outcome parameter_from_json(const char *name, const json_t *value, gridd_arg *arg) {
    if (json_is_array(value))
        return copy_list(name, value, arg);
    if (json_is_object(value))
        return fail("%s must be a number, a text, true, false or a list, not an object", name);
    if (json_is_string(value))
        *arg = gridd_arg_text(name, json_string_value(value));
    else if (json_is_integer(value))
        *arg = gridd_arg_int(name, json_integer_value(value));
    else if (json_is_real(value))
        *arg = gridd_arg_real(name, json_real_value(value));
    else if (json_is_boolean(value))
        *arg = gridd_arg_bool(name, json_is_true(value));
    else
        *arg = gridd_arg_of(name, GRIDD_ARG_ABSENT);
    return DONE;
}

void free_parameter(gridd_arg *arg) {
    if (arg->rank > 0)
        free((void *)arg->data);
}
