#include "files/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_BYTES = 6, LONGEST_HEADER = 65535, HEADER_ALIGNMENT = 64, LONGEST_WORD = 32 };

static const char magic[] = "\x93NUMPY";
static const char native_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';

/* gridd's own come first, in the order of their numbers. */
static const struct npy_type types[] = {
    {"i4", 4, GRIDD_I32, NPY_NATIVE}, {"i8", 8, GRIDD_I64, NPY_NATIVE}, {"f4", 4, GRIDD_F32, NPY_NATIVE},
    {"f8", 8, GRIDD_F64, NPY_NATIVE}, {"c8", 8, GRIDD_C64, NPY_NATIVE}, {"c16", 16, GRIDD_C128, NPY_NATIVE},
    {"b1", 1, GRIDD_I32, NPY_BOOL},   {"i1", 1, GRIDD_I32, NPY_I1},     {"i2", 2, GRIDD_I32, NPY_I2},
    {"u1", 1, GRIDD_I32, NPY_U1},     {"u2", 2, GRIDD_I32, NPY_U2},     {"u4", 4, GRIDD_I64, NPY_U4},
    {"u8", 8, GRIDD_I64, NPY_U8},     {"f2", 2, GRIDD_F32, NPY_F2}};

struct parser {
    const char *path;
    const char *at;
};

static void skip_spaces(struct parser *parser) {
    while (isspace((unsigned char)*parser->at))
        parser->at++;
}

static bool take(struct parser *parser, const char *token) {
    skip_spaces(parser);
    const bool found = strncmp(parser->at, token, strlen(token)) == 0;
    if (found)
        parser->at += strlen(token);
    return found;
}

static bool take_quoted(struct parser *parser, char word[LONGEST_WORD]) {
    skip_spaces(parser);
    const char quote = *parser->at;
    const char *end = quote == '\'' || quote == '"' ? strchr(parser->at + 1, quote) : NULL;
    if (!end || end - parser->at > LONGEST_WORD)
        return false;
    snprintf(word, LONGEST_WORD, "%.*s", (int)(end - parser->at - 1), parser->at + 1);
    parser->at = end + 1;
    return true;
}

static outcome expected(const struct parser *parser, const char *what) {
    return fail("%s: damaged .npy header: expected %s at \"%.*s\"", parser->path, what,
                (int)strnlen(parser->at, LONGEST_WORD), parser->at);
}

static outcome parse_dtype(struct parser *parser, struct npy_header *header) {
    char descr[LONGEST_WORD] = "";
    if (take(parser, "["))
        return fail("%s: a structured dtype is not supported; save each field by itself", parser->path);
    if (!take_quoted(parser, descr))
        return expected(parser, "a dtype");
    header->swapped = descr[0] == (native_order == '<' ? '>' : '<');
    const char *code = descr[0] && strchr("<>=|", descr[0]) ? descr + 1 : descr;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (strcmp(code, types[i].code) == 0) {
            header->type = types[i];
            return DONE;
        }
    }
    return fail("%s: dtype '%s' is not supported; convert it with astype() to int32, int64, float32, float64, "
                "complex64 or complex128",
                parser->path, descr);
}

static outcome parse_order(struct parser *parser, struct npy_header *header) {
    header->fortran_order = take(parser, "True");
    return header->fortran_order || take(parser, "False") ? DONE : expected(parser, "True or False");
}

static outcome shape_overflows(const char *path) {
    return fail("%s: the shape is too large: the array's size overflows 64 bits", path);
}

static outcome parse_shape(struct parser *parser, struct npy_header *header) {
    gridd_shape *shape = &header->shape;
    if (!take(parser, "("))
        return expected(parser, "a shape");
    for (bool more = true; !take(parser, ")"); more = take(parser, ",")) {
        if (!more || !isdigit((unsigned char)*parser->at))
            return expected(parser, "the shape's next extent, 0 or more, or its end");
        if (shape->rank == GRIDD_MAX_RANK)
            return fail("%s: the shape has more than %d axes; merge some with reshape()", parser->path, GRIDD_MAX_RANK);
        char *end;
        errno = 0;
        shape->extent[shape->rank++] = strtoll(parser->at, &end, 10);
        if (errno)
            return shape_overflows(parser->path);
        parser->at = *end == 'L' ? end + 1 : end; /* as Python 2 wrote it */
    }
    return DONE;
}

