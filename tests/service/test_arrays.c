/* Making, writing, reading and freeing arrays. */
#include "fixture.h"

#include <stdlib.h>

/* Several messages' worth, and a multiple of no chunk's size. */
enum { LARGE_COUNT = 1400003, LARGE_BYTES = 4 * LARGE_COUNT };

static void every_type_comes_back_as_it_was_put(void **state) {
    gridd *g = *state;
    for (gridd_dtype dtype = GRIDD_I32; dtype <= GRIDD_C128; dtype++) {
        const size_t bytes = 30 * gridd_dtype_bytes(dtype);
        unsigned char *data = random_bytes(bytes, dtype);
        const gridd_array array = gridd_put(g, data, dtype, GRIDD_SHAPE(2, 3, 5));
        check_contents(g, array, data, bytes, __FILE__, __LINE__);
        free(data);

        gridd_dtype found_dtype = GRIDD_I32;
        gridd_shape shape = {0};
        assert_ok(g, gridd_describe(g, array, &found_dtype, NULL));
        assert_ok(g, gridd_describe(g, array, NULL, &shape));
        assert_int_equal(found_dtype, dtype);
        assert_int_equal(shape.rank, 3);
        assert_memory_equal(shape.extent, ((int64_t[]){2, 3, 5}), 3 * sizeof(int64_t));
    }
}

static void large_arrays_are_copied_before_the_call_returns(void **state) {
    gridd *g = *state;
    unsigned char *data = random_bytes(LARGE_BYTES, 1), *expected = random_bytes(LARGE_BYTES, 1);
    const gridd_array array = gridd_put(g, data, GRIDD_F32, GRIDD_SHAPE(LARGE_COUNT));
    memset(data, 7, LARGE_BYTES);
    check_contents(g, array, expected, LARGE_BYTES, __FILE__, __LINE__);

    assert_ok(g, gridd_set(g, array, data, LARGE_BYTES));
    memset(data, 0, LARGE_BYTES);
    memset(expected, 7, LARGE_BYTES);
    check_contents(g, array, expected, LARGE_BYTES, __FILE__, __LINE__);
    free(data);
    free(expected);
}

static void ranges_may_begin_and_end_at_any_byte(void **state) {
    gridd *g = *state;
    const struct {
        size_t offset, bytes;
    } ranges[] = {{0, 1}, {3, 2}, {1000001, 3000001}, {LARGE_BYTES - 5, 5}, {LARGE_BYTES, 0}, {17, 0}};
    unsigned char *expected = random_bytes(LARGE_BYTES, 2), *patch = random_bytes(LARGE_BYTES, 3);
    unsigned char *found = malloc(LARGE_BYTES);
    const gridd_array array = gridd_put(g, expected, GRIDD_I32, GRIDD_SHAPE(LARGE_COUNT));
    for (size_t i = 0; i < COUNT(ranges); i++) {
        assert_ok(g, gridd_read(g, array, ranges[i].offset, found, ranges[i].bytes));
        assert_true(memcmp(found, expected + ranges[i].offset, ranges[i].bytes) == 0);
        assert_ok(g, gridd_write(g, array, ranges[i].offset, patch, ranges[i].bytes));
        memcpy(expected + ranges[i].offset, patch, ranges[i].bytes);
    }
    check_contents(g, array, expected, LARGE_BYTES, __FILE__, __LINE__);
    free(expected);
    free(patch);
    free(found);
}

