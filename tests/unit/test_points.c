/* Sorting points, spreading and sampling. */
#include "op_check.h"
#include "points_check.h"

#include "tasks/points.h"

/* Enough to be sorted, and on the smaller grids enough for tiles. */
static int64_t many_points(void) {
    return 2100 + random_below(400);
}

static struct points_case random_case(gridd_dtype dtype, int axes, int width) {
    const int64_t longest[] = {1500, 90, 26};
    struct points_case test = {dtype, axes, width, many_points(), .channels = 1};
    for (int axis = 0; axis < axes; axis++)
        test.extent[axis] = longest[axes - 1] / 2 + random_below(longest[axes - 1] / 2);
    return test;
}

static void assert_all_reached(void) {
    assert_ops_reached(on_gpu, (const char *const[]){"tiles", "sorted", "plain", NULL});
}

static void windows_of_every_width(void **state) {
    (void)state;
    for (int axes = 1; axes <= 3; axes++)
        for (int width = 1; width <= WINDOW_MAX_WIDTH; width++)
            for (int precision = 0; precision < 2; precision++) {
                const gridd_dtype real = precision ? GRIDD_F64 : GRIDD_F32;
                struct points_case test = random_case(one_in(3) ? real : complex_dtype(real), axes, width);
                if (on_gpu || axes < 3 || width <= 8 || precision)
                    check_points(&test);
            }
    assert_all_reached();
}

static void any_crowd_and_channels(void **state) {
    (void)state;
    for (int i = 0; i < 4 * 3 * 4; i++) {
        struct points_case test = random_case(FLOATING_DTYPES[i % 4], 1 + i / 4 % 3, 1 + (int)random_below(7));
        test.crowd = (enum crowd)(i / 12);
        test.channels = 1 + random_below(4);
        test.count = one_in(6) ? 1 + random_below(70) : test.count;
        check_points(&test);
    }
    assert_all_reached();
}

static void axes_shorter_than_the_window(void **state) {
    (void)state;
    for (int i = 0; i < 4 * 3 * 2; i++) {
        struct points_case test = random_case(FLOATING_DTYPES[i % 4], 1 + i / 4 % 3, 2 + (int)random_below(8));
        test.extent[random_below(test.axes)] = 1 + random_below(test.width);
        check_points(&test);
    }
    assert_all_reached();
}

static void points_far_apart(void **state) {
    (void)state;
    const int64_t extents[3][3] = {{100003}, {701, 333}, {75, 61, 83}};
    for (int i = 0; i < 2 * 3; i++) {
        struct points_case test = random_case(i % 2 ? GRIDD_C64 : GRIDD_F64, 1 + i / 2, 5);
        memcpy(test.extent, extents[i / 2], sizeof test.extent);
        check_points(&test);
    }
    assert_ops_reached(on_gpu, (const char *const[]){"sorted", NULL});
}

/* So many bins that a GPU sorts by pairs of rows. */
static void a_crowd_on_a_large_grid(void **state) {
    (void)state;
    if (!on_gpu)
        skip();
    check_points(&(struct points_case){GRIDD_F64, 3, 11, 12000, {230, 240, 250}, 1, CROWD_CLUSTERED, false});
    assert_ops_reached(on_gpu, (const char *const[]){"tiles", NULL});
}

/* So many that a GPU deals them into buckets before it places them. */
static void more_points_than_the_cache_holds(void **state) {
    (void)state;
    if (!on_gpu)
        skip();
    const struct points_case cases[] = {{GRIDD_F64, 3, 2, 4000001, {75, 61, 83}, 1, CROWD_UNIFORM, false},
                                        {GRIDD_F32, 3, 3, 8000007, {40, 50, 130}, 1, CROWD_UNIFORM, false},
                                        {GRIDD_C128, 2, 3, 4000000, {701, 333}, 1, CROWD_ON_TIES, false},
                                        {GRIDD_F64, 1, 4, 8000007, {20011}, 1, CROWD_ON_TIES, false}};
    for (size_t i = 0; i < (quick ? 1 : COUNT_OF(cases)); i++)
        check_points(&cases[i]);
    assert_ops_reached(on_gpu, (const char *const[]){"dealt", NULL});
    if (quick)
        return;
    tested.is_short_of_scratch = true;
    check_points(&cases[0]);
    tested.is_short_of_scratch = false;
    assert_ops_reached(on_gpu, (const char *const[]){"tickets", NULL});
}

static void nan_spoils_only_what_it_touches(void **state) {
    (void)state;
    for (int i = 0; i < 4 * 3; i++) {
        struct points_case test = random_case(FLOATING_DTYPES[i % 4], 1 + i / 4, 3 + (int)random_below(5));
        test.channels = 1 + random_below(3);
        test.has_nonfinite_values = true;
        check_points(&test);
    }
    assert_all_reached();
}

/* In pieces, in place and short of memory. */
static void whole_operations(void **state) {
    (void)state;
    for (int i = 0; i < 4 * 2; i++) {
        const gridd_dtype dtype = FLOATING_DTYPES[i % 4];
        const int64_t count = 3 * many_points(), features = 1 + random_below(3);
        struct op_case test = {.op = i < 4 ? "spread" : "sample", .in_place = i < 4 ? "base" : NULL};
        add_input(&test, "points", GRIDD_F64, GRIDD_SHAPE(count, 3));
        if (i < 4)
            add_input(&test, "values", dtype, GRIDD_SHAPE(count, features));
        add_input(&test, i < 4 ? "base" : "x", dtype, GRIDD_SHAPE(9, 10, 13, features));
        add_list(&test, "box", (int64_t[]){1, 2, 1});
        add_number(&test, "order", (double)(2 + random_below(4)));
        check_op(&test);
    }
    assert_all_reached();
}

int test_points(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(windows_of_every_width),          SEEDED_TEST(any_crowd_and_channels),
        SEEDED_TEST(axes_shorter_than_the_window),    SEEDED_TEST(points_far_apart),
        SEEDED_TEST(nan_spoils_only_what_it_touches), SEEDED_TEST(whole_operations),
        SEEDED_TEST(a_crowd_on_a_large_grid),         SEEDED_TEST(more_points_than_the_cache_holds),
    };
    return cmocka_run_group_tests_name("points", tests, NULL, NULL);
}
