/* Stencils of every kind, on grids of every awkward shape. */
#include "stencil_cases.h"

#define EACH_DTYPE(dtype) for (gridd_dtype dtype = GRIDD_F32; (dtype) <= GRIDD_C128; (dtype)++)

struct shape {
    int64_t batch, n[3];
};

static struct stencil_case test;

static void start_shape(gridd_dtype dtype, struct shape shape) {
    start_case(&test, dtype, shape.batch, shape.n[0], shape.n[1], shape.n[2]);
}

/* A small grid with more than `reach` points along every axis. Half have rows of whole 16-byte vectors. */
static void start_small(gridd_dtype dtype, int64_t reach) {
    const int64_t spread = on_gpu ? 16 : 5;
    struct shape shape = {1 + random_below(on_gpu ? 4 : 2), {0}};
    for (int axis = 0; axis < 3; axis++)
        shape.n[axis] = reach + 1 + random_below(axis == 2 ? spread * 4 : spread);
    shape.n[2] = one_in(2) ? (shape.n[2] + 3) / 4 * 4 : shape.n[2] | 1;
    start_shape(dtype, shape);
}

static gridd_dtype random_dtype(void) {
    return FLOATING_DTYPES[random_below(COUNT_OF(FLOATING_DTYPES))];
}

static unsigned random_directions(void) {
    const unsigned some = (unsigned)random_bits() & ALL_DIRECTIONS;
    return (one_in(4) ? some : some & (unsigned)random_bits()) | 1U << random_below(DIRECTIONS);
}

static void check_varied(void) {
    vary_everything(&test);
    if (!thinned_out())
        check_stencil(&test);
}

static void stars_of_every_radius(void **state) {
    (void)state;
    for (int radius = 1; radius <= 8; radius++) {
        EACH_DTYPE(dtype) {
            /* Rows that are whole vectors, and rows that are not. */
            for (int64_t n2 = 20; n2 <= 21; n2++) {
                start_case(&test, dtype, 2, radius + 3, 11, n2);
                add_lines(&test, AXES, radius, true);
                if (!thinned_out())
                    check_stencil(&test);
                check_varied();
            }
        }
    }
    assert_no_faults();
}

static void single_directions(void **state) {
    (void)state;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        for (int radius = 1; radius <= 8; radius++) {
            start_small(random_dtype(), radius);
            add_lines(&test, 1U << direction, radius, one_in(2));
            check_varied();
        }
    }
    assert_no_faults();
}

static void sets_of_directions(void **state) {
    (void)state;
    for (int radius = 1; radius <= 8; radius++) {
        EACH_DTYPE(dtype) {
            for (int round = 0; round < (on_gpu ? 6 : 2); round++) {
                start_small(dtype, radius);
                add_lines(&test, round == 2 ? ALL_DIRECTIONS : random_directions(), radius, one_in(2));
                check_varied();
            }
        }
    }
    assert_no_faults();
}

static void grids_barely_wider_than_the_reach(void **state) {
    (void)state;
    for (int radius = 1; radius <= 8; radius++) {
        EACH_DTYPE(dtype) {
            start_case(&test, dtype, 3, radius + 1, radius + 1, radius + 1);
            add_lines(&test, one_in(2) ? AXES : random_directions(), radius, true);
            check_varied();
        }
    }
    assert_no_faults();
}

static void compact_stencils(void **state) {
    (void)state;
    for (int round = 0; round < 160; round++) {
        const int64_t reach = 1 + round % 5;
        start_small(random_dtype(), reach);
        add_random_terms(&test, 1 + (int)random_below(round % 16 == 0 ? 400 : 30), reach, one_in(2));
        check_varied();
    }
    assert_no_faults();
}

static void far_offsets(void **state) {
    (void)state;
    for (int round = 0; round < 40; round++) {
        struct shape shape = {2, {1 + random_below(7), 1 + random_below(7), 1 + random_below(7)}};
        shape.n[round % 3] = round % 4 == 0 ? 2311 : 61;
        start_shape(random_dtype(), shape);
        add_random_terms(&test, 6, 3000, one_in(2));
        add_term(&test, shape.n[0] - 1, 1 - shape.n[1], shape.n[2] - 1, false);
        vary_everything(&test);
        if (round == 1 || !thinned_out())
            check_stencil(&test);
    }
    assert_no_faults();
}

