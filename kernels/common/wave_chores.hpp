// Everything around the stepping of waves. Each chore works on a column of an item, and Loops::each(call, range,
// columns, chore) is a back end's way through those.
#pragma once

#include "divisor.hpp"
#include "waves.hpp"

#include <cmath>

namespace kernels::waves {

constexpr double PI = 3.14159265358979323846;

template <class Real> struct Profiles {
    wave_grid grid;
    wave_model_task task;

    static HOST_DEVICE double depth(const wave_axis &axis, double position) {
        const auto low = static_cast<double>(axis.low), last = static_cast<double>(axis.cells - axis.high - 1);
        if (position < low)
            return (low - position) / low;
        return axis.high > 0 && position > last ? fmin((position - last) / static_cast<double>(axis.high), 1.0) : 0;
    }

    // An item is an axis and a field.
    HOST_DEVICE void operator()(int64_t item, int64_t index) const {
        const int a = static_cast<int>(item / 2), field = static_cast<int>(item % 2);
        const wave_axis &axis = grid.axis[a];
        double decay = 0, gain = 0, stretch = 0;
        if (index < axis.cells - (field == WAVE_H)) {
            const double p = depth(axis, static_cast<double>(index) + (field == WAVE_H ? 0.5 : 0)), p4 = p * p * p * p;
            const double s = p4 * 5 / (150 * PI * axis.spacing), kappa = 1 + 4 * p4, alpha = task.alpha * (1.1 - p);
            decay = exp(-(s / kappa + alpha) * task.dt / WAVE_E0);
            gain = s > 1e-6 ? s * (decay - 1) / (kappa * (s + kappa * alpha) + 1e-9) : 0;
            stretch = 1 / kappa;
        }
        Real *profile = profiles<Real>(grid, a, field) + index;
        profile[WAVE_DECAY * grid.span] = static_cast<Real>(gain == 0 ? 0 : decay);
        profile[WAVE_GAIN * grid.span] = static_cast<Real>(gain);
        profile[WAVE_STRETCH * grid.span] = static_cast<Real>(stretch);
    }
};

template <class Real> struct Materials {
    wave_grid grid;
    wave_model_task task;
    Divisor rows;

    HOST_DEVICE void operator()(int64_t row, int64_t x) const {
        const Division split = rows.divide(row);
        const int64_t at[3] = {split.quotient, split.remainder, x}, cell = cell_in(grid.field, at);
        int64_t nearest = 0;
        for (int a = 0; a < 3; a++) {
            const int64_t extent = model_extent(grid.axis[a]), index = at[a] - grid.axis[a].low;
            nearest = nearest * extent + (index < 0 ? 0 : (index < extent ? index : extent - 1));
        }
        const double sigma = task.sigma ? static_cast<const Real *>(task.sigma)[nearest] : 0;
        const double mu = task.mu ? static_cast<const Real *>(task.mu)[nearest] : 1;
        const double lossless = task.dt / (WAVE_E0 * static_cast<const Real *>(task.epsilon)[nearest]);
        const double damping = 1 / (1 + sigma * lossless / 2);
        material<Real>(grid, WAVE_CA)[cell] = static_cast<Real>(2 * damping - 1);
        const double cb = lossless * damping / task.length;
        const double rounded = material<Real>(grid, WAVE_CB)[cell] = static_cast<Real>(cb);
        // The speed of waves goes by the product, and its error grows with every step: so cq makes up for cb's
        // rounding.
        const double amends = rounded > FLT_MIN ? cb / rounded : 1;
        material<Real>(grid, WAVE_CQ)[cell] = static_cast<Real>(amends * task.dt / (WAVE_M0 * mu * task.length));
    }
};

struct Marks {
    wave_points points;

