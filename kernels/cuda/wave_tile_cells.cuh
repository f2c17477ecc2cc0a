// The cells of a 2D tile in a block's registers, and their way from one state and into the other.
// Threads: `lanes` neighbours span the tile's width, with 16 bytes of a row each, and have ROWS rows.
// Slots:   a thread has one in shared memory for each of its rows of each array. They fill with its cells of the
//          block's next tile while it steps. A tile that touches a layer keeps the layer's memories in some of them,
//          and these fill only when it is done.
// Edges:   what lies beyond the grid has materials of 0, and stays 0.
#pragma once

#include "async.cuh"
#include "waves.cuh"

namespace kernels::cuda {

constexpr int TILE_THREADS = 256, LEAST_TILE_WIDTH = 32;

// Tiles overlap by two halos. The first and the last need none on the outside.
struct TileAxis {
    int count, size, halo;

    TileAxis(int64_t cells, int tile_size, int tile_halo)
        : count(static_cast<int>(
              std::max<int64_t>(1, divide_up<int64_t>(cells - 2L * tile_halo, tile_size - 2 * tile_halo)))),
          size(tile_size), halo(tile_halo) {}

    [[nodiscard]] HOST_DEVICE int start(int tile) const { return tile * (size - 2 * halo); }
    [[nodiscard]] __device__ int first_owned(int tile) const { return tile == 0 ? 0 : halo; }
    [[nodiscard]] __device__ int end_of_owned(int tile) const { return tile == count - 1 ? size : size - halo; }
};

// A field of one shot has fewer than 2^31 elements.
template <class Real> struct TilePass {
    wave_grid grid;
    wave_steps_task task;
    const Real *from;
    Real *to;
    int first_step, end_step;
    TileAxis down, across;
    int lane_bits;
    unsigned tiles, *ticket;
    int rows_fetched;                    // in each step
    Real weights[2][2][WAVE_MAX_RADIUS]; // [E or H][z or x]
};

// Where a thread's cells of a tile lie.
struct Seat {
    int shot, z, x, left; // the last is the tile's
    int rows;             // within the grid
    int cell;
    unsigned owned; // a bit for each row
};

template <class Real, int ROWS> struct TileCells {
    static constexpr int COUNT = Cells<Real>::COUNT, MOST_HEIGHT = ROWS * TILE_THREADS * COUNT / LEAST_TILE_WIDTH;
    static_assert(ROWS * COUNT <= 32);
    enum { Z, X };
    enum { SOURCES, RECEIVERS };
    enum { EY, HX, HZ, CA, CB, CQ, ARRAYS };
    enum { OF_STATE = CA, Z_MEMORIES = HZ, X_MEMORIES = CB }; // the memories' slots are those of two arrays each
    using V = Cells<Real>;

    struct Shared {
        V slots[ARRAYS][ROWS][TILE_THREADS];
        V x_profile[2][WAVE_PROFILES][WARP];
        Real z_profile[2][WAVE_PROFILES][MOST_HEIGHT];
        uint32_t first_site[2][ROWS][TILE_THREADS];
        unsigned next_tile;
    };

    const TilePass<Real> &pass;
    Shared &shared;
    int thread, lane, first_row;
    Seat seat{};
    bool filters[2]{};   // along z for the warp, and along x for the block, which also does so at a bare edge
    bool in_x_strip{};   // of the thread
    unsigned sites[2]{}; // a bit for each cell
    V cells[ARRAYS][ROWS];

    __device__ __forceinline__ TileCells(const TilePass<Real> &its_pass, Shared &its_shared)
        : pass(its_pass), shared(its_shared), thread(static_cast<int>(threadIdx.x)), lane(thread & (lanes() - 1)),
          first_row((thread >> pass.lane_bits) * ROWS) {}

    [[nodiscard]] __device__ __forceinline__ int lanes() const { return 1 << pass.lane_bits; }

    [[nodiscard]] __device__ __forceinline__ int extent(int axis) const {
        return static_cast<int>(pass.grid.axis[axis].cells);
    }

    [[nodiscard]] __device__ __forceinline__ int pitch() const {
        return static_cast<int>(pass.grid.field.stride[WAVE_Z]);
    }

    [[nodiscard]] __device__ __forceinline__ Seat seat_in(unsigned tile) const {
        const unsigned line = tile / pass.across.count, shot = line / pass.down.count;
        const auto column = static_cast<int>(tile - line * pass.across.count);
        const auto row = static_cast<int>(line - shot * pass.down.count);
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
        return shared.slots[(along == Z ? Z_MEMORIES : X_MEMORIES) + field][r][thread];
    }

    [[nodiscard]] __device__ __forceinline__ bool holds_memories(int array) const {
        return array >= Z_MEMORIES && filters[array >= X_MEMORIES ? X : Z];
    }

    // ---- Fetching the next tile ----

    template <class Wanted>
    __device__ __forceinline__ void fetch(const Seat &next, int first, int end, const Wanted &is_wanted) const {
#pragma unroll 1
        for (int r = first; r < end; r++) {
            const int cell = r < next.rows ? next.cell + r * pitch() : 0, bytes = r < next.rows ? 16 : 0;
            const Real *state = pass.from + next.shot * pass.grid.field.size + cell;
            UNROLLED (array, ARRAYS)
                // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it takes rows_fetched for negative
                start_copy_if<16>(is_wanted(array), &shared.slots[array][r][thread],
                                  array < OF_STATE ? state + start_of(array)
                                                   : waves::material<Real>(pass.grid, array - CA) + cell,
                                  bytes);
        }
    }

    __device__ __forceinline__ void fetch_during(int step, const Seat &next) const {
        const int first = (step - pass.first_step) * pass.rows_fetched;
        fetch(next, first, min(first + pass.rows_fetched, ROWS), [&](int array) { return !holds_memories(array); });
    }

    __device__ __forceinline__ void fetch_rest(const Seat &next) const {
        __syncwarp(); // keeps the compiler from moving a slot's last use down here
        if (filters[Z] || filters[X])
            fetch(next, 0, ROWS, [&](int array) { return holds_memories(array); });
    }

    // ---- Entering it ----

    // Calls visit(psi, its place in a state, whether it has one, row) for the memories that the thread uses.
    template <class Visit> __device__ __forceinline__ void each_memory(const Visit &visit) const {
        UNROLLED (along, 2) {
            if (along == Z ? !filters[Z] : !in_x_strip)
                continue;
            const int axis = along == Z ? WAVE_Z : WAVE_X;
#pragma unroll 2
            for (int r = 0; r < ROWS; r++) {
                const waves::Place place{seat.shot, {seat.z + r, 0, seat.x}};
                const bool is_kept = r < seat.rows && (along == X || waves::in_strip(pass.grid.axis[axis], seat.z + r));
                const int64_t cell = is_kept ? waves::strip_cell(pass.grid, axis, place) : 0;
                UNROLLED (field, 2) {
                    const int component = field == WAVE_E ? WAVE_Y : waves::operand_of_term(WAVE_Y, axis);
                    visit(psi(field, along, r), pass.grid.memory_at[field][component][axis] + cell, is_kept, r);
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

    [[nodiscard]] __device__ __forceinline__ const wave_mark *marks_of_shot(const wave_taps &taps) const {
        return taps.marks + seat.shot * (pass.grid.field.size / WAVE_CHUNK);
    }

    // The numbers of sites before the thread's rows and before their end, which are equal if those hold none in the
    // grid's whole width. That is the same question for a whole line of tiles, so a cache has the answer.
    [[nodiscard]] __device__ __forceinline__ uint2 sites_around(const wave_taps &taps) const {
        if (!taps.marks)
            return {};
        const unsigned first = seat.rows > 0 ? seat.cell - seat.x : 0, end = first + seat.rows * pitch();
        return {marks_of_shot(taps)[first / WAVE_CHUNK].before, marks_of_shot(taps)[end / WAVE_CHUNK].before};
    }

    __device__ __forceinline__ unsigned find_sites(int role, const wave_taps &taps, unsigned rows) const {
        const auto cell = [&](int r) { return static_cast<unsigned>(seat.cell + (rows >> r & 1 ? r * pitch() : 0)); };
        wave_mark marks[ROWS];
        UNROLLED (r, ROWS)
            marks[r] = marks_of_shot(taps)[cell(r) / WAVE_CHUNK];
        unsigned found = 0;
        UNROLLED (r, ROWS) {
            found |= (marks[r].cells >> cell(r) % WAVE_CHUNK & (rows >> r & 1 ? (1U << COUNT) - 1 : 0)) << COUNT * r;
            shared.first_site[role][r][thread] = waves::site_from(marks[r], cell(r));
        }
        return found;
    }

    // Gives the number of the block's next tile, if there are that many. Tiles with layers take longer than others, so
    // each is drawn as it is needed. The last draw of a pass takes the ticket back to 0.
    __device__ __forceinline__ unsigned enter(const Seat &fetched) {
        const wave_axis &z_axis = pass.grid.axis[WAVE_Z], &x_axis = pass.grid.axis[WAVE_X];
        seat = fetched;
        const unsigned ticket = thread == 0 && pass.tiles > gridDim.x ? atomicInc(pass.ticket, pass.tiles - 1) : 0;
        const uint2 sources = sites_around(pass.task.sources), receivers = sites_around(pass.task.receivers);
        filters[Z] =
            __any_sync(ALL_LANES, seat.rows > 0 && (seat.z < z_axis.low_end || seat.z + ROWS > z_axis.high_start));
        filters[X] = seat.left == 0 || seat.left < x_axis.low_end || seat.left + pass.across.size > x_axis.high_start;
        in_x_strip = seat.rows > 0 && waves::in_strip(x_axis, seat.x);
        await_own_copies();
        UNROLLED (array, ARRAYS)
            UNROLLED (r, ROWS)
                cells[array][r] = shared.slots[array][r][thread];
        __syncwarp();
        if (filters[Z] || filters[X]) {
            each_memory([&](V &memory, int64_t at, bool is_kept, int /*r*/) {
                start_copy_if<16>(true, &memory, pass.from + at, is_kept ? 16 : 0);
            });
            fetch_profiles();
        }
        sites[SOURCES] = sources.x != sources.y ? find_sites(SOURCES, pass.task.sources, (1U << seat.rows) - 1) : 0;
        sites[RECEIVERS] = receivers.x != receivers.y ? find_sites(RECEIVERS, pass.task.receivers, seat.owned) : 0;
        if (thread == 0)
            shared.next_tile = gridDim.x + ticket;
        await_own_copies();
        __syncthreads();
        return shared.next_tile;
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
        each_memory([&](const V &memory, int64_t at, bool is_kept, int r) {
            V{memory}.store_if(is_kept && (seat.owned >> r & 1), pass.to + at);
        });
    }

    __device__ __forceinline__ void store_fields() const {
        UNROLLED (array, OF_STATE)
            store_rows(array, pass.to + start_of(array));
    }
};

} // namespace kernels::cuda
