#include "files/text.h"

#include "progress.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIRST_ROOM = 1 << 16, PIECE_BYTES = 1 << 23 };

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

FILE *open_input(const char *path) {
    FILE *file = is_standard_stream(path) ? stdin : fopen(path, "rbe");
    if (!file)
        say("%s: %s", path, strerror(errno));
    return file;
}

void close_input(FILE *file) {
    if (file != stdin)
        fclose(file);
}

outcome read_bytes(const char *path, FILE *file, size_t most, struct bytes *bytes) {
    struct stat about;
    const size_t expected = fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) ? (size_t)about.st_size : 0;
    size_t room = 0;
    *bytes = (struct bytes){0};
    do {
        if (bytes->size == room) {
            room = least(most, room ? 2 * room : expected + FIRST_ROOM);
            char *larger = realloc(bytes->data, room + 1);
            if (!larger)
                return fail("%s: the file is too large: no memory for %zu bytes", path, room);
            bytes->data = larger;
        }
        bytes->size += fread(bytes->data + bytes->size, 1, least(room - bytes->size, PIECE_BYTES), file);
        if (ferror(file))
            return fail("%s: %s", path, strerror(errno));
        if (expected)
            show_progress((double)bytes->size / (double)expected);
    } while (bytes->size < most && !feof(file));
    return DONE;
}

static bool begins_with(const struct bytes *bytes, const char *start) {
    return bytes->size >= strlen(start) && memcmp(bytes->data, start, strlen(start)) == 0;
}

static outcome decode_utf16(const char *path, struct bytes *bytes) {
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return fail("%s: cannot read UTF-16 here: %s; save the file as UTF-8", path, strerror(errno));
    size_t left = bytes->size, room = bytes->size / 2 * 3;
    char *text = need(malloc(room + 1)), *from = bytes->data, *to = text;
    const bool decoded = iconv(decoder, &from, &left, &to, &room) != (size_t)-1;
    const size_t offset = bytes->size - left;
    iconv_close(decoder);
    free(bytes->data);
    *bytes = (struct bytes){text, (size_t)(to - text)};
    return decoded ? DONE : fail("%s: broken UTF-16 at byte %zu; save the file again, as UTF-8", path, offset);
}

outcome decode_text(const char *path, struct bytes *bytes) {
    if (begins_with(bytes, "PK\3\4") || begins_with(bytes, "\xd0\xcf\x11\xe0"))
        return fail("%s: this is an archive or a workbook, not text; unzip it, or save the sheet as CSV", path);
    if (begins_with(bytes, "\x1f\x8b"))
        return fail("%s: the file is compressed; unpack it with gunzip", path);
    if ((begins_with(bytes, "\xff\xfe") || begins_with(bytes, "\xfe\xff")) && decode_utf16(path, bytes) != DONE)
        return FAILED;
    if (begins_with(bytes, "\xef\xbb\xbf"))
        memmove(bytes->data, bytes->data + 3, bytes->size -= 3);
    const char *zero = memchr(bytes->data, 0, bytes->size);
    if (!zero)
        return bytes->size ? DONE : fail("%s: line 1: the file is empty", path);
    struct cursor cursor = start_of(*bytes);
    while (end_of_line(&cursor) < zero)
        next_line(&cursor);
    return fail("%s: line %zu has a zero byte, so this is not text; save it as UTF-8", path, cursor.line);
}
