#include "generate.h"

#include <stdlib.h>
#include <string.h>

/* As numbers, because C promises no string literal this long. */
static bool emit_json_header(void) {
    char *json = op_table_json();
    if (!json)
        return false;
    EMIT("/* Generated from the operation table: what the query \"operations\" answers. */\n"
         "static const char operations_json[] = {");
    for (size_t i = 0; json[i]; i++)
        EMIT("%s%d,", i % 24 ? " " : "\n    ", json[i]);
    EMIT(" 0};\n");
    free(json);
    return true;
}

int main(int argc, char **argv) {
    const char *what = argc == 2 ? argv[1] : "";
    bool done = true;
    if (strcmp(what, "c") == 0) {
        emit_c_header();
    } else if (strcmp(what, "manual") == 0) {
        emit_manual();
    } else if (strcmp(what, "fortran-constants") == 0) {
        emit_fortran_constants();
    } else if (strcmp(what, "fortran") == 0) {
        emit_fortran_module();
    } else if (strcmp(what, "json") == 0) {
        done = emit_json_header();
    } else {
        (void)fputs("usage: generate c | json | manual | fortran-constants | fortran\n", stderr);
        return 2;
    }
    return done && fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
