/* Ways out of a call that is held up: the wait callback and gridd_disconnect. Freeing is never held up. */
#include "fixture.h"

#include <pthread.h>
#include <stdlib.h>

static void keep_busy(gridd *g) {
    const gridd_array x = put_grid(g, 1), y = put_grid(g, 0);
    const gridd_program step = record_add_into(g, y, x);
    gridd_repeat(g, step, INT64_MAX);
    gridd_free_program(g, step);
    gridd_free(g, x);
    gridd_free(g, y);
}

struct watch {
    gridd *g;
    pthread_t thread;
    int calls, strangers;
};

static void cancel_at_third_call(void *context) {
    struct watch *watch = context;
    watch->strangers += !pthread_equal(watch->thread, pthread_self());
    if (++watch->calls == 3)
        gridd_cancel(watch->g);
}

static void the_callback_can_cancel_what_a_large_read_waits_for(void **state) {
    enum { BYTES = 16 << 20 };
    struct watch watch = {.g = *state, .thread = pthread_self()};
    gridd *g = watch.g;
    char *data = malloc(BYTES);
    const gridd_array large = gridd_zeros(g, GRIDD_I32, GRIDD_SHAPE(BYTES / 4));
    keep_busy(g);
    gridd_set_wait_callback(g, cancel_at_third_call, &watch);
    assert_fails(g, gridd_get(g, large, data, BYTES), GRIDD_ECANCELED, "cancelled");
    gridd_set_wait_callback(g, NULL, NULL);
    assert_int_equal(watch.strangers, 0);
    const int calls = watch.calls;
    keep_busy(g);
    assert_fails(g, gridd_wait(g, 0.2), GRIDD_ETIMEOUT, "timed out");
    assert_int_equal(watch.calls, calls);
    gridd_cancel(g);
    assert_wait_fails(g, GRIDD_ECANCELED, "cancelled");
    free(data);
}

static void disconnect(void *g) {
    gridd_disconnect(g);
}

static void *wait_for_all(void *g) {
    return gridd_wait(g, GRIDD_FOREVER) == GRIDD_ELOST ? g : NULL;
}

static void check_disconnecting(const char *url, gridd *observer) {
    gridd *g = gridd_connect(url);
    int *buffer = gridd_host_alloc(g, sizeof *buffer);
    pthread_t other;
    void *result = NULL;
    *buffer = 7;
    keep_busy(g);
    assert_int_equal(pthread_create(&other, NULL, wait_for_all, g), 0);
    gridd_set_wait_callback(g, disconnect, g);
    assert_wait_fails(g, GRIDD_ELOST, "ended the connection");
    pthread_join(other, &result);
    assert_ptr_equal(result, g);
    gridd_disconnect(g);
    assert_every_call_fails(g, GRIDD_ELOST, "ended the connection");
    assert_daemon_empties(observer);
    assert_int_equal(*buffer, 7);
    gridd_close(g);
}

static void disconnecting_ends_the_session_and_all_waits_but_keeps_host_buffers(void **state) {
    check_disconnecting(server.ipc_url, *state);
    check_disconnecting(server.tcp_url, *state);
}

static void freeing_passes_a_full_queue(void **state) {
    gridd *g = *state;
    const gridd_array x = put_values(g, 1);
    keep_busy(g);
    for (int i = 0; i < 2000000; i++)
        gridd_free(g, (gridd_array){1});
    gridd_free(g, x);
    gridd_cancel(g);
    assert_wait_fails(g, GRIDD_ECANCELED, "cancelled");
    assert_int_equal(counts_of(g).arrays, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {over_ipc(the_callback_can_cancel_what_a_large_read_waits_for),
                                       over_tcp(the_callback_can_cancel_what_a_large_read_waits_for),
                                       over_ipc(disconnecting_ends_the_session_and_all_waits_but_keeps_host_buffers),
                                       over_ipc(freeing_passes_a_full_queue), over_tcp(freeing_passes_a_full_queue)};
    return run_with_server(tests);
}
