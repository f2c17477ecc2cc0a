#include "stencil_cases.h"

#include <inttypes.h>

void start_case(struct stencil_case *test, gridd_dtype dtype, int64_t batch, int64_t n0, int64_t n1, int64_t n2) {
    *test = (struct stencil_case){.stencil = "listed",
                                  .task = {.dtype = dtype,
                                           .batch = batch,
                                           .n = {n0, n1, n2},
                                           .periodic = {true, true, true},
                                           .phase = {{1, 0}, {1, 0}, {1, 0}},
                                           .alpha = {1, 0}}};
}

/* Never so small that a missing term would pass for rounding. */
static double random_weight(void) {
    const double value = random_real();
    return copysign(0.25, value) + 0.75 * value;
}

static struct complex_number random_factor(const struct stencil_case *test, bool may_be_complex) {
    const double re = random_weight();
    return (struct complex_number){re, may_be_complex && is_complex(test->task.dtype) ? random_weight() : 0};
}

static int compare_offsets(const int64_t a[3], const int64_t b[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    return 0;
}

void add_term(struct stencil_case *test, int64_t i, int64_t j, int64_t k, bool complex_weight) {
    const struct stencil_term term = {{i, j, k}, random_factor(test, complex_weight)};
    const int count = test->task.term_count;
    for (int axis = 0; axis < 3; axis++)
        if (llabs(term.offset[axis]) >= test->task.n[axis])
            return;
    int place = 0;
    while (place < count && compare_offsets(test->terms[place].offset, term.offset) < 0)
        place++;
    if (place < count && compare_offsets(test->terms[place].offset, term.offset) == 0)
        return;
    assert_true(count < MOST_TERMS);
    memmove(test->terms + place + 1, test->terms + place, (size_t)(count - place) * sizeof term);
    test->terms[place] = term;
    test->task.term_count++;
}

void add_lines(struct stencil_case *test, unsigned directions, int radius, bool centre) {
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        const int place = 14 + direction;
        if (!(directions & (1U << direction)))
            continue;
        for (int64_t step = -radius; step <= radius; step++)
            if (step != 0)
                add_term(test, step * (place / 9 - 1), step * (place / 3 % 3 - 1), step * (place % 3 - 1), false);
    }
    if (centre)
        add_term(test, 0, 0, 0, false);
    snprintf(test->stencil, sizeof test->stencil, "lines 0x%04x of radius %d", directions, radius);
}

void add_random_terms(struct stencil_case *test, int count, int64_t reach, bool complex_weights) {
    for (int term = 0; term < count; term++) {
        int64_t offset[3];
        for (int axis = 0; axis < 3; axis++) {
            const int64_t most = reach < test->task.n[axis] ? reach : test->task.n[axis] - 1;
            offset[axis] = random_below(2 * most + 1) - most;
        }
        add_term(test, offset[0], offset[1], offset[2], complex_weights);
    }
    snprintf(test->stencil, sizeof test->stencil, "%s weights within %" PRId64,
             complex_weights && is_complex(test->task.dtype) ? "complex" : "real", reach);
}

void vary_boundaries(struct stencil_case *test) {
    struct stencil_task *task = &test->task;
    for (int axis = 0; axis < 3; axis++) {
        task->periodic[axis] = !one_in(3);
        if (task->periodic[axis] && is_complex(task->dtype) && !one_in(3)) {
            const double angle = 3 * random_weight();
            task->phase[axis] = (struct complex_number){cos(angle), sin(angle)};
        }
    }
}

void vary_everything(struct stencil_case *test) {
    struct stencil_task *task = &test->task;
    vary_boundaries(test);
    if (one_in(2))
        task->alpha = random_factor(test, one_in(2));
    if (one_in(8) && is_complex(task->dtype))
        task->alpha = (struct complex_number){0, random_weight()};
    if (one_in(2)) {
        task->beta = random_factor(test, one_in(2));
        test->in_place = one_in(2);
    }
    test->has_potential = one_in(2);
    task->complex_potential = test->has_potential && is_complex(task->dtype) && one_in(2);
    test->shifted = one_in(4);
}

void describe_stencil(const struct stencil_case *test) {
    const struct stencil_task *task = &test->task;
    const char *boundary[3];
    for (int axis = 0; axis < 3; axis++) {
        const char *periodic = task->phase[axis].re == 1 ? "periodic" : "phase";
        boundary[axis] = task->periodic[axis] ? periodic : "zero";
    }
    const char *potential = task->complex_potential ? ", complex potential" : ", real potential";
    describe_case("stencil %s %" PRId64 " x [%" PRId64 ", %" PRId64 ", %" PRId64 "] %s/%s/%s, %d terms, %s, "
                  "alpha (%.2g, %.2g), beta (%.2g, %.2g)%s%s%s%s",
                  gridd_dtype_name(task->dtype), task->batch, task->n[0], task->n[1], task->n[2], boundary[0],
                  boundary[1], boundary[2], task->term_count, test->stencil, task->alpha.re, task->alpha.im,
                  task->beta.re, task->beta.im, test->has_potential ? potential : "",
                  test->in_place ? ", in place" : "", test->shifted ? ", shifted" : "", test->nans ? ", NaN in x" : "");
}
