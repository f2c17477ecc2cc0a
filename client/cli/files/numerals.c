#include "files/numerals.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The longest mantissa is that of the smallest double written out in full. */
enum { LONGEST_MANTISSA = 1100, WORD_DIGITS = 19, LARGEST_EXACT_POWER = 27, HUGE_EXPONENT = 100000 };

static const long double powers_of_ten[LARGEST_EXACT_POWER + 1] = {
    1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
    1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};

/* The digits of a number, without its sign and exponent. */
struct mantissa {
    const char *at, *mark, *end; /* `mark` is `end` if there is none */
    uint64_t word;               /* right if `significant` is at most WORD_DIGITS */
    size_t significant;
};

/* Spreadsheets in some countries write the minus sign of Unicode. */
static const char *scan_sign(const char *at, const char *end, bool *negative) {
    static const char minus[] = "\u2212";
    const bool is_long = (size_t)(end - at) >= strlen(minus) && memcmp(at, minus, strlen(minus)) == 0;
    *negative = is_long || (at < end && *at == '-');
    return is_long ? at + strlen(minus) : at + (at < end && is_sign(*at));
}

static const char *add_digits(const char *at, const char *end, struct mantissa *mantissa) {
    while (!mantissa->significant && at < end && *at == '0')
        at++;
    const char *first = at;
    uint64_t word = mantissa->word;
    for (; at < end && is_digit(*at); at++)
        word = word * 10 + (uint64_t)(*at - '0');
    mantissa->word = word;
    mantissa->significant += (size_t)(at - first);
    return at;
}

static bool scan_mantissa(const char *at, const char *end, bool commas, struct mantissa *mantissa) {
    *mantissa = (struct mantissa){.at = at};
    const char *mark = mantissa->end = mantissa->mark = add_digits(at, end, mantissa);
    const bool digit_follows = end - mark > 1 && is_digit(mark[1]);
    if (mark < end && (*mark == '.' || (commas && *mark == ',' && mark > at && digit_follows)))
        mantissa->end = add_digits(mark + 1, end, mantissa);
    return (mark > at || mantissa->end > mark + 1) && mantissa->end - at <= LONGEST_MANTISSA;
}

/* Fortran drops the letter to make room for a third digit. A point after the digits shows that they begin the next
 * number instead, and a letter that they are an imaginary part. */
static bool has_bare_exponent(const struct mantissa *mantissa, const char *end) {
    const char *at = mantissa->end;
    if (mantissa->mark == at || mantissa->mark - mantissa->at > 1 || end - at < 4 || !is_sign(*at))
        return false;
    return skip_digits(at + 1, end) == at + 4 && at[1] != '0' && (at + 4 == end || !strchr(".eEdDij", at[4]));
}

static const char *scan_exponent(const struct mantissa *mantissa, const char *end, int *exponent) {
    const char *at = mantissa->end;
    if (at < end && ((*at | ' ') == 'e' || (*at | ' ') == 'd' || (*at | ' ') == 'q'))
        at++;
    else if (!has_bare_exponent(mantissa, end))
        return at;
    bool negative;
    at = scan_sign(at, end, &negative);
    if (at == end || !is_digit(*at))
        return mantissa->end;
    for (; at < end && is_digit(*at); at++)
        *exponent = *exponent < HUGE_EXPONENT ? *exponent * 10 + (*at - '0') : *exponent;
    *exponent = negative ? -*exponent : *exponent;
    return at;
}

/* Several times as fast as strtod. Both factors are exact in a long double, so their product is rounded once. Rounding
 * it again can only go wrong if it lies midway between two doubles. */
static bool scale_quickly(const struct mantissa *mantissa, int power, double *value) {
    if ((LDBL_MANT_DIG != 64 && LDBL_MANT_DIG != 113) || mantissa->significant > WORD_DIGITS ||
        abs(power) > LARGEST_EXACT_POWER)
        return false;
    const long double word = (long double)mantissa->word;
    const long double wide = power < 0 ? word / powers_of_ten[-power] : word * powers_of_ten[power];
    *value = (double)wide;
    const long double mirrored = wide + (wide - *value);
    return wide == *value || (double)mirrored != mirrored;
}

