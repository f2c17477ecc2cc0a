#include "findings.h"

#include "report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Paths and the environment may hold any bytes, which neither JSON nor a terminal takes. Frees `text`. */
static json_t *printable(char *text) {
    for (char *c = text; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    json_t *string = json_string(text);
    for (char *c = text; !string && *c; c++)
        if (!isascii(*c))
            *c = '?';
    string = string ? string : json_string(text);
    free(text);
    return string;
}

void note(struct findings *findings, const char *step, enum verdict verdict, const char *remedy, const char *format,
          ...) {
    static const char *const verdicts[] = {"ok", "warning", "problem"};
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    json_t *found = printable(need(vasprintf(&text, format, arguments) < 0 ? NULL : text));
    va_end(arguments);
    json_array_append_new(findings->steps, json_pack("{ss ss so ss?}", "step", step, "verdict", verdicts[verdict],
                                                     "found", found, "remedy", remedy));
    if (verdict > findings->worst)
        findings->worst = verdict;
    if (findings->quiet)
        return;
    printf("%-8s %-14s %s\n", verdicts[verdict], step, json_string_value(found));
    if (remedy)
        printf("%23s -> %s\n", "", remedy);
    fflush(stdout);
}
