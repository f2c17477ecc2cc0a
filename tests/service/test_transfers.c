/* The routes that array data takes: messages, staging slots and shared buffers, waited for or only started. */
#include "fixture.h"

#include <gridd/wire.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static const size_t MEBIBYTE = (size_t)1 << 20;

static gridd_array zeros_of_bytes(gridd *g, size_t bytes) {
    return gridd_zeros(g, GRIDD_I32, GRIDD_SHAPE((int64_t)bytes / 4));
}

static bool is_all(const unsigned char *bytes, size_t count, unsigned char value) {
    return count == 0 || (bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0);
}

/* Around each size at which the route or the cutting changes, at odd places in the array and in the buffer. */
static void check_every_size(gridd *g, unsigned char *buffer, size_t largest) {
    static const size_t sizes[] = {
        1, 65536, 65537, 262145, 1048576, 4194307, 9000001, 33554433, WIRE_SHARED_CHUNK_BYTES + 1};
    unsigned char *expected = random_bytes(largest, 1);
    const gridd_array array = zeros_of_bytes(g, largest + 8);
    for (size_t i = 0; i < COUNT(sizes) && sizes[i] + i <= largest; i++) {
        const size_t bytes = sizes[i], offset = i % 5;
        memcpy(buffer + i, expected + i, bytes);
        assert_ok(g, gridd_write(g, array, offset, buffer + i, bytes));
        memset(buffer, 0xee, bytes + i + 1); /* the write has to be done with it */
        assert_ok(g, gridd_read(g, array, offset, buffer + 1, bytes));
        assert_true(memcmp(buffer + 1, expected + i, bytes) == 0);
        assert_true(buffer[0] == 0xee && (i == 0 || buffer[bytes + 1] == 0xee));
    }
    gridd_free(g, array);
    free(expected);
}

static void ordinary_memory_keeps_every_byte(void **state) {
    unsigned char *buffer = malloc(34 * MEBIBYTE);
    check_every_size(*state, buffer, 33 * MEBIBYTE);
    free(buffer);
}

static void a_host_buffer_keeps_every_byte(void **state) {
    gridd *g = *state;
    const size_t largest = WIRE_SHARED_CHUNK_BYTES + MEBIBYTE;
    unsigned char *buffer = gridd_host_alloc(g, largest + MEBIBYTE);
    assert_true(buffer && is_all(buffer, largest + MEBIBYTE, 0));
    check_every_size(g, buffer, largest);
    gridd_host_free(g, buffer);
}

static void only_a_local_connection_shares_its_buffers(void **state) {
    gridd *g = *state, *remote = gridd_connect(server.tcp_url);
    char *buffer = gridd_host_alloc(g, MEBIBYTE), *empty = gridd_host_alloc(g, 0);
    assert_true(gridd_host_is_shared(g, buffer) && gridd_host_is_shared(g, buffer + MEBIBYTE - 1) && empty);
    assert_false(gridd_host_is_shared(g, &g) || gridd_host_is_shared(remote, buffer));
    assert_false(gridd_host_is_shared(remote, gridd_host_alloc(remote, MEBIBYTE)));
    assert_null(gridd_host_alloc(g, SIZE_MAX));
    gridd_host_free(g, empty);
    gridd_host_free(g, NULL);
    assert_wait_ok(g);
    assert_int_equal(counts_of(g).pinned_bytes, MEBIBYTE);
    gridd_close(remote);
}

/* The daemon puts off clearing a new array, in case it is about to be overwritten. */
static void what_was_not_written_is_zero(void **state) {
    gridd *g = *state;
    const size_t bytes = 3 * MEBIBYTE;
    const size_t spans[][2] = {{0, 0}, {0, 3}, {0, 8}, {4, 8}, {0, MEBIBYTE}, {0, MEBIBYTE + 1}, {MEBIBYTE, MEBIBYTE}};
    unsigned char *dirt = malloc(bytes), *found = malloc(bytes);
    memset(dirt, 0xd1, bytes);
    for (size_t i = 0; i < COUNT(spans); i++) {
        const size_t start = spans[i][0], end = start + spans[i][1];
        gridd_free(g, gridd_put(g, dirt, GRIDD_I32, GRIDD_SHAPE((int64_t)bytes / 4)));
        assert_wait_ok(g);
        const gridd_array written = zeros_of_bytes(g, bytes);
        gridd_write(g, written, start, dirt, end - start);
        const gridd_array seen = i % 2 ? gridd_copy_from(g, g, written) : written;
        assert_ok(g, gridd_get(g, seen, found, bytes));
        assert_true(is_all(found, start, 0) && is_all(found + start, end - start, 0xd1));
        assert_true(is_all(found + end, bytes - end, 0));
        gridd_free(g, written);
        gridd_free(g, seen);
    }
    free(found);
    free(dirt);
}

