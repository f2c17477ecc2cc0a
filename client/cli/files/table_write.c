#include "files/table.h"

#include "files/numerals.h"
#include "progress.h"

#include <ctype.h>

enum { ELEMENTS_BETWEEN_REPORTS = 1 << 12 };

struct form {
    char separator;
    int index_columns; /* an array of three or more axes has a row for each element, led by its indices */
    size_t values;     /* in a row */
    bool splits_complex;
};

/* A program's array may have any name, and none may break the header. */
static void write_name(const char *name, FILE *stream) {
    if (!isalpha((unsigned char)*name))
        putc('_', stream);
    for (; *name; name++)
        putc(isalnum((unsigned char)*name) ? *name : '_', stream);
}

static void write_header(const struct array_file *file, const struct form *form, FILE *stream) {
    const size_t parts = form->splits_complex ? 2 : 1;
    if (form->separator == ' ')
        fputs("# ", stream);
    for (int axis = 0; axis < form->index_columns; axis++)
        fprintf(stream, "i%d%c", axis, form->separator);
    for (size_t i = 0; i < form->values * parts; i++) {
        write_name(file->name, stream);
        if (file->array.shape.rank == 2)
            fprintf(stream, "%zu", i / parts);
        if (form->splits_complex)
            fputs(i % 2 ? "_im" : "_re", stream);
        putc(i + 1 < form->values * parts ? form->separator : '\n', stream);
    }
}

static void write_indices(const gridd_shape *shape, int64_t *indices, char separator, FILE *stream) {
    for (int axis = 0; axis < shape->rank; axis++)
        fprintf(stream, "%lld%c", (long long)indices[axis], separator);
    for (int axis = shape->rank - 1; axis >= 0 && ++indices[axis] == shape->extent[axis]; axis--)
        indices[axis] = 0;
}

static void write_value(const struct array_file *file, const struct form *form, size_t position, FILE *stream) {
    const struct host_array *array = &file->array;
    const int digits = file->options.digits;
    const bool single = dtype_in(array->dtype, SINGLES);
    if (form->splits_complex)
        fprintf(stream, "%s%c%s", format_real(part_at(array, position, PART_REAL), single, digits).text,
                form->separator, format_real(part_at(array, position, PART_IMAG), single, digits).text);
    else
        fputs(format_element(array, position, digits).text, stream);
}

void write_table(const struct array_file *file, FILE *stream) {
    const gridd_shape *shape = &file->array.shape;
    const size_t count = host_array_elements(&file->array);
    struct form form = {' ', shape->rank > 2 ? shape->rank : 0, 1, false};
    if (has_suffix(file->path, ".csv") || has_suffix(file->path, ".tsv")) {
        form.separator = has_suffix(file->path, ".csv") ? ',' : '\t';
        form.splits_complex = dtype_in(file->array.dtype, COMPLEXES);
    }
    if (shape->rank == 2 && count > 0)
        form.values = (size_t)shape->extent[1];
    if (form.separator != ' ' || form.index_columns)
        write_header(file, &form, stream);
    int64_t indices[GRIDD_MAX_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        if (i % ELEMENTS_BETWEEN_REPORTS == 0 && (ferror(stream) || !show_progress((double)i / (double)count)))
            return;
        if (form.index_columns)
            write_indices(shape, indices, form.separator, stream);
        write_value(file, &form, i, stream);
        putc((i + 1) % form.values ? form.separator : '\n', stream);
    }
}
