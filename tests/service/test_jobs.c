/* Jobs that succeed, through the typed calls and by name. The numbers are chosen to be exact. */
#include "fixture.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

/* Unit spacing for a periodic grid of shape (1, 1, 4). */
static const double row_cell[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 4}};
static const int64_t neighbours[2][3] = {{0, 0, -1}, {0, 0, 1}};

static void assert_near(gridd *g, gridd_array array, const double *expected, int64_t count) {
    double found[8];
    assert_ok(g, gridd_get(g, array, found, (size_t)count * sizeof *found));
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(found[i] - expected[i]) < 1e-12))
            fail_msg("entry %d is %.17g, not %.17g", (int)i, found[i], expected[i]);
}

static void stencil_takes_boundaries_and_a_potential(void **state) {
    gridd *g = *state;
    const gridd_complex weights[] = {1, 10};
    const gridd_array x = put_grid(g, 1, 2, 3, 4);
    assert_values(g, gridd_stencil(g, x, 2, neighbours, weights, NULL), 24, 31, 42, 13);

    gridd_stencil_options options = gridd_stencil_defaults();
    options.boundary[2] = "zero";
    options.alpha = 2;
    options.potential = put_grid(g, 100, 0, 0, 100);
    assert_values(g, gridd_stencil(g, x, 2, neighbours, weights, &options), 140, 62, 84, 406);
}

static void stencil_takes_complex_numbers_and_a_kpoint(void **state) {
    gridd *g = *state;
    const gridd_array x = gridd_put(g, (gridd_complex[]){1, 2 * I}, GRIDD_C128, GRIDD_SHAPE(1, 1, 2));
    gridd_stencil_options options = gridd_stencil_defaults();
    options.kpoint[2] = 0.25;
    options.alpha = 1 + I;
    /* The right-hand neighbours are 2i and i, and alpha times the weight is -3 + 3i. */
    const gridd_array y = gridd_stencil(g, x, 1, &neighbours[1], (const gridd_complex[]){3 * I}, &options);
    assert_near(g, y, LIST_OF(double, -6, -6, -3, -3));
}

static void laplace_and_gradient_are_central_differences(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 0, 1, 4, 9);
    gridd_laplace_options second = gridd_laplace_defaults();
    gridd_gradient_options first = gridd_gradient_defaults();
    first.radius = second.radius = 1;
    assert_near(g, gridd_laplace(g, x, row_cell, &second), LIST_OF(double, 10, 2, 2, -14));
    assert_near(g, gridd_gradient(g, x, row_cell, 2, &first), LIST_OF(double, -4, 2, 4, -2));
    /* The default radius is 3: 3/4, -3/20 and 1/60, of which the second cancels on four points. */
    assert_near(g, gridd_gradient(g, put_grid(g, 0, 60, 0, 0), row_cell, 2, NULL), LIST_OF(double, 44, 0, -44, 0));
}

static void scatter_gives_a_count_and_takes_a_fill(void **state) {
    gridd *g = *state;
    gridd_array count = GRIDD_NO_ARRAY;
    gridd_scatter_options options = gridd_scatter_defaults();
    options.shape = GRIDD_SHAPE(3);
    options.reduce = "max";
    options.fill = gridd_real(-1);
    options.count = &count;
    assert_values(g, gridd_scatter(g, put_index(g, 2, 0, 2), put_values(g, 5, 6, 7), &options), 6, -1, 7);
    assert_holds(g, count, ((int64_t[]){1, 0, 2}));

    const gridd_array first_count = count;
    gridd_scatter(g, put_index(g, 1), put_values(g, 5), &options);
    assert_holds(g, first_count, ((int64_t[]){0, 1, 0}));
}

static void gather_keeps_every_bit_of_an_integer_fill(void **state) {
    gridd *g = *state;
    const gridd_array x = put_index(g, 10, 20, 30);
    assert_holds(g, gridd_gather(g, x, put_index(g, 2, 0), NULL), ((int64_t[]){30, 10}));
    gridd_gather_options options = gridd_gather_defaults();
    options.out_of_range = "drop";
    options.fill = gridd_integer(INT64_MAX - 1);
    assert_holds(g, gridd_gather(g, x, put_index(g, 3, 1), &options), ((int64_t[]){INT64_MAX - 1, 20}));
}

static void beta_and_base_accumulate_in_place(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 1, 2), y = put_grid(g, 10, 20), bins = put_values(g, 100, 200);
    const gridd_array index = put_index(g, 1, 1), values = put_values(g, 1, 2);
    gridd_scatter_options options = gridd_scatter_defaults();
    options.base = options.out = bins;
    for (int i = 0; i < 3; i++) {
        add_into(g, y, x);
        assert_int_equal(gridd_scatter(g, index, values, &options).handle, bins.handle);
    }
    assert_values(g, y, 13, 26);
    assert_values(g, bins, 100, 209);
    assert_int_equal(counts_of(g).arrays, 5);

    options.out = GRIDD_NO_ARRAY;
    assert_values(g, gridd_scatter(g, index, values, &options), 100, 212);
    assert_values(g, bins, 100, 209);
}

static void an_existing_output_is_overwritten_unread(void **state) {
    gridd *g = *state;
    gridd_stencil_options options = gridd_stencil_defaults();
    options.y = options.out = put_grid(g, NAN, NAN);
    gridd_stencil(g, put_grid(g, 1, 2), 1, neighbours, (const gridd_complex[]){1}, &options);
    assert_values(g, options.out, 2, 1);
}