/* Random uploads, jobs, downloads and frees, none waited for. Each array holds one number throughout, so a model on the
 * host knows what each download must show. On a GPU the three kinds run on different streams. */
static void overlapping_work_keeps_the_sessions_order(void **state) {
    gridd *g = *state;
    enum { ARRAYS = 4, SOURCES = 3, READS = 8 };
    const int64_t points = is_on_gpu(g) ? 1 << 20 : 1 << 14;
    const gridd_shape shape = GRIDD_SHAPE(points / 1024, 8, 128);
    const size_t bytes = (size_t)points * sizeof(double);
    double *sources = gridd_host_alloc(g, SOURCES * bytes), *landing = gridd_host_alloc(g, READS * bytes);
    double model[ARRAYS] = {0}, expected[READS];
    gridd_array arrays[ARRAYS];
    uint64_t seed = 7;
    for (int64_t source = 0; source < SOURCES; source++)
        for (int64_t i = 0; i < points; i++)
            sources[source * points + i] = (double)(source + 1);
    for (int i = 0; i < ARRAYS; i++)
        arrays[i] = gridd_zeros(g, GRIDD_F64, shape);
    for (int round = 0; round < 25; round++) {
        for (int reads = 0; reads < READS;) {
            const uint32_t a = next_random(&seed) % ARRAYS, b = (a + 1 + next_random(&seed) % (ARRAYS - 1)) % ARRAYS;
            const uint32_t kind = next_random(&seed) % 7, times = 1 + next_random(&seed) % 40;
            if (kind < 2) {
                gridd_start_write(g, arrays[a], 0, sources + times % SOURCES * points, bytes);
                model[a] = times % SOURCES + 1;
            } else if (kind < 4 && model[a] + times * model[b] < 1e15) {
                const gridd_program program = record_add_into(g, arrays[a], arrays[b]);
                gridd_repeat(g, program, times - 1);
                gridd_free_program(g, program);
                add_into(g, arrays[a], arrays[b]);
                model[a] += times * model[b];
            } else if (kind == 4) {
                gridd_free(g, arrays[a]);
                arrays[a] = gridd_zeros(g, GRIDD_F64, shape);
                model[a] = 0;
            } else {
                gridd_start_read(g, arrays[a], 0, landing + reads * points, bytes);
                expected[reads++] = model[a];
            }
        }
        assert_wait_ok(g);
        for (int64_t i = 0; i < READS * points; i++)
            if (landing[i] != expected[i / points])
                fail_msg("round %d, element %lld: %g, not %g", round, (long long)i, landing[i], expected[i / points]);
    }
}

static void a_started_transfers_failure_is_left_for_the_wait(void **state) {
    gridd *g = *state;
    char *buffers[] = {gridd_host_alloc(g, MEBIBYTE), calloc(1, MEBIBYTE)};
    const gridd_array x = put_grid(g, 1, 2);
    for (size_t i = 0; i < COUNT(buffers); i++) {
        for (size_t bytes = 24; bytes <= MEBIBYTE; bytes += MEBIBYTE - 24) {
            gridd_start_read(g, x, 0, buffers[i], bytes);
            assert_wait_fails(g, GRIDD_EINVAL, "cannot read");
            gridd_start_write(g, x, 0, buffers[i], bytes);
            assert_wait_fails(g, GRIDD_EINVAL, "cannot write");
            assert_fails(g, gridd_read(g, x, 0, buffers[i], bytes), GRIDD_EINVAL, "cannot read");
            submit_bad_radius(g, x);
            gridd_start_read(g, x, 0, buffers[i], bytes);
            assert_wait_fails(g, GRIDD_EINVAL, "radius");
        }
    }
    assert_values(g, x, 1, 2);
    free(buffers[1]);
}