static void a_wrong_size_changes_nothing(void **state) {
    gridd *g = *state;
    unsigned char *data = random_bytes(LARGE_BYTES, 4), *other = random_bytes(LARGE_BYTES + 4, 5);
    const gridd_array array = gridd_put(g, data, GRIDD_F32, GRIDD_SHAPE(LARGE_COUNT));

    const size_t wrong_sizes[] = {0, 4, LARGE_BYTES - 4, LARGE_BYTES + 4};
    for (size_t i = 0; i < COUNT(wrong_sizes); i++) {
        gridd_set(g, array, other, wrong_sizes[i]);
        assert_wait_fails(g, GRIDD_EINVAL, "bytes");
        assert_fails(g, gridd_get(g, array, other, wrong_sizes[i]), GRIDD_EINVAL, "bytes");
    }

    /* In the first, only the last of the messages that carry it is past the end. */
    const size_t past_the_end[][2] = {{1, LARGE_BYTES}, {LARGE_BYTES + 1, 0}, {SIZE_MAX - 1, 4}, {SIZE_MAX / 2, 4}};
    for (size_t i = 0; i < COUNT(past_the_end); i++) {
        gridd_write(g, array, past_the_end[i][0], other, past_the_end[i][1]);
        assert_wait_fails(g, GRIDD_EINVAL, "bytes");
        assert_fails(g, gridd_read(g, array, past_the_end[i][0], other, past_the_end[i][1]), GRIDD_EINVAL, "bytes");
    }

    check_contents(g, array, data, LARGE_BYTES, __FILE__, __LINE__);
    free(data);
    free(other);
}

static void an_empty_array_needs_no_data(void **state) {
    gridd *g = *state;
    gridd_shape shape = {0};
    const gridd_array array = gridd_put(g, NULL, GRIDD_C128, GRIDD_SHAPE(3, 0, 2));
    assert_ok(g, gridd_set(g, array, NULL, 0));
    assert_ok(g, gridd_get(g, array, NULL, 0));
    assert_ok(g, gridd_describe(g, array, NULL, &shape));
    assert_int_equal(shape.rank, 3);
    assert_memory_equal(shape.extent, ((int64_t[]){3, 0, 2}), 3 * sizeof(int64_t));
}

static void ranks_go_from_zero_to_the_limit(void **state) {
    gridd *g = *state;
    gridd_shape shape = {0};
    assert_values(g, gridd_put(g, &(double){2.5}, GRIDD_F64, shape), 2.5);
    for (; shape.rank < GRIDD_MAX_RANK; shape.rank++)
        shape.extent[shape.rank] = 1;
    assert_values(g, gridd_put(g, &(double){3.5}, GRIDD_F64, shape), 3.5);

    shape.rank = GRIDD_MAX_RANK + 1;
    gridd_zeros(g, GRIDD_F64, shape);
    assert_wait_fails(g, GRIDD_EINVAL, "axes");
    shape.rank = -1;
    gridd_zeros(g, GRIDD_F64, shape);
    assert_wait_fails(g, GRIDD_EINVAL, "axes");
}

static void zeros_never_show_old_data(void **state) {
    gridd *g = *state;
    unsigned char *secret = random_bytes(LARGE_BYTES, 6), *zeros = calloc(LARGE_BYTES, 1);
    for (int64_t count = LARGE_COUNT; count > 0; count /= 40) {
        gridd *other = gridd_connect(server.ipc_url);
        gridd_free(other, gridd_put(other, secret, GRIDD_I32, GRIDD_SHAPE(count)));
        assert_wait_ok(other);
        gridd_close(other);
        check_contents(g, gridd_zeros(g, GRIDD_I32, GRIDD_SHAPE(count)), zeros, 4 * (size_t)count, __FILE__, __LINE__);
    }
    free(secret);
    free(zeros);
}

