/* A file's bytes in memory, and a place in them. */
#ifndef GRIDCTL_TEXT_H
#define GRIDCTL_TEXT_H

#include "report.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The holder frees `data`, whatever the outcome of the calls below. */
struct bytes {
    char *data;
    size_t size;
};

static inline bool is_standard_stream(const char *path) {
    return path[0] == '-' && !path[1];
}

/* Gives NULL, having said why, if it cannot. */
FILE *open_input(const char *path);
void close_input(FILE *file);

/* Reads to the end of `file`, or `most` bytes. Memory grows only as the bytes arrive. */
outcome read_bytes(const char *path, FILE *file, size_t most, struct bytes *bytes);

/* Drops a byte order mark, and turns the UTF-16 that one announces into UTF-8. Refuses what is not text. */
outcome decode_text(const char *path, struct bytes *bytes);

struct cursor {
    const char *at, *end;
    size_t line; /* from 1 */
};

static inline struct cursor start_of(struct bytes text) {
    return (struct cursor){text.data, text.data + text.size, 1};
}

static inline bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static inline const char *end_of_line(const struct cursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && !is_line_end(*at))
        at++;
    return at;
}

/* A line ends in LF, CRLF or CR. */
static inline void next_line(struct cursor *cursor) {
    const char *at = end_of_line(cursor);
    if (at < cursor->end)
        at += cursor->end - at > 1 && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    cursor->at = at;
    cursor->line++;
}

/* The precision for "%.*s" that quotes a piece of a file in a message. */
static inline int quoted_length(const char *at, const char *end) {
    enum { LONGEST = 40 };
    return end - at < LONGEST ? (int)(end - at) : LONGEST;
}

#endif
