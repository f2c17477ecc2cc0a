#include "jobs/loose_json.h"

#include "blame.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEEPEST = 32 };

/* A function that gives NULL or false has printed the mistake. */
struct parser {
    struct cursor cursor;
    const char *line_start;
    struct document *document;
    int depth;
};

static void note_line(struct document *document, const json_t *object, const char *key, size_t line) {
    char *place = new_text("%p%s%s", (const void *)object, key ? " " : "", key ? key : "");
    json_object_set_new_nocheck(document->lines, place, json_integer((json_int_t)line));
    free(place);
}

size_t line_of(const struct document *document, const json_t *object, const char *key) {
    char *place = new_text("%p%s%s", (const void *)object, key ? " " : "", key ? key : "");
    const json_int_t line = json_integer_value(json_object_get(document->lines, place));
    free(place);
    return (size_t)line;
}

static bool sees(const struct parser *parser, const char *text) {
    const struct cursor *cursor = &parser->cursor;
    return (size_t)(cursor->end - cursor->at) >= strlen(text) && memcmp(cursor->at, text, strlen(text)) == 0;
}

static char next_byte(const struct parser *parser) {
    return *(parser->cursor.at < parser->cursor.end ? parser->cursor.at : "");
}

static json_t *refuse(const struct parser *parser, const char *complaint) {
    const struct cursor *cursor = &parser->cursor;
    const bool is_curly = sees(parser, "\u201c") || sees(parser, "\u201d") || sees(parser, "\u201e") ||
                          sees(parser, "\u2018") || sees(parser, "\u2019");
    blame_line(cursor->line);
    if (cursor->at == cursor->end)
        say("the file ends too soon: %s", complaint);
    else
        say("column %td, at `%.*s`: %s", cursor->at - parser->line_start + 1,
            quoted_length(cursor->at, end_of_line(cursor)), cursor->at,
            is_curly ? "this is a word processor's curly quote; type a straight one" : complaint);
    return NULL;
}

static void advance(struct parser *parser) {
    if (is_line_end(*parser->cursor.at)) {
        next_line(&parser->cursor);
        parser->line_start = parser->cursor.at;
    } else {
        parser->cursor.at++;
    }
}

/* Stops at a comment that is never closed, which no caller expects. */
static void skip_space(struct parser *parser) {
    struct cursor *cursor = &parser->cursor;
    for (;;) {
        const char *close =
            sees(parser, "/*") ? memmem(cursor->at + 2, (size_t)(cursor->end - cursor->at) - 2, "*/", 2) : NULL;
        if (isspace((unsigned char)next_byte(parser))) {
            advance(parser);
        } else if (sees(parser, "\u00a0")) { /* as pasted from a web page */
            cursor->at += strlen("\u00a0");
        } else if (sees(parser, "#") || sees(parser, "//")) {
            cursor->at = end_of_line(cursor);
        } else if (close) {
            while (cursor->at < close + 2)
                advance(parser);
        } else {
            return;
        }
    }
}

static bool take(struct parser *parser, char mark) {
    skip_space(parser);
    const bool found = next_byte(parser) == mark;
    parser->cursor.at += found;
    return found;
}

/* The end of the quoted text at the cursor, or NULL if the line ends first. */
static const char *closing_quote(const struct cursor *cursor) {
    for (const char *at = cursor->at + 1; at < cursor->end && !is_line_end(*at); at++) {
        if (*at == *cursor->at)
            return at;
        at += *at == '\\' && at + 1 < cursor->end && !is_line_end(at[1]);
    }
    return NULL;
}

/* Gives the text the quotes of JSON, and leaves its escapes and its UTF-8 to Jansson. */
static json_t *parse_text(struct parser *parser) {
    const char *at = parser->cursor.at + 1, *end = closing_quote(&parser->cursor);
    if (!end)
        return refuse(parser, "this quote is not closed on its line");
    char *strict = need(malloc(2 * (size_t)(end - at) + 2)), *to = strict;
    for (*to++ = '"'; at < end; *to++ = *at++) {
        const bool is_escaped = *at == '\\';
        at += is_escaped;
        if (is_escaped ? *at != '\'' : *at == '"')
            *to++ = '\\';
    }
    *to++ = '"';
    json_error_t error;
    json_t *text = json_loadb(strict, (size_t)(to - strict), JSON_DECODE_ANY, &error);
    free(strict);
    if (!text)
        return refuse(parser, json_error_code(&error) == json_error_invalid_utf8
                                  ? "this text is not UTF-8; save the file as UTF-8"
                                  : "this text has a control character or a wrong escape; in a path, write / for \\");
    parser->cursor.at = end + 1;
    return text;
}

static const char *end_of_word(const struct cursor *cursor) {
    const char *at = cursor->at;
    while (at < cursor->end && (isalnum((unsigned char)*at) || is_sign(*at) || *at == '_' || *at == '.'))
        at++;
    return at;
}