static void no_terms_or_only_the_centre(void **state) {
    (void)state;
    for (int round = 0; round < 32; round++) {
        start_small(random_dtype(), 0);
        if (round % 2)
            add_term(&test, 0, 0, 0, one_in(2));
        check_varied();
    }
    assert_no_faults();
}

static void thin_grids(void **state) {
    (void)state;
    static const struct shape shapes[] = {{1, {1, 1, 1}},    {700, {1, 1, 1}},  {1, {1, 1, 20011}}, {2, {1, 5003, 1}},
                                          {2, {5003, 1, 1}}, {2, {1, 67, 131}}, {2, {67, 1, 53}},   {2, {53, 67, 1}},
                                          {3, {2, 2, 2}},    {1, {3, 4001, 2}}, {1, {1511, 2, 3}},  {70001, {1, 1, 2}},
                                          {3, {1, 37, 603}}};
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        EACH_DTYPE(dtype) {
            start_shape(dtype, shapes[shape]);
            if (one_in(2))
                add_lines(&test, AXES, 1 + (int)random_below(4), true);
            else
                add_random_terms(&test, 9, 3, one_in(2));
            check_varied();
        }
    }
    assert_no_faults();
}

/* Each shape in every dtype, with a star, with other lines and with a compact stencil. */
static void check_large_shapes(const struct shape shapes[], size_t count, bool every_kind) {
    for (size_t shape = 0; shape < count; shape++) {
        EACH_DTYPE(dtype) {
            for (size_t kind = 0; kind < 3; kind++) {
                if (!every_kind && kind != (shape + dtype) % 3)
                    continue;
                start_shape(dtype, shapes[shape]);
                const int radius = one_in(2) ? 3 : 1 + (int)random_below(on_gpu ? 8 : 3);
                if (kind == 0)
                    add_lines(&test, AXES, radius, true);
                else if (kind == 1)
                    add_lines(&test, one_in(2) || !on_gpu ? FCC : random_directions(), radius, true);
                else
                    add_random_terms(&test, 12, 1 + random_below(4), one_in(2));
                check_varied();
            }
        }
    }
}

static void grids_of_several_tiles(void **state) {
    (void)state;
    static const struct shape shapes[] = {{1, {9, 10, 1201}}, {1, {9, 9, 1160}}, {1, {9, 131, 149}}, {1, {9, 1009, 12}},
                                          {1, {401, 13, 16}}, {97, {9, 10, 11}}, {5, {23, 29, 32}}};
    check_large_shapes(shapes, COUNT_OF(shapes), on_gpu);
    assert_no_faults();
}

static void grids_that_fill_a_gpu(void **state) {
    (void)state;
    static const struct shape shapes[] = {
        {1, {101, 150, 136}}, {4, {71, 67, 78}}, {1, {19, 211, 523}}, {13, {48, 48, 48}}, {1201, {10, 9, 12}}};
    if (!on_gpu || quick)
        skip();
    check_large_shapes(shapes, COUNT_OF(shapes), false);
    assert_no_faults();
}

/* The CPU writes these past its caches, whatever the alignment of a row. */
static void outputs_larger_than_the_cache(void **state) {
    (void)state;
    if (quick)
        skip();
    for (gridd_dtype dtype = GRIDD_F32; dtype <= GRIDD_C128; dtype += 3) {
        start_case(&test, dtype, 1, 340 / (int64_t)bytes_of(dtype, 1), 211, 257);
        add_random_terms(&test, 3, 2, true);
        vary_boundaries(&test);
        test.shifted = true;
        check_stencil(&test);
    }
    assert_no_faults();
}

