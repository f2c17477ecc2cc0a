#include "spectral.h"
#include "directions.h"

#include <math.h>

/* A line and its opposite are one. */
static void add_line(struct symbol_task *symbol, const int8_t offset[3], double weight) {
    int line = 0;
    for (; line < symbol->line_count; line++) {
        const int8_t *known = symbol->offset[line];
        if (memcmp(known, offset, 3) == 0 ||
            (known[0] == -offset[0] && known[1] == -offset[1] && known[2] == -offset[2]))
            break;
    }
    if (line == symbol->line_count)
        memcpy(symbol->offset[symbol->line_count++], offset, 3);
    symbol->weight[line] += weight;
}

/* A second difference of radius R has the symbol -t^2 at the angle t, as a series in sin^2(t / 2) cut after R terms.
 * They all have one sign, so unlike a sum of cosines it keeps the digits of the long waves. */
static void set_series(struct symbol_task *symbol, int radius) {
    symbol->degree = radius;
    symbol->series[0] = -4;
    for (int m = 1; m < radius; m++)
        symbol->series[m] = symbol->series[m - 1] * (2.0 * m * m) / ((m + 1) * (2 * m + 1));
}

bool spectral_plan_for(const struct grid *grid, int radius, wide factor, struct spectral_plan *plan) {
    static const int8_t axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    *plan = (struct spectral_plan){.grid = *grid};
    set_series(&plan->symbol, radius);
    for (int c = 0; c < 3; c++) { /* the axes come first, which back ends look for */
        add_line(&plan->symbol, axes[c], 0);
        factor *= (wide)grid_intervals(grid, c) * (grid->periodic[c] ? 1 : 2); /* what the transforms multiply by */
    }
    const struct directions directions = laplace_directions(grid);
    double size = 0;
    for (int d = 0; d < directions.count; d++) {
        const double weight = (double)(factor * directions.weight[d]);
        for (int mirrors = 0; mirrors < 8; mirrors++) {
            int8_t offset[3];
            for (int c = 0; c < 3; c++)
                offset[c] = (int8_t)(directions.offset[d][c] * (mirrors >> c & 1 && !grid->periodic[c] ? -1 : 1));
            add_line(&plan->symbol, offset, weight / 8);
        }
        size += fabs(weight);
    }
    return size > 1e-280 && size < 1e280;
}

static int zero_axes(const struct grid *grid) {
    return !grid->periodic[0] + !grid->periodic[1] + !grid->periodic[2];
}

/* After the sine transforms, the axes are in this order: the zero ones, the batch, the periodic ones. The last of
 * those is halved by the FFT. */
static struct symbol_task lay_out(const struct spectral_plan *plan, int64_t grids) {
    const struct grid *grid = &plan->grid;
    struct symbol_task task = plan->symbol;
    task.dtype = GRIDD_F64;
    task.count = 1;
    for (int c = 2; c >= 0; c--) {
        if (!grid->periodic[c])
            continue;
        task.axes[c] = (struct spectrum_axis){task.dtype == GRIDD_F64 ? grid->n[c] / 2 + 1 : grid->n[c], task.count, 0,
                                              grid->n[c]};
        task.count *= task.axes[c].extent;
        task.dtype = GRIDD_C128;
    }
    task.count *= grids;
    for (int c = 2; c >= 0; c--) {
        if (grid->periodic[c])
            continue;
        task.axes[c] = (struct spectrum_axis){grid->n[c], task.count, 1, 2 * (grid->n[c] + 1)};
        task.count *= grid->n[c];
    }
    return task;
}

gridd_status spectral_begin(struct job *job, const struct spectral_plan *plan, int64_t most_grids,
                            struct spectral_solver *solver) {
    *solver = (struct spectral_solver){.plan = plan};
    const int walls = zero_axes(&plan->grid);
    for (int i = 0; i < 2 && i < walls; i++)
        if (!(solver->spare[i] = job->workspace(job, (size_t)(most_grids * grid_points(&plan->grid)) * sizeof(double))))
            return job->call.error->status;
    if (walls < 3 && !(solver->spectrum = job->workspace(job, (size_t)lay_out(plan, most_grids).count *
                                                                  gridd_dtype_bytes(GRIDD_C128))))
        return job->call.error->status;
    return GRIDD_OK;
}

static gridd_status transform_sines(struct job *job, const struct grid *grid, int axis, bool to_front, int64_t count,
                                    const double *x, double *y) {
    struct sine_task task = {.n = grid->n[axis], .inner = 1, .to_front = to_front, .x = x, .y = y};
    for (int c = axis + 1; c < 3; c++)
        task.inner *= grid->periodic[c] ? grid->n[c] : 1;
    task.outer = count / task.n / task.inner;
    TRY(job_pace(job, (size_t)count * sizeof *x));
    return job->kernels->sine(&job->call, &task);
}

static gridd_status divide_between_ffts(struct job *job, const struct spectral_solver *solver,
                                        struct symbol_task *symbol, int64_t count, const double *x, double *y) {
    const struct grid *grid = &solver->plan->grid;
    struct fft_task task = {FFT_FROM_REAL,      GRIDD_C128, .batch = count,
                            .consumes_x = true, .x = x,     .y = solver->spectrum};
    for (int c = 0; c < 3; c++) {
        if (grid->periodic[c]) {
            task.n[task.axes++] = grid->n[c];
            task.batch /= grid->n[c];
        }
    }
    const size_t bytes = (size_t)task.axes * (size_t)count * sizeof *x;
    TRY(job_pace(job, bytes));
    TRY(job->kernels->fft(&job->call, &task));
    symbol->y = solver->spectrum;
    TRY(job->kernels->divide_by_symbol(&job->call, symbol));
    task.kind = FFT_TO_REAL;
    task.x = solver->spectrum;
    task.y = y;
    TRY(job_pace(job, bytes));
    return job->kernels->fft(&job->call, &task);
}

gridd_status spectral_solve(struct job *job, const struct spectral_solver *solver, int64_t grids, const double *x,
                            double *y) {
    const struct grid *grid = &solver->plan->grid;
    const int64_t count = grids * grid_points(grid);
    struct symbol_task symbol = lay_out(solver->plan, grids);
    if (zero_axes(grid) == 0)
        return divide_between_ffts(job, solver, &symbol, count, x, y);
    int depth = 0; /* after that many transforms the data is in spare[(depth - 1) % 2] */
    for (int c = 2; c >= 0; c--) {
        if (grid->periodic[c])
            continue;
        TRY(transform_sines(job, grid, c, true, count, x, solver->spare[depth % 2]));
        x = solver->spare[depth++ % 2];
    }
    double *middle = symbol.y = solver->spare[(depth - 1) % 2];
    TRY(depth == 3 ? job->kernels->divide_by_symbol(&job->call, &symbol)
                   : divide_between_ffts(job, solver, &symbol, count, middle, middle));
    for (int c = 0; c < 3; c++) {
        if (grid->periodic[c])
            continue;
        double *next = --depth == 0 ? y : solver->spare[(depth - 1) % 2];
        TRY(transform_sines(job, grid, c, false, count, x, next));
        x = next;
    }
    return GRIDD_OK;
}
