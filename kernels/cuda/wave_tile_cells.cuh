// The cells of a 2D tile in a block's registers, and their way from one state and into the other.
// Threads: `lanes` neighbours span the tile's width, with 16 bytes of a row each, and have ROWS rows.
// Slots:   shared memory has an area for each array. They fill with the block's next tile while it steps. A tile that
//          touches a layer keeps the layer's memories in some of them, and these fill late, when it is done.
// Edges:   what lies beyond the grid has materials of 0, and stays 0.
#pragma once

#include "wave_tile_pass.cuh"

namespace kernels::cuda {

// Where a thread's cells of a tile lie.
struct Seat {
    int shot, z, x, left; // the last is the tile's
    int rows;             // within the grid
    int cell;
    unsigned owned; // a bit for each row
};

// What a thread asks global memory about its next tile, while it stores the last one.
struct Upcoming {
    Seat seat;
    unsigned number, ticket;
    uint2 sites[2];
};

template <class Real, int ROWS> struct TileCells {
    static constexpr int COUNT = Cells<Real>::COUNT, MOST_HEIGHT = ROWS * TILE_THREADS * COUNT / LEAST_TILE_WIDTH;
    static_assert(ROWS * COUNT <= 32);
    enum { Z, X };
    enum { SOURCES, RECEIVERS };
    enum { EY, HX, HZ, CA, CB, CQ, ARRAYS };
    enum { OF_STATE = CA, Z_MEMORIES = HZ, X_MEMORIES = CB }; // the memories' slots are those of two arrays each
    using V = Cells<Real>;

    struct alignas(128) Shared {
        V slots[ARRAYS][TILE_WARPS][ROWS * WARP];
        V x_profile[2][WAVE_PROFILES][WARP];
        Real z_profile[2][WAVE_PROFILES][MOST_HEIGHT];
        uint32_t first_site[2][ROWS][TILE_THREADS];
        Barrier landed;
        unsigned numbers[2][2]; // by parity: the tile, and the next one
    };

    const TilePass<Real> &pass;
    Shared &shared;
    int thread = 0, warp = 0, lane = 0, first_row = 0;
    int parity = 0; // of the tiles that the block has entered
    Seat seat{};
    bool touches[2]{};   // a layer, anywhere in the tile; along x, a bare edge counts too
    bool filters[2]{};   // likewise, but along z for the warp
    unsigned sites[2]{}; // a bit for each cell
    V cells[ARRAYS][ROWS];

    __device__ __forceinline__ TileCells(const TilePass<Real> &its_pass, Shared &its_shared)
        : pass(its_pass), shared(its_shared) {
        find_own_rows();
    }

    // Again after each stage. Otherwise the compiler keeps what it derived for another one, and spills it.
    __device__ __forceinline__ void find_own_rows() {
        asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
        __builtin_assume(thread >= 0 && thread < TILE_THREADS);
        warp = thread / WARP;
        lane = thread & (lanes() - 1);
        first_row = (thread >> pass.lane_bits) * ROWS;
    }

    [[nodiscard]] __device__ __forceinline__ int in_warp() const { return thread % WARP; }
    [[nodiscard]] __device__ __forceinline__ int lanes() const { return 1 << pass.lane_bits; }

    [[nodiscard]] __device__ __forceinline__ int extent(int axis) const {
        return static_cast<int>(pass.grid.axis[axis].cells);
    }

    [[nodiscard]] __device__ __forceinline__ int pitch() const {
        return static_cast<int>(pass.grid.field.stride[WAVE_Z]);
    }

    [[nodiscard]] __device__ __forceinline__ Seat seat_in(unsigned tile) const {
        const auto [line, in_line] = pass.tiles_across.divide(tile);
        const auto [shot, in_shot] = pass.tiles_down.divide(line);
        const auto column = static_cast<int>(in_line),
                   row = (in_shot > 0 ? static_cast<int>(in_shot) : pass.down.count) - 1; // slow ones first
        const int left = pass.across.start(column), z = pass.down.start(row) + first_row, x = left + lane * COUNT;
        const int rows = x < extent(WAVE_X) ? max(min(extent(WAVE_Z) - z, ROWS), 0) : 0;
        const auto rows_before = [&](int end) { return (1U << max(min(end - first_row, rows), 0)) - 1; };
        const bool owns = x - left >= pass.across.first_owned(column) && x - left < pass.across.end_of_owned(column);
        return {static_cast<int>(shot),
                z,
                x,
                left,
                rows,
                rows > 0 ? static_cast<int>(pass.grid.field.origin) + z * pitch() + x : 0,
                owns ? rows_before(pass.down.end_of_owned(row)) & ~rows_before(pass.down.first_owned(row)) : 0};
    }

    [[nodiscard]] __device__ __forceinline__ int64_t start_of(int array) const {
        return array == EY ? pass.grid.field_at[WAVE_E][WAVE_Y]
                           : pass.grid.field_at[WAVE_H][array == HX ? WAVE_X : WAVE_Z];
    }

    [[nodiscard]] __device__ __forceinline__ V &psi(int field, int along, int r) const {
        return shared.slots[(along == Z ? Z_MEMORIES : X_MEMORIES) + field][warp][r * WARP + in_warp()];
    }

    // As the copy engine lays a box out: row after row.
    [[nodiscard]] __device__ __forceinline__ V &fetched(int array, int r) const {
        return shared.slots[array][warp][in_warp() * ROWS - lane * (ROWS - 1) + (r << pass.lane_bits)];
    }

    [[nodiscard]] __device__ __forceinline__ bool in_x_strip() const {
        const wave_axis &axis = pass.grid.axis[WAVE_X];
        return seat.x < static_cast<int>(axis.low_end) || seat.x >= static_cast<int>(axis.high_start);
    }

    [[nodiscard]] __device__ __forceinline__ bool holds_memories(int array) const {
        return array >= Z_MEMORIES && (array >= X_MEMORIES ? touches[X] : touches[Z]);
    }

    // ---- Fetching the next tile ----

    __device__ __forceinline__ void prepare_barrier() const {
        if (pass.uses_copy_engine && thread == 0) {
            shared.landed.init(ARRAYS);
            hand_over_to_copy_engine();
        }
        __syncthreads();
    }

    // With `is_late`, the arrays whose slots held memories, and otherwise the others.
    __device__ __forceinline__ void fetch_by_threads(const Seat &next, bool is_late) const {
#pragma unroll 1
        for (int r = 0; r < ROWS; r++) {
            const int cell = r < next.rows ? next.cell + r * pitch() : 0, bytes = r < next.rows ? 16 : 0;
            const Real *state = pass.from + next.shot * pass.grid.field.size + cell;
            UNROLLED (array, ARRAYS)
                start_copy_if<16>(holds_memories(array) == is_late, &fetched(array, r),
                                  array < OF_STATE ? state + start_of(array)
                                                   : waves::material<Real>(pass.grid, array - CA) + cell,
                                  bytes);
        }
    }

    // The engine queues only a few copies, so smaller boxes would hold their threads up.
    __device__ __forceinline__ void fetch_box(int array, const Seat &next, bool is_late) const {
        const bool is_field = array < OF_STATE;
        const Box box{pass.boxes[!is_field], next.left, next.z - first_row,
                      pass.first_planes[array] + (is_field ? next.shot : 0)};
        if (holds_memories(array) == is_late)
            start_copy(shared.slots[array], sizeof shared.slots[array], box, shared.landed);
        else if (!is_late)
            prefetch(box);
    }

    __device__ __forceinline__ void fetch(unsigned tile, bool is_late) const {
        if (!pass.uses_copy_engine)
            fetch_by_threads(seat_in(tile), is_late);
        else if (const int array = cuda::warp(); array < ARRAYS && in_warp() == 0)
            fetch_box(array, seat_in(tile), is_late);
        __syncwarp();
    }

    __device__ __forceinline__ void fetch_rest(unsigned tile) const {
        if (!touches[Z] && !touches[X])
            return;
        if (pass.uses_copy_engine)
            hand_over_to_copy_engine();
        __syncthreads();
        fetch(tile, true);
    }

    // ---- Entering it ----

    // Calls visit(psi, its place in `state`, whether it has one, row) for the memories that the thread uses.
    template <class Pointer, class Visit>
    __device__ __forceinline__ void each_memory(Pointer state, const Visit &visit) const {
        UNROLLED (along, 2) {
            if (!filters[along])
                continue;
            const int axis = along == Z ? WAVE_Z : WAVE_X;
            const auto low_end = static_cast<int>(pass.grid.axis[axis].low_end);
            const auto high_start = static_cast<int>(pass.grid.axis[axis].high_start);
            const auto row_pitch = static_cast<int>(pass.grid.strips[axis].stride[WAVE_Z]);
            const int64_t first = waves::strip_cell(pass.grid, axis, {seat.shot, {seat.z, 0, seat.x}});
            UNROLLED (field, 2) {
                const int component = field == WAVE_E ? WAVE_Y : waves::operand_of_term(WAVE_Y, axis);
                const Pointer first_row_at = state + pass.grid.memory_at[field][component][axis] + first;
                UNROLLED (r, ROWS) {
                    const int z = seat.z + r;
                    const bool is_kept = r < seat.rows && (along == X ? in_x_strip() : z < low_end || z >= high_start);
                    const int skipped = along == Z && seat.z < low_end && z >= low_end ? high_start - low_end : 0;
                    visit(psi(field, along, r), first_row_at + (r - skipped) * row_pitch, is_kept, r);
                }
            }
        }
    }

    __device__ __forceinline__ void fetch_profiles() const {
        const bool has_z = seat.z + lane < extent(WAVE_Z), has_x = seat.x < extent(WAVE_X);
        UNROLLED (field, 2) {
            UNROLLED (which, WAVE_PROFILES) {
                const Real *along_z = waves::profiles<Real>(pass.grid, WAVE_Z, field) + which * pass.grid.span;
                const Real *along_x = waves::profiles<Real>(pass.grid, WAVE_X, field) + which * pass.grid.span;
                start_copy_if<sizeof(Real)>(filters[Z] && lane < ROWS,
                                            &shared.z_profile[field][which][first_row] + lane,
                                            along_z + (has_z ? seat.z + lane : 0), has_z ? sizeof(Real) : 0);
                start_copy_if<16>(filters[X] && first_row == 0, &shared.x_profile[field][which][lane],
                                  along_x + (has_x ? seat.x : 0), has_x ? 16 : 0);
            }
        }
    }

    [[nodiscard]] __device__ __forceinline__ const wave_mark *marks_of_shot(const wave_taps &taps, int shot) const {
        return taps.marks + shot * (pass.grid.field.size / WAVE_CHUNK);
    }

    // The numbers of sites before the thread's rows and before their end, which are equal if those hold none in the
    // grid's whole width. That is the same question for a whole line of tiles, so a cache has the answer.
    [[nodiscard]] __device__ __forceinline__ uint2 sites_around(const wave_taps &taps, const Seat &at) const {
        if (!taps.marks)
            return {};
        const unsigned first = at.rows > 0 ? at.cell - at.x : 0, end = first + at.rows * pitch();
        const wave_mark *marks = marks_of_shot(taps, at.shot);
        return {marks[first / WAVE_CHUNK].before, marks[end / WAVE_CHUNK].before};
    }

    // Tiles with layers take longer than others, so each is drawn as it is needed. The last draw of a pass takes the
    // ticket back to 0.
    [[nodiscard]] __device__ __forceinline__ Upcoming look_ahead(unsigned tile) const {
        const Seat next = seat_in(tile);
        return {next,
                tile,
                thread == 0 && pass.tiles > gridDim.x ? atomicInc(pass.ticket, pass.tiles - 1) : 0,
                {sites_around(pass.task.sources, next), sites_around(pass.task.receivers, next)}};
    }

    __device__ __forceinline__ unsigned find_sites(int role, const wave_taps &taps, unsigned rows) const {
        const auto cell = [&](int r) { return static_cast<unsigned>(seat.cell + (rows >> r & 1 ? r * pitch() : 0)); };
        wave_mark marks[ROWS];
        UNROLLED (r, ROWS)
            marks[r] = marks_of_shot(taps, seat.shot)[cell(r) / WAVE_CHUNK];
        unsigned found = 0;
        UNROLLED (r, ROWS) {
            found |= (marks[r].cells >> cell(r) % WAVE_CHUNK & (rows >> r & 1 ? (1U << COUNT) - 1 : 0)) << COUNT * r;
            shared.first_site[role][r][thread] = waves::site_from(marks[r], cell(r));
        }
        return found;
    }

    __device__ __forceinline__ void take_fetched(int first_array, int end) {
        UNROLLED (array, end - first_array)
            UNROLLED (r, ROWS)
                cells[first_array + array][r] = fetched(first_array + array, r);
    }

    __device__ __forceinline__ void take_seat(const Seat &own) {
        const wave_axis &z_axis = pass.grid.axis[WAVE_Z], &x_axis = pass.grid.axis[WAVE_X];
        seat = own;
        filters[Z] =
            __any_sync(ALL_LANES, seat.rows > 0 && (seat.z < z_axis.low_end || seat.z + ROWS > z_axis.high_start));
        touches[Z] = seat.z - first_row < z_axis.low_end || seat.z - first_row + pass.down.size > z_axis.high_start;
        touches[X] = filters[X] =
            seat.left == 0 || seat.left < x_axis.low_end || seat.left + pass.across.size > x_axis.high_start;
    }

    // The steps have no registers to spare for it.
    __device__ __forceinline__ void recall_seat() {
        find_own_rows();
        take_seat(seat_in(shared.numbers[parity][0]));
    }

    // There may not be that many.
    [[nodiscard]] __device__ __forceinline__ unsigned next_tile() const { return shared.numbers[parity][1]; }

    __device__ __forceinline__ void enter(const Upcoming &upcoming) {
        const uint2 sources = upcoming.sites[SOURCES], receivers = upcoming.sites[RECEIVERS];
        find_own_rows();
        take_seat(upcoming.seat);
        if (pass.uses_copy_engine)
            shared.landed.wait(parity);
        else
            await_own_copies();
        parity ^= 1;
        take_fetched(Z_MEMORIES, ARRAYS);
        __syncwarp();
        if (touches[Z] || touches[X]) {
            each_memory(pass.from, [&](V &memory, const Real *from, bool is_kept, int /*r*/) {
                start_copy_if<16>(true, &memory, from, is_kept ? 16 : 0);
            });
            fetch_profiles();
        }
        sites[SOURCES] = sources.x != sources.y ? find_sites(SOURCES, pass.task.sources, (1U << seat.rows) - 1) : 0;
        sites[RECEIVERS] = receivers.x != receivers.y ? find_sites(RECEIVERS, pass.task.receivers, seat.owned) : 0;
        take_fetched(EY, Z_MEMORIES);
        if (thread == 0) {
            shared.numbers[parity][0] = upcoming.number;
            shared.numbers[parity][1] = gridDim.x + upcoming.ticket;
        }
        await_own_copies();
        __syncthreads();
    }

    // ---- Storing ----

    __device__ __forceinline__ void store_rows(int array, Real *to) const {
        Real *row = to + seat.shot * pass.grid.field.size + seat.cell;
        UNROLLED (r, ROWS) {
            cells[array][r].store_if(seat.owned >> r & 1, row);
            row += pitch();
        }
    }

    __device__ __forceinline__ void store_memories() const {
        each_memory(pass.to, [&](const V &memory, Real *to, bool is_kept, int r) {
            V{memory}.store_if(is_kept && (seat.owned >> r & 1), to);
        });
    }

    __device__ __forceinline__ void store_fields() const {
        UNROLLED (array, OF_STATE)
            store_rows(array, pass.to + start_of(array));
    }
};

} // namespace kernels::cuda
