/* The stencil's definition in long double, and the comparison of a device with it. */
#include "stencil_cases.h"

enum {
    REFERENCE_BUDGET = 100000, /* elements times terms; a larger case has the reference at samples only */
    SAMPLES = 300
};

struct inputs {
    void *x, *potential, *y_in;
};

static wide widen(struct complex_number value) {
    return make_wide(value.re, value.im);
}

static int64_t grid_points(const struct stencil_task *task) {
    return task->n[0] * task->n[1] * task->n[2];
}

static gridd_dtype potential_dtype(const struct stencil_task *task) {
    if (task->complex_potential)
        return task->dtype;
    return is_single(task->dtype) ? GRIDD_F32 : GRIDD_F64;
}

/* x, continued beyond its grid. */
static wide continued(const struct stencil_task *task, const void *x, int64_t grid, const int64_t index[3]) {
    wide factor = 1;
    int64_t position = grid;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t n = task->n[axis], periods = (index[axis] >= n) - (index[axis] < 0);
        if (periods != 0 && !task->periodic[axis])
            return 0;
        if (periods != 0)
            factor *= periods > 0 ? widen(task->phase[axis]) : conjl(widen(task->phase[axis]));
        position = position * n + index[axis] - periods * n;
    }
    return factor * element_at(task->dtype, x, position);
}

static wide reference_at(const struct stencil_case *test, const struct inputs *in, int64_t position) {
    const struct stencil_task *task = &test->task;
    const int64_t grid = position / grid_points(task), point = position % grid_points(task);
    const int64_t i = point / (task->n[1] * task->n[2]), j = point / task->n[2] % task->n[1], k = point % task->n[2];
    wide y = 0;
    for (const struct stencil_term *term = test->terms; term < test->terms + task->term_count; term++) {
        const int64_t neighbour[3] = {i + term->offset[0], j + term->offset[1], k + term->offset[2]};
        y += widen(term->weight) * continued(task, in->x, grid, neighbour);
    }
    y *= widen(task->alpha);
    if (in->potential)
        y += element_at(potential_dtype(task), in->potential, point) * element_at(task->dtype, in->x, position);
    if (in->y_in)
        y += widen(task->beta) * element_at(task->dtype, in->y_in, position);
    return y;
}

void *apply_stencil(struct device *device, enum kernel_level level, const struct stencil_case *test, const void *x,
                    const void *potential, const void *y_in) {
    struct stencil_task task = test->task;
    const int64_t points = grid_points(&task);
    const size_t bytes = bytes_of(task.dtype, task.batch * points);
    const size_t shift = bytes_of(task.dtype, test->shifted);
    const gridd_dtype v_dtype = potential_dtype(&task);
    struct guarded arrays[] = {
        array_input(device, x, bytes, shift),
        array_input(device, potential, bytes_of(v_dtype, points), bytes_of(v_dtype, test->shifted)),
        array_input(device, test->in_place ? NULL : y_in, bytes, shift)};
    struct guarded y = array_output(device, test->in_place ? y_in : NULL, bytes, shift);
    task.terms = test->terms;
    task.x = arrays[0].data;
    task.potential = arrays[1].data;
    task.y_in = test->in_place ? y.data : arrays[2].data;
    task.y = y.data;
    job_end(device, device->calls->stencil(job_begin(device, level), &task), GRIDD_OK);

    void *result = host_array(task.dtype, task.batch * points);
    array_finish(&y, result);
    for (size_t array = 0; array < COUNT_OF(arrays); array++)
        array_finish(&arrays[array], NULL);
    return result;
}

double stencil_tolerance(const struct stencil_case *test) {
    const struct stencil_task *task = &test->task;
    long double size = cabsl(widen(task->beta)) + (test->has_potential ? 2 : 0);
    for (int term = 0; term < task->term_count; term++)
        size += cabsl(widen(task->alpha) * widen(test->terms[term].weight));
    /* Rounding errors of a sum add like a random walk. Up to three phases and alpha come on top. */
    const double unit = is_single(task->dtype) ? 0x1p-24 : 0x1p-53;
    return 2 * (sqrt(task->term_count) + 8) * unit * (double)size;
}

static bool is_close(wide got, wide expected, int64_t position, const void *tolerance) {
    (void)position;
    if (isnan(creall(expected)))
        return isnan(creall(got));
    const double most = *(const double *)tolerance;
    return fabsl(creall(got - expected)) <= most && fabsl(cimagl(got - expected)) <= most;
}

static void *expected_for(const struct stencil_case *test, const struct inputs *in, int64_t count) {
    const gridd_dtype dtype = test->task.dtype;
    if (count * test->task.term_count <= REFERENCE_BUDGET) {
        void *expected = host_array(dtype, count);
        for (int64_t position = 0; position < count; position++)
            set_element(dtype, expected, position, reference_at(test, in, position));
        return expected;
    }
    /* The CPU's own fast methods are then compared with its plain one, which shares no loop with them. */
    void *expected = apply_stencil(&cpu, KERNELS_FASTEST, test, in->x, in->potential, in->y_in);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t position = (count - 1) * sample / (SAMPLES - 1);
        set_element(dtype, expected, position, reference_at(test, in, position));
    }
    return expected;
}

void check_stencil(const struct stencil_case *test) {
    const struct stencil_task *task = &test->task;
    const int64_t count = task->batch * grid_points(task);
    struct inputs in = {.x = random_array(task->dtype, count)};
    if (test->has_potential)
        in.potential = random_array(potential_dtype(task), grid_points(task));
    if (widen(task->beta) != 0)
        in.y_in = random_array(task->dtype, count);
    for (int nan = 0; nan < test->nans; nan++)
        set_element(task->dtype, in.x, nan == 0 ? 0 : random_below(count), make_wide(NAN, NAN));

    describe_stencil(test);
    const double tolerance = stencil_tolerance(test);
    void *expected = expected_for(test, &in, count);
    EACH_LEVEL(level) {
        void *y = apply_stencil(&tested, level, test, in.x, in.potential, in.y_in);
        compare_arrays(task->dtype, y, expected, count, is_close, &tolerance);
        free(y);
    }
    free(expected);
    free(in.x);
    free(in.potential);
    free(in.y_in);
}
