#include "scatter_check.h"

#include <inttypes.h>

enum { REFERENCE_BUDGET = 500000 }; /* values; above it a GPU is compared with the CPU */

struct trial {
    const struct scatter_case *test;
    struct indices indices;
    gridd_dtype y_dtype;
    int64_t elements; /* of y */
    int32_t *hits;    /* of each cell */
    void *values, *start;
};

/* With as many digits as leave the sum of `terms` such numbers exact. */
static double exact_summand(gridd_dtype dtype, int32_t terms) {
    const int digits = (is_single(dtype) ? 24 : 53) - (32 - __builtin_clz((unsigned)terms));
    return (double)((int64_t)random_bits() >> (63 - digits)) / (double)(INT64_C(1) << digits);
}

/* Units, but for a few in each product: too few to leave the range of float32. */
static wide exact_factor(gridd_dtype dtype, int32_t terms) {
    static const double complex units[] = {1, -1, I, -I}, others[] = {2, -0.5, 1 + I, 0.5 - 0.5 * I};
    return (one_in(2 + terms / 8) ? others : units)[random_below(is_complex(dtype) ? 4 : 2)];
}

/* A floating operand for a cell that has `terms` of them, its start included. */
static wide random_operand(const struct scatter_case *test, int32_t terms) {
    static const float specials[] = {NAN, -NAN, INFINITY, -INFINITY};
    if (test->flavour == ZEROS) {
        /* One sign is rare, so that some cells have only the other. */
        const bool negative = one_in(terms + 1) == (test->reduction == REDUCE_MIN || test->reduction == REDUCE_SUB);
        return negative ? make_wide(-0.0, -0.0) : 0;
    }
    if (test->flavour == NOT_FINITE && one_in(terms + 1)) {
        /* What anything less makes of a complex product depends on the order. */
        if (is_complex(test->dtype) && test->reduction == REDUCE_MUL)
            return make_wide(NAN, -NAN);
        return make_wide(specials[random_below(4)], 1);
    }
    if (test->reduction == REDUCE_MUL)
        return exact_factor(test->dtype, terms);
    const double re = exact_summand(test->dtype, terms);
    return make_wide(re, is_complex(test->dtype) ? exact_summand(test->dtype, terms) : 0);
}

/* A number that arithmetic would be likely to change: -0.0, a subnormal one, a signalling NaN or an infinity. */
static void set_fragile(gridd_dtype dtype, void *array, int64_t position) {
    static const uint32_t singles[] = {0x80000000, 0x00000003, 0xFF800005, 0x7F800000};
    static const uint64_t doubles[] = {0x8000000000000000, 3, 0xFFF0000000000005, 0x7FF0000000000000};
    const int64_t parts = is_complex(dtype) ? 2 : 1;
    for (int64_t part = position * parts; part < (position + 1) * parts; part++) {
        if (is_single(dtype))
            memcpy((float *)array + part, &singles[random_bits() % 4], sizeof(float));
        else
            memcpy((double *)array + part, &doubles[random_bits() % 4], sizeof(double));
    }
}

static void *random_integers(const struct scatter_case *test, gridd_dtype dtype, int64_t count) {
    void *array = random_array(dtype, count);
    /* Even factors would soon make every product 0. */
    for (size_t word = 0; test->reduction == REDUCE_MUL && word < bytes_of(dtype, count) / 4; word++)
        ((uint32_t *)array)[word] |= 1;
    return array;
}

static void make_data(struct trial *trial) {
    const struct scatter_case *test = trial->test;
    const int64_t points = test->index.points, features = test->features;
    if (is_integer(test->dtype)) {
        trial->values = test->flavour == COUNTS ? NULL : random_integers(test, test->dtype, points * features);
        trial->start = random_integers(test, trial->y_dtype, trial->elements);
        return;
    }
    trial->values = host_array(test->dtype, points * features);
    for (int64_t point = 0; point < points; point++) {
        const int64_t cell = trial->indices.cell[point];
        for (int64_t position = point * features; position < (point + 1) * features; position++)
            set_element(test->dtype, trial->values, position,
                        cell < 0 ? NAN : random_operand(test, trial->hits[cell] + 1));
    }
    trial->start = host_array(test->dtype, trial->elements);
    for (int64_t cell = 0; cell < trial->indices.map.cells; cell++) {
        for (int64_t position = cell * features; position < (cell + 1) * features; position++) {
            if (trial->hits[cell] == 0)
                set_fragile(test->dtype, trial->start, position);
            else
                set_element(test->dtype, trial->start, position, random_operand(test, trial->hits[cell] + 1));
        }
    }
}

static wide reduce_integers(enum reduction reduction, gridd_dtype dtype, int64_t a, int64_t b) {
    const uint64_t results[] = {[REDUCE_ADD] = (uint64_t)a + (uint64_t)b,
                                [REDUCE_SUB] = (uint64_t)a - (uint64_t)b,
                                [REDUCE_MUL] = (uint64_t)a * (uint64_t)b,
                                [REDUCE_MIN] = (uint64_t)(a < b ? a : b),
                                [REDUCE_MAX] = (uint64_t)(a > b ? a : b)};
    return dtype == GRIDD_I32 ? (int32_t)results[reduction] : (int64_t)results[reduction];
}

