#include "blame.h"

#include "progress.h"
#include "report.h"

#include <stdlib.h>

static struct blame {
    const char *path;
    size_t line, last_line;
    char *last_message;
} blame;

static void print_with_place(const char *text) {
    free(blame.last_message);
    blame.last_line = blame.path ? blame.line : 0;
    blame.last_message =
        blame.last_line ? new_text("%s: line %zu: %s", blame.path, blame.line, text) : new_text("%s", text);
    wipe_progress();
    redirect_messages(NULL);
    say("%s", blame.last_message);
    redirect_messages(print_with_place);
}

void begin_blaming(void) {
    redirect_messages(print_with_place);
}

void end_blaming(void) {
    redirect_messages(NULL);
    free(blame.last_message);
    blame = (struct blame){0};
}

void blame_file(const char *path) {
    blame.path = path;
}

void blame_line(size_t line) {
    blame.line = line;
}

const char *last_message(void) {
    return blame.last_message ? blame.last_message : "";
}

size_t last_blamed_line(void) {
    return blame.last_line;
}
