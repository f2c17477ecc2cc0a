#include "help.h"

#include "json_fields.h"

#include <ctype.h>

enum { DOC_COLUMN = 30 };

void print_usage(FILE *stream) {
    fputs("usage: gridctl [--url URL] [--device NAME] COMMAND ...\n"
          "\n"
          "Commands:\n"
          "  OP INPUT... -o FILE [FLAG]...   run an operation on .npy files\n"
          "  run JOB.json [--out-dir DIR]    run the job in a file; outputs go to DIR or the current folder\n"
          "  ops [--json]                    list the operations\n"
          "  help [OP]                       show an operation's inputs, outputs and flags\n"
          "  status [--json]                 show the daemon's devices, sessions and jobs\n"
          "  bench [--json] [FILTER]         time and check the workloads whose names contain FILTER\n"
          "\n"
          "Options:\n"
          "  --url URL       the daemon, as ipc://PATH or tcp://HOST:PORT; by default $GRIDD_URL, else the\n"
          "                  node's daemon, else a private one that is started for you\n"
          "  --device NAME   cpu, cuda, or one such as cuda:1; by default $GRIDD_DEVICE, else a GPU if there is one\n"
          "  --time          with OP and run: print the time in the queue, in transfer and in kernels\n"
          "  --version       print the version\n"
          "  -h, --help      print this page, or an operation's\n"
          "\n"
          "Exit status: 0 done, 1 job refused or failed, 2 wrong usage, 3 no daemon answers.\n",
          stream);
}

void print_operations(const json_t *operations) {
    size_t i;
    const json_t *operation;
    json_array_foreach(operations, i, operation) {
        printf("%-12s %s\n", text_field(operation, "name"), text_field(operation, "summary"));
    }
}

/* The print functions that return a number give the columns that they filled. */
static int print_flag(const char *prefix, const json_t *entry) {
    int width = printf("%s", prefix);
    for (const char *c = text_field(entry, "name"); *c; c++, width++)
        putchar(*c == '_' ? '-' : *c);
    return width;
}

static int print_capitals(const char *text) {
    for (const char *c = text; *c; c++)
        putchar(toupper((unsigned char)*c));
    return (int)strlen(text);
}

/* What stands for a parameter's value: " INT", " REAL[3x3]", " CHOICE[3]". A truth value is a bare switch. */
static int print_placeholder(const json_t *param) {
    if (field_is(param, "type", "bool"))
        return 0;
    int width = printf(" ");
    width += print_capitals(field_is(param, "type", "shape") ? "int" : text_field(param, "type"));
    size_t axis;
    const json_t *extent;
    json_array_foreach(json_object_get(param, "extent"), axis, extent) {
        width += printf(axis ? "x" : "[");
        width += json_is_null(extent) ? printf("N") : printf("%.0f", json_number_value(extent));
    }
    return axis ? width + printf("]") : width;
}

static void print_doc(int width, const json_t *entry) {
    printf("%*s%s\n", width < DOC_COLUMN - 2 ? DOC_COLUMN - width : 2, "", text_field(entry, "doc"));
}

static void print_value(const json_t *value) {
    if (json_is_string(value))
        fputs(json_string_value(value), stdout);
    else
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

/* Starts the line of notes under an entry. */
static void print_need(const json_t *entry) {
    const json_t *fallback = json_object_get(entry, "default");
    printf("%*s", DOC_COLUMN, "");
    if (fallback) {
        printf("default ");
        print_value(fallback);
    } else {
        printf(truth_field(entry, "required") ? "required" : "optional");
    }
}

static void print_note(const char *label, const json_t *value) {
    if (!value)
        return;
    printf("; %s ", label);
    if (!json_is_array(value))
        print_value(value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        printf("%s", i ? ", " : "");
        print_value(json_array_get(value, i));
    }
}

static void print_synopsis(const json_t *operation) {
    size_t i;
    const json_t *entry;
    printf("usage: gridctl %s", text_field(operation, "name"));
    json_array_foreach(json_object_get(operation, "inputs"), i, entry) {
        if (truth_field(entry, "required")) {
            putchar(' ');
            print_capitals(text_field(entry, "name"));
        }
    }
    json_array_foreach(json_object_get(operation, "params"), i, entry) {
        if (truth_field(entry, "required")) {
            print_flag(" --", entry);
            print_placeholder(entry);
        }
    }
    printf(" -o FILE [FLAG]...\n\n%s\n", text_field(operation, "summary"));
}

void print_operation_help(const json_t *operation) {
    size_t i;
    const json_t *entry;
    print_synopsis(operation);

    puts("\nInputs (the required ones may be given in order, without their flags):");
    json_array_foreach(json_object_get(operation, "inputs"), i, entry) {
        const int width = print_flag("  --", entry);
        print_doc(width + printf(" FILE"), entry);
        print_need(entry);
        print_note("holds", json_object_get(entry, "dtypes"));
        putchar('\n');
    }

    puts("\nOutputs (at least one):");
    json_array_foreach(json_object_get(operation, "outputs"), i, entry) {
        const int width = print_flag(i == 0 ? "  -o, --out-" : "  --out-", entry);
        print_doc(width + printf(" FILE"), entry);
    }

    if (json_array_size(json_object_get(operation, "params")) > 0)
        puts("\nParameters (lists and tables as 1,2,3,4 or [[1,2],[3,4]]; complex numbers as 1+2j):");
    json_array_foreach(json_object_get(operation, "params"), i, entry) {
        const int width = print_flag("  --", entry);
        print_doc(width + print_placeholder(entry), entry);
        print_need(entry);
        print_note("one of", json_object_get(entry, "choices"));
        print_note("at least", json_object_get(entry, "min"));
        print_note("at most", json_object_get(entry, "max"));
        putchar('\n');
    }
}
