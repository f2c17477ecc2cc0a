/* Sorted points are kept while their array is unchanged, count as their owner's memory, and give way to any array. */
#include "rig.h"

#include <math.h>

static struct rig rig;

static int connect_to_rig(void **state) {
    *state = connect_checked(rig.daemon.ipc_url);
    rig.controls->sorts = 0;
    return 0;
}

static int close_and_check_rig(void **state) {
    rig.controls->capacity = 0;
    rig.controls->holding_jobs = false;
    gridd_close(*state);
    rig_assert_empty(&rig);
    return 0;
}

#define on_rig(test) cmocka_unit_test_setup_teardown(test, connect_to_rig, close_and_check_rig)

/* On this grid a point between 0 and 3 samples ten times its coordinate, and one more. */
static gridd_array put_ramp(gridd *g) {
    return put_values(g, 1, 11, 21, 31);
}

static long sorts_after_waiting(gridd *g) {
    assert_wait_ok(g);
    return rig.controls->sorts;
}

static void unchanged_points_are_sorted_once_for_both_directions(void **state) {
    gridd *g = *state;
    const gridd_array points = put_values(g, 2.5, 0.5), ramp = put_ramp(g);
    gridd_spread_options options = gridd_spread_defaults();
    options.shape = GRIDD_SHAPE(4);
    for (int i = 0; i < 3; i++) {
        assert_values(g, gridd_sample(g, ramp, points, NULL), 26, 6);
        assert_values(g, gridd_spread(g, points, put_values(g, 2, 4), &options), 2, 2, 1, 1);
        assert_values(g, gridd_sample(g, ramp, gridd_view(g, points, 0, 2), NULL), 26, 6);
    }
    assert_int_equal(rig.controls->sorts, 1);
}

static void other_facts_parts_and_sessions_have_memos_of_their_own(void **state) {
    gridd *g = *state, *other = connect_checked(rig.daemon.ipc_url);
    const gridd_array points = put_values(g, 2.5, 0.5), ramp = put_ramp(g);
    gridd_sample_options shifted = gridd_sample_defaults();
    shifted.origin = (const double[]){0.5};
    shifted.origin_count = 1;
    for (int i = 0; i < 2; i++) {
        assert_values(g, gridd_sample(g, ramp, points, NULL), 26, 6);
        assert_values(g, gridd_sample(g, ramp, points, &shifted), 21, 1);
        assert_values(g, gridd_sample(g, ramp, gridd_view(g, points, 0, 1), NULL), 26);
        assert_values(g, gridd_sample(g, ramp, gridd_view(g, points, 1, 1), NULL), 6);
    }
    assert_int_equal(rig.controls->sorts, 4);
    assert_values(other, gridd_sample(other, put_ramp(other), put_values(other, 1, 2), NULL), 11, 21);
    gridd_close(other);
}

static void every_kind_of_write_ends_a_memo(void **state) {
    gridd *g = *state;
    const gridd_array points = put_values(g, 0, 0), ramp = put_ramp(g), step = put_grid(g, 0x1p-11, 0);
    const gridd_array as_grid = gridd_reshape(g, points, GRIDD_SHAPE(1, 1, 2));
    assert_values(g, gridd_sample(g, ramp, points, NULL), 1, 1);
    gridd_set(g, points, (double[]){0.5, 1}, 2 * sizeof(double));
    assert_values(g, gridd_sample(g, ramp, points, NULL), 6, 11);
    gridd_set(g, gridd_view(g, points, 1, 1), &(double){2}, sizeof(double));
    assert_values(g, gridd_sample(g, ramp, points, NULL), 6, 21);
    add_into(g, as_grid, put_grid(g, 0.5, 0.5));
    assert_values(g, gridd_sample(g, ramp, points, NULL), 11, 26);
    gridd_repeat(g, record_add_into(g, as_grid, step), 1 << 11); /* a graph, on a GPU */
    assert_values(g, gridd_sample(g, ramp, points, NULL), 21, 26);
    assert_int_equal(rig.controls->sorts, 5);
}