static void impossible_arrays_are_refused(void **state) {
    gridd *g = *state;
    const int64_t huge = INT64_C(1) << 40;
    gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(2, -1));
    assert_wait_fails(g, GRIDD_EINVAL, "shape");
    gridd_zeros(g, (gridd_dtype)7, GRIDD_SHAPE(2));
    assert_wait_fails(g, GRIDD_EINVAL, "type");
    gridd_put(g, NULL, GRIDD_F64, GRIDD_SHAPE(2));
    assert_wait_fails(g, GRIDD_EINVAL, "NULL");
    gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(huge, huge));
    assert_wait_fails(g, GRIDD_ETOOLARGE, "large");
    gridd_put(g, &(double){1}, GRIDD_F64, GRIDD_SHAPE(INT64_MAX / 4));
    assert_wait_fails(g, GRIDD_ETOOLARGE, "large");
    const gridd_array unfitting = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(huge, 1024));
    assert_wait_fails(g, GRIDD_ENOMEM, "large");

    assert_fails(g, gridd_describe(g, unfitting, NULL, NULL), GRIDD_ESTALE, "stale");
    assert_int_equal(counts_of(g).arrays, 0);
    assert_values(g, put_values(g, 1, 2), 1, 2);
}

static void assert_refused_everywhere(gridd *g, gridd_array array) {
    double value = 9;
    assert_fails(g, gridd_get(g, array, &value, sizeof value), GRIDD_ESTALE, "stale");
    assert_fails(g, gridd_describe(g, array, NULL, NULL), GRIDD_ESTALE, "stale");
    gridd_set(g, array, &value, sizeof value);
    assert_wait_fails(g, GRIDD_ESTALE, "stale");
    gridd_laplace(g, array, unit_cell, NULL);
    assert_wait_fails(g, GRIDD_ESTALE, "stale");
    gridd_laplace_options options = gridd_laplace_defaults();
    options.out = array;
    gridd_laplace(g, put_grid(g, 1), unit_cell, &options);
    assert_wait_fails(g, GRIDD_ESTALE, "stale");
    gridd_free(g, array);
    assert_wait_ok(g);
}

static void a_freed_array_is_stale_for_good(void **state) {
    gridd *g = *state;
    const gridd_array freed = put_grid(g, 1);
    gridd_free(g, freed);
    const gridd_array next = put_grid(g, 2);
    assert_refused_everywhere(g, freed);
    assert_refused_everywhere(g, (gridd_array){next.handle + 1000});
    gridd_free(g, GRIDD_NO_ARRAY);
    assert_values(g, next, 2);
}

static void an_array_of_another_connection_is_refused(void **state) {
    gridd *g = *state, *other = gridd_connect(server.ipc_url);
    /* Each is the first of its connection, so handles that only counted would be equal. */
    const gridd_array mine = put_grid(g, 1), theirs = put_grid(other, 2);
    assert_wait_ok(other);
    assert_refused_everywhere(g, theirs);
    assert_values(g, mine, 1);
    assert_values(other, theirs, 2);
    gridd_close(other);
}

static void status_counts_arrays_and_their_bytes(void **state) {
    gridd *g = *state;
    gridd_array arrays[1000];
    for (size_t i = 0; i < COUNT(arrays); i++)
        arrays[i] = gridd_zeros(g, GRIDD_F64, GRIDD_SHAPE(128));
    assert_wait_ok(g);
    assert_int_equal(counts_of(g).arrays, COUNT(arrays));
    assert_true(counts_of(g).bytes_in_use >= (long long)COUNT(arrays) * 1024);
    for (size_t i = 0; i < COUNT(arrays); i++)
        gridd_free(g, arrays[i * 7 % COUNT(arrays)]);
    assert_daemon_empties(g);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(every_type_comes_back_as_it_was_put),
        over_ipc(large_arrays_are_copied_before_the_call_returns),
        over_tcp(large_arrays_are_copied_before_the_call_returns),
        over_ipc(ranges_may_begin_and_end_at_any_byte),
        over_ipc(a_wrong_size_changes_nothing),
        over_ipc(an_empty_array_needs_no_data),
        over_ipc(ranks_go_from_zero_to_the_limit),
        over_ipc(zeros_never_show_old_data),
        over_ipc(impossible_arrays_are_refused),
        over_ipc(a_freed_array_is_stale_for_good),
        over_tcp(an_array_of_another_connection_is_refused),
        over_ipc(status_counts_arrays_and_their_bytes),
    };
    return run_with_server(tests);
}
