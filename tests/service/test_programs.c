/* Recorded programs, and jobs that take over an earlier job's plan. */
#include "fixture.h"

#include <math.h>
#include <pthread.h>

/* The counts leave every kind of remainder after the graphs of many rounds and of one. */
static void a_program_runs_as_often_as_asked(void **state) {
    gridd *g = *state;
    static const int64_t counts[] = {0, 1, 1, 2, 1, 9, 127, 128, 129, 3001, 1, 256, 5};
    const gridd_array x = put_grid(g, 1, 2), sum = put_grid(g, 0, 0), sum_of_sums = put_grid(g, 0, 0);
    gridd_begin_program(g);
    add_into(g, sum, x);
    add_into(g, sum_of_sums, sum);
    const gridd_program program = gridd_end_program(g);
    const long long done_before = counts_of(g).jobs_done;
    double n = 0;
    for (size_t i = 0; i < COUNT(counts); i++) {
        assert_ok(g, gridd_repeat(g, program, counts[i]));
        n += (double)counts[i];
        assert_values(g, sum_of_sums, n * (n + 1) / 2, n * (n + 1));
    }
    assert_int_equal(counts_of(g).jobs_done - done_before, 2 * (long long)n);
}

/* A wave is an eigenvector of the step, so after n steps it is a known power of the eigenvalue times itself. */
static void ten_thousand_heat_steps_match_the_exact_solution(void **state) {
    gridd *g = *state;
    enum { N = 16, STEPS = 10000 };
    const double dt = 1e-3, k = 2 * M_PI / N, growth = 1 + dt * 2 * (2 * cos(k) - 2);
    double u[N][N], ones[N][N];
    for (int i = 0; i < N * N; i++) {
        const int row = i / N, column = i % N;
        u[row][column] = cos(k * (row + column));
        ones[row][column] = 1;
    }
    const double cell[3][3] = {{1, 0, 0}, {0, N, 0}, {0, 0, N}};
    const gridd_array resident = gridd_put(g, u, GRIDD_F64, GRIDD_SHAPE(1, N, N));
    gridd_laplace_options step = gridd_laplace_defaults();
    step.radius = 1;
    step.alpha = dt;
    gridd_begin_program(g);
    step.potential = gridd_put(g, ones, GRIDD_F64, GRIDD_SHAPE(1, N, N));
    const gridd_array next = gridd_laplace(g, resident, cell, &step);
    step.out = resident;
    gridd_laplace(g, next, cell, &step);
    gridd_free(g, next);
    gridd_free(g, step.potential);
    gridd_repeat(g, gridd_end_program(g), STEPS / 2);
    assert_ok(g, gridd_get(g, resident, u, sizeof u));
    for (int row = 0; row < N; row++)
        for (int column = 0; column < N; column++)
            assert_true(fabs(u[row][column] - pow(growth, STEPS) * cos(k * (row + column))) < 1e-12);
}

static void a_program_holds_its_arrays_and_sees_what_is_written_to_them(void **state) {
    gridd *g = *state;
    const gridd_array x = put_values(g, 1, 2, 3), index = put_index(g, 2, 0);
    gridd_begin_program(g);
    const gridd_array picked = gridd_gather(g, x, index, NULL);
    const gridd_program program = gridd_end_program(g);
    assert_values(g, picked, 0, 0);
    gridd_free(g, index);
    gridd_set(g, x, (double[]){4, 5, 6}, 3 * sizeof(double));
    gridd_repeat(g, program, 5000);
    assert_values(g, picked, 6, 4);
    assert_int_equal(counts_of(g).arrays, 3);
    gridd_free_program(g, program);
    gridd_repeat(g, program, 1);
    assert_wait_fails(g, GRIDD_ESTALE, "the program was freed");
    assert_int_equal(counts_of(g).arrays, 2);
}

/* On a GPU the first can be a graph. The second waits for a range check, and the third needs scratch memory. */
static void scatters_repeat_with_or_without_a_graph(void **state) {
    gridd *g = *state;
    static const char *const rules[][2] = {{"add", "drop"}, {"add", "error"}, {"mean", "drop"}};
    const gridd_array index = put_index(g, 1, 1, 0), values = put_values(g, 1, 3, 5);
    for (size_t i = 0; i < COUNT(rules); i++) {
        gridd_scatter_options options = gridd_scatter_defaults();
        options.base = options.out = put_values(g, 0, 0, 7);
        options.reduce = rules[i][0];
        options.out_of_range = rules[i][1];
        gridd_begin_program(g);
        gridd_scatter(g, index, values, &options);
        gridd_repeat(g, gridd_end_program(g), 3000);
        if (i < 2)
            assert_values(g, options.out, 15000, 12000, 7);
        else
            assert_values(g, options.out, 5, 2, 7);
    }
}

