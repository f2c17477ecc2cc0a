/* Faults and the methods reached. One run shows every failing case, not only the first. */
#include "harness.h"

enum { MOST_FAULTS_SHOWN = 12 }; /* for each test */

static char current_case[512];
static int faults;
static struct {
    const char *name;
    int jobs;
} reached[16];

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void report_fault(const char *format, ...) {
    static const char *const levels[] = {"fastest", "portable", "plain"};
    if (++faults > MOST_FAULTS_SHOWN)
        return;
    printf("FAULT %s\n      level %s, method %s: ", current_case, levels[tested.call.level],
           tested.call.method ? tested.call.method : "none");
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    fflush(stdout);
}

void assert_no_faults(void) {
    const int count = faults;
    faults = 0;
    if (count > 0)
        fail_msg("%d faults", count);
}

static int *jobs_by(const char *method) {
    size_t entry = 0;
    while (entry + 1 < COUNT_OF(reached) && reached[entry].name && strcmp(reached[entry].name, method) != 0)
        entry++;
    reached[entry].name = method;
    return &reached[entry].jobs;
}

void note_method(const char *method) {
    ++*jobs_by(method);
}

void assert_methods_reached(const char *const methods[]) {
    describe_case("all cases");
    for (const char *const *method = methods; *method; method++)
        if (*jobs_by(*method) == 0)
            report_fault("no job took the method %s", *method);
    for (size_t entry = 0; entry < COUNT_OF(reached) && reached[entry].name; entry++)
        printf("             %s: %d jobs\n", reached[entry].name, reached[entry].jobs);
    memset(reached, 0, sizeof reached);
    assert_no_faults();
}

bool thinned_out(void) {
    /* Steps of the golden ratio do not fall in with the period of any loop over cases. */
    static uint32_t position;
    position += 0x9E3779B9;
    return quick && position > UINT32_MAX / 10;
}
