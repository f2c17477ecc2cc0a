#include "report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *need(void *allocation) {
    if (!allocation) {
        fputs("gridctl: out of memory\n", stderr);
        exit(FAILED);
    }
    return allocation;
}

static char *format_text(const char *format, va_list arguments) {
    char *text = NULL;
    return need(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *new_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    return text;
}

static void (*message_printer)(const char *text);

void redirect_messages(void (*printer)(const char *text)) {
    message_printer = printer;
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    if (message_printer)
        message_printer(text);
    else
        fprintf(stderr, "gridctl: %s\n", text);
    free(text);
}
