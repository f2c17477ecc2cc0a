/* maxwell and maxwell_gradient: steps in blocks against one step at a time, and the schedule of checkpoints. */
#include "op_check.h"
#include "ops/waves/schedule.h"

struct size {
    int rank;
    int64_t model[3], shots, steps;
    int64_t points;       /* sources in a shot, and receivers */
    int64_t widest_layer; /* 0 now and then */
};

static void add_material(struct op_case *test, const char *name, gridd_dtype dtype, const struct size *size,
                         double least, double range) {
    const gridd_shape shape = {size->rank, {size->model[0], size->model[1], size->model[2]}};
    void *values = add_input(test, name, dtype, shape);
    for (int64_t i = 0; i < shape_elements(&shape); i++)
        set_element(dtype, values, i, least + range * fabs(random_real()));
}

/* Many lie on edges, and so share cells. A receiver lies near its source, so that every tile has a field to test. */
static void add_locations(struct op_case *test, const struct size *size) {
    const gridd_shape shape = GRIDD_SHAPE(size->shots, size->points, size->rank);
    int32_t *sources = add_input(test, "source_location", GRIDD_I32, shape);
    int64_t *receivers = add_input(test, "receiver_location", GRIDD_I64, shape);
    for (int64_t i = 0; i < shape_elements(&shape); i++) {
        const int64_t extent = size->model[i % size->rank];
        sources[i] = (int32_t)(one_in(4) ? random_below(2) * (extent - 1) : random_below(extent));
        receivers[i] = (sources[i] + random_below(3)) % extent;
    }
}

static struct op_case survey_case(const char *output, gridd_dtype dtype, int order, const struct size *size) {
    static const char *const components[] = {"ez", "ey", "ex"};
    const bool is_gradient = strstr(output, "gradient") != NULL;
    struct op_case test = {is_gradient ? "maxwell_gradient" : "maxwell", output,
                           .tolerance = dtype == GRIDD_F32 ? 1e-5 : 1e-12, .is_many_launches = true};
    add_material(&test, "epsilon", dtype, size, 1, 3);
    add_material(&test, "sigma", dtype, size, 0, 0.05);
    add_material(&test, "mu", dtype, size, 1, 0.5);
    add_locations(&test, size);
    add_input(&test, "source_amplitude", dtype, GRIDD_SHAPE(size->shots, size->points, size->steps));
    if (is_gradient)
        add_input(&test, one_in(2) ? "observed" : "traces_gradient", dtype,
                  GRIDD_SHAPE(size->steps, size->shots, size->points));
    struct case_param spacing = {"spacing", .rows = size->rank}, pml = {"pml", .rows = 2 * size->rank};
    for (int i = 0; i < pml.rows; i++) {
        spacing.numbers[i] = 0.012 + 0.002 * random_real();
        pml.numbers[i] = one_in(5) ? 0 : (double)random_below(size->widest_layer + 1);
    }
    test.params[test.param_count++] = spacing;
    test.params[test.param_count++] = pml;
    add_number(&test, "dt", 1.4e-11);
    add_number(&test, "order", order);
    add_number(&test, "snapshot_every", (double)(size->steps - random_below(size->steps / 2 + 1)));
    add_text(&test, "source_component", components[size->rank == 3 ? random_below(3) : WAVE_Y]);
    add_text(&test, "receiver_component", components[size->rank == 3 ? random_below(3) : WAVE_Y]);
    return test;
}

static void check_scheme(int scheme, const char *output, const struct size *size) {
    struct op_case test = survey_case(output, scheme % 2 ? GRIDD_F64 : GRIDD_F32, 2 + scheme / 2 % 4 * 2, size);
    check_op(&test);
}

