/* Scatter with every reduction and dtype, at the sizes that lead to each method; and settle. */
#include "scatter_check.h"

#include <inttypes.h>

enum { MANY_POINTS = 70001 }; /* enough for several threads, and for bins on a GPU */

/* A reduction on a dtype. */
struct kind {
    gridd_dtype dtype;
    enum reduction reduction;
    enum flavour flavour;
};

enum { KINDS = 28 };

static struct kind kind_number(int number) {
    if (number < 20)
        return (struct kind){ALL_DTYPES[number % 4], (enum reduction)(number / 4), ORDINARY};
    if (number < 26)
        return (struct kind){ALL_DTYPES[4 + number % 2], (enum reduction)((number - 20) / 2), ORDINARY};
    return (struct kind){GRIDD_I32, REDUCE_ADD, number == 26 ? WIDENED : COUNTS};
}

static struct scatter_case random_case(struct kind kind, int64_t points, int64_t cells) {
    struct scatter_case test = {random_index_case(points, cells), kind.reduction, kind.dtype, 1, kind.flavour, false};
    test.shifted = one_in(4);
    return test;
}

static void check_some(const struct scatter_case *test) {
    if (!thinned_out())
        check_scatter(test);
}

static void few_points(void **state) {
    (void)state;
    static const int64_t counts[] = {1, 2, 3, 7, 32, 33, 255, 256, 257, 1026, 4099};
    for (int kind = 0; kind < KINDS; kind++) {
        for (size_t count = 0; count < COUNT_OF(counts); count++) {
            struct scatter_case test = random_case(kind_number(kind), counts[count], 1 + random_below(300));
            split_axes(&test.index, one_in(2) ? 1 : 2 + (int)random_below(3));
            test.features = one_in(2) ? 1 : 2 + random_below(one_in(4) ? 70 : 4);
            check_some(&test);
        }
    }
    assert_no_faults();
}

/* Every kind on random indices, and on some or all of the other orders. */
static void check_kinds_and_orders(int64_t fewest_cells, int64_t most_cells) {
    for (int kind = 0; kind < KINDS; kind++) {
        for (int order = RANDOM; order < ORDERS; order++) {
            if (!on_gpu && order != RANDOM && order != 1 + kind % (ORDERS - 1))
                continue;
            const int64_t cells = fewest_cells + random_below(most_cells - fewest_cells);
            struct scatter_case test = random_case(kind_number(kind), MANY_POINTS + random_below(4), cells);
            test.index.order = (enum order)order;
            if ((kind == 3 && order == RANDOM) || !thinned_out())
                check_scatter(&test);
        }
    }
}

static void many_points_into_few_cells(void **state) {
    (void)state;
    check_kinds_and_orders(1, 2000);
    assert_no_faults();
}

static void many_points_into_many_cells(void **state) {
    (void)state;
    check_kinds_and_orders(20000, 90000);
    assert_no_faults();
}

static void features_and_axes(void **state) {
    (void)state;
    for (int round = 0; round < KINDS * (on_gpu ? 2 : 1); round++) {
        struct scatter_case test = random_case(kind_number(round % KINDS), MANY_POINTS, one_in(2) ? 500 : 30000);
        split_axes(&test.index, 1 + round % 3);
        test.features = round % 3 == 0 || one_in(2) ? 2 + random_below(3) : 1;
        check_some(&test);
    }
    assert_no_faults();
}

/* From well inside a GPU's shared memory to just beyond it. */
static void grids_around_the_size_of_shared_memory(void **state) {
    (void)state;
    static const int64_t kibibytes[] = {47, 49, 99, 163, 195, 200, 227, 229};
    for (size_t size = 0; size < COUNT_OF(kibibytes); size++) {
        const struct kind kind = kind_number((int)random_below(26));
        const int64_t cells = kibibytes[size] * 1024 / (int64_t)bytes_of(kind.dtype, 1);
        const struct scatter_case test = random_case(kind, 9 * cells + MANY_POINTS, cells);
        check_some(&test);
    }
    assert_no_faults();
}