static void a_program_sorts_only_the_points_that_it_moves(void **state) {
    gridd *g = *state;
    enum { ROUNDS = 64 };
    const gridd_array fixed = put_values(g, 0.5), moving = put_values(g, 0), ramp = put_ramp(g);
    const gridd_array as_grid = gridd_reshape(g, moving, GRIDD_SHAPE(1, 1, 1)), step = put_grid(g, 2.0 / ROUNDS);
    gridd_begin_program(g);
    add_into(g, as_grid, step);
    const gridd_array at_fixed = gridd_sample(g, ramp, fixed, NULL), at_moving = gridd_sample(g, ramp, moving, NULL);
    const gridd_program program = gridd_end_program(g);
    gridd_repeat(g, program, ROUNDS);
    assert_values(g, at_fixed, 6);
    assert_values(g, at_moving, 21);
    assert_int_equal(rig.controls->sorts, 1 + ROUNDS);
    gridd_set(g, fixed, &(double){1.5}, sizeof(double));
    gridd_repeat(g, program, 1);
    assert_values(g, at_fixed, 16);
}

static void points_beside_the_output_in_one_array_are_not_kept(void **state) {
    gridd *g = *state;
    const gridd_array both = put_values(g, 0.0625, 0), ramp = put_ramp(g);
    const gridd_array halves[] = {gridd_view(g, both, 0, 1), gridd_view(g, both, 1, 1)};
    assert_wait_ok(g);
    const long long before = counts_of(g).bytes_in_use;
    gridd_sample_options options = gridd_sample_defaults();
    for (int i = 0; i < 2; i++) {
        options.out = halves[1 - i];
        gridd_sample(g, ramp, halves[i], &options);
    }
    assert_values(g, both, 17.25, 1.625);
    assert_int_equal(counts_of(g).bytes_in_use, before);
}

static void exported_points_are_sorted_every_time(void **state) {
    gridd *g = *state;
    if (!is_on_gpu(g))
        skip();
    const gridd_array points = put_values(g, 0.5), ramp = put_ramp(g);
    gridd_sample(g, ramp, points, NULL);
    assert_ok(g, gridd_export(g, points, &(gridd_cuda_memory){0}));
    for (int i = 0; i < 2; i++)
        assert_values(g, gridd_sample(g, ramp, points, NULL), 6);
    assert_int_equal(rig.controls->sorts, 3);
}

static void points_that_are_refused_leave_no_memo(void **state) {
    gridd *g = *state;
    const gridd_array points = put_values(g, 1, NAN), ramp = put_ramp(g);
    for (int i = 0; i < 2; i++) {
        gridd_sample(g, ramp, points, NULL);
        assert_wait_fails(g, GRIDD_EINVAL, "row 1");
    }
    assert_int_equal(counts_of(g).bytes_in_use, 6 * sizeof(double));
}

/* ---- Memory ---- */

enum { POINT_BYTES = 256 * KIB };

struct sampler {
    gridd *g;
    gridd_array points, ramp, samples;
};

static void sample_again(const struct sampler *sampler) {
    gridd_sample_options options = gridd_sample_defaults();
    options.out = sampler->samples;
    gridd_sample(sampler->g, sampler->ramp, sampler->points, &options);
}

static void assert_samples_are_right(const struct sampler *sampler) {
    double point = 0, found = 0;
    assert_ok(sampler->g, gridd_read(sampler->g, sampler->points, POINT_BYTES / 2, &point, sizeof point));
    assert_ok(sampler->g, gridd_read(sampler->g, sampler->samples, POINT_BYTES / 2, &found, sizeof found));
    assert_true(fabs(found - (1 + 10 * point)) < 1e-12);
}

static struct sampler sampler_of(gridd *g) {
    const struct sampler sampler = {g, put_random(g, GRIDD_SHAPE(POINT_BYTES / sizeof(double)), 3, 1), put_ramp(g),
                                    zeros_of(g, POINT_BYTES)};
    assert_wait_ok(g);
    return sampler;
}

static long long bytes_after_waiting(gridd *g) {
    assert_wait_ok(g);
    return counts_of(g).bytes_in_use;
}

static void a_memo_is_counted_and_goes_with_its_source(void **state) {
    gridd *g = *state;
    const struct sampler sampler = sampler_of(g);
    const long long bare = bytes_after_waiting(g);
    sample_again(&sampler);
    assert_true(bytes_after_waiting(g) > bare);
    gridd_write(g, sampler.points, 0, &(double){1}, sizeof(double));
    assert_int_equal(bytes_after_waiting(g), bare);
    sample_again(&sampler);
    gridd_free(g, sampler.points);
    assert_int_equal(bytes_after_waiting(g), bare - POINT_BYTES);
}

