#include "files/cube.h"

#include "files/numerals.h"
#include "progress.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double bohr_in_angstrom = 0.529177210544; /* CODATA 2022 */

struct reader {
    const char *path;
    struct cursor cursor;
    const char *line_start;
    double unit;         /* the file's unit of length, in Bohr */
    size_t values;       /* at each point */
    bool repeats_planes; /* the last plane on each axis is the first one again */
};

static void begin_next_line(struct reader *reader) {
    next_line(&reader->cursor);
    reader->line_start = reader->cursor.at;
}

/* False at the end of the file. */
static bool skip_space(struct reader *reader) {
    struct cursor *cursor = &reader->cursor;
    while ((cursor->at = skip_blanks(cursor->at, cursor->end)) < cursor->end && is_line_end(*cursor->at))
        begin_next_line(reader);
    return cursor->at < cursor->end;
}

static bool line_has_more(struct reader *reader) {
    struct cursor *cursor = &reader->cursor;
    cursor->at = skip_blanks(cursor->at, cursor->end);
    return cursor->at < cursor->end && !is_line_end(*cursor->at);
}

static outcome refuse_word(const struct reader *reader, const char *wanted) {
    const struct cursor *cursor = &reader->cursor;
    const char *end = cursor->at;
    while (end < cursor->end && !isspace((unsigned char)*end))
        end++;
    const bool stars = memchr(cursor->at, '*', (size_t)(end - cursor->at)) && end[-1] == '*';
    return fail("%s: line %zu, column %td: expected %s, but found \"%.*s\"%s", reader->path, cursor->line,
                cursor->at - reader->line_start + 1, wanted, quoted_length(cursor->at, end), cursor->at,
                stars ? "; the number did not fit its format, so write the file again with a wider one" : "");
}

/* A number that fills its field follows the last one without a space, and only its sign parts them. */
static bool take_number(struct reader *reader, struct number *number) {
    struct cursor *cursor = &reader->cursor;
    const char *after = scan_real(cursor->at, cursor->end, false, number);
    if (!after || (after < cursor->end && !is_blank(*after) && !is_line_end(*after) && !is_sign(*after)))
        return false;
    cursor->at = after;
    return true;
}

/* Reads a line of the header, whose first number is whole, and gives how many it has, or 0 if it is wrong. */
static int read_line(struct reader *reader, const char *content, int least, int most, double *numbers) {
    int count = 0;
    for (skip_space(reader); line_has_more(reader); count++) {
        const struct cursor before = reader->cursor;
        struct number number;
        if (count == most || !take_number(reader, &number) || !isfinite(number.re) ||
            (count == 0 && (number.re != floor(number.re) || fabs(number.re) > INT32_MAX))) {
            reader->cursor = before;
            refuse_word(reader, count == most ? "the end of the line" : content);
            return 0;
        }
        numbers[count] = number.re;
    }
    if (count >= least)
        return count;
    say("%s: line %zu: expected %s, but the %s ends first", reader->path, reader->cursor.line, content,
        count ? "line" : "file");
    return 0;
}

/* Every number takes a digit and something to part it from the last, so a count can be checked before it is used. */
static bool has_room_for(const struct reader *reader, double numbers) {
    return 2 * numbers <= (double)(reader->cursor.end - reader->cursor.at);
}

static outcome read_comments(struct reader *reader) {
    begin_next_line(reader);
    char *comment = need(strndup(reader->cursor.at, (size_t)(end_of_line(&reader->cursor) - reader->cursor.at)));
    char order[4] = "";
    const char *loop = strcasestr(comment, "OUTER LOOP");
    for (int i = 0; i < 3 && loop && (loop = strchr(loop, ':')); i++) {
        loop += 1 + strspn(loop + 1, " ");
        order[i] = (char)toupper((unsigned char)*loop);
    }
    reader->repeats_planes = strstr(comment, "castep2cube") != NULL;
    free(comment);
    if (strspn(order, "XYZ") == 3 && strcmp(order, "XYZ") != 0)
        return fail("%s: line 2 gives the loops in the order %s, on whose meaning programs differ; if lines 4 to 6 go "
                    "from the outer loop to the inner one, empty line 2",
                    reader->path, order);
    begin_next_line(reader);
    return DONE;
}

/* Some programs mark Angstrom on the first count alone, and some on all three. */
static outcome read_steps(struct reader *reader, struct lattice *lattice) {
    for (int c = 0; c < 3; c++) {
        double numbers[4];
        if (!read_line(reader, "a count of points and the three components of a step", 4, 4, numbers))
            return FAILED;
        if (c == 0)
            reader->unit = numbers[0] < 0 ? 1 / bohr_in_angstrom : 1;
        if (numbers[0] < 0 && reader->unit == 1)
            return fail(
                "%s: line %zu: this count is negative, which means Angstrom, but the first means Bohr; give all "
                "three one sign",
                reader->path, reader->cursor.line);
        lattice->points[c] = (int64_t)fabs(numbers[0]);
        if (lattice->points[c] <= reader->repeats_planes)
            return fail("%s: line %zu: the axis has no points", reader->path, reader->cursor.line);
        for (int v = 0; v < 3; v++)
            lattice->step[c][v] = numbers[1 + v] * reader->unit;
    }
    return DONE;
}