static void a_job_by_name_copies_its_arguments(void **state) {
    gridd *g = *state;
    char op[] = "stencil", boundary[] = "ZERO";
    int64_t weights[] = {1, 10};
    gridd_arg args[] = {
        gridd_arg_output("y", GRIDD_NO_ARRAY),
        gridd_arg_input("x", put_grid(g, 1, 2, 3, 4)),
        gridd_arg_input("potential", GRIDD_NO_ARRAY),
        gridd_arg_of("left out", GRIDD_ARG_ABSENT),
        gridd_arg_table("offsets", GRIDD_ARG_INT, neighbours, 2, 3),
        gridd_arg_list("coefficients", GRIDD_ARG_INT, weights, 2),
        gridd_arg_list("boundary", GRIDD_ARG_TEXT, (const char *[]){"periodic", "periodic", boundary}, 3),
        gridd_arg_complex("alpha", 2),
        gridd_arg_real("beta", 0),
    };
    daemon_freeze(&server);
    assert_ok(g, gridd_submit(g, op, args, COUNT(args)));
    const gridd_array y = args[0].array;
    op[0] = boundary[0] = '?';
    weights[1] = 0;
    memset(args, 0, sizeof args);
    daemon_thaw(&server);
    assert_values(g, y, 40, 62, 84, 6);
}

static void a_job_by_name_may_ask_for_a_further_output_alone(void **state) {
    gridd *g = *state;
    gridd_arg args[] = {
        gridd_arg_output("count", GRIDD_NO_ARRAY),      gridd_arg_input("index", put_index(g, 1, 1)),
        gridd_arg_input("values", put_values(g, 5, 6)), gridd_arg_int("shape", 2),
        gridd_arg_bool("deterministic", false),
    };
    assert_ok(g, gridd_submit(g, "scatter", args, COUNT(args)));
    assert_holds(g, args[0].array, ((int64_t[]){0, 2}));
    assert_int_equal(counts_of(g).arrays, 3);
}

static void thousands_of_calls_take_effect_in_order(void **state) {
    gridd *g = *state;
    const long long done_before = counts_of(g).jobs_done;
    const gridd_array sum = put_grid(g, 0), term = put_grid(g, 0);
    for (int i = 1; i <= 5000; i++) {
        gridd_set(g, term, &(double){i}, sizeof(double));
        add_into(g, sum, term);
    }
    gridd_free(g, term);
    assert_values(g, sum, 5000 * 5001 / 2.0);
    assert_int_equal(counts_of(g).jobs_done - done_before, 5000);
}

static void a_job_runs_though_nobody_waits_for_it(void **state) {
    gridd *g = *state, *observer = gridd_connect(server.ipc_url);
    const long long done_before = counts_of(observer).jobs_done;
    const gridd_array x = put_grid(g, 1);
    for (int i = 0; i < 100; i++)
        gridd_laplace(g, x, unit_cell, NULL);
    assert_eventually(counts_of(observer).jobs_done == done_before + 100);
    gridd_close(observer);
}

static void only_what_is_timed_adds_to_the_times(void **state) {
    gridd *g = *state;
    gridd_times times;
    static double values[32 * 32 * 32];
    const gridd_array x = gridd_put(g, values, GRIDD_F64, GRIDD_SHAPE(32, 32, 32));
    gridd_laplace(g, x, unit_cell, NULL);
    assert_ok(g, gridd_take_times(g, &times));
    assert_true(times.queue == 0 && times.transfer == 0 && times.kernels == 0);

    gridd_set_timing(g, true);
    const gridd_array y = gridd_laplace(g, x, unit_cell, NULL);
    assert_ok(g, gridd_take_times(g, &times));
    assert_true(times.queue > 0 && times.transfer == 0 && times.kernels > 0);
    assert_ok(g, gridd_get(g, y, values, sizeof values));
    gridd_set_timing(g, false);
    gridd_laplace(g, x, unit_cell, NULL);
    assert_ok(g, gridd_take_times(g, &times));
    assert_true(times.queue == 0 && times.transfer > 0 && times.kernels == 0);

    submit_bad_radius(g, x);
    assert_fails(g, gridd_take_times(g, &times), GRIDD_EINVAL, "radius");
}

static void queries_name_their_topics(void **state) {
    gridd *g = *state;
    char *json = NULL;
    assert_ok(g, gridd_query(g, "operations", &json));
    assert_non_null(strstr(json, "\"laplace\""));
    free(json);
    assert_fails(g, gridd_query(g, "weather", &json), GRIDD_EINVAL, "weather");
    assert_int_equal(counts_of(g).pid, server.pid);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(stencil_takes_boundaries_and_a_potential),
        over_ipc(stencil_takes_complex_numbers_and_a_kpoint),
        over_ipc(laplace_and_gradient_are_central_differences),
        over_ipc(scatter_gives_a_count_and_takes_a_fill),
        over_ipc(gather_keeps_every_bit_of_an_integer_fill),
        over_ipc(beta_and_base_accumulate_in_place),
        over_ipc(an_existing_output_is_overwritten_unread),
        over_ipc(a_job_by_name_copies_its_arguments),
        over_ipc(a_job_by_name_may_ask_for_a_further_output_alone),
        over_ipc(thousands_of_calls_take_effect_in_order),
        over_tcp(thousands_of_calls_take_effect_in_order),
        over_ipc(a_job_runs_though_nobody_waits_for_it),
        over_ipc(only_what_is_timed_adds_to_the_times),
        over_ipc(queries_name_their_topics),
    };
    return run_with_server(tests);
}
