#include "op_check.h"

#include "op_run.h"
#include "ops/words.h"

void *add_input(struct op_case *test, const char *name, gridd_dtype dtype, gridd_shape shape) {
    void *host = random_array(dtype, gridd_array_bytes(dtype, &shape) / (int64_t)gridd_dtype_bytes(dtype));
    test->inputs[test->input_count++] = (struct case_input){name, dtype, shape, host};
    return host;
}

void add_number(struct op_case *test, const char *name, double value) {
    test->params[test->param_count++] = (struct case_param){name, .numbers = {value}};
}

void add_list(struct op_case *test, const char *name, const int64_t values[3]) {
    test->params[test->param_count++] =
        (struct case_param){name, 3, .numbers = {(double)values[0], (double)values[1], (double)values[2]}};
}

void add_text(struct op_case *test, const char *name, const char *text) {
    struct case_param *param = &test->params[test->param_count++];
    *param = (struct case_param){.name = name};
    snprintf(param->texts, sizeof param->texts, "%s", text);
}

void add_geometry(struct op_case *test, gridd_dtype dtype, const int64_t n[3], unsigned walls) {
    struct case_param cell = {"cell", 3, .columns = 3}, boundary = {"boundary", .rows = 3},
                      kpoint = {"kpoint", .rows = 3};
    const bool is_phased = is_complex(dtype) && !one_in(4);
    char *text = boundary.texts;
    for (size_t c = 0; c < 3; c++) {
        const bool is_wall = walls >> c & 1;
        cell.numbers[4 * c] = (double)(n[c] + is_wall);
        text = stpcpy(text, is_wall ? "zero" : "periodic") + 1;
        kpoint.numbers[c] = is_phased && !is_wall ? random_real() : 0;
    }
    test->params[test->param_count++] = cell;
    test->params[test->param_count++] = boundary;
    test->params[test->param_count++] = kpoint;
}

static void compare(const struct op_case *test, const char *how, struct op_result found,
                    const struct op_result *expected) {
    long double error = 0, size = 0;
    for (int64_t i = 0; found.status == GRIDD_OK && i < expected->count; i++) {
        const wide value = element_at(found.dtype, expected->host, i),
                   difference = element_at(found.dtype, found.host, i) - value;
        error += creall(difference) * creall(difference) + cimagl(difference) * cimagl(difference);
        size += creall(value) * creall(value) + cimagl(value) * cimagl(value);
    }
    const double tolerance = test->tolerance ? test->tolerance : (is_single(found.dtype) ? 2e-6 : 2e-14);
    if (found.status != GRIDD_OK)
        report_fault("%s: %s", how, tested.error.message);
    else if (!(sqrtl(error) <= tolerance * sqrtl(size)))
        report_fault("%s: the relative error is %.1Le", how, sqrtl(error / size));
    free(found.host);
}

/* Each allocation in turn is the first to fail. */
static void check_without_memory(const struct op_case *test, const struct op_result *expected) {
    enum { MOST_TRIES = 10 };
    for (int granted = 0; granted < MOST_TRIES; granted++) {
        const struct op_result found =
            op_run(&tested, test, (struct op_setting){.runs_short = true, .granted = granted});
        if (found.status != GRIDD_ENOMEM) {
            compare(test, "short of memory", found, expected);
            return;
        }
        if (found.has_changed && !found.admits_writing)
            report_fault("allocation %d failed after y was changed, but the job says that y is intact", granted + 1);
        free(found.host);
    }
}

void check_op(struct op_case *test) {
    enum { SMALL_BYTES = 1 << 18, MANY_TILES_BYTES = 1 << 17 };
    const struct case_input *x = &test->inputs[0];
    const size_t bytes = (size_t)gridd_array_bytes(x->dtype, &x->shape);
    describe_case("%s of %s %s", test->op, gridd_dtype_name(x->dtype), shape_words(&x->shape).text);
    const bool is_only_whole = quick && on_gpu && test->is_many_launches;
    if (!thinned_out() || (is_only_whole && bytes > MANY_TILES_BYTES)) {
        const struct op_result expected = op_run(&cpu, test, (struct op_setting){.level = KERNELS_PLAIN});
        require(&cpu, expected.status);
        EACH_LEVEL(level)
        compare(test, "whole", op_run(&tested, test, (struct op_setting){.level = level}), &expected);
        const struct op_setting awkward = {.misaligns = true, .piece_bytes = bytes / 3 + 1, .in_place = test->in_place};
        if (!is_only_whole)
            compare(test, "misaligned, in pieces, in place", op_run(&tested, test, awkward), &expected);
        if (!is_only_whole && bytes <= SMALL_BYTES)
            check_without_memory(test, &expected);
        free(expected.host);
    }
    for (int i = 0; i < test->input_count; i++)
        free(test->inputs[i].host);
}
