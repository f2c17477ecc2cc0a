#include "files/array_file.h"

#include "files/cube.h"
#include "files/npy.h"
#include "files/picture.h"
#include "files/table.h"
#include "progress.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

void free_array_file(struct array_file *file) {
    free(file->path);
    free(file->array.data);
    free(file->row_lines);
    free_cube_header(file->cube);
    json_decref(file->options.columns);
    json_decref(file->facts);
}

bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

static enum file_format format_by_name(const char *path) {
    static const struct {
        const char *suffix;
        enum file_format format;
    } formats[] = {{".npy", FORMAT_NPY},   {".cube", FORMAT_CUBE}, {".cub", FORMAT_CUBE},  {".txt", FORMAT_TABLE},
                   {".dat", FORMAT_TABLE}, {".csv", FORMAT_TABLE}, {".tsv", FORMAT_TABLE}, {".png", FORMAT_PNG}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (has_suffix(path, formats[i].suffix))
            return formats[i].format;
    return FORMAT_UNSAID;
}

enum file_format input_format(const struct array_file *file) {
    const enum file_format named = format_by_name(file->path);
    const bool says_little = has_suffix(file->path, ".txt") || has_suffix(file->path, ".dat");
    return file->options.format && (!named || says_little) ? file->options.format : named;
}

enum file_format output_format(const char *path) {
    return is_standard_stream(path) ? FORMAT_TABLE : format_by_name(path);
}

static outcome check_input(const struct array_file *file, enum file_format format) {
    if (format == FORMAT_PNG)
        return fail("%s: a picture cannot be an input; use .npy, a cube file or a table", file->path);
    if (file->options.columns && (format == FORMAT_NPY || format == FORMAT_CUBE))
        return fail("%s: only a table has columns to pick", file->path);
    return DONE;
}

/* Reads a .npy file into the array, and any other into `text`. */
static outcome read_stream(struct array_file *file, FILE *stream, struct bytes *text) {
    enum file_format format = input_format(file);
    if (format == FORMAT_UNSAID && ungetc(getc(stream), stream) == NPY_FIRST_BYTE)
        format = FORMAT_NPY;
    if (format == FORMAT_NPY || format == FORMAT_PNG)
        return check_input(file, format) == DONE ? read_npy(file->path, stream, &file->options, &file->array) : FAILED;
    return read_bytes(file->path, stream, SIZE_MAX, text) == DONE ? decode_text(file->path, text) : FAILED;
}

outcome read_array_file(struct array_file *file, struct bytes *text) {
    if (!text->data) {
        FILE *stream = open_input(file->path);
        if (!stream)
            return FAILED;
        begin_stage("reading");
        const outcome result = read_stream(file, stream, text);
        close_input(stream);
        if (result != DONE || !text->data)
            return result;
    }
    if (check_input(file, input_format(file)) != DONE)
        return FAILED;
    begin_stage("parsing");
    file->options.convert = YES; /* text has no dtype to keep */
    if (input_format(file) == FORMAT_CUBE)
        return read_cube(file->path, *text, &file->cube, &file->array);
    return read_table(file, *text);
}

outcome check_output_name(const char *path) {
    if (format_by_name(path) == FORMAT_UNSAID)
        return fail("%s: an output's name gives its format, and must end in .npy, .cube, .cub, .txt, .dat, .csv, .tsv "
                    "or .png; - prints the array",
                    path);
    return DONE;
}

outcome write_array_file(struct array_file *file, FILE *stream) {
    switch (format_by_name(file->path)) {
    case FORMAT_NPY:
        write_npy(stream, &file->array);
        return DONE;
    case FORMAT_CUBE:
        return write_cube(file, stream);
    case FORMAT_PNG:
        return write_picture(file, stream);
    default:
        write_table(file, stream);
        return DONE;
    }
}