    HOST_DEVICE void operator()(int64_t chunk, int64_t /*column*/) const {
        const int64_t first = chunk * WAVE_CHUNK;
        int64_t site = 0;
        for (int64_t end = points.sites; site < end;) {
            const int64_t middle = (site + end) / 2;
            if (points.cell[middle] < first)
                site = middle + 1;
            else
                end = middle;
        }
        wave_mark mark{static_cast<uint32_t>(site), 0};
        for (; site < points.sites && points.cell[site] < first + WAVE_CHUNK; site++)
            mark.cells |= 1U << (points.cell[site] - first);
        points.marks[chunk] = mark;
    }
};

template <class Real> struct Signals : wave_signals_task {
    [[nodiscard]] HOST_DEVICE Real &signal(int64_t step, int64_t point) const {
        return static_cast<Real *>(signals)[step * step_stride + point * point_stride];
    }

    [[nodiscard]] HOST_DEVICE Real &value(int64_t step, int64_t site) const {
        return static_cast<Real *>(values)[step * points.sites + site];
    }

    // Of the trace as it is returned, so that equal traces leave nothing. So the product must not be fused.
    [[nodiscard]] HOST_DEVICE double residual(int64_t step, int64_t site, int64_t point) const {
        const volatile auto trace = static_cast<Real>(rounded_product(recorded_unit, value(step, site)));
        return static_cast<double>(trace) - signal(step, point);
    }
};

template <class Real> struct Load {
    Signals<Real> task;
    const Real *cb;
    Divisor field_size;

    [[nodiscard]] HOST_DEVICE double sample(int64_t step, int64_t site, int64_t point) const {
        if (task.signals)
            return task.recorded_unit != 0 ? task.residual(step, site, point) : task.signal(step, point);
        const double u = task.ricker_phase * (static_cast<double>(step) + 0.5) - 1.5 * PI;
        return (1 - 2 * u * u) * exp(-u * u);
    }

    HOST_DEVICE void operator()(int64_t step, int64_t site) const {
        double sum = 0;
        for (int64_t member = task.points.start[site]; member < task.points.start[site + 1]; member++)
            sum += sample(step, site, task.points.members[member]) / task.unit;
        task.value(step, site) = static_cast<Real>(sum * cb[field_size.divide(task.points.cell[site]).remainder]);
    }
};

template <class Real> struct Unload {
    Signals<Real> task;

    HOST_DEVICE void operator()(int64_t step, int64_t point) const {
        task.signal(step, point) = static_cast<Real>(task.unit * task.value(step, task.points.site_of[point]));
    }
};

template <class Real> struct Compare {
    Signals<Real> task;
    wave_range steps;

    HOST_DEVICE void operator()(int64_t /*item*/, int64_t point) const {
        double sum = 0;
        for (int64_t step = steps.first; step < steps.first + steps.count; step++) {
            const double residual = task.residual(step, task.points.site_of[point], point);
            sum += residual * residual;
        }
        task.squares[point] += sum;
    }
};

template <class Real> struct Snapshot {
    wave_grid grid;
    wave_snapshot_task task;
    Divisor planes, rows;

    HOST_DEVICE void operator()(int64_t row, int64_t x) const {
        const Division y = rows.divide(row), z = planes.divide(y.quotient);
        const Place place{
            z.quotient,
            {z.remainder + grid.axis[WAVE_Z].low, y.remainder + grid.axis[WAVE_Y].low, x + grid.axis[WAVE_X].low}};
        const Real *field = static_cast<const Real *>(task.state) + grid.field_at[WAVE_E][task.component];
        static_cast<Real *>(task.snapshot)[row * model_extent(grid.axis[WAVE_X]) + x] =
            static_cast<Real>(task.unit * field[field_cell(grid, place)]);
    }
};

template <class Real> struct Fold {
    wave_grid grid;
    wave_fold_task task;
    Divisor rows;

    HOST_DEVICE void operator()(int64_t row, int64_t x) const {
        const Division split = rows.divide(row);
        const int64_t index[3] = {split.quotient, split.remainder, x};
        int64_t first[3], end[3], at[3];
        for (int a = 0; a < 3; a++) {
            const wave_axis &axis = grid.axis[a];
            first[a] = index[a] == 0 ? 0 : axis.low + index[a];
            end[a] = index[a] == model_extent(axis) - 1 ? axis.cells : axis.low + index[a] + 1;
        }
        double sum = 0;
        for (at[0] = first[0]; at[0] < end[0]; at[0]++)
            for (at[1] = first[1]; at[1] < end[1]; at[1]++)
                for (at[2] = first[2]; at[2] < end[2]; at[2]++)
                    sum += task.sums[cell_in(grid.field, at)];
        static_cast<Real *>(task.gradient)[row * model_extent(grid.axis[WAVE_X]) + x] =
            static_cast<Real>(task.factor * sum);
    }
};

template <class Loops> struct Chores {
    static gridd_status prepare(kernel_call *call, const wave_grid *grid, const wave_model_task *task,
                                wave_range range) {
        return with_real(grid, [&](auto zero) {
            using Real = decltype(zero);
            if (range.first == 0)
                TRY(Loops::each(call, {0, 6}, grid->span, Profiles<Real>{*grid, *task}));
            return Loops::each(call, range, grid->axis[WAVE_X].cells,
                               Materials<Real>{*grid, *task, Divisor(grid->axis[WAVE_Y].cells)});
        });
    }

    static gridd_status mark(kernel_call *call, const wave_grid * /*grid*/, const wave_points *points,
                             wave_range range) {
        return Loops::each(call, range, 1, Marks{*points});
    }

    static gridd_status load(kernel_call *call, const wave_grid *grid, const wave_signals_task *task,
                             wave_range range) {
        return with_real(grid, [&](auto zero) {
            using Real = decltype(zero);
            return Loops::each(call, range, task->points.sites,
                               Load<Real>{{*task}, material<Real>(*grid, WAVE_CB), Divisor(grid->field.size)});
        });
    }

    static gridd_status unload(kernel_call *call, const wave_grid *grid, const wave_signals_task *task,
                               wave_range range) {
        return with_real(grid, [&](auto zero) {
            return Loops::each(call, range, task->points.count, Unload<decltype(zero)>{{*task}});
        });
    }

    static gridd_status compare(kernel_call *call, const wave_grid *grid, const wave_signals_task *task,
                                wave_range range) {
        return with_real(grid, [&](auto zero) {
            return Loops::each(call, {0, 1}, task->points.count, Compare<decltype(zero)>{{*task}, range});
        });
    }

    static gridd_status snapshot(kernel_call *call, const wave_grid *grid, const wave_snapshot_task *task,
                                 wave_range range) {
        const Divisor planes(model_extent(grid->axis[WAVE_Z])), rows(model_extent(grid->axis[WAVE_Y]));
        return with_real(grid, [&](auto zero) {
            return Loops::each(call, range, model_extent(grid->axis[WAVE_X]),
                               Snapshot<decltype(zero)>{*grid, *task, planes, rows});
        });
    }

    static gridd_status fold(kernel_call *call, const wave_grid *grid, const wave_fold_task *task, wave_range range) {
        return with_real(grid, [&](auto zero) {
            return Loops::each(call, range, model_extent(grid->axis[WAVE_X]),
                               Fold<decltype(zero)>{*grid, *task, Divisor(model_extent(grid->axis[WAVE_Y]))});
        });
    }
};

} // namespace kernels::waves