static void a_session_keeps_its_latest_32(void **state) {
    gridd *g = *state;
    gridd_array points[33];
    const gridd_array ramp = put_ramp(g);
    for (size_t i = 0; i < COUNT(points); i++)
        gridd_sample(g, ramp, points[i] = put_values(g, 1), NULL);
    for (size_t i = 1; i < COUNT(points); i++)
        gridd_sample(g, ramp, points[i], NULL);
    assert_int_equal(sorts_after_waiting(g), COUNT(points));
    gridd_sample(g, ramp, points[0], NULL);
    assert_int_equal(sorts_after_waiting(g), COUNT(points) + 1);
}

/* Gives the size of the memo. */
static size_t sample_first(const struct sampler *sampler) {
    const long long bare = bytes_after_waiting(sampler->g);
    sample_again(sampler);
    return (size_t)(bytes_after_waiting(sampler->g) - bare);
}

static void an_idle_sessions_memo_gives_way_to_another_user(void **state) {
    gridd *other = connect_checked(rig.daemon.tcp_url);
    const struct sampler sampler = sampler_of(*state);
    const size_t memo_bytes = sample_first(&sampler);
    assert_eventually(rig.controls->allocated_bytes == (size_t)counts_of(other).bytes_in_use);
    const long sorts = rig.controls->sorts;
    rig.controls->capacity = rig.controls->allocated_bytes;
    zeros_of(other, memo_bytes);
    assert_wait_ok(other);
    sample_again(&sampler);
    assert_wait_fails(sampler.g, GRIDD_ENOMEM, "other processes");
    rig.controls->capacity = 0;
    sample_again(&sampler);
    assert_samples_are_right(&sampler);
    assert_int_equal(rig.controls->sorts, 2 * sorts);
    gridd_close(other);
}

static void a_memo_stays_while_its_job_runs(void **state) {
    gridd *other = connect_checked(rig.daemon.tcp_url);
    const struct sampler sampler = sampler_of(*state);
    const size_t memo_bytes = sample_first(&sampler);
    rig.controls->holding_jobs = true;
    sample_again(&sampler);
    assert_eventually(rig.controls->held_jobs > 0);
    rig.controls->capacity = (size_t)counts_of(other).bytes_in_use;
    zeros_of(other, memo_bytes);
    assert_wait_fails(other, GRIDD_ENOMEM, "too large");
    rig.controls->capacity = 0;
    rig.controls->holding_jobs = false;
    assert_samples_are_right(&sampler);
    gridd_close(other);
}

static void closed_sessions_do_not_wait_for_their_turn(void **state) {
    const struct sampler sampler = sampler_of(*state);
    sample_first(&sampler);
    const long held = rig.controls->held_jobs;
    rig.controls->holding_jobs = true;
    sample_again(&sampler);
    assert_eventually(rig.controls->held_jobs > held);
    const struct counts before = counts_of(rig.observer);
    for (int i = 0; i < 10; i++) {
        gridd *other = connect_checked(rig.daemon.tcp_url);
        add_into(other, put_grid(other, 1, 2), put_grid(other, 10, 20));
        gridd_wait(other, 0.01);
        gridd_close(other);
    }
    assert_eventually(counts_of(rig.observer).sessions == before.sessions);
    rig.controls->holding_jobs = false;
    assert_samples_are_right(&sampler);
}

/* Each refusal drops the memo if it is between two jobs, and its memory is filled with garbage when next used. */
static void a_busy_sessions_memo_can_be_taken_at_any_moment(void **state) {
    gridd *other = connect_checked(rig.daemon.tcp_url);
    const struct sampler sampler = sampler_of(*state);
    const size_t memo_bytes = sample_first(&sampler);
    const long sorts = rig.controls->sorts;
    rig.controls->capacity = 6 * (size_t)MIB;
    for (int round = 0; round < 8; round++) {
        sample_again(&sampler);
        sample_again(&sampler);
        do {
            zeros_of(other, 7 * (size_t)MIB);
            assert_wait_fails(other, GRIDD_ENOMEM, "too large");
            gridd_free(other, zeros_of(other, memo_bytes));
        } while (gridd_wait(sampler.g, 0.001) == GRIDD_ETIMEOUT);
        assert_samples_are_right(&sampler);
    }
    zeros_of(other, 7 * (size_t)MIB);
    assert_wait_fails(other, GRIDD_ENOMEM, "too large");
    sample_again(&sampler);
    assert_true(sorts_after_waiting(sampler.g) > sorts);
    gridd_close(other);
}

