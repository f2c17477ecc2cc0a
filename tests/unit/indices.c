#include "indices.h"

#include <inttypes.h>

struct index_case random_index_case(int64_t points, int64_t cells) {
    struct index_case test = {.points = points, .extent = {cells}};
    test.order = one_in(4) ? RANDOM : (enum order)random_below(ORDERS);
    test.rule = (enum out_of_range)random_below(3);
    test.wide_index = one_in(2);
    if (!one_in(3) && (test.rule != OUT_OF_RANGE_ERROR || one_in(3)))
        test.strays = one_in(2) ? 3 : (int)(points / 8);
    return test;
}

void split_axes(struct index_case *test, int axes) {
    for (int axis = 1; axis < axes; axis++) {
        test->extent[axis] = 1 + random_below(7);
        test->extent[0] = (test->extent[0] + test->extent[axis] - 1) / test->extent[axis];
    }
}

static void choose_cells(enum order order, int64_t points, int64_t cells, int64_t cell[]) {
    int64_t current = random_below(cells), run_left = 0;
    for (int64_t point = 0; point < points; point++) {
        if (order == RANDOM || (order == RUNS && run_left-- == 0)) {
            current = random_below(cells);
            run_left = order == RUNS ? random_below(one_in(20) ? 700 : 12) : 0;
        } else if (order == SORTED || order == NEARLY_SORTED || order == DESCENDING) {
            const int64_t rank = order == DESCENDING ? points - 1 - point : point;
            current = (rank * cells + random_below(cells)) / points;
        }
        if (order == CROWDED) /* most are in a few cells, each with half as many as the one before */
            current = one_in(4) ? random_below(cells) : __builtin_ctzll(random_below(256) | 256) * 7L % cells;
        cell[point] = order == NEARLY_SORTED && one_in(300) ? random_below(cells) : current;
    }
}

/* Outside 0 .. extent - 1, in ways that careless arithmetic or narrowing would bring back inside. */
static int64_t stray_coordinate(int64_t extent, bool wide_index) {
    const int64_t inside = random_below(extent), beyond_32_bits = INT64_C(1) << 32;
    const int64_t strays[] = {
        -1,        extent,    -extent,   inside + 3 * extent,     inside - 2 * extent,    INT32_MIN,
        INT32_MAX, INT64_MIN, INT64_MAX, inside + beyond_32_bits, inside - beyond_32_bits};
    return strays[random_below(wide_index ? (int64_t)COUNT_OF(strays) : 7)];
}

static void set_coordinate(const struct index_map *map, void *index, int64_t position, int64_t coordinate) {
    if (map->dtype == GRIDD_I64)
        ((int64_t *)index)[position] = coordinate;
    else
        ((int32_t *)index)[position] = (int32_t)coordinate;
}

static int64_t reference_cell(const struct index_map *map, int64_t point) {
    int64_t cell = 0;
    for (int axis = 0; axis < map->axes; axis++) {
        const int64_t extent = map->extent[axis];
        const int64_t coordinate = (int64_t)creall(element_at(map->dtype, map->index, point * map->axes + axis));
        if ((coordinate < 0 || coordinate >= extent) && map->out_of_range != OUT_OF_RANGE_WRAP)
            return -1;
        cell = cell * extent + (coordinate % extent + extent) % extent;
    }
    return cell;
}

static void add_strays(struct indices *indices, void *index, int count) {
    const struct index_map *map = &indices->map;
    for (int stray = 0; stray < count; stray++) {
        const int64_t point = stray == 1 ? map->points - 1 : random_below(map->points), axis = random_below(map->axes);
        set_coordinate(map, index, point * map->axes + axis,
                       stray_coordinate(map->extent[axis], map->dtype == GRIDD_I64));
        indices->cell[point] = reference_cell(map, point);
        if (indices->first_stray < 0 || point < indices->first_stray)
            indices->first_stray = point;
        if (map->out_of_range == OUT_OF_RANGE_ERROR)
            indices->status = GRIDD_ERANGE;
    }
}

struct indices make_indices(const struct index_case *test) {
    static const char *const orders[ORDERS] = {"random",  "sorted",    "nearly sorted", "descending",
                                               "in runs", "all equal", "crowded"};
    static const char *const rules[] = {"error", "drop", "wrap"};
    struct indices indices = {.first_stray = -1, .cell = host_array(GRIDD_I64, test->points)};
    struct index_map *map = &indices.map;
    *map = (struct index_map){.dtype = test->wide_index ? GRIDD_I64 : GRIDD_I32,
                              .points = test->points,
                              .cells = 1,
                              .out_of_range = test->rule};
    for (; map->axes < (int)COUNT_OF(test->extent) && test->extent[map->axes] > 0; map->axes++) {
        map->extent[map->axes] = test->extent[map->axes];
        map->cells *= test->extent[map->axes];
    }

    void *index = host_array(map->dtype, map->points * map->axes);
    map->index = index;
    choose_cells(test->order, map->points, map->cells, indices.cell);
    for (int64_t point = 0; point < map->points; point++) {
        int64_t rest = indices.cell[point];
        for (int axis = map->axes - 1; axis > 0; rest /= map->extent[axis--])
            set_coordinate(map, index, point * map->axes + axis, rest % map->extent[axis]);
        set_coordinate(map, index, point * map->axes, rest);
    }
    add_strays(&indices, index, test->strays);
    snprintf(indices.words, sizeof indices.words, "%s index [%" PRId64 ", %d] %s, %" PRId64 " cells, %d strays, %s",
             gridd_dtype_name(map->dtype), map->points, map->axes, orders[test->order], map->cells, test->strays,
             rules[test->rule]);
    return indices;
}

void free_indices(struct indices *indices) {
    free((void *)indices->map.index);
    free(indices->cell);
}

struct guarded put_index(struct device *device, const struct indices *indices, bool shifted) {
    const struct index_map *map = &indices->map;
    return array_input(device, map->index, bytes_of(map->dtype, map->points * map->axes),
                       bytes_of(map->dtype, shifted));
}
