/* The Yee grid: its differences, and where its arrays lie. */
#include "survey.h"

#include <math.h>

static const double weights_of_radius[WAVE_MAX_RADIUS][WAVE_MAX_RADIUS] = {
    {1},
    {9.0 / 8, -1.0 / 24},
    {75.0 / 64, -25.0 / 384, 3.0 / 640},
    {1225.0 / 1024, -245.0 / 3072, 49.0 / 5120, -5.0 / 7168}};

void grid_set_weights(struct wave_grid *grid, double length) {
    for (int axis = 0; axis < 3; axis++)
        for (int r = 0; r < grid->radius; r++)
            grid->weights[axis][r] = weights_of_radius[grid->radius - 1][r] * (length / grid->axis[axis].spacing);
}

double grid_stable_step(const struct wave_grid *grid, double least_epsilon, double least_mu) {
    double weight = 0, squares = 0;
    for (int r = 0; r < grid->radius; r++)
        weight += fabs(weights_of_radius[grid->radius - 1][r]);
    for (int axis = 0; axis < 3; axis++)
        squares += 1 / (grid->axis[axis].spacing * grid->axis[axis].spacing);
    const double light = 1 / sqrt(WAVE_E0 * WAVE_M0);
    return sqrt(least_epsilon * least_mu) / (light * weight * sqrt(squares));
}

static int64_t round_up(int64_t count, int64_t step) {
    return divide_up(count, step) * step;
}

static void place_strips(struct wave_axis *axis, int radius, int granule) {
    const int64_t high_start = axis->cells - axis->high - 1 - radius;
    axis->high_start = high_start > 0 ? high_start / granule * granule : 0;
    axis->low_end = axis->low > 0 ? round_up(axis->low + radius, granule) : 0;
    if (axis->low_end > axis->high_start)
        axis->low_end = axis->high_start;
}

/* Leaves out what lies between the strips of one axis, if that is not -1. */
static struct wave_layout layout_of(const struct wave_grid *grid, int shortened) {
    int64_t extent[3];
    for (int a = 0; a < 3; a++)
        extent[a] = grid->axis[a].cells - (a == shortened ? grid->axis[a].high_start - grid->axis[a].low_end : 0);
    const int64_t row = round_up(extent[WAVE_X] + grid->radius, WAVE_CHUNK);
    const int64_t plane = row * (grid->rank == 3 ? extent[WAVE_Y] + grid->radius : 1);
    return (struct wave_layout){{plane, row, 1}, grid->radius * plane, (extent[WAVE_Z] + 2L * grid->radius) * plane};
}

void grid_lay_out(struct wave_grid *grid, int granule) {
    grid->field = layout_of(grid, -1);
    grid->span = 0;
    for (int a = 0; a < 3; a++) {
        const int64_t span = round_up(grid->axis[a].cells, WAVE_CHUNK);
        grid->span = span > grid->span ? span : grid->span;
        place_strips(&grid->axis[a], grid->radius, a == WAVE_X ? granule : 1);
        grid->strips[a] = layout_of(grid, a);
    }
}

static int64_t take(struct wave_grid *grid, const struct wave_layout *layout) {
    const int64_t start = grid->state_size;
    grid->state_size += grid->shots * layout->size;
    return start;
}

void grid_set_shots(struct wave_grid *grid, int64_t shots) {
    grid->shots = shots;
    grid->frame_size = (grid->rank == 3 ? 3 : 1) * shots * grid->field.size;
    grid->state_size = 0;
    for (int field = WAVE_E; field <= WAVE_H; field++)
        for (int c = 0; c < 3; c++)
            if (WAVE_HAS_COMPONENT(grid->rank, field, c))
                grid->field_at[field][c] = take(grid, &grid->field);
    for (int field = WAVE_E; field <= WAVE_H; field++)
        for (int c = 0; c < 3; c++)
            for (int a = 0; a < 3; a++)
                if (WAVE_HAS_COMPONENT(grid->rank, field, c) && a != c && (grid->rank == 3 || a != WAVE_Y))
                    grid->memory_at[field][c][a] = take(grid, &grid->strips[a]);
}