static void nan_infinities_and_signed_zeros(void **state) {
    (void)state;
    static const int64_t sizes[][2] = {{301, 100}, {MANY_POINTS, 1500}, {MANY_POINTS, 30000}};
    for (int number = 0; number < KINDS; number++) {
        struct kind kind = kind_number(number);
        for (kind.flavour = NOT_FINITE; kind.flavour <= ZEROS && !is_integer(kind.dtype); kind.flavour++) {
            for (size_t size = 0; size < COUNT_OF(sizes); size++) {
                struct scatter_case test = random_case(kind, sizes[size][0], sizes[size][1]);
                test.index.order = one_in(2) ? RANDOM : RUNS;
                if (on_gpu || size == 0 || one_in(2))
                    check_some(&test);
            }
        }
    }
    assert_no_faults();
}

static struct scatter_case large_case(struct kind kind, enum order order, int64_t features, int64_t mebibytes) {
    const gridd_dtype y_dtype = kind.flavour == COUNTS ? GRIDD_I64 : kind.dtype;
    const int64_t cells = (mebibytes << 20) / (int64_t)bytes_of(y_dtype, features) + 1;
    struct scatter_case test = random_case(kind, cells / 8 * 5 + 1, cells);
    test.index.order = order;
    test.features = features;
    return test;
}

static void grids_larger_than_the_cache(void **state) {
    (void)state;
    static const struct {
        struct kind kind;
        enum order order;
        int64_t features, gpu_mebibytes, cpu_mebibytes;
        int axes;
    } cases[] = {
        {{GRIDD_C128, REDUCE_ADD, ORDINARY}, RANDOM, 1, 96, 25, 1},
        {{GRIDD_F64, REDUCE_ADD, ORDINARY}, RANDOM, 1, 130, 3, 1},
        {{GRIDD_F64, REDUCE_SUB, ORDINARY}, SORTED, 1, 48, 3, 1},
        {{GRIDD_F32, REDUCE_MAX, NOT_FINITE}, RANDOM, 1, 44, 25, 1},
        {{GRIDD_C64, REDUCE_ADD, ORDINARY}, NEARLY_SORTED, 1, 48, 3, 1},
        {{GRIDD_C128, REDUCE_MUL, ORDINARY}, RUNS, 1, 100, 25, 3},
        {{GRIDD_I64, REDUCE_MIN, ORDINARY}, RANDOM, 3, 60, 6, 2},
        {{GRIDD_I32, REDUCE_ADD, COUNTS}, RANDOM, 1, 96, 25, 1},
        {{GRIDD_C64, REDUCE_SUB, ORDINARY}, CROWDED, 2, 97, 3, 1},
        {{GRIDD_F32, REDUCE_MIN, ZEROS}, RANDOM, 3, 100, 3, 2},
        {{GRIDD_C128, REDUCE_MUL, ORDINARY}, RANDOM, 1, 300, 3, 1},
    };
    for (size_t number = 0; number < (quick ? 1 : COUNT_OF(cases)); number++) {
        const int64_t mebibytes = on_gpu ? cases[number].gpu_mebibytes : cases[number].cpu_mebibytes;
        struct scatter_case test =
            large_case(cases[number].kind, cases[number].order, cases[number].features, mebibytes);
        split_axes(&test.index, cases[number].axes);
        check_scatter(&test);
    }
    assert_no_faults();
}

static void without_scratch(void **state) {
    (void)state;
    const struct kind sum = {GRIDD_C128, REDUCE_ADD, ORDINARY};
    const struct scatter_case cases[] = {random_case(sum, MANY_POINTS, 100), random_case(sum, MANY_POINTS, 50000),
                                         large_case(sum, RANDOM, 1, quick ? 2 : (on_gpu ? 96 : 42))};
    tested.refuses_scratch = true;
    for (size_t number = 0; number < COUNT_OF(cases); number++)
        check_scatter(&cases[number]);
    tested.refuses_scratch = false;
    assert_no_faults();
}

static void every_method_was_reached(void **state) {
    (void)state;
    if (on_gpu)
        assert_methods_reached((const char *[]){"bins", "buckets", "passes", "direct", "plain", NULL});
    else if (strstr(tested.backend->description, " 1 thread,"))
        assert_methods_reached((const char *[]){"buckets", "direct", "plain", NULL});
    else
        assert_methods_reached((const char *[]){"copies", "owners", "buckets", "direct", "plain", NULL});
}

