/* The programs in client/examples. Each checks its own answer. */
#include "fixture.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_example(const char *name, const char *url, int status, const char *words) {
    char log[sizeof server.folder + 16];
    snprintf(log, sizeof log, "%s/example", server.folder);
    setenv("GRIDD_URL", url, 1);
    const int found = reap(spawn(beside_this_program(name), NULL, log));
    if (found != status || !strstr(text_of(log), words))
        fail_msg("%s ended with status %d:\n%s", name, found, text_of(log));
}

static void the_examples_get_their_answers(void **state) {
    (void)state;
    assert_example("example_hamiltonian", server.ipc_url, 0, "exactly  0.434352528");
    assert_example("example_heat", server.ipc_url, 0, "after 10000 steps");
    assert_example("example_histogram", server.ipc_url, 0, "\n 5 ###### 6\n");
    assert_example("example_by_name", server.tcp_url, 0, "1 10 45 120 210 252 210 120 45 10 1\n");
}

static void the_eigensolver_finds_the_levels_of_a_harmonic_well(void **state) {
    (void)state;
    assert_example("example_harmonic_well", server.ipc_url, 0, "the lowest at the centre: 0.4237");
    char log[sizeof server.folder + 16];
    snprintf(log, sizeof log, "%s/example", server.folder);
    const double levels[] = {1.5, 2.5, 2.5, 2.5, 3.5, 3.5, 3.5, 3.5, 3.5, 3.5};
    for (size_t i = 0; i < COUNT(levels); i++) {
        char label[16];
        const int length = snprintf(label, sizeof label, "state %zu:", i);
        const char *line = strstr(text_of(log), label);
        assert_true(line && fabs(strtod(line + length, NULL) - levels[i]) < 1e-6);
    }
}

static void their_one_check_reports_a_failure_to_connect(void **state) {
    (void)state;
    char url[sizeof server.ipc_url + 16];
    snprintf(url, sizeof url, "%s-absent", server.ipc_url);
    assert_example("example_hamiltonian", url, 1, url);
    assert_example("example_heat", url, 1, url);
    assert_example("example_histogram", url, 1, url);
    assert_example("example_by_name", url, 1, url);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(the_examples_get_their_answers),
        over_ipc(the_eigensolver_finds_the_levels_of_a_harmonic_well),
        over_ipc(their_one_check_reports_a_failure_to_connect),
    };
    return run_with_server(tests);
}