json_t *json_from_number(const struct number *number) {
    if (number->is_complex)
        return isfinite(number->re) && isfinite(number->im) ? json_pack("[ff]", number->re, number->im) : NULL;
    if (number->is_integer)
        return json_integer(number->integer);
    if (isinf(number->re))
        return json_string(number->re < 0 ? "-inf" : "inf");
    return isnan(number->re) ? json_string("nan") : json_real(number->re);
}

static bool is_word(const char *at, const char *end, const char *word) {
    return (size_t)(end - at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

static json_t *parse_word(struct parser *parser) {
    const char *at = parser->cursor.at, *end = end_of_word(&parser->cursor);
    struct number number;
    json_t *value = NULL;
    if (is_word(at, end, "true") || is_word(at, end, "false"))
        value = json_boolean(is_word(at, end, "true"));
    else if (is_word(at, end, "null") || is_word(at, end, "none"))
        value = json_null();
    else if (parse_number(at, end, false, &number))
        value = json_from_number(&number);
    if (!value && at < end)
        return refuse(parser, isalpha((unsigned char)*at) ? "a name or a file needs quotes around it"
                                                          : "this is not a number that a float64 holds");
    parser->cursor.at = end;
    return value ? value : refuse(parser, "expected a value");
}

static json_t *parse_value(struct parser *parser);

static json_t *parse_key(struct parser *parser) {
    const char *at = parser->cursor.at, *end = end_of_word(&parser->cursor);
    if (next_byte(parser) == '"' || next_byte(parser) == '\'')
        return parse_text(parser);
    if (!isalpha((unsigned char)next_byte(parser)))
        return refuse(parser, is_digit(next_byte(parser))
                                  ? "expected a key; write decimals with a point, and a list in [ ]"
                                  : "expected a key in quotes, or }");
    parser->cursor.at = end;
    return json_stringn(at, (size_t)(end - at));
}

static bool parse_member(struct parser *parser, json_t *object) {
    const struct parser start = *parser;
    json_t *key = parse_key(parser), *value = NULL;
    const char *name = json_string_value(key);
    if (key && json_object_get(object, name))
        refuse(&start, "this key is a duplicate; give it once");
    else if (key)
        value = take(parser, ':') ? parse_value(parser) : refuse(parser, "expected a colon after the key");
    if (value) {
        json_object_set_new(object, name, value);
        note_line(parser->document, object, name, start.cursor.line);
    }
    json_decref(key);
    return value != NULL;
}

static bool parse_entry(struct parser *parser, json_t *list) {
    return json_array_append_new(list, parse_value(parser)) == 0;
}

static bool parse_entries(struct parser *parser, json_t *container, char closer) {
    const size_t opened = parser->cursor.line;
    parser->cursor.at++;
    while (!take(parser, closer)) {
        if (parser->cursor.at < parser->cursor.end && !(closer == '}' ? parse_member : parse_entry)(parser, container))
            return false;
        const size_t last_line = parser->cursor.line;
        if (!take(parser, ',') && next_byte(parser) != closer) {
            char *complaint = new_text("expected a comma after the entry on line %zu, or the %c for line %zu",
                                       last_line, closer, opened);
            refuse(parser, complaint);
            free(complaint);
            return false;
        }
    }
    return true;
}

static json_t *parse_value(struct parser *parser) {
    static const char openers[] = "{[(", closers[] = "}])";
    skip_space(parser);
    const char first = next_byte(parser), *opener = first ? strchr(openers, first) : NULL;
    if (!opener)
        return first == '"' || first == '\'' ? parse_text(parser) : parse_word(parser);
    if (++parser->depth > DEEPEST)
        return refuse(parser, "the brackets are nested to a depth that no job has");
    json_t *container = first == '{' ? json_object() : json_array();
    if (first == '{')
        note_line(parser->document, container, NULL, parser->cursor.line);
    const bool whole = parse_entries(parser, container, closers[opener - openers]);
    parser->depth--;
    /* Brackets around one value without a comma are no tuple, as in Python's (1+2j). */
    const bool is_plain = whole && first == '(' && json_array_size(container) == 1 && parser->cursor.at[-2] != ',';
    json_t *value = json_incref(is_plain ? json_array_get(container, 0) : whole ? container : NULL);
    json_decref(container);
    return value;
}

outcome parse_document(struct bytes text, struct document *document) {
    struct parser parser = {start_of(text), text.data, document, 0};
    *document = (struct document){.lines = json_object()};
    document->root = parse_value(&parser);
    if (!document->root)
        return FAILED;
    skip_space(&parser);
    if (parser.cursor.at == parser.cursor.end)
        return DONE;
    refuse(&parser, "the job has ended before this; look for a spare } above, or a missing { at the start");
    return FAILED;
}

void free_document(struct document *document) {
    json_decref(document->root);
    json_decref(document->lines);
}
