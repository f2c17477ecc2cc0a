/* Numbers as text, in the spellings of C, Python, Fortran and spreadsheets. */
#ifndef GRIDCTL_NUMERALS_H
#define GRIDCTL_NUMERALS_H

#include "files/host_array.h"

struct number {
    double re, im;   /* rounded to nearest */
    int64_t integer; /* if is_integer */
    bool is_integer; /* written in digits alone, and within int64_t */
    bool is_complex;
    char mark; /* the decimal point or comma that it has, or 0 */
};

/* Reads the real number at the start of the text, such as -1.5, 1.0D-3, 1.25-100 or nan, and gives its end; NULL if
 * there is none or it overflows. With `commas`, a comma between digits may stand for the point. */
const char *scan_real(const char *at, const char *end, bool commas, struct number *number);

/* Whether the whole text is one number, which may be complex: 1+2j, (1+2j), 2i or (1.0,2.0). */
bool parse_number(const char *at, const char *end, bool commas, struct number *number);

struct numeral {
    char text[64];
};

/* With `digits` significant digits, or if that is 0 with as few as give the same float or double back. */
struct numeral format_real(double value, bool single, int digits);

/* As " 1.50000E-03", in one width for all numbers. If `digits` is 0, the same float or double comes back. */
struct numeral format_scientific(double value, bool single, int digits);

/* A complex element is written 1+2j. Integers keep all their digits. */
struct numeral format_element(const struct host_array *array, size_t position, int digits);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_sign(char c) {
    return c == '-' || c == '+';
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline const char *skip_blanks(const char *at, const char *end) {
    while (at < end && is_blank(*at))
        at++;
    return at;
}

static inline const char *skip_digits(const char *at, const char *end) {
    while (at < end && is_digit(*at))
        at++;
    return at;
}

#endif
