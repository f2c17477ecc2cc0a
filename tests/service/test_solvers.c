/* What an eigensolver's operations ask of the daemon: plans that follow an array's contents, programs, and pauses. */
#include "fixture.h"

static const double cell[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 4}};

/* Two functions on one point each, or one on two points. */
static const int32_t two_functions[7] = {0, 0, 1, 1, 1, 1, 2}, one_function[7] = {0, 0, 2, 1, 1, 2, 1};

struct projection {
    gridd_array x, boxes, values;
};

static struct projection put_projection(gridd *g) {
    return (struct projection){put_grid(g, 1, 2, 3, 4), gridd_put(g, two_functions, GRIDD_I32, GRIDD_SHAPE(1, 7)),
                               put_values(g, 10, 100)};
}

static gridd_array project(gridd *g, struct projection of) {
    return gridd_project(g, of.x, of.boxes, of.values, cell, NULL);
}

static void a_job_sees_the_boxes_as_they_are_at_its_turn(void **state) {
    gridd *g = *state;
    const struct projection first = put_projection(g);
    const gridd_array before = project(g, first), again = project(g, first);
    gridd_set(g, first.boxes, one_function, sizeof one_function);
    const gridd_array after_upload = project(g, first);
    gridd_copy_options into = gridd_copy_defaults();
    into.out = gridd_reshape(g, first.boxes, GRIDD_SHAPE(1, 7));
    gridd_copy(g, put_projection(g).boxes, &into);
    const gridd_array after_job = project(g, first);
    assert_values(g, before, 20, 200);
    assert_values(g, again, 20, 200);
    assert_values(g, after_upload, 430);
    assert_values(g, after_job, 20, 200);
}

static void views_of_one_table_are_told_apart(void **state) {
    gridd *g = *state;
    struct projection of = put_projection(g);
    const gridd_array both = gridd_zeros(g, GRIDD_I32, GRIDD_SHAPE(2, 7));
    gridd_write(g, both, 0, two_functions, sizeof two_functions);
    gridd_write(g, both, sizeof two_functions, one_function, sizeof one_function);
    of.boxes = gridd_view(g, both, 0, 1);
    assert_values(g, project(g, of), 20, 200);
    of.boxes = gridd_view(g, both, 1, 1);
    assert_values(g, project(g, of), 430);
}

static void a_program_follows_its_values_but_refuses_new_boxes(void **state) {
    gridd *g = *state;
    const struct projection of = put_projection(g);
    gridd_begin_program(g);
    const gridd_array y = project(g, of);
    const gridd_program program = gridd_end_program(g);
    gridd_set(g, of.values, (const double[]){1, -1}, 2 * sizeof(double));
    gridd_repeat(g, program, 3000);
    assert_values(g, y, 2, -2);
    gridd_set(g, of.boxes, one_function, sizeof one_function);
    gridd_repeat(g, program, 1);
    assert_wait_fails(g, GRIDD_ESTALE, "record the program again");
    assert_values(g, y, 2, -2);
}

static void a_program_may_not_write_its_own_boxes(void **state) {
    gridd *g = *state;
    const struct projection of = put_projection(g);
    gridd_copy_options into = gridd_copy_defaults();
    into.out = of.boxes;
    gridd_begin_program(g);
    gridd_copy(g, gridd_put(g, one_function, GRIDD_I32, GRIDD_SHAPE(1, 7)), &into);
    project(g, of);
    gridd_repeat(g, gridd_end_program(g), 3);
    assert_wait_fails(g, GRIDD_ESTALE, "after 0 of 3 rounds, at step 2 (project)");
}

/* Some of these cannot be captured as a graph, and must then be launched one by one. */
static void a_program_may_hold_any_operation(void **state) {
    gridd *g = *state;
    const gridd_array x = put_grid(g, 1, 2, 3, 4), total = put_values(g, 0);
    gridd_combine_options add = gridd_combine_defaults();
    add.x2 = add.out = total;
    for (int kind = 0; kind < 4; kind++) {
        gridd_begin_program(g);
        const gridd_array y = kind == 0   ? gridd_restrict(g, gridd_interpolate(g, x, NULL), NULL)
                              : kind == 1 ? gridd_irfftn(g, gridd_rfftn(g, x, NULL), NULL)
                              : kind == 2 ? gridd_overlap(g, x, cell, NULL)
                                          : gridd_fill(g, gridd_poisson(g, x, cell, NULL), NULL);
        gridd_combine(g, gridd_sum(g, y, NULL), &add);
        gridd_repeat(g, gridd_end_program(g), 600);
    }
    assert_values(g, total, 600 * (10 + 10 + 30));
}

static void a_failed_iteration_leaves_its_output_whole(void **state) {
    gridd *g = *state;
    gridd_poisson_options options = gridd_poisson_defaults();
    options.boundary[2] = options.wall = "zero";
    options.max_iterations = 1;
    options.out = put_grid(g, 1, 2, 3, 5);
    gridd_poisson(g, options.out, cell, &options);
    assert_wait_fails(g, GRIDD_ECONVERGE, "relative residual");
    assert_values(g, options.out, 1, 2, 3, 5);
}

static void endless_sweeps_can_be_cancelled_and_their_output_filled_again(void **state) {
    gridd *g = *state;
    gridd_relax_options options = gridd_relax_defaults();
    options.sweeps = INT32_MAX;
    options.out = put_grid(g, 1, 2, 3, 4);
    gridd_relax(g, options.out, put_grid(g, 0, 0, 0, 0), cell, &options);
    gridd_progress progress = {0};
    assert_eventually(gridd_ask_progress(g, &progress) == GRIDD_OK && progress.fraction > 0);
    gridd_cancel(g);
    assert_wait_fails(g, GRIDD_ECANCELED, "(relax): cancelled");
    gridd_copy(g, options.out, NULL);
    assert_wait_fails(g, GRIDD_ESTALE, "x cannot be read");
    gridd_fill_options again = gridd_fill_defaults();
    again.value = gridd_real(7);
    again.out = options.out;
    assert_values(g, gridd_fill(g, options.out, &again), 7, 7, 7, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        over_ipc(a_job_sees_the_boxes_as_they_are_at_its_turn),
        over_ipc(views_of_one_table_are_told_apart),
        over_ipc(a_program_follows_its_values_but_refuses_new_boxes),
        over_ipc(a_program_may_not_write_its_own_boxes),
        over_ipc(a_program_may_hold_any_operation),
        over_ipc(a_failed_iteration_leaves_its_output_whole),
        over_ipc(endless_sweeps_can_be_cancelled_and_their_output_filled_again),
    };
    return run_with_server(tests);
}