static void a_failure_in_mid_run_names_its_round_and_step(void **state) {
    gridd *g = *state;
    const gridd_array x = put_values(g, 10, 20, 30), index = put_index(g, -1);
    gridd_scatter_options advance = gridd_scatter_defaults();
    advance.base = advance.out = index;
    gridd_begin_program(g);
    gridd_scatter(g, put_index(g, 0), put_index(g, 1), &advance);
    const gridd_array picked = gridd_gather(g, x, index, NULL);
    const gridd_program program = gridd_end_program(g);
    gridd_repeat(g, program, 100);
    assert_wait_fails(g, GRIDD_ERANGE, "after 3 of 100 rounds, at step 2 (gather): index is out of range");
    assert_fails(g, gridd_get(g, picked, &(double){0}, sizeof(double)), GRIDD_ESTALE, "overwrite it whole");

    gridd_set(g, index, &(int64_t){0}, sizeof(int64_t));
    gridd_repeat(g, program, 1);
    assert_values(g, picked, 20);
}

static void a_program_that_lacks_a_job_never_runs(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 1), y = put_grid(g, 0);
    for (int heard_early = 0; heard_early < 2; heard_early++) {
        gridd_begin_program(g);
        add_into(g, y, x);
        submit_bad_radius(g, x);
        if (heard_early)
            assert_wait_fails(g, GRIDD_EINVAL, "radius");
        const gridd_program program = gridd_end_program(g);
        assert_wait_fails(g, heard_early ? GRIDD_ESTALE : GRIDD_EINVAL, heard_early ? "only 1 of" : "radius");
        gridd_repeat(g, program, 1);
        assert_wait_fails(g, GRIDD_ESTALE, "recording failed");
    }
    assert_values(g, y, 0);
}

static void misuse_is_refused_in_words(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 1), y = put_grid(g, 0);
    const gridd_program program = record_add_into(g, y, x);
    gridd_end_program(g);
    assert_wait_fails(g, GRIDD_EINVAL, "has not called gridd_begin_program");
    gridd_repeat(g, program, -1);
    assert_wait_fails(g, GRIDD_EINVAL, "negative");
    gridd_repeat(g, (gridd_program){x.handle}, 1);
    assert_wait_fails(g, GRIDD_ESTALE, "stale or foreign");
    add_into(g, y, (gridd_array){program.handle});
    assert_wait_fails(g, GRIDD_ESTALE, "stale or foreign");

    gridd_begin_program(g);
    gridd_repeat(g, program, 1);
    gridd_end_program(g);
    assert_wait_fails(g, GRIDD_EINVAL, "do not nest");

    gridd_begin_program(g);
    for (int i = 0; i <= 4096; i++)
        add_into(g, y, x);
    gridd_end_program(g);
    assert_wait_fails(g, GRIDD_ETOOLARGE, "4096 jobs");

    gridd_begin_program(g);
    gridd_repeat(g, gridd_end_program(g), INT64_MAX);
    assert_values(g, y, 0);
}

static void a_sessions_programs_have_a_limit_in_all(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 1), y = put_grid(g, 0);
    const gridd_program first = record_add_into(g, y, x);
    for (int i = 1; i < 16384; i++)
        record_add_into(g, y, x);
    assert_wait_ok(g);
    record_add_into(g, y, x);
    assert_wait_fails(g, GRIDD_ETOOLARGE, "free some programs");
    gridd_free_program(g, first);
    gridd_repeat(g, record_add_into(g, y, x), 2);
    assert_values(g, y, 2);
}

/* A scatter into a grid larger than a GPU's cache takes several passes. Its graph moves from worker to worker, while
 * the other session's range checks use whichever it has left. */