static bool runs_its_job(gridd *g) {
    gridd_progress progress;
    assert_ok(g, gridd_ask_progress(g, &progress));
    return progress.fraction > 0;
}

/* With more busy sessions than a device has standing workers, some memo is last used on a stream that then closes. */
static void a_memo_outlasts_the_worker_that_used_it(void **state) {
    enum { ENOUGH_TO_SORT = 4096 }; /* a GPU's memo of a few points takes no memory */
    gridd *g = *state, *owners[9];
    for (size_t i = 0; i < COUNT(owners); i++) {
        gridd *owner = owners[i] = connect_checked(rig.daemon.ipc_url);
        const gridd_array points = put_random(owner, GRIDD_SHAPE(ENOUGH_TO_SORT), 3, 1), ramp = put_ramp(owner);
        gridd_begin_program(owner);
        gridd_sample(owner, ramp, points, NULL);
        gridd_repeat(owner, gridd_end_program(owner), INT64_MAX);
        assert_eventually(runs_its_job(owner));
    }
    const long closed = rig.controls->closed_streams;
    for (size_t i = 0; i < COUNT(owners); i++) {
        gridd_cancel(owners[i]);
        assert_wait_fails(owners[i], GRIDD_ECANCELED, "cancelled");
    }
    assert_eventually(rig.controls->closed_streams > closed + 2);
    const long long with_memos = counts_of(g).bytes_in_use;
    rig.controls->capacity = MIB;
    zeros_of(g, 2 * (size_t)MIB);
    assert_wait_fails(g, GRIDD_ENOMEM, "too large");
    assert_true(counts_of(g).bytes_in_use < with_memos);
    for (size_t i = 0; i < COUNT(owners); i++)
        gridd_close(owners[i]);
    assert_int_equal(rig.controls->stale_follows, 0);
}

static void at_its_limit_a_user_loses_its_own_memos_only(void **state) {
    gridd *g = *state, *stranger = connect_checked(rig.daemon.tcp_url), *own = connect_checked(rig.daemon.ipc_url);
    const struct sampler strangers = sampler_of(stranger), users = sampler_of(own);
    sample_first(&strangers);
    const long sorts_each = rig.controls->sorts;
    sample_first(&users);
    const gridd_array rest = zeros_of(g, 8 * (size_t)MIB - 2 * (size_t)POINT_BYTES - KIB);
    gridd_free(g, rest);
    assert_wait_ok(g);
    sample_again(&strangers);
    assert_int_equal(sorts_after_waiting(stranger), 2 * sorts_each);
    sample_again(&users);
    assert_int_equal(sorts_after_waiting(own), 3 * sorts_each);
    gridd_close(own);
    gridd_close(stranger);
}

static void the_daemon_ends_cleanly(void **state) {
    (void)state;
    rig_stop(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        on_rig(at_its_limit_a_user_loses_its_own_memos_only),
        on_rig(unchanged_points_are_sorted_once_for_both_directions),
        on_rig(other_facts_parts_and_sessions_have_memos_of_their_own),
        on_rig(every_kind_of_write_ends_a_memo),
        on_rig(a_program_sorts_only_the_points_that_it_moves),
        on_rig(points_beside_the_output_in_one_array_are_not_kept),
        on_rig(exported_points_are_sorted_every_time),
        on_rig(points_that_are_refused_leave_no_memo),
        on_rig(a_memo_is_counted_and_goes_with_its_source),
        on_rig(a_session_keeps_its_latest_32),
        on_rig(an_idle_sessions_memo_gives_way_to_another_user),
        on_rig(a_memo_stays_while_its_job_runs),
        on_rig(closed_sessions_do_not_wait_for_their_turn),
        on_rig(a_busy_sessions_memo_can_be_taken_at_any_moment),
        on_rig(a_memo_outlasts_the_worker_that_used_it),
        cmocka_unit_test(the_daemon_ends_cleanly),
    };
    rig_start(&rig, "--user-device-memory=8M");
    rig.controls->garbage = -1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
