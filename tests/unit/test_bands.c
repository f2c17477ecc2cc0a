/* density, overlap, rotate, project and expand. */
#include "op_check.h"

static void accumulate_now_and_then(struct op_case *test, gridd_dtype dtype, gridd_shape shape) {
    if (one_in(3))
        return;
    add_input(test, "y", dtype, shape);
    add_number(test, "beta", one_in(2) ? 1 : random_real());
    test->in_place = "y";
}

static void products_across_bands(void **state) {
    (void)state;
    const struct {
        int64_t rows, columns, n[3];
    } sizes[] = {{1, 1, {1, 1, 3}},       {3, 5, {9, 21, 23}},    {67, 20, {7, 20, 31}}, {400, 390, {1, 5, 7}},
                 {150, 100, {3, 10, 22}}, {113, 171, {3, 7, 19}}, {45, 52, {1, 3, 41}},  {96, 128, {1, 2, 75}},
                 {16, 9, {20, 52, 70}},   {12, 31, {5, 7, 9}},    {27, 2, {4, 30, 30}},  {8, 8, {51, 55, 59}}};
    for (size_t i = 0; i < COUNT_OF(sizes) * 4; i++) {
        const gridd_dtype dtype = FLOATING_DTYPES[i % 4], real = real_dtype(dtype);
        const int64_t rows = sizes[i / 4].rows, columns = sizes[i / 4].columns, *n = sizes[i / 4].n;
        struct op_case tests[] = {{.op = "overlap"}, {.op = "overlap"}, {.op = "rotate"}, {.op = "density"}};
        for (size_t k = 0; k < COUNT_OF(tests); k++) {
            add_input(&tests[k], "x", dtype, GRIDD_SHAPE(rows, n[0], n[1], n[2]));
            add_geometry(&tests[k], dtype, n, 0);
        }
        add_input(&tests[1], "x2", dtype, GRIDD_SHAPE(columns, n[0], n[1], n[2]));
        add_input(&tests[2], "matrix", dtype, GRIDD_SHAPE(columns, rows));
        accumulate_now_and_then(&tests[2], dtype, GRIDD_SHAPE(columns, n[0], n[1], n[2]));
        add_input(&tests[3], "weights", real, GRIDD_SHAPE(rows));
        accumulate_now_and_then(&tests[3], real, GRIDD_SHAPE(n[0], n[1], n[2]));
        for (size_t k = 0; k < COUNT_OF(tests); k++)
            check_op(&tests[k]);
    }
    assert_ops_reached(on_gpu, (const char *const[]){"library", "strips", "in registers", "few bands", NULL});
}

struct atoms {
    int64_t bands, n[3], boxes, longest, most_functions;
};

/* Some boxes have no points or no functions, and some lie very far away. Gives the number of functions. */
static int64_t add_boxes(struct op_case *test, gridd_dtype dtype, const struct atoms *size) {
    int32_t (*rows)[7] = add_input(test, "boxes", GRIDD_I32, GRIDD_SHAPE(size->boxes, 7));
    int64_t values = 0, functions = 0;
    for (int64_t k = 0; k < size->boxes; k++) {
        for (int c = 0; c < 3; c++) {
            rows[k][3 + c] = k == 0 ? (int32_t)size->longest : (int32_t)random_below(size->longest + 1);
            if (k == 0 || !one_in(10))
                rows[k][c] = (int32_t)(random_below(size->n[c] + rows[k][3 + c]) - rows[k][3 + c] + 1);
        }
        rows[k][6] = (int32_t)(k == 0 ? size->most_functions : random_below(size->most_functions + 1));
        functions += rows[k][6];
        values += (int64_t)rows[k][3] * rows[k][4] * rows[k][5] * rows[k][6];
    }
    add_input(test, "values", real_dtype(dtype), GRIDD_SHAPE(values));
    return functions;
}

static const struct atoms ATOMS[] = {
    {1, {1, 1, 1}, 2, 3, 2},      {3, {3, 2, 9}, 5, 11, 5}, {35, {10, 17, 19}, 7, 7, 18}, {9, {40, 35, 50}, 150, 6, 4},
    {2, {18, 20, 33}, 2, 21, 33}, {2, {2, 3, 2}, 3, 26, 3}, {131, {6, 5, 12}, 3, 9, 3}};

static void projections_of_any_boxes(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ATOMS) * 8; i++) {
        const gridd_dtype dtype = FLOATING_DTYPES[i % 4];
        const struct atoms *size = &ATOMS[i / 8];
        struct op_case test = {.op = "project"};
        add_input(&test, "x", dtype, GRIDD_SHAPE(size->bands, size->n[0], size->n[1], size->n[2]));
        add_geometry(&test, dtype, size->n, i / 4 % 2 ? (unsigned)random_below(8) : 0);
        add_boxes(&test, dtype, size);
        check_op(&test);
    }
    assert_ops_reached(on_gpu, (const char *const[]){"whole", "parts", NULL});
}

static void expansions_of_any_boxes(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(ATOMS) * 8; i++) {
        const gridd_dtype dtype = FLOATING_DTYPES[i % 4];
        const struct atoms *size = &ATOMS[i / 8];
        struct op_case test = {.op = "expand", .input_count = 1};
        const int64_t functions = add_boxes(&test, dtype, size), count = size->bands * functions;
        test.inputs[0] =
            (struct case_input){"x", dtype, GRIDD_SHAPE(size->bands, functions), random_array(dtype, count)};
        add_geometry(&test, dtype, size->n, i / 4 % 2 ? (unsigned)random_below(8) : 0);
        add_list(&test, "shape", size->n);
        accumulate_now_and_then(&test, dtype, GRIDD_SHAPE(size->bands, size->n[0], size->n[1], size->n[2]));
        test.tolerance = is_single(dtype) ? 1e-5 : 0; /* a point may get thousands of terms, one by one */
        check_op(&test);
    }
    assert_ops_reached(on_gpu, (const char *const[]){"tiles", "plain", NULL});
}

int test_bands(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(products_across_bands),
        SEEDED_TEST(projections_of_any_boxes),
        SEEDED_TEST(expansions_of_any_boxes),
    };
    return cmocka_run_group_tests_name("bands", tests, NULL, NULL);
}