static outcome parse_dictionary(struct parser *parser, struct npy_header *header) {
    struct {
        const char *key;
        outcome (*parse)(struct parser *, struct npy_header *);
        bool seen;
    } fields[] = {{"descr", parse_dtype, false}, {"fortran_order", parse_order, false}, {"shape", parse_shape, false}};
    const size_t field_count = sizeof fields / sizeof *fields;

    if (!take(parser, "{"))
        return expected(parser, "{");
    for (bool more = true; !take(parser, "}"); more = take(parser, ",")) {
        char key[LONGEST_WORD];
        if (!more || !take_quoted(parser, key) || !take(parser, ":"))
            return expected(parser, "the next key or }");
        size_t i = 0;
        while (i < field_count && strcmp(key, fields[i].key) != 0)
            i++;
        if (i == field_count || fields[i].seen)
            return fail("%s: damaged .npy header: unknown or repeated key '%s'", parser->path, key);
        fields[i].seen = true;
        if (fields[i].parse(parser, header) != DONE)
            return FAILED;
    }
    for (size_t i = 0; i < field_count; i++)
        if (!fields[i].seen)
            return fail("%s: damaged .npy header: it lacks '%s'", parser->path, fields[i].key);
    skip_spaces(parser);
    return *parser->at ? expected(parser, "its end") : DONE;
}

static outcome read_header_part(const char *path, FILE *file, void *part, size_t bytes) {
    if (fread(part, 1, bytes, file) == bytes)
        return DONE;
    return fail("%s: %s", path, ferror(file) ? strerror(errno) : "truncated: the file ends inside its .npy header");
}

static outcome read_magic(const char *path, FILE *file) {
    char start[MAGIC_BYTES] = "";
    const size_t bytes = fread(start, 1, MAGIC_BYTES, file);
    if (ferror(file))
        return fail("%s: %s", path, strerror(errno));
    if (bytes == 0)
        return fail("%s: the file is empty", path);
    if (memcmp(start, "PK", 2) == 0)
        return fail("%s: this is an archive such as .npz, not a .npy file; unzip it", path);
    return memcmp(start, magic, bytes) == 0 ? DONE : fail("%s: not a .npy file; write it with numpy.save", path);
}

static outcome read_header_length(const char *path, FILE *file, size_t *length) {
    unsigned char version[2];
    unsigned char digits[4] = {0};
    if (read_magic(path, file) != DONE || read_header_part(path, file, version, sizeof version) != DONE)
        return FAILED;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return fail("%s: .npy version %d.%d is not supported; 1.0, 2.0 and 3.0 are", path, version[0], version[1]);
    if (read_header_part(path, file, digits, version[0] == 1 ? 2 : 4) != DONE)
        return FAILED;
    *length = digits[0] | (size_t)digits[1] << 8 | (size_t)digits[2] << 16 | (size_t)digits[3] << 24;
    if (*length > LONGEST_HEADER)
        return fail("%s: the .npy header claims %zu bytes; the limit is %d", path, *length, LONGEST_HEADER);
    return DONE;
}

outcome read_npy_header(const char *path, FILE *file, struct npy_header *header) {
    size_t length = 0;
    if (read_header_length(path, file, &length) != DONE)
        return FAILED;
    char *text = need(calloc(length + 1, 1));
    *header = (struct npy_header){0};
    outcome result = read_header_part(path, file, text, length);
    if (result == DONE)
        result = parse_dictionary(&(struct parser){path, text}, header);
    free(text);
    return result == DONE && gridd_array_bytes(header->type.dtype, &header->shape) < 0 ? shape_overflows(path) : result;
}

void write_npy_header(FILE *file, gridd_dtype dtype, const gridd_shape *shape) {
    char text[128 + 24 * GRIDD_MAX_RANK];
    size_t length = (size_t)snprintf(text, sizeof text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                                     native_order, types[dtype - GRIDD_I32].code);
    for (int axis = 0; axis < shape->rank; axis++)
        length +=
            (size_t)snprintf(text + length, sizeof text - length, "%s%" PRId64, axis ? ", " : "", shape->extent[axis]);
    length += (size_t)snprintf(text + length, sizeof text - length, "%s), }", shape->rank == 1 ? "," : "");

    /* Spaces and a newline pad the header, so that the elements are aligned for readers that map the file. */
    const size_t before = MAGIC_BYTES + 4;
    const size_t padded = (before + length + HEADER_ALIGNMENT) / HEADER_ALIGNMENT * HEADER_ALIGNMENT - before;
    const unsigned char version_and_length[] = {1, 0, (unsigned char)padded, (unsigned char)(padded >> 8)};
    fputs(magic, file);
    fwrite(version_and_length, sizeof version_and_length, 1, file);
    fprintf(file, "%-*s\n", (int)padded - 1, text);
}