static void small_surveys_of_any_shape(void **state) {
    (void)state;
    static const char *const outputs[] = {"traces", "snapshots", "epsilon_gradient", "sigma_gradient",
                                          "source_amplitude_gradient"};
    for (int i = 0; i < 80; i++) {
        struct size size = {2 + i / 8 % 2, .shots = 1 + random_below(3), .steps = 8 + random_below(25),
                            .points = 2 + random_below(4), .widest_layer = i / 8 % 2 ? 3 : 18};
        for (int axis = 0; axis < size.rank; axis++)
            size.model[axis] = 1 + random_below(one_in(4) ? 3 : (axis == size.rank - 1 ? 40 : 30 - 8 * size.rank));
        check_scheme(i, outputs[i / 16], &size);
    }
    assert_ops_reached(
        true, (const char *const[]){"plain", on_gpu ? "small tiles" : "sweeps", on_gpu ? "fused" : NULL, NULL});
}

/* Grids of many tiles or bands, of which some touch no layer. */
static void large_grids(void **state) {
    (void)state;
    for (int scheme = 0; scheme < 8; scheme++) {
        const struct size plane = {2, {170 + random_below(30), 300 + random_below(40)}, 1 + scheme % 3, 17, 300, 20};
        check_scheme(scheme, scheme % 4 == 1 || scheme % 4 == 2 ? "snapshots" : "epsilon_gradient", &plane);
    }
    for (int scheme = 0; scheme < 4; scheme++) {
        const struct size volume = {3, {12 + random_below(8), 34 + random_below(8), 250}, 1, 8, 300, 4};
        check_scheme(scheme, scheme % 3 ? "snapshots" : "epsilon_gradient", &volume);
    }
    const bool has_threads = strstr(tested.backend->description, "1 thread,") == NULL;
    assert_ops_reached(!on_gpu && has_threads, (const char *const[]){"bands", NULL});
}

/* A GPU's block fetches its next tile while it steps one, and either may touch any layer. Wide, and thin. */
static void more_tiles_than_blocks(void **state) {
    (void)state;
    if (!on_gpu)
        skip();
    for (int scheme = 0; scheme < 10; scheme++) {
        const int64_t width = scheme < 8 ? 300 + random_below(40) : 10;
        const struct size plane = {2, {70000 / width, width}, 18, 6, 400, scheme < 8 ? 20 : 8};
        check_scheme(scheme, scheme % 4 == 1 || scheme % 4 == 2 ? "epsilon_gradient" : "snapshots", &plane);
    }
    assert_ops_reached(true, (const char *const[]){"tiles", NULL});
}

/* The segments that are gone through without keeping frames. */
static int64_t repeated_by_rule(int64_t segments, int64_t slots) {
    if (segments == 1)
        return 0;
    const int64_t stride = schedule_stride(segments, slots);
    assert_true(stride >= 1 && stride < segments && (slots > 0 || stride == segments - 1));
    return stride + repeated_by_rule(segments - stride, slots - 1) + repeated_by_rule(stride, slots);
}

static void no_placing_of_checkpoints_recomputes_less(void **state) {
    (void)state;
    enum { SEGMENTS = 70, SLOTS = 7 };
    int64_t fewest[SLOTS][SEGMENTS] = {0};
    for (int64_t slots = 0; slots < SLOTS; slots++) {
        for (int64_t segments = 2; segments < SEGMENTS; segments++) {
            int64_t *best = &fewest[slots][segments];
            *best = segments - 1 + fewest[slots][segments - 1];
            for (int64_t stride = 1; slots > 0 && stride < segments; stride++) {
                const int64_t repeated = stride + fewest[slots - 1][segments - stride] + fewest[slots][stride];
                *best = repeated < *best ? repeated : *best;
            }
            assert_int_equal(repeated_by_rule(segments, slots), *best);
        }
    }
}

int test_waves(void) {
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(small_surveys_of_any_shape),
        SEEDED_TEST(large_grids),
        SEEDED_TEST(more_tiles_than_blocks),
        cmocka_unit_test(no_placing_of_checkpoints_recomputes_less),
    };
    return cmocka_run_group_tests_name("waves", tests, NULL, NULL);
}