static void a_buffer_and_an_array_may_be_freed_while_in_use(void **state) {
    gridd *g = *state;
    unsigned char *buffer = gridd_host_alloc(g, 8 * MEBIBYTE), *found = gridd_host_alloc(g, 8 * MEBIBYTE);
    const gridd_array array = zeros_of_bytes(g, 8 * MEBIBYTE);
    memset(buffer, 0x5a, 8 * MEBIBYTE);
    daemon_freeze(&server);
    gridd_start_write(g, array, 0, buffer, 8 * MEBIBYTE);
    gridd_host_free(g, buffer);
    gridd_start_read(g, array, 0, found, 8 * MEBIBYTE);
    gridd_free(g, array);
    daemon_thaw(&server);
    assert_wait_ok(g);
    assert_true(is_all(found, 8 * MEBIBYTE, 0x5a));
}

/* Each index is in the grid or far outside it, whenever the device happens to read it. */
static void rewriting_a_buffer_in_use_harms_nobody(void **state) {
    gridd *g = *state;
    enum { POINTS = 1 << 18 };
    int32_t *index = gridd_host_alloc(g, POINTS * sizeof *index);
    const gridd_array resident = zeros_of_bytes(g, POINTS * sizeof *index);
    gridd_scatter_options options = gridd_scatter_defaults();
    options.shape = GRIDD_SHAPE(4);
    for (int round = 0; round < 20; round++) {
        gridd_start_write(g, resident, 0, index, POINTS * sizeof *index);
        gridd_free(g, gridd_scatter(g, resident, resident, &options));
        for (int pass = 0; pass < 2; pass++)
            memset(index, (round + pass) % 2 ? 0x7f : 0, POINTS * sizeof *index);
        const gridd_status status = gridd_wait(g, GRIDD_FOREVER);
        assert_true(status == GRIDD_OK || status == GRIDD_ERANGE);
    }
}

struct mover {
    gridd *g;
    uint64_t seed;
    bool right;
};

static void *move_back_and_forth(void *argument) {
    struct mover *mover = argument;
    const size_t bytes = 5 * MEBIBYTE;
    unsigned char *sent = random_bytes(bytes, mover->seed), *found = malloc(bytes);
    mover->right = true;
    for (int i = 0; i < 4; i++) {
        const gridd_array array = gridd_put(mover->g, sent, GRIDD_I32, GRIDD_SHAPE((int64_t)bytes / 4));
        memset(found, 0, bytes);
        mover->right &= gridd_get(mover->g, array, found, bytes) == GRIDD_OK && memcmp(sent, found, bytes) == 0;
        gridd_free(mover->g, array);
    }
    free(found);
    free(sent);
    return NULL;
}

static void threads_share_the_staging_slots(void **state) {
    struct mover movers[6];
    pthread_t threads[COUNT(movers)];
    for (size_t i = 0; i < COUNT(movers); i++) {
        movers[i] = (struct mover){*state, i, false};
        assert_int_equal(pthread_create(&threads[i], NULL, move_back_and_forth, &movers[i]), 0);
    }
    for (size_t i = 0; i < COUNT(movers); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT(movers); i++)
        assert_true(movers[i].right);
}