static void a_graph_shares_nothing_with_other_sessions(void **state) {
    gridd *g = *state;
    if (!is_on_gpu(g))
        skip();
    enum { CELLS = 1 << 22, POINTS = CELLS / 2, ROUNDS = 400, TIMES = 6 };
    static int32_t index[POINTS];
    static double ones[POINTS], sums[CELLS];
    for (uint32_t i = 0; i < POINTS; i++) {
        index[i] = (int32_t)(i * 2654435761U % POINTS * 2);
        ones[i] = 1;
    }
    gridd_scatter_options options = gridd_scatter_defaults();
    options.base = options.out = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(CELLS));
    options.out_of_range = "drop";
    gridd_begin_program(g);
    gridd_scatter(g, put_list(g, GRIDD_I32, index, POINTS), put_list(g, GRIDD_F64, ones, POINTS), &options);
    const gridd_program program = gridd_end_program(g);
    gridd *other = gridd_connect(server.ipc_url);
    gridd_gather_options checked = gridd_gather_defaults();
    checked.out = put_values(other, 0);
    const gridd_array x = put_values(other, 1, 2), second = put_index(other, 1);
    for (int time = 0; time < TIMES; time++) {
        for (int i = 0; i < 500; i++)
            gridd_gather(other, x, second, &checked);
        gridd_repeat(g, program, ROUNDS);
        assert_values(other, checked.out, 2);
        assert_wait_ok(g);
        pause_microseconds(2000);
    }
    gridd_close(other);
    assert_ok(g, gridd_get(g, options.out, sums, sizeof sums));
    for (int i = 0; i < CELLS; i++)
        assert_true(sums[i] == (i % 2 ? 0 : ROUNDS * TIMES));
}

struct addition {
    gridd *g;
    gridd_array y, x;
};

static void *add_once(void *argument) {
    const struct addition *addition = argument;
    add_into(addition->g, addition->y, addition->x);
    return NULL;
}

static void another_threads_jobs_are_not_recorded(void **state) {
    gridd *g = *state;
    struct addition addition = {g, put_grid(g, 0), put_grid(g, 100)};
    pthread_t thread;
    gridd_begin_program(g);
    add_into(g, addition.y, put_grid(g, 1));
    assert_int_equal(pthread_create(&thread, NULL, add_once, &addition), 0);
    pthread_join(thread, NULL);
    gridd_repeat(g, gridd_end_program(g), 3);
    assert_values(g, addition.y, 103);
}

static void jobs_that_share_a_plan_keep_their_own_arrays_and_checks(void **state) {
    gridd *g = *state;
    gridd_scatter_options options = gridd_scatter_defaults();
    options.base = options.out = put_values(g, 0, 0);
    gridd_scatter(g, put_index(g, 0), put_values(g, 1), &options);
    gridd_scatter(g, put_index(g, 1), put_values(g, 2), &options);
    gridd_scatter(g, put_index(g, 1, 1), put_values(g, 3, 4), &options);
    gridd_scatter(g, put_index(g, 2), put_values(g, 8), &options);
    assert_wait_fails(g, GRIDD_ERANGE, "point 0");
    assert_values(g, options.out, 1, 9);

    const gridd_array x = put_grid(g, 1, 2), y = put_grid(g, 0, 0);
    add_into(g, y, x);
    add_into(g, x, x);
    assert_wait_fails(g, GRIDD_EINVAL, "same array");
    gridd_gather_options picking = gridd_gather_defaults();
    for (int length = 1; length <= 2; length++) {
        picking.out = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(length));
        gridd_gather(g, options.out, put_index(g, 1), &picking);
    }
    assert_wait_fails(g, GRIDD_EINVAL, "to hold that output");

    for (int round = 0; round < 200; round++) { /* more kinds of job than the daemon remembers */
        gridd_stencil_options adding = gridd_stencil_defaults();
        adding.y = adding.out = y;
        adding.beta = 1;
        gridd_stencil(g, x, 1, (const int64_t[][3]){{0}}, (const gridd_complex[]){round * round % 100}, &adding);
    }
    assert_values(g, y, 8101, 16202);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(a_program_runs_as_often_as_asked),
        over_tcp(a_program_runs_as_often_as_asked),
        over_ipc(ten_thousand_heat_steps_match_the_exact_solution),
        over_ipc(a_program_holds_its_arrays_and_sees_what_is_written_to_them),
        over_ipc(scatters_repeat_with_or_without_a_graph),
        over_ipc(a_failure_in_mid_run_names_its_round_and_step),
        over_ipc(a_program_that_lacks_a_job_never_runs),
        over_ipc(misuse_is_refused_in_words),
        over_ipc(a_sessions_programs_have_a_limit_in_all),
        over_ipc(a_graph_shares_nothing_with_other_sessions),
        over_ipc(another_threads_jobs_are_not_recorded),
        over_ipc(jobs_that_share_a_plan_keep_their_own_arrays_and_checks),
    };
    return run_with_server(tests);
}