static outcome read_atoms(struct reader *reader, size_t count, struct cube_header *header) {
    if (!has_room_for(reader, 4 * (double)count))
        return fail("%s: truncated: line 3 announces %zu atoms, more than the file can hold", reader->path, count);
    header->atoms = need(calloc(count + 1, sizeof *header->atoms));
    for (; header->atom_count < count; header->atom_count++) {
        double numbers[5];
        const int found = read_line(reader, "an atom's number, charge and position", 4, 5, numbers);
        if (!found)
            return FAILED;
        struct atom *atom = &header->atoms[header->atom_count];
        *atom = (struct atom){.element = (int64_t)numbers[0], .charge = found == 5 ? numbers[1] : 0};
        for (int v = 0; v < 3; v++)
            atom->position[v] = numbers[found - 3 + v] * reader->unit;
    }
    return DONE;
}

static outcome take_integer(struct reader *reader, const char *content, int64_t least, int64_t *integer) {
    struct number number;
    skip_space(reader);
    const struct reader before = *reader;
    if (!take_number(reader, &number) || !number.is_integer || number.integer < least)
        return refuse_word(&before, content);
    *integer = number.integer;
    return DONE;
}

static outcome read_orbitals(struct reader *reader, struct cube_header *header) {
    int64_t count = 0;
    if (take_integer(reader, "the count of orbitals that a negative count of atoms announces", 1, &count) != DONE)
        return FAILED;
    if (!has_room_for(reader, (double)count) || (reader->values != 1 && reader->values != (size_t)count))
        return fail("%s: line %zu: %lld orbitals do not fit the file's size, or the values per point on line 3",
                    reader->path, reader->cursor.line, (long long)count);
    reader->values = header->orbital_count = (size_t)count;
    header->orbitals = need(calloc(header->orbital_count, sizeof *header->orbitals));
    for (size_t i = 0; i < header->orbital_count; i++)
        if (take_integer(reader, "an orbital's number", INT64_MIN, &header->orbitals[i]) != DONE)
            return FAILED;
    return DONE;
}

static outcome read_header(struct reader *reader, struct cube_header *header) {
    double numbers[5] = {[4] = 1};
    if (read_comments(reader) != DONE ||
        !read_line(reader, "the count of atoms and the origin, after two lines of comment", 4, 5, numbers))
        return FAILED;
    if (numbers[4] < 1 || numbers[4] > INT32_MAX || numbers[4] != floor(numbers[4]))
        return fail("%s: line %zu: the fifth number counts the values at each point, and must be 1 or more",
                    reader->path, reader->cursor.line);
    reader->values = (size_t)numbers[4];
    if (read_steps(reader, &header->lattice) != DONE || read_atoms(reader, (size_t)fabs(numbers[0]), header) != DONE)
        return FAILED;
    for (int v = 0; v < 3; v++)
        header->lattice.origin[v] = numbers[1 + v] * reader->unit;
    return numbers[0] < 0 ? read_orbitals(reader, header) : DONE;
}

/* The values of one point lie together in the file, but each makes a grid of its own. */
static outcome read_values(struct reader *reader, size_t points, double *grids) {
    const size_t count = points * reader->values;
    for (size_t point = 0; point < points; point++) {
        for (size_t value = 0; value < reader->values; value++) {
            struct number number;
            const size_t last_line = reader->cursor.line;
            if (!skip_space(reader))
                return fail("%s: truncated: the header announces %zu values, but they end after %zu, on line %zu",
                            reader->path, count, point * reader->values + value, last_line);
            if (!take_number(reader, &number))
                return refuse_word(reader, "a number");
            grids[value * points + point] = number.re;
        }
        if (point % 16384 == 0)
            show_progress((double)point / (double)points);
    }
    return skip_space(reader) ? refuse_word(reader, "no more values than the header announces") : DONE;
}

static void drop_last_planes(struct lattice *lattice, size_t grids, double *values) {
    const size_t n0 = (size_t)lattice->points[0]--, n1 = (size_t)lattice->points[1]--;
    const size_t n2 = (size_t)lattice->points[2]--;
    double *to = values;
    for (size_t row = 0; row < grids * n0 * n1; row++)
        if (row % n1 != n1 - 1 && row / n1 % n0 != n0 - 1)
            to = (double *)memmove(to, values + row * n2, (n2 - 1) * sizeof *to) + n2 - 1;
}

static gridd_shape shape_of(const struct lattice *lattice, size_t values) {
    const int64_t *n = lattice->points;
    return values == 1 ? GRIDD_SHAPE(n[0], n[1], n[2]) : GRIDD_SHAPE((int64_t)values, n[0], n[1], n[2]);
}

outcome read_cube(const char *path, struct bytes text, struct cube_header **header, struct host_array *array) {
    struct reader reader = {.path = path, .cursor = start_of(text)};
    *header = need(calloc(1, sizeof **header));
    if (read_header(&reader, *header) != DONE)
        return FAILED;
    struct lattice *lattice = &(*header)->lattice;
    *array = (struct host_array){GRIDD_F64, shape_of(lattice, reader.values), NULL};
    const double points = (double)lattice->points[0] * (double)lattice->points[1] * (double)lattice->points[2];
    if (!has_room_for(&reader, points * (double)reader.values))
        return fail("%s: truncated: the header announces a grid of %s, more than the file can hold", path,
                    shape_text(&array->shape).text);
    if (allocate_host_array(path, array) != DONE || read_values(&reader, (size_t)points, array->data) != DONE)
        return FAILED;
    if (reader.repeats_planes)
        drop_last_planes(lattice, reader.values, array->data);
    array->shape = shape_of(lattice, reader.values);
    return DONE;
}

void free_cube_header(struct cube_header *header) {
    if (header) {
        free(header->atoms);
        free(header->orbitals);
    }
    free(header);
}