static double scale(const struct mantissa *mantissa, int exponent) {
    const int whole = (int)(mantissa->mark - mantissa->at), length = (int)(mantissa->end - mantissa->at);
    double value;
    if (scale_quickly(mantissa, exponent - (whole < length ? length - whole - 1 : 0), &value))
        return value;
    char text[LONGEST_MANTISSA + 16];
    memcpy(text, mantissa->at, (size_t)length);
    text[whole] = '.';
    snprintf(text + length, sizeof text - (size_t)length, "e%d", exponent);
    return strtod(text, NULL);
}

static const char *scan_non_finite(const char *at, const char *end, bool negative, struct number *number) {
    static const char *const words[] = {"nan", "infinity", "inf"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if ((size_t)(end - at) >= strlen(words[i]) && strncasecmp(at, words[i], strlen(words[i])) == 0) {
            number->re = i == 0 ? NAN : negative ? -INFINITY : INFINITY;
            return at + strlen(words[i]);
        }
    }
    return NULL;
}

const char *scan_real(const char *at, const char *end, bool commas, struct number *number) {
    bool negative;
    struct mantissa mantissa;
    int exponent = 0;
    *number = (struct number){0};
    at = scan_sign(at, end, &negative);
    if (!scan_mantissa(at, end, commas, &mantissa))
        return scan_non_finite(at, end, negative, number);
    const char *after = scan_exponent(&mantissa, end, &exponent);
    const double size = scale(&mantissa, exponent);
    number->re = negative ? -size : size;
    if (mantissa.mark < mantissa.end)
        number->mark = *mantissa.mark;
    number->is_integer = after == mantissa.mark && mantissa.significant <= WORD_DIGITS &&
                         mantissa.word <= (uint64_t)INT64_MAX + negative;
    number->integer = (int64_t)(negative ? -mantissa.word : mantissa.word);
    return isinf(size) ? NULL : after;
}

static bool is_imaginary_unit(const char *at, const char *end) {
    return at && end - at == 1 && (*at == 'j' || *at == 'i');
}

/* `at` is what follows the first number. */
static bool parse_imaginary_part(const char *at, const char *end, bool bracketed, bool commas, struct number *number) {
    struct number second;
    number->is_complex = true;
    number->is_integer = false;
    if (is_imaginary_unit(at, end)) {
        number->im = number->re;
        number->re = 0;
        return true;
    }
    at = skip_blanks(at, end);
    if (at == end || !(is_sign(*at) || (bracketed && *at == ',')))
        return false;
    const char *after = scan_real(skip_blanks(at + 1, end), end, commas, &second);
    number->im = *at == '-' ? -second.re : second.re;
    if (!number->mark)
        number->mark = second.mark;
    return *at == ',' ? after && skip_blanks(after, end) == end : is_imaginary_unit(after, end);
}

bool parse_number(const char *at, const char *end, bool commas, struct number *number) {
    const bool bracketed = end - at > 2 && *at == '(' && end[-1] == ')';
    if (bracketed) {
        at = skip_blanks(at + 1, --end);
        commas = false;
    }
    const char *after = scan_real(at, end, commas, number);
    if (!after || after == end)
        return after && !bracketed; /* accountants write (5) for -5 */
    return parse_imaginary_part(after, end, bracketed, commas, number);
}

/* A number's size, with the point after the first digit. */
struct decimal {
    char digits[WORD_DIGITS + 2];
    int count, exponent;
};

static uint64_t round_to_power(double size, int power) {
    if (abs(power) > LARGEST_EXACT_POWER)
        return (uint64_t)llrintl(size * powl(10, -power));
    return (uint64_t)llrintl(power < 0 ? size * powers_of_ten[-power] : size / powers_of_ten[power]);
}

