/* Gather, and the search for the first stray point. */
#include "indices.h"

#include <inttypes.h>

static void check_gather(const struct index_case *test, gridd_dtype dtype, int64_t features, bool shifted) {
    struct indices indices = make_indices(test);
    struct gather_task task = {.map = indices.map, .dtype = dtype, .features = features};
    const size_t row = bytes_of(dtype, features), shift = bytes_of(dtype, shifted);
    /* Any bits at all, as a copy must keep those of NaN too. */
    char *grid = random_array(GRIDD_I32, indices.map.cells * (int64_t)row / 4);
    char *expected = host_array(dtype, test->points * features), *result = host_array(dtype, test->points * features);
    set_element(dtype, &task.fill, 0, make_wide(-3, 5));
    for (int64_t point = 0; point < test->points; point++) {
        if (indices.cell[point] >= 0)
            memcpy(expected + (size_t)point * row, grid + (size_t)indices.cell[point] * row, row);
        else
            for (int64_t feature = 0; feature < features; feature++)
                set_element(dtype, expected, point * features + feature, make_wide(-3, 5));
    }

    describe_case("gather %s, %" PRId64 " features, %s%s", gridd_dtype_name(dtype), features, indices.words,
                  shifted ? ", shifted" : "");
    EACH_LEVEL(level) {
        struct guarded index = put_index(&tested, &indices, shifted);
        struct guarded x = array_input(&tested, grid, (size_t)indices.map.cells * row, shift);
        struct guarded y = array_output(&tested, NULL, (size_t)test->points * row, shift);
        task.map.index = index.data;
        task.x = x.data;
        task.y = y.data;
        job_end(&tested, tested.calls->gather(job_begin(&tested, level), &task), indices.status);
        if (!tested.call.method)
            report_fault("the method is not named");
        array_finish(&y, result);
        array_finish(&x, NULL);
        array_finish(&index, NULL);
        compare_arrays(dtype, result, expected, test->points * features, NULL, NULL);
    }
    free(result);
    free(expected);
    free(grid);
    free_indices(&indices);
}

static struct index_case random_case(int round) {
    const int64_t points = round % 7 == 0 ? 150001 : 1 + random_below(one_in(2) ? 9 : 2000);
    struct index_case test = random_index_case(points, 1 + random_below(5000));
    split_axes(&test, one_in(2) ? 1 : 2 + (int)random_below(3));
    return test;
}

static void gather_copies_cells(void **state) {
    (void)state;
    for (int round = 0; round < 150; round++) {
        const struct index_case test = random_case(round);
        const int64_t features = one_in(2) ? 1 : 2 + random_below(test.points < 9999 ? 40 : 3);
        if (!thinned_out())
            check_gather(&test, ALL_DTYPES[round % 6], features, one_in(3));
    }
    assert_no_faults();
    assert_methods_reached((const char *[]){on_gpu ? NULL : "direct", "plain", NULL});
}

static void find_stray_gives_the_first(void **state) {
    (void)state;
    for (int round = 0; round < (quick ? 8 : 80); round++) {
        const struct index_case test = random_case(round);
        struct indices indices = make_indices(&test);
        describe_case("find_stray, %s", indices.words);
        struct guarded index = put_index(&tested, &indices, one_in(3));
        struct index_map map = indices.map;
        map.index = index.data;
        EACH_LEVEL(level) {
            int64_t point = -2;
            job_end(&tested, tested.calls->find_stray(job_begin(&tested, level), &map, &point), GRIDD_OK);
            if (point != indices.first_stray)
                report_fault("point %" PRId64 ", not %" PRId64, point, indices.first_stray);
        }
        array_finish(&index, NULL);
        free_indices(&indices);
    }
    assert_no_faults();
}

int test_gather(void) {
    const struct CMUnitTest tests[] = {SEEDED_TEST(gather_copies_cells), SEEDED_TEST(find_stray_gives_the_first)};
    return cmocka_run_group_tests_name("gather", tests, NULL, NULL);
}
