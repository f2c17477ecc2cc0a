/* Arrays that share memory. */
#include "core/damage.h"
#include "fixture.h"

#include <stdlib.h>

static gridd_array put_three_grids(gridd *g) {
    return gridd_put(g, (const double[]){1, 2, 3, 4, 5, 6}, GRIDD_F64, GRIDD_SHAPE(3, 1, 1, 2));
}

static void a_view_reads_and_writes_its_range(void **state) {
    gridd *g = *state;
    const gridd_array all = put_three_grids(g), rest = gridd_view(g, all, 1, 2), last = gridd_view(g, rest, 1, 1);
    assert_values(g, rest, 3, 4, 5, 6);
    assert_ok(g, gridd_set(g, last, (const double[]){7, 8}, 16));
    add_into(g, gridd_view(g, all, 0, 1), last);
    assert_values(g, all, 8, 10, 3, 4, 7, 8);

    gridd_shape shape;
    const gridd_array flat = gridd_reshape(g, rest, GRIDD_SHAPE(4));
    assert_ok(g, gridd_describe(g, flat, NULL, &shape));
    assert_true(shape.rank == 1 && shape.extent[0] == 4);
    assert_values(g, gridd_view(g, flat, 1, 2), 4, 7);
    assert_ok(g, gridd_get(g, gridd_view(g, all, 3, 0), NULL, 0));
}

static void memory_lasts_until_its_last_view_is_freed(void **state) {
    gridd *g = *state;
    const gridd_array all = put_three_grids(g), first = gridd_view(g, all, 0, 1), last = gridd_view(g, all, 2, 1);
    gridd_free(g, all);
    gridd_free(g, first);
    put_values(g, 9, 9, 9, 9, 9, 9);
    assert_values(g, last, 5, 6);
    assert_int_equal(counts_of(g).bytes_in_use, 96);
    gridd_free(g, last);
    assert_wait_ok(g);
    assert_int_equal(counts_of(g).bytes_in_use, 48);
}

static void writing_a_view_of_zeros_leaves_zeros_around_it(void **state) {
    enum { ROW = 300000 };
    gridd *g = *state;
    unsigned char *noise = random_bytes(sizeof(float[3][ROW]), 1), *expected = random_bytes(sizeof(float[3][ROW]), 2);
    for (int row = 0; row < 3; row++) {
        gridd_free(g, gridd_put(g, noise, GRIDD_F32, GRIDD_SHAPE(3, ROW)));
        const gridd_array all = gridd_zeros(g, GRIDD_F32, GRIDD_SHAPE(3, ROW));
        assert_ok(g, gridd_set(g, gridd_view(g, all, row, 1), noise, sizeof(float[ROW])));
        memset(expected, 0, sizeof(float[3][ROW]));
        memcpy(expected + row * sizeof(float[ROW]), noise, sizeof(float[ROW]));
        check_contents(g, all, expected, sizeof(float[3][ROW]), __FILE__, __LINE__);
    }
    free(noise);
    free(expected);
}

static void a_view_outside_its_array_is_refused(void **state) {
    gridd *g = *state;
    const gridd_array all = put_three_grids(g);
    const int64_t ranges[][2] = {{-1, 1}, {0, 4}, {4, 0}, {2, -1}, {1, INT64_MAX}, {INT64_MAX, INT64_MAX}};
    for (size_t i = 0; i < COUNT(ranges); i++) {
        gridd_view(g, all, ranges[i][0], ranges[i][1]);
        assert_wait_fails(g, GRIDD_EINVAL, "does not lie within");
    }
    gridd_reshape(g, all, GRIDD_SHAPE(7));
    assert_wait_fails(g, GRIDD_EINVAL, "cannot take the shape");
    gridd_reshape(g, all, GRIDD_SHAPE(-2, -3));
    assert_wait_fails(g, GRIDD_EINVAL, "negative extent");
    gridd_view(g, gridd_zeros(g, GRIDD_F64, (gridd_shape){0}), 0, 1);
    assert_wait_fails(g, GRIDD_EINVAL, "without axes");
    gridd_view(g, (gridd_array){12345}, 0, 1);
    assert_wait_fails(g, GRIDD_ESTALE, "the array to view");
}

static void overlapping_arrays_are_refused(void **state) {
    gridd *g = *state;
    const gridd_array all = put_three_grids(g), head = gridd_view(g, all, 0, 2), tail = gridd_view(g, all, 1, 2);
    add_into(g, head, tail);
    assert_wait_fails(g, GRIDD_EINVAL, "shares part of its memory with the input x");
    add_into(g, head, gridd_view(g, all, 0, 2));
    assert_wait_fails(g, GRIDD_EINVAL, "same array");
    assert_values(g, all, 1, 2, 3, 4, 5, 6);
}

static void a_program_keeps_its_views(void **state) {
    gridd *g = *state;
    const gridd_array all = put_three_grids(g), first = gridd_view(g, all, 0, 1), last = gridd_view(g, all, 2, 1);
    const gridd_program program = record_add_into(g, last, first);
    gridd_free(g, first);
    gridd_free(g, last);
    assert_ok(g, gridd_repeat(g, program, 1000));
    if (is_on_gpu(g)) { /* which moves the memory under the views */
        gridd_cuda_memory memory;
        assert_fails(g, gridd_export(g, gridd_view(g, all, 1, 1), &memory), GRIDD_EINVAL, "add the offset");
        assert_ok(g, gridd_export(g, all, &memory));
    }
    assert_ok(g, gridd_repeat(g, program, 1000));
    assert_values(g, all, 1, 2, 3, 4, 2005, 4006);
}

static void a_copy_of_a_view_has_its_range(void **state) {
    gridd *g = *state, *other = gridd_connect(server.ipc_url);
    assert_values(other, gridd_copy_from(other, g, gridd_view(g, put_three_grids(g), 1, 1)), 3, 4);
    gridd_close(other);
}

static void damage_covers_what_was_spoiled_and_little_else(void **state) {
    (void)state;
    enum { BYTES = 200 };
    uint64_t seed = 5;
    for (int trial = 0; trial < 300; trial++) {
        struct damage damage = {0};
        bool spoiled[BYTES] = {false};
        for (int step = 0; step < 40; step++) {
            const size_t begin = next_random(&seed) % (BYTES - 10), end = begin + next_random(&seed) % 10;
            const bool spoils = next_random(&seed) % 3;
            damage_set(&damage, (struct byte_range){begin, end}, spoils);
            memset(spoiled + begin, spoils, end - begin);
            for (size_t i = 0; i < BYTES; i++)
                if (spoiled[i] || step < DAMAGED_RANGES / 2 || (i >= begin && i < end))
                    assert_int_equal(damage_touches(&damage, (struct byte_range){i, i + 1}), spoiled[i]);
        }
        damage_set(&damage, (struct byte_range){0, BYTES}, false);
        assert_int_equal(damage.count, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(a_view_reads_and_writes_its_range),
        over_tcp(a_view_reads_and_writes_its_range),
        over_ipc(memory_lasts_until_its_last_view_is_freed),
        over_ipc(writing_a_view_of_zeros_leaves_zeros_around_it),
        over_ipc(a_view_outside_its_array_is_refused),
        over_ipc(overlapping_arrays_are_refused),
        over_ipc(a_program_keeps_its_views),
        over_ipc(a_copy_of_a_view_has_its_range),
        cmocka_unit_test(damage_covers_what_was_spoiled_and_little_else),
    };
    return run_with_server(tests);
}