static void nan_reaches_only_points_with_a_term_on_it(void **state) {
    (void)state;
    for (int round = 0; round < 60; round++) {
        const int radius = 1 + round % 4;
        start_small(random_dtype(), radius);
        if (round % 3 == 0)
            add_random_terms(&test, 5, radius, one_in(2));
        else
            add_lines(&test, round % 3 == 1 ? AXES & random_directions() : random_directions(), radius, one_in(2));
        test.nans = 3;
        check_varied();
    }
    assert_no_faults();
}

static wide inner_product(gridd_dtype dtype, const void *a, const void *b, int64_t count) {
    wide sum = 0;
    for (int64_t position = 0; position < count; position++)
        sum += conjl(element_at(dtype, a, position)) * element_at(dtype, b, position);
    return sum;
}

/* <u, S x> = <S* u, x>, where S* has opposite offsets and conjugate weights. This needs no reference. */
static void check_adjoint(void) {
    static struct stencil_case adjoint;
    adjoint = test;
    for (int term = 0, count = test.task.term_count; term < count; term++) {
        const struct stencil_term *from = &test.terms[count - 1 - term];
        adjoint.terms[term] = (struct stencil_term){{-from->offset[0], -from->offset[1], -from->offset[2]},
                                                    {from->weight.re, -from->weight.im}};
    }
    const gridd_dtype dtype = test.task.dtype;
    const int64_t count = test.task.batch * test.task.n[0] * test.task.n[1] * test.task.n[2];
    void *x = random_array(dtype, count), *u = random_array(dtype, count);
    describe_stencil(&test);
    EACH_LEVEL(level) {
        void *s_x = apply_stencil(&tested, level, &test, x, NULL, NULL);
        void *s_u = apply_stencil(&tested, level, &adjoint, u, NULL, NULL);
        const long double gap = cabsl(inner_product(dtype, u, s_x, count) - inner_product(dtype, s_u, x, count));
        if (!(gap <= stencil_tolerance(&test) * sqrt((double)count)))
            report_fault("the two inner products differ by %Lg", gap);
        free(s_x);
        free(s_u);
    }
    free(x);
    free(u);
}

static void mirrored_stencil_is_the_adjoint(void **state) {
    (void)state;
    for (int round = 0; round < (quick ? 2 : 24); round++) {
        start_small(random_dtype(), 4);
        if (round % 2)
            add_random_terms(&test, 20, 3, true);
        else
            add_lines(&test, random_directions(), 3, true);
        vary_boundaries(&test);
        check_adjoint();
    }
    assert_no_faults();
}

static void cpu_does_without_scratch(void **state) {
    (void)state;
    if (on_gpu)
        skip();
    tested.refuses_scratch = true;
    EACH_DTYPE(dtype) {
        start_case(&test, dtype, 3, 17, 19, 67);
        add_lines(&test, FCC, 2, true);
        check_varied();
    }
    tested.refuses_scratch = false;
    assert_no_faults();
}

static void every_method_was_reached(void **state) {
    (void)state;
    assert_methods_reached(
        (const char *[]){on_gpu ? "lines" : "rows", "tiled", "plain", on_gpu ? "small" : NULL, NULL});
}

int test_stencil(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(stars_of_every_radius),
        SEEDED_TEST(single_directions),
        SEEDED_TEST(sets_of_directions),
        SEEDED_TEST(grids_barely_wider_than_the_reach),
        SEEDED_TEST(compact_stencils),
        SEEDED_TEST(far_offsets),
        SEEDED_TEST(no_terms_or_only_the_centre),
        SEEDED_TEST(thin_grids),
        SEEDED_TEST(grids_of_several_tiles),
        SEEDED_TEST(grids_that_fill_a_gpu),
        SEEDED_TEST(outputs_larger_than_the_cache),
        SEEDED_TEST(nan_reaches_only_points_with_a_term_on_it),
        SEEDED_TEST(mirrored_stencil_is_the_adjoint),
        SEEDED_TEST(cpu_does_without_scratch),
        SEEDED_TEST(every_method_was_reached),
    };
    return cmocka_run_group_tests_name("stencil", tests, NULL, NULL);
}