static void past_the_cap_on_pinned_memory_transfers_are_only_slower(void **state) {
    (void)state;
    struct daemon own;
    start_own_daemon(&own, WORDS("--max-pinned", "8 MiB", "--user-pinned-memory", "100%"));
    gridd *clients[] = {gridd_connect(own.ipc_url), gridd_connect(own.ipc_url), gridd_connect(own.ipc_url)};
    void *half = gridd_host_alloc(clients[0], 4 * MEBIBYTE);
    assert_true(gridd_host_is_shared(clients[0], half));
    assert_true(gridd_host_is_shared(clients[1], gridd_host_alloc(clients[1], 2 * MEBIBYTE)));
    for (size_t i = 1; i < COUNT(clients); i++) { /* with one slot, and with none */
        unsigned char *buffer = gridd_host_alloc(clients[i], 10 * MEBIBYTE);
        assert_false(gridd_host_is_shared(clients[i], buffer));
        check_every_size(clients[i], buffer, 9 * MEBIBYTE);
    }
    assert_int_equal(counts_of(clients[2]).pinned_bytes, 8 * MEBIBYTE);
    gridd_host_free(clients[0], half);
    assert_wait_ok(clients[0]);
    assert_true(gridd_host_is_shared(clients[2], gridd_host_alloc(clients[2], 4 * MEBIBYTE)));
    for (size_t i = 0; i < COUNT(clients); i++)
        gridd_close(clients[i]);
    assert_gridd_exits(&own, WORDS("--max-pinned", "lots"), 2, "such as 0, 512M or 16G");
    stop_own_daemon(&own);
}

/* One grid of more than 2^31 points, shifted by a plane. It needs 9 GB on the host and 18 GB on the GPU. */
static void a_huge_array_goes_up_through_a_job_and_back(void **state) {
    gridd *g = *state;
    if (!is_on_gpu(g))
        skip();
    enum { PLANES = 2053, PLANE = 1 << 20, PERIOD = 1 << 23 };
    const size_t count = (size_t)PLANES * PLANE, bytes = count * sizeof(float);
    float *values = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(values, MAP_FAILED);
    madvise(values, bytes, MADV_HUGEPAGE);
    for (int32_t plane = 0; plane < PLANES; plane++)
        for (int32_t i = 0; i < PLANE; i++)
            values[(size_t)plane * PLANE + i] = (float)((plane * 4001 + i) % PERIOD);
    const gridd_array x = gridd_put(g, values, GRIDD_F32, GRIDD_SHAPE(PLANES, 1024, 1024));
    const gridd_array y = gridd_stencil(g, x, 1, (const int64_t[][3]){{1, 0, 0}}, (const gridd_complex[]){2}, NULL);
    assert_ok(g, gridd_get(g, y, values, bytes));
    for (int32_t plane = 0; plane < PLANES; plane++) {
        int wrong = 0;
        for (int32_t i = 0; i < PLANE; i++)
            wrong += values[(size_t)plane * PLANE + i] != (float)(2 * (((plane + 1) % PLANES * 4001 + i) % PERIOD));
        assert_int_equal(wrong, 0);
    }
    munmap(values, bytes);
}

static void closing_amid_an_upload_leaves_nothing_behind(void **state) {
    const size_t bytes = 4 * MEBIBYTE;
    unsigned char *data = random_bytes(bytes, 5);
    uint64_t seed = 6;
    for (int round = 0; round < 500; round++) {
        gridd *g = gridd_connect(server.tcp_url);
        gridd_put(g, data, GRIDD_I32, GRIDD_SHAPE((int64_t)bytes / 4));
        assert_ok(g, gridd_connection_status(g));
        pause_microseconds(next_random(&seed) % 3000);
        gridd_close(g);
    }
    free(data);
    assert_daemon_empties(*state);
    assert_is_served(*state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(ordinary_memory_keeps_every_byte),
        over_ipc(a_host_buffer_keeps_every_byte),
        over_tcp(a_host_buffer_keeps_every_byte),
        over_ipc(only_a_local_connection_shares_its_buffers),
        over_ipc(what_was_not_written_is_zero),
        over_tcp(what_was_not_written_is_zero),
        over_ipc(overlapping_work_keeps_the_sessions_order),
        over_tcp(overlapping_work_keeps_the_sessions_order),
        over_ipc(a_started_transfers_failure_is_left_for_the_wait),
        over_tcp(a_started_transfers_failure_is_left_for_the_wait),
        over_ipc(a_buffer_and_an_array_may_be_freed_while_in_use),
        over_ipc(rewriting_a_buffer_in_use_harms_nobody),
        over_ipc(threads_share_the_staging_slots),
        over_ipc(closing_amid_an_upload_leaves_nothing_behind),
        cmocka_unit_test(past_the_cap_on_pinned_memory_transfers_are_only_slower),
        over_ipc(a_huge_array_goes_up_through_a_job_and_back),
    };
    return run_with_server(tests);
}