static wide mean_by_definition(gridd_dtype dtype, wide sum, int64_t count) {
    if (is_integer(dtype)) {
        const int64_t total = (int64_t)creall(sum), excess = (total % count + count) % count;
        const int64_t quotient = (total - excess) / count;
        return quotient;
    }
    /* In the dtype itself, since rounding twice could differ in the last bit. */
    if (is_single(dtype))
        return make_wide((float)creall(sum) / (float)count, (float)cimagl(sum) / (float)count);
    return make_wide((double)creall(sum) / (double)count, (double)cimagl(sum) / (double)count);
}

static void check_settle(gridd_dtype dtype, int64_t cells, int64_t features, bool has_sums, bool has_fill) {
    const gridd_dtype sums_dtype = is_integer(dtype) ? GRIDD_I64 : dtype;
    const int64_t elements = cells * features;
    struct settle_task task = {.dtype = dtype, .cells = cells, .features = features, .has_fill = has_fill};
    int64_t *count = host_array(GRIDD_I64, cells);
    void *sums = random_array(sums_dtype, elements), *start = random_array(dtype, elements);
    void *expected = host_array(dtype, elements), *result = host_array(dtype, elements);
    set_element(dtype, &task.fill, 0, -7);
    memcpy(expected, start, bytes_of(dtype, elements));
    for (int64_t cell = 0; cell < cells; cell++)
        count[cell] = random_below(5);
    for (int64_t element = 0; element < elements; element++) {
        const int64_t points = count[element / features];
        if (is_integer(dtype))
            ((int64_t *)sums)[element] /= dtype == GRIDD_I32 ? INT64_C(1) << 33 : 2;
        if (points == 0 && has_fill)
            set_element(dtype, expected, element, -7);
        if (points > 0 && has_sums)
            set_element(dtype, expected, element,
                        mean_by_definition(dtype, element_at(sums_dtype, sums, element), points));
    }

    describe_case("settle %s [%" PRId64 ", %" PRId64 "], sums %d, fill %d", gridd_dtype_name(dtype), cells, features,
                  has_sums, has_fill);
    EACH_LEVEL(level) {
        struct guarded counts = array_input(&tested, count, bytes_of(GRIDD_I64, cells), 8);
        struct guarded totals = array_input(&tested, has_sums ? sums : NULL, bytes_of(sums_dtype, elements), 0);
        struct guarded y = array_output(&tested, start, bytes_of(dtype, elements), bytes_of(dtype, has_fill));
        task.count = (const int64_t *)counts.data;
        task.sums = totals.data;
        task.y = y.data;
        job_end(&tested, tested.calls->settle(job_begin(&tested, level), &task), GRIDD_OK);
        array_finish(&y, result);
        array_finish(&totals, NULL);
        array_finish(&counts, NULL);
        compare_arrays(dtype, result, expected, elements, NULL, NULL);
    }
    free(result);
    free(expected);
    free(start);
    free(sums);
    free(count);
}

static void settle_fills_and_divides(void **state) {
    (void)state;
    for (size_t type = 0; type < COUNT_OF(ALL_DTYPES); type++) {
        check_settle(ALL_DTYPES[type], quick ? 101 : 50021, 3, true, true);
        check_settle(ALL_DTYPES[type], 1031, 1, true, false);
        check_settle(ALL_DTYPES[type], 13, 37, false, true);
    }
    assert_no_faults();
}

int test_scatter(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(few_points),
        SEEDED_TEST(many_points_into_few_cells),
        SEEDED_TEST(many_points_into_many_cells),
        SEEDED_TEST(features_and_axes),
        SEEDED_TEST(grids_around_the_size_of_shared_memory),
        SEEDED_TEST(nan_infinities_and_signed_zeros),
        SEEDED_TEST(grids_larger_than_the_cache),
        SEEDED_TEST(without_scratch),
        SEEDED_TEST(every_method_was_reached),
        SEEDED_TEST(settle_fills_and_divides),
    };
    return cmocka_run_group_tests_name("scatter", tests, NULL, NULL);
}