static wide reduce(enum reduction reduction, gridd_dtype dtype, wide a, wide b) {
    const long double s = creall(a), v = creall(b);
    if (is_integer(dtype))
        return reduce_integers(reduction, dtype, (int64_t)s, (int64_t)v);
    if (reduction == REDUCE_ADD)
        return a + b;
    if (reduction == REDUCE_SUB)
        return a - b;
    if (reduction == REDUCE_MUL)
        return is_complex(dtype) ? a * b : s * v;
    if (isnan(s) || isnan(v))
        return NAN;
    const bool v_is_less = v < s || (v == s && signbit(v));
    return v_is_less == (reduction == REDUCE_MIN) ? v : s;
}

static void scatter_by_definition(const struct trial *trial, void *y) {
    const struct scatter_case *test = trial->test;
    memcpy(y, trial->start, bytes_of(trial->y_dtype, trial->elements));
    for (int64_t point = 0; point < test->index.points; point++) {
        const int64_t cell = trial->indices.cell[point];
        for (int64_t feature = 0; cell >= 0 && feature < test->features; feature++) {
            const int64_t position = cell * test->features + feature;
            const wide value =
                trial->values ? element_at(test->dtype, trial->values, point * test->features + feature) : 1;
            const wide before = element_at(trial->y_dtype, y, position);
            set_element(trial->y_dtype, y, position, reduce(test->reduction, trial->y_dtype, before, value));
        }
    }
}

static void scatter_on(struct device *device, enum kernel_level level, const struct trial *trial, void *result) {
    const struct scatter_case *test = trial->test;
    struct guarded index = put_index(device, &trial->indices, test->shifted);
    struct guarded values =
        array_input(device, trial->values, bytes_of(test->dtype, test->index.points * test->features),
                    bytes_of(test->dtype, test->shifted));
    struct guarded y = array_output(device, trial->start, bytes_of(trial->y_dtype, trial->elements),
                                    bytes_of(trial->y_dtype, test->shifted));
    struct scatter_task task = {.map = trial->indices.map,
                                .reduction = test->reduction,
                                .dtype = test->dtype,
                                .y_dtype = trial->y_dtype,
                                .features = test->features,
                                .values = values.data,
                                .y = y.data};
    task.map.index = index.data;
    job_end(device, device->calls->scatter(job_begin(device, level), &task), trial->indices.status);
    array_finish(&y, result);
    array_finish(&values, NULL);
    array_finish(&index, NULL);
}

static bool same_part(long double got, long double expected, bool any_zero) {
    return isnan(expected) ? isnan(got) : got == expected && (any_zero || !signbit(got) == !signbit(expected));
}

/* A cell that got points may hold any NaN for another, and a complex product either zero. */
static bool is_equivalent(wide got, wide expected, int64_t position, const void *context) {
    const struct trial *trial = context;
    const bool any_zero = is_complex(trial->y_dtype) && trial->test->reduction == REDUCE_MUL;
    return trial->hits[position / trial->test->features] > 0 && same_part(creall(got), creall(expected), any_zero) &&
           same_part(cimagl(got), cimagl(expected), any_zero);
}

void check_scatter(const struct scatter_case *test) {
    static const char *const reductions[] = {"add", "sub", "mul", "min", "max"};
    static const char *const flavours[] = {"", " with NaN and infinities", " of zeros", " into int64", " of ones"};
    struct trial trial = {.test = test, .indices = make_indices(&test->index)};
    trial.y_dtype = test->flavour == WIDENED || test->flavour == COUNTS ? GRIDD_I64 : test->dtype;
    trial.elements = trial.indices.map.cells * test->features;
    trial.hits = host_array(GRIDD_I32, trial.indices.map.cells);
    for (int64_t point = 0; point < test->index.points; point++)
        if (trial.indices.cell[point] >= 0)
            trial.hits[trial.indices.cell[point]]++;
    make_data(&trial);
    describe_case("scatter %s %s%s, %" PRId64 " features, %s%s", gridd_dtype_name(test->dtype),
                  reductions[test->reduction], flavours[test->flavour], test->features, trial.indices.words,
                  test->shifted ? ", shifted" : "");

    void *expected = host_array(trial.y_dtype, trial.elements), *y = host_array(trial.y_dtype, trial.elements);
    if (on_gpu && test->index.points * test->features > REFERENCE_BUDGET)
        scatter_on(&cpu, KERNELS_FASTEST, &trial, expected);
    else
        scatter_by_definition(&trial, expected);
    EACH_LEVEL(level) {
        scatter_on(&tested, level, &trial, y);
        compare_arrays(trial.y_dtype, y, expected, trial.elements, is_equivalent, &trial);
    }
    free(y);
    free(expected);
    free(trial.start);
    free(trial.values);
    free(trial.hits);
    free_indices(&trial.indices);
}
