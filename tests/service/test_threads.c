/* Several threads on one connection. cmocka's assertions belong to the main thread, so the others leave an outcome. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 200 };

struct work {
    gridd *g;
    int number;
    gridd_array x, sum;
    pthread_barrier_t *barrier;
    gridd_status status;
    char message[512];
    int mistakes;
};

static void record(struct work *work, gridd_status status) {
    work->status = status;
    snprintf(work->message, sizeof work->message, "%s", gridd_message(work->g));
}

/* Runs `body` on each thread with a copy of works[0], and leaves the copies in `works`. */
static void run_threads(void *(*body)(void *), struct work works[THREADS]) {
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    const struct work model = works[0];
    for (int i = 0; i < THREADS; i++) {
        works[i] = model;
        works[i].number = i;
        works[i].barrier = &barrier;
        assert_int_equal(pthread_create(&threads[i], NULL, body, &works[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}

static void *compute_and_check(void *argument) {
    struct work *work = argument;
    for (int round = 0; round < ROUNDS; round++) {
        double value = work->number * ROUNDS + round, found = 0;
        const gridd_array mine = put_grid(work->g, value);
        add_into(work->g, mine, work->x);
        add_into(work->g, work->sum, work->x);
        work->mistakes += gridd_get(work->g, mine, &found, sizeof found) != GRIDD_OK || found != value + 1;
        gridd_free(work->g, mine);
    }
    return NULL;
}

static void each_thread_gets_its_own_results_and_no_job_is_lost(void **state) {
    gridd *g = *state;
    struct work works[THREADS] = {{.g = g, .x = put_grid(g, 1), .sum = put_grid(g, 0)}};
    run_threads(compute_and_check, works);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(works[i].mistakes, 0);
    assert_values(g, works[0].sum, THREADS * ROUNDS);
}

enum { LARGE_BYTES = 6 << 20 };

static void *move_a_large_array(void *argument) {
    struct work *work = argument;
    unsigned char *data = random_bytes(LARGE_BYTES, (uint64_t)work->number), *found = malloc(LARGE_BYTES);
    pthread_barrier_wait(work->barrier);
    const gridd_array array = gridd_put(work->g, data, GRIDD_I32, GRIDD_SHAPE(LARGE_BYTES / 4));
    work->mistakes = gridd_get(work->g, array, found, LARGE_BYTES) != GRIDD_OK || memcmp(found, data, LARGE_BYTES) != 0;
    free(data);
    free(found);
    return NULL;
}

static void large_transfers_do_not_mix(void **state) {
    struct work works[THREADS] = {{.g = *state}};
    run_threads(move_a_large_array, works);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(works[i].mistakes, 0);
}

enum { CULPRIT, SKIPPED, REPORTER, BYSTANDER };

/* The threads act in the order of their roles, one at a time. */
static void *play_a_role(void *argument) {
    struct work *work = argument;
    for (int turn = 0; turn < THREADS; turn++) {
        if (turn == work->number && turn == CULPRIT)
            submit_bad_radius(work->g, work->x);
        else if (turn == work->number && turn == SKIPPED)
            add_into(work->g, work->sum, work->x);
        else if (turn == work->number)
            record(work, gridd_wait(work->g, GRIDD_FOREVER));
        pthread_barrier_wait(work->barrier);
    }
    if (work->number <= SKIPPED)
        record(work, gridd_wait(work->g, GRIDD_FOREVER));
    work->mistakes = gridd_wait(work->g, GRIDD_FOREVER) != GRIDD_OK;
    return NULL;
}

static void every_thread_that_lost_a_call_hears_of_the_failure_once(void **state) {
    gridd *g = *state;
    struct work works[THREADS] = {{.g = g, .x = put_grid(g, 1), .sum = put_grid(g, 0)}};
    run_threads(play_a_role, works);
    for (int role = CULPRIT; role <= REPORTER; role++) {
        assert_int_equal(works[role].status, GRIDD_EINVAL);
        assert_non_null(strstr(works[role].message, "radius"));
        assert_int_equal(works[role].mistakes, 0);
    }
    assert_int_equal(works[BYSTANDER].status, GRIDD_OK);
    assert_string_equal(works[BYSTANDER].message, "");
    assert_string_equal(gridd_message(g), "");
    assert_values(g, works[0].sum, 0);
}

/* As in an OpenMP loop: all submit, and only the first waits. */
static void *submit_and_let_one_wait(void *argument) {
    struct work *work = argument;
    for (int round = 0; round < 3; round++) {
        if (round == 0)
            submit_bad_radius(work->g, work->x);
        add_into(work->g, work->sum, work->x);
        pthread_barrier_wait(work->barrier);
        if (work->number == 0)
            work->mistakes += gridd_wait(work->g, GRIDD_FOREVER) != (round == 0 ? GRIDD_EINVAL : GRIDD_OK);
        pthread_barrier_wait(work->barrier);
    }
    return NULL;
}

static void a_thread_that_never_waits_goes_on_after_a_failure(void **state) {
    gridd *g = *state;
    struct work works[THREADS] = {{.g = g, .x = put_grid(g, 1), .sum = put_grid(g, 0)}};
    run_threads(submit_and_let_one_wait, works);
    assert_int_equal(works[0].mistakes, 0);
    assert_values(g, works[0].sum, 2 * THREADS);
}

/* Whatever the others do, GRIDD_OK must mean that all of this thread's calls were carried out. */
static void *fail_now_and_then(void *argument) {
    struct work *work = argument;
    uint64_t seed = (uint64_t)work->number;
    const gridd_array mine = put_grid(work->g, 0);
    work->mistakes = gridd_wait(work->g, GRIDD_FOREVER) != GRIDD_OK;
    pthread_barrier_wait(work->barrier);
    for (int round = 0; round < ROUNDS; round++) {
        const bool guilty = next_random(&seed) % 8 == 0;
        double value = round;
        gridd_set(work->g, mine, &value, sizeof value);
        add_into(work->g, mine, work->x);
        if (guilty)
            submit_bad_radius(work->g, work->x);
        if (gridd_get(work->g, mine, &value, sizeof value) == GRIDD_OK)
            work->mistakes += guilty || value != round + 1;
        else
            work->mistakes += !strstr(gridd_message(work->g), "radius");
    }
    return NULL;
}

static void success_is_never_reported_for_a_skipped_call(void **state) {
    gridd *g = *state;
    struct work works[THREADS] = {{.g = g, .x = put_grid(g, 1)}};
    run_threads(fail_now_and_then, works);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(works[i].mistakes, 0);
}

static void *connect_and_close(void *argument) {
    struct work *work = argument;
    for (int round = 0; round < 25; round++) {
        gridd *own = gridd_connect(work->number % 2 ? server.tcp_url : server.ipc_url);
        const gridd_array x = put_grid(own, 1);
        work->mistakes += gridd_wait(own, GRIDD_FOREVER) != GRIDD_OK;
        for (int job = 0; job < round; job++)
            gridd_laplace(own, x, unit_cell, NULL);
        gridd_close(own);
    }
    return NULL;
}

static void connections_come_and_go_with_jobs_in_flight(void **state) {
    struct work works[THREADS] = {{.g = *state}};
    run_threads(connect_and_close, works);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(works[i].mistakes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(each_thread_gets_its_own_results_and_no_job_is_lost),
        over_ipc(large_transfers_do_not_mix),
        over_tcp(large_transfers_do_not_mix),
        over_ipc(every_thread_that_lost_a_call_hears_of_the_failure_once),
        over_ipc(a_thread_that_never_waits_goes_on_after_a_failure),
        over_ipc(success_is_never_reported_for_a_skipped_call),
        over_ipc(connections_come_and_go_with_jobs_in_flight),
    };
    return run_with_server(tests);
}
