// A whole 3D Yee step of order 2 in one pass, from one state into the other.
// Threads: a block sweeps a tile of y and x along z, with 16 bytes of a row to a thread. The new H that E needs comes
//          from the thread's last plane and, through shared memory, from its neighbours. So the block's first row and
//          column, and its first plane, repeat H for the tiles before them, and store nothing.
// Slots:   what a thread's half step reads is copied into slots of its own in shared memory, during the half step
//          before. Loads into registers would wait for each other, as there are too few for all.
#include "async.cuh"
#include "waves.cuh"

namespace kernels::cuda {
namespace {

using namespace waves;

constexpr int MOST_THREADS = 512;

struct Cut {
    int columns, rows, planes; // the first two with the repeated one
    unsigned count[3];
};

template <class Real> struct FusedStep {
    wave_grid grid;
    wave_steps_task task;
    const Real *from;
    Real *to;
    int64_t step;
    Cut cut;
    Real weights[3];
};

template <class Real> struct Slots {
    using Lanes = Cells<Real>[WARP];
    Lanes h[3];
    Lanes next_plane[3]; // of E
    Lanes next_row[2];   // of E, by turn
    Lanes materials[WAVE_MATERIALS];
    Lanes memories[2][3][2]; // [E or H][axis][turn]
};

// The new H as a neighbour's differences see it.
template <class Real> struct Passed {
    Cells<Real> along_y[2][2]; // [parity of the plane][turn]
    Real along_x[2][2];        // likewise
};

template <class Real> constexpr size_t WARP_BYTES = sizeof(Slots<Real>) + WARP * sizeof(Passed<Real>);

template <class Real, bool IS_ADJOINT> struct Column {
    using V = Cells<Real>;
    static constexpr int COUNT = V::COUNT;

    const FusedStep<Real> &pass;
    Slots<Real> &slots;
    int lane;
    Place place;
    bool exists, has_right_neighbour; // in its warp
    bool stores = false;

    [[nodiscard]] __device__ __forceinline__ bool absorbs(int axis, const Place &at) const {
        return exists && in_strip(pass.grid.axis[axis], at.at[axis]);
    }

    [[nodiscard]] __device__ __forceinline__ int64_t memory_cell(int field, int component, int axis,
                                                                 const Place &at) const {
        return pass.grid.memory_at[field][component][axis] + strip_cell(pass.grid, axis, at);
    }

    [[nodiscard]] __device__ __forceinline__ int64_t cell(int field, int component, const Place &at) const {
        return pass.grid.field_at[field][component] + field_cell(pass.grid, at);
    }

    // Otherwise the compiler keeps an address for each of forty arrays from plane to plane, and spills them.
    __device__ __forceinline__ void forget_addresses() {
        asm volatile("" : "+l"(place.shot), "+l"(place.at[WAVE_Z]), "+l"(place.at[WAVE_Y]), "+l"(place.at[WAVE_X]));
    }

    [[nodiscard]] __device__ __forceinline__ Place next_place() const {
        return {place.shot, {place.at[WAVE_Z] + 1, place.at[WAVE_Y], place.at[WAVE_X]}};
    }

    // ---- Fetching. A thread beyond the grid gets zeros ----

    __device__ __forceinline__ void fetch(V (&slot)[WARP], const Real *from) const {
        start_copy_if<16>(true, &slot[lane], from, exists ? 16 : 0);
    }

    __device__ __forceinline__ void fetch_material(int which, const Place &at) const {
        fetch(slots.materials[which], material<Real>(pass.grid, which) + cell_in(pass.grid.field, at.at));
    }

    template <int FIELD> __device__ __forceinline__ void fetch_for(const Place &at, bool is_needed) const {
        __syncwarp(); // keeps the compiler from moving a slot's last use down here
        if (is_needed) {
            const int64_t *stride = pass.grid.field.stride;
            UNROLLED (component, FIELD == WAVE_H ? 3 : 0) {
                const Real *e = pass.from + cell(WAVE_E, component, at);
                fetch(slots.h[component], pass.from + cell(WAVE_H, component, at));
                fetch(slots.next_plane[component], e + stride[WAVE_Z]);
                if (component != WAVE_Y)
                    fetch(slots.next_row[turn_of(WAVE_Y, component)], e + stride[WAVE_Y]);
            }
            UNROLLED (which, WAVE_MATERIALS)
                if ((which == WAVE_CQ) == (FIELD == WAVE_H))
                    fetch_material(which, at);
            UNROLLED (axis, 3)
                UNROLLED (turn, 2)
                    start_copy_if<16>(absorbs(axis, at), &slots.memories[FIELD][axis][turn][lane],
                                      pass.from + memory_cell(FIELD, component_after(axis, turn), axis, at), 16);
        }
        close_group_of_copies();
    }

    // ---- Stepping ----

    // Calls change(profile, memory, component) for the two memories of an axis, where there are any, and stores them.
    template <class Change> __device__ __forceinline__ void update_memories(int field, int axis, Change change) const {
        if (!absorbs(axis, place))
            return;
        const Profile<V> layer = profile_at<Real>(pass.grid, field, axis, place);
        UNROLLED (turn, 2) {
            V memory = slots.memories[field][axis][turn][lane];
            change(layer, memory, turn);
            memory.store_if(stores, pass.to + memory_cell(field, component_after(axis, turn), axis, place));
            if (IS_ADJOINT)
                slots.memories[field][axis][turn][lane] = memory;
        }
    }

    // difference(axis, operand) is that of a component of the other field.
    template <int FIELD, class Difference>
    __device__ __forceinline__ void update(V (&values)[3], const Difference &difference) const {
        V curl[3]{}, before[3];
        UNROLLED (axis, 3) {
            V terms[2];
            UNROLLED (turn, 2)
                terms[turn] = sign_of_term(FIELD, component_after(axis, turn), axis) * pass.weights[axis] *
                              difference(axis, component_after(axis, 1 - turn));
            if (!IS_ADJOINT)
                update_memories(FIELD, axis, [&](const Profile<V> &layer, V &memory, int turn) {
                    terms[turn] = layer.filter(terms[turn], memory);
                });
            UNROLLED (turn, 2)
                curl[component_after(axis, turn)] = curl[component_after(axis, turn)] + terms[turn];
        }
        UNROLLED (c, 3) {
            before[c] = values[c];
            values[c] = FIELD == WAVE_H
                            ? before[c] + slots.materials[WAVE_CQ][lane] * curl[c]
                            : slots.materials[WAVE_CA][lane] * before[c] + slots.materials[WAVE_CB][lane] * curl[c];
        }
        UNROLLED (axis, IS_ADJOINT ? 3 : 0)
            update_memories(FIELD, axis, [&](const Profile<V> &layer, V &memory, int turn) {
                const int c = component_after(axis, turn);
                memory = layer.addition(memory, before[c], values[c]);
            });
    }

    [[nodiscard]] static __device__ __forceinline__ V shifted(const V &here, Real after_last) {
        return V::from([&](int c) { return c + 1 < COUNT ? here.at[(c + 1) % COUNT] : after_last; });
    }

    // The difference of what the adjoint's layer adds to a component of E.
    [[nodiscard]] __device__ __forceinline__ V added_difference(int axis, int component) const {
        const Real *at = pass.from + memory_cell(WAVE_E, component, axis, place);
        const V here = V::load(at);
        return (axis == WAVE_X ? shifted(here, at[COUNT]) : V::load(at + pass.grid.strips[axis].stride[axis])) - here;
    }

    __device__ __forceinline__ void update_h(const V (&e)[3], V (&h)[3], V (&next_e)[3]) const {
        Real right[2];
        UNROLLED (turn, 2) {
            const int c = component_after(WAVE_X, turn);
            right[turn] = __shfl_down_sync(ALL_LANES, e[c].at[0], 1);
            if (!has_right_neighbour)
                right[turn] = exists ? __ldcg(pass.from + cell(WAVE_E, c, place) + COUNT) : 0;
        }
        await_all_but_last_groups<1>();
        UNROLLED (c, 3) {
            h[c] = slots.h[c][lane];
            next_e[c] = slots.next_plane[c][lane];
        }
        update<WAVE_H>(h, [&](int axis, int c) {
            const V next = axis == WAVE_Z ? next_e[c]
                                          : (axis == WAVE_Y ? slots.next_row[turn_of(axis, c)][lane]
                                                            : shifted(e[c], right[turn_of(axis, c)]));
            return IS_ADJOINT && absorbs(axis, place) ? next - e[c] + added_difference(axis, c) : next - e[c];
        });
        UNROLLED (c, 3)
            h[c].store_if(stores, pass.to + cell(WAVE_H, c, place));
    }

    // A component of the new H, as the difference along an axis sees it.
    [[nodiscard]] __device__ __forceinline__ V seen(const V (&h)[3], int axis, int c) const {
        return IS_ADJOINT && absorbs(axis, place) ? h[c] + slots.memories[WAVE_H][axis][turn_of(axis, c)][lane] : h[c];
    }
};

template <class Real, bool IS_ADJOINT>
__global__ void __launch_bounds__(MOST_THREADS, 1) fused_kernel(const __grid_constant__ FusedStep<Real> pass) {
    using V = Cells<Real>;
    extern __shared__ __align__(16) char fused_memory[];
    const Cut &cut = pass.cut;
    const wave_axis *axes = pass.grid.axis;
    const int thread = static_cast<int>(threadIdx.x), column = thread % cut.columns, row = thread / cut.columns;
    const unsigned line = blockIdx.x / cut.count[WAVE_X], slab = line / cut.count[WAVE_Y];
    const int64_t x = (int64_t{blockIdx.x % cut.count[WAVE_X]} * (cut.columns - 1) + column - 1) * V::COUNT;
    const int64_t y = int64_t{line % cut.count[WAVE_Y]} * (cut.rows - 1) + row - 1;
    const int64_t first = int64_t{slab % cut.count[WAVE_Z]} * cut.planes,
                  end = min(first + cut.planes, axes[WAVE_Z].cells);
    auto *slots = reinterpret_cast<Slots<Real> *>(fused_memory);
    Passed<Real> *passed = reinterpret_cast<Passed<Real> *>(slots + blockDim.x / WARP) + thread;
    Column<Real, IS_ADJOINT> own{pass,
                                 slots[thread / WARP],
                                 thread % WARP,
                                 {slab / cut.count[WAVE_Z], {first - (first > 0), y, x}},
                                 row < cut.rows && x >= 0 && x < axes[WAVE_X].cells && y >= 0 && y < axes[WAVE_Y].cells,
                                 thread % WARP < WARP - 1 && column < cut.columns - 1};
    follow_earlier_kernel();
    own.template fetch_for<WAVE_H>(own.place, true);
    own.template fetch_for<WAVE_E>(own.place, first == 0);
    V e[3], above[3]{};
    UNROLLED (c, 3)
        e[c] = own.exists ? V::load(pass.from + own.cell(WAVE_E, c, own.place)) : V{};
#pragma unroll 1
    for (int parity = 0; own.place.at[WAVE_Z] < end; own.place.at[WAVE_Z]++, parity ^= 1) {
        own.forget_addresses();
        const bool goes_on = own.place.at[WAVE_Z] + 1 < end;
        own.stores = own.exists && row > 0 && column > 0 && own.place.at[WAVE_Z] >= first;
        const uint32_t sites = own.stores ? sites_near(pass.task, field_cell(pass.grid, own.place)) : 0;
        V h[3], next_e[3], seen[3][3]; // the last is [axis][component]
        own.update_h(e, h, next_e);
        UNROLLED (axis, 3)
            UNROLLED (turn, 2)
                seen[axis][component_after(axis, turn)] = own.seen(h, axis, component_after(axis, turn));
        own.template fetch_for<WAVE_H>(own.next_place(), goes_on);
        UNROLLED (turn, 2) {
            passed->along_y[parity][turn] = seen[WAVE_Y][component_after(WAVE_Y, turn)];
            passed->along_x[parity][turn] = seen[WAVE_X][component_after(WAVE_X, turn)].at[V::COUNT - 1];
        }
        await_all_but_last_groups<1>();
        __syncthreads();
        own.forget_addresses();
        if (own.stores) {
            own.template update<WAVE_E>(e, [&](int axis, int c) {
                const V &here = seen[axis][c];
                if (axis != WAVE_X)
                    return here -
                           (axis == WAVE_Z ? above[c] : passed[-cut.columns].along_y[parity][turn_of(WAVE_Y, c)]);
                const Real left = passed[-1].along_x[parity][turn_of(WAVE_X, c)];
                return here - V::from([&](int i) { return i > 0 ? here.at[(i + V::COUNT - 1) % V::COUNT] : left; });
            });
            UNROLLED (c, 3)
                store_e(pass.grid, pass.task, pass.step, pass.to, c, field_cell(pass.grid, own.place), e[c],
                        sites != 0);
        }
        own.template fetch_for<WAVE_E>(own.next_place(), goes_on && row > 0 && column > 0);
        UNROLLED (c, 3) {
            e[c] = next_e[c];
            if (c != WAVE_Z)
                above[c] = seen[WAVE_Z][c];
        }
    }
}

// The tiles that read the least twice, and then the slabs that fill the device in the least time.
Cut choose_cut(const Device &device, const wave_grid &grid, int cells_each, int threads) {
    constexpr int NARROWEST = 9, THICKEST = 16;
    constexpr double CUT_IN_A_ROW = 8; // what it costs, in columns
    const int64_t columns = divide_up<int64_t>(grid.axis[WAVE_X].cells, cells_each), rows = grid.axis[WAVE_Y].cells;
    Cut cut{};
    double least_read = INFINITY;
    for (int width = threads / 4; width >= NARROWEST; width--) {
        const int64_t across = divide_up<int64_t>(columns, width - 1),
                      down = divide_up<int64_t>(rows, threads / width - 1);
        const double read =
            (static_cast<double>(columns) + (across > 1 ? CUT_IN_A_ROW * static_cast<double>(across) : 0)) *
            static_cast<double>(rows + down);
        if (read < least_read)
            cut = {static_cast<int>(divide_up(columns, across)) + 1,
                   static_cast<int>(divide_up(rows, down)) + 1,
                   0,
                   {0, static_cast<unsigned>(down), static_cast<unsigned>(across)}};
        least_read = std::min(read, least_read);
    }
    const int64_t tiles = int64_t{cut.count[WAVE_Y]} * cut.count[WAVE_X];
    int64_t least_time = INT64_MAX;
    for (int planes = THICKEST; planes > 0; planes--) {
        const int64_t slabs = divide_up<int64_t>(grid.axis[WAVE_Z].cells, planes);
        const int64_t time = divide_up<int64_t>(grid.shots * tiles * slabs, device.multiprocessors) * (planes + 2);
        if (time < least_time)
            cut.planes = planes, cut.count[WAVE_Z] = static_cast<unsigned>(slabs);
        least_time = std::min(time, least_time);
    }
    return cut;
}

template <class Real, bool IS_ADJOINT>
gridd_status take_steps(kernel_call *call, const wave_grid &grid, const wave_steps_task &task) {
    const Device &device = *call->stream->device;
    const int most_threads = std::min(static_cast<int>(device.shared_bytes / WARP_BYTES<Real>) * WARP, MOST_THREADS);
    const Cut cut = choose_cut(device, grid, Cells<Real>::COUNT, most_threads);
    const int64_t blocks = grid.shots * cut.count[WAVE_Z] * cut.count[WAVE_Y] * cut.count[WAVE_X];
    const int warps = divide_up(cut.rows * cut.columns, WARP);
    for (int64_t step = 0; step < task.steps; step++) {
        FusedStep<Real> pass{grid, task, static_cast<const Real *>(*task.state), static_cast<Real *>(*task.spare), step,
                             cut,  {}};
        for (int axis = 0; axis < 3; axis++)
            pass.weights[axis] = static_cast<Real>(grid.weights[axis][0]);
        TRY((launch_known<fused_kernel<Real, IS_ADJOINT>, true>(call, "launching maxwell", blocks, warps * WARP,
                                                                warps * WARP_BYTES<Real>, pass)));
        std::swap(*task.state, *task.spare);
    }
    return GRIDD_OK;
}

} // namespace

gridd_status advance_fused(kernel_call *call, const wave_grid &grid, const wave_steps_task &task) {
    return with_real(&grid, [&](auto zero) {
        using Real = decltype(zero);
        return task.is_adjoint ? take_steps<Real, true>(call, grid, task) : take_steps<Real, false>(call, grid, task);
    });
}

} // namespace kernels::cuda
