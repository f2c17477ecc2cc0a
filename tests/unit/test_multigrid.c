/* restrict, interpolate, relax, precondition and poisson. */
#include "op_check.h"

struct size {
    int64_t batch, n[3];
};

static gridd_shape grids_of(struct size size) {
    return GRIDD_SHAPE(size.batch, size.n[0], size.n[1], size.n[2]);
}

static struct size refined(struct size size, unsigned walls) {
    for (int c = 0; c < 3; c++)
        size.n[c] = 2 * size.n[c] + (walls >> c & 1);
    return size;
}

static struct op_case case_on(const char *op, gridd_dtype dtype, struct size size, unsigned walls) {
    struct op_case test = {.op = op};
    add_input(&test, "x", dtype, grids_of(size));
    add_geometry(&test, dtype, size.n, walls);
    return test;
}

static void transfers_of_every_order_and_shape(void **state) {
    (void)state;
    const struct size sizes[] = {{3, {1, 1, 1}},   {2, {2, 3, 5}},   {4, {6, 6, 6}},   {1, {3, 300, 1}},
                                 {1, {2, 1, 290}}, {1, {4, 37, 70}}, {1, {150, 2, 3}}, {3, {5, 24, 24}}};
    for (size_t i = 0; i < COUNT_OF(sizes) * 4 * 2; i++) {
        for (int order = 2; order <= 8; order += 2) {
            const bool refines = i % 2;
            const unsigned walls = one_in(3) ? 0 : (unsigned)random_below(8);
            const struct size coarse = sizes[i / 8];
            struct op_case test = case_on(refines ? "interpolate" : "restrict", FLOATING_DTYPES[i / 2 % 4],
                                          refines ? coarse : refined(coarse, walls), walls);
            add_number(&test, "order", order);
            check_op(&test);
        }
    }
    assert_ops_reached(true, (const char *const[]){on_gpu ? "sweeps" : "tiled", "plain", NULL});
}

static void relaxation_in_and_out_of_place(void **state) {
    (void)state;
    const struct size sizes[] = {{5, {3, 4, 5}}, {4, {20, 38, 132}}};
    for (int i = 0; i < 2 * 2 * 4; i++) {
        const gridd_dtype dtype = i % 2 ? GRIDD_F32 : GRIDD_F64;
        struct op_case test = case_on("relax", dtype, sizes[i / 2 % 2], (unsigned)random_below(8));
        add_input(&test, "source", dtype, test.inputs[0].shape);
        add_number(&test, "sweeps", i >> 2);
        test.in_place = "x";
        check_op(&test);
    }
    assert_no_faults();
}

static void preconditioning_of_small_and_large_batches(void **state) {
    (void)state;
    const struct size coarsest[] = {{1, {1, 1, 1}}, {5, {2, 3, 2}}, {7, {5, 9, 12}}, {2, {3, 4, 31}}};
    for (size_t i = 0; i < COUNT_OF(coarsest) * 4 * 5; i++) {
        const unsigned walls = one_in(2) ? 0 : (unsigned)random_below(8);
        struct op_case test =
            case_on("precondition", FLOATING_DTYPES[i % 4], refined(refined(coarsest[i / 20], walls), walls), walls);
        add_number(&test, "radius", (double)(1 + i % 5));
        test.in_place = "x";
        check_op(&test);
    }
    assert_ops_reached(on_gpu, (const char *const[]){"bricks", "lines", NULL});
}

static void poisson_between_all_walls(void **state) {
    (void)state;
    const struct size sizes[] = {{1, {1, 1, 1}}, {3, {3, 5, 7}}, {2, {16, 23, 18}}};
    for (size_t i = 0; i < COUNT_OF(sizes) * 8 * 2; i++) {
        const gridd_dtype dtype = one_in(3) ? GRIDD_F32 : GRIDD_F64;
        struct op_case test = case_on("poisson", dtype, sizes[i / 16], i % 8);
        add_text(&test, "wall", i / 8 % 2 ? "zero" : "mirror");
        test.in_place = "x";
        test.tolerance = dtype == GRIDD_F32 ? 1e-6 : 1e-10; /* an iteration may stop a step apart */
        check_op(&test);
    }
    /* The CPU divides these spectra in several stretches of a row, and its threads part within one. */
    for (unsigned walls = 0; walls < 8; walls++) {
        struct op_case test = case_on("poisson", GRIDD_F64, (struct size){1, {11, 13, 301}}, walls);
        test.tolerance = 1e-10;
        check_op(&test);
    }
    struct op_case long_axis = case_on("poisson", GRIDD_F64, (struct size){2, {2, 3, 1500}}, 4);
    add_text(&long_axis, "wall", "zero");
    long_axis.tolerance = 1e-10;
    check_op(&long_axis);
    assert_ops_reached(true, (const char *const[]){"matrix", "fft", "differences", NULL});
}

int test_multigrid(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(transfers_of_every_order_and_shape),
        SEEDED_TEST(relaxation_in_and_out_of_place),
        SEEDED_TEST(preconditioning_of_small_and_large_batches),
        SEEDED_TEST(poisson_between_all_walls),
    };
    return cmocka_run_group_tests_name("multigrid", tests, NULL, NULL);
}
