// Half a Yee step for each launch, in place, with 16 bytes of a row to a thread. Serves every rank, order and dtype.
#include "common/divisor.hpp"
#include "waves.cuh"

namespace kernels::cuda {
namespace {

using namespace waves;

constexpr int THREADS = 128;

template <class Real, int RADIUS, int FIELD> struct HalfStep {
    using V = Cells<Real>;
    wave_grid grid;
    wave_steps_task task;
    Real *state;
    int64_t step;
    Divisor extent[3];
    Real weights[3][RADIUS];

    [[nodiscard]] __device__ __forceinline__ bool has(int component) const {
        return WAVE_HAS_COMPONENT(grid.rank, FIELD, component);
    }

    [[nodiscard]] __device__ __forceinline__ bool has_term(int component, int axis) const {
        return has(component) && (grid.rank == 3 || axis != WAVE_Y);
    }

    [[nodiscard]] __device__ __forceinline__ V difference_of(const Real *operand, int axis, int64_t stride) const {
        constexpr int BACK = FIELD == WAVE_E;
        if (axis != WAVE_X)
            return difference<RADIUS>(weights[axis], [&](int i) { return V::load(operand + (i - BACK) * stride); });
        constexpr int BEFORE = (RADIUS - 1 + BACK + V::COUNT - 1) / V::COUNT,
                      AFTER = (RADIUS - BACK + V::COUNT - 1) / V::COUNT;
        V line[BEFORE + 1 + AFTER];
        UNROLLED (i, BEFORE + 1 + AFTER)
            line[i] = V::load(operand + (i - BEFORE) * V::COUNT);
        return difference<RADIUS>(weights[axis], [&](int i) {
            return V::from([&](int c) {
                const int column = BEFORE * V::COUNT + c + i - BACK;
                return line[column / V::COUNT].at[column % V::COUNT];
            });
        });
    }

    // Calls visit(axis, turn, the cell in the strips) for the terms that have a memory here.
    template <class Visit> __device__ __forceinline__ void each_memory(const Place &place, const Visit &visit) const {
        UNROLLED (axis, 3)
            if (in_strip(grid.axis[axis], place.at[axis]))
                UNROLLED (turn, 2)
                    if (has_term(component_after(axis, turn), axis))
                        visit(axis, turn, strip_cell(grid, axis, place));
    }

    [[nodiscard]] __device__ __forceinline__ Real *memory(int field, int axis, int turn) const {
        return state + grid.memory_at[field][component_after(axis, turn)][axis];
    }

    __device__ __forceinline__ void find_terms(const Place &place, V (&terms)[3][2]) const {
        UNROLLED (axis, 3) {
            UNROLLED (turn, 2) {
                const Real *operand = state + grid.field_at[1 - FIELD][component_after(axis, 1 - turn)];
                terms[axis][turn] =
                    has_term(component_after(axis, turn), axis)
                        ? difference_of(operand + field_cell(grid, place), axis, grid.field.stride[axis])
                        : V{};
            }
        }
        each_memory(place, [&](int axis, int turn, int64_t kept) {
            V &term = terms[axis][turn];
            if (task.is_adjoint) {
                term = term +
                       difference_of(memory(1 - FIELD, axis, 1 - turn) + kept, axis, grid.strips[axis].stride[axis]);
                return;
            }
            V psi = V::load(memory(FIELD, axis, turn) + kept);
            term = profile_at<Real>(grid, FIELD, axis, place).filter(term, psi);
            psi.store_if(true, memory(FIELD, axis, turn) + kept);
        });
    }

    __device__ __forceinline__ void operator()(int64_t item) const {
        const Division x = extent[WAVE_X].divide(item), y = extent[WAVE_Y].divide(x.quotient);
        const Division z = extent[WAVE_Z].divide(y.quotient);
        const Place place{z.quotient, {z.remainder, y.remainder, x.remainder * V::COUNT}};
        const int64_t cell = field_cell(grid, place), of_model = cell_in(grid.field, place.at);
        const uint32_t sites = FIELD == WAVE_E ? sites_near(task, cell) : 0;
        const V ca = FIELD == WAVE_E ? V::load(material<Real>(grid, WAVE_CA) + of_model) : V::all(1);
        const V factor = V::load(material<Real>(grid, FIELD == WAVE_E ? WAVE_CB : WAVE_CQ) + of_model);
        V before[3], after[3], terms[3][2];
        UNROLLED (c, 3)
            before[c] = has(c) ? V::load(state + grid.field_at[FIELD][c] + cell) : V{};
        find_terms(place, terms);
        UNROLLED (c, 3) {
            const V curl = terms[component_after(c, 0)][1] - terms[component_after(c, 1)][0];
            after[c] = ca * before[c] + sign_of_term(FIELD, c, component_after(c, 0)) * factor * curl;
        }
        if (task.is_adjoint)
            each_memory(place, [&](int axis, int turn, int64_t at) {
                const int c = component_after(axis, turn);
                Real *added = memory(FIELD, axis, turn) + at;
                profile_at<Real>(grid, FIELD, axis, place)
                    .addition(V::load(added), before[c], after[c])
                    .store_if(true, added);
            });
        UNROLLED (c, 3) {
            if (FIELD == WAVE_H)
                after[c].store_if(has(c), state + grid.field_at[FIELD][c] + cell);
            else if (has(c))
                store_e(grid, task, step, state, c, cell, after[c], sites != 0);
        }
    }
};

template <class Work>
__global__ void __launch_bounds__(THREADS) half_step_kernel(int64_t items, const __grid_constant__ Work work) {
    follow_earlier_kernel();
    if (first_item() < items)
        work(first_item());
}

template <class Real, int RADIUS, int FIELD>
gridd_status half_step(kernel_call *call, const wave_grid &grid, const wave_steps_task &task, int64_t step) {
    HalfStep<Real, RADIUS, FIELD> work{grid, task, static_cast<Real *>(*task.state), step, {}, {}};
    int64_t items = grid.shots;
    for (int axis = 0; axis < 3; axis++) {
        const auto extent = divide_up<int64_t>(grid.axis[axis].cells, axis == WAVE_X ? Cells<Real>::COUNT : 1);
        work.extent[axis] = Divisor(extent);
        items *= extent;
        for (int r = 0; r < RADIUS; r++)
            work.weights[axis][r] = static_cast<Real>(grid.weights[axis][r]);
    }
    return launch_known<half_step_kernel<decltype(work)>, true>(
        call, "launching maxwell", divide_up<int64_t>(items, THREADS), THREADS, 0, items, work);
}

} // namespace

gridd_status advance_plainly(kernel_call *call, const wave_grid &grid, const wave_steps_task &task) {
    return with_scheme(grid, [&](auto zero, auto radius) {
        for (int64_t step = 0; step < task.steps; step++) {
            TRY((half_step<decltype(zero), decltype(radius)::value, WAVE_H>(call, grid, task, step)));
            TRY((half_step<decltype(zero), decltype(radius)::value, WAVE_E>(call, grid, task, step)));
        }
        return GRIDD_OK;
    });
}

} // namespace kernels::cuda