/* Several times as fast as printf. Its rounding need not be exact, since each try is read back. */
static struct decimal shortest_decimal(double size, bool single) {
    struct decimal decimal = {"0", 1, 0};
    for (int wanted = single ? FLT_DIG : DBL_DIG; size > 0 && wanted <= DBL_DECIMAL_DIG + 1; wanted++) {
        const int power = (int)floor(log10(size)) + 1 - wanted;
        const uint64_t word = round_to_power(size, power);
        char *end = decimal.digits + WORD_DIGITS + 1, *at = end;
        for (uint64_t rest = word; rest; rest /= 10)
            *--at = (char)('0' + rest % 10);
        const double back = scale(&(struct mantissa){at, end, end, word, (size_t)(end - at)}, power);
        decimal.count = (int)(end - at);
        decimal.exponent = power + decimal.count - 1;
        memmove(decimal.digits, at, (size_t)decimal.count);
        if ((single ? (float)back : back) == size)
            break;
    }
    while (decimal.count > 1 && decimal.digits[decimal.count - 1] == '0')
        decimal.count--;
    return decimal;
}

/* At least `least` digits, with the point after `whole` of them, which may be 0 or less. Gives the end. */
static char *put_digits(char *to, const struct decimal *decimal, int whole, int least) {
    for (int i = whole > 0 ? 0 : whole - 1; i < decimal->count || i < whole || i < least; i++) {
        if (i == whole)
            *to++ = '.';
        *to++ = *(i >= 0 && i < decimal->count ? &decimal->digits[i] : "0");
    }
    return to;
}

static void put_exponent(char *to, char letter, int exponent) {
    *to++ = letter;
    *to++ = exponent < 0 ? '-' : '+';
    for (int place = abs(exponent) < 100 ? 10 : 100; place; place /= 10)
        *to++ = (char)('0' + abs(exponent) / place % 10);
}

struct numeral format_real(double value, bool single, int digits) {
    struct numeral numeral = {"-"};
    if (digits || !isfinite(value)) {
        snprintf(numeral.text, sizeof numeral.text, "%.*g", digits, isnan(value) ? fabs(value) : value);
        return numeral;
    }
    const struct decimal decimal = shortest_decimal(fabs(value), single);
    char *start = numeral.text + (signbit(value) != 0);
    if (decimal.exponent >= -4 && decimal.exponent <= DBL_DIG)
        put_digits(start, &decimal, decimal.exponent + 1, 0);
    else
        put_exponent(put_digits(start, &decimal, 1, 0), 'e', decimal.exponent);
    return numeral;
}

struct numeral format_scientific(double value, bool single, int digits) {
    struct numeral numeral = {"-"};
    if (digits || !isfinite(value)) {
        snprintf(numeral.text, sizeof numeral.text, "% .*E", digits - 1, isnan(value) ? fabs(value) : value);
        return numeral;
    }
    const struct decimal decimal = shortest_decimal(fabs(value), single);
    numeral.text[0] = signbit(value) ? '-' : ' ';
    put_exponent(put_digits(numeral.text + 1, &decimal, 1, single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG), 'E',
                 decimal.exponent);
    return numeral;
}

struct numeral format_element(const struct host_array *array, size_t position, int digits) {
    const struct element element = element_at(array, position);
    const bool single = dtype_in(array->dtype, SINGLES);
    struct numeral numeral;
    if (dtype_in(array->dtype, INTEGERS)) {
        snprintf(numeral.text, sizeof numeral.text, "%lld", (long long)element.re);
        return numeral;
    }
    const struct numeral re = format_real((double)element.re, single, digits);
    if (dtype_in(array->dtype, REALS))
        return re;
    const struct numeral im = format_real((double)element.im, single, digits);
    snprintf(numeral.text, sizeof numeral.text, "%.30s%s%.30sj", re.text, im.text[0] == '-' ? "" : "+", im.text);
    return numeral;
}
