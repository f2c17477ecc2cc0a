// Yee steps of a 2D tile in a block's registers. Columns pass by shuffle, and rows through shared memory.
// State: H and its memories are kept divided by the first weight of its one difference, and at order 2 the memories of
//        E by that weight's square. There the weight along x is 1. The adjoint's memory is a plain psi.
// Edges: what lies near an edge within the grid goes wrong, by 2 RADIUS - 1 cells a step, and is not stored.
#pragma once

#include "wave_tile_cells.cuh"

namespace kernels::cuda {

template <class Real, int RADIUS, int ROWS> struct Tile : TileCells<Real, ROWS> {
    using Base = TileCells<Real, ROWS>;
    using Base::CA, Base::CB, Base::CQ, Base::EY, Base::HX, Base::HZ, Base::X, Base::Z, Base::COUNT;
    using Base::cells, Base::lane, Base::pass, Base::shared, Base::sites, Base::thread;
    using V = typename Base::V;
    static constexpr int GROWTH = 2 * RADIUS - 1;
    static_assert(RADIUS <= ROWS);
    enum { OPEN, FILTERED_AFTER, FILTERED_BEFORE };

    struct Shared : Base::Shared {
        V passed[2][GROWTH][TILE_THREADS];
    };

    __device__ __forceinline__ Tile(const TilePass<Real> &its_pass, Shared &its_shared) : Base(its_pass, its_shared) {}

    [[nodiscard]] __device__ __forceinline__ V *passed(int field, int row) const {
        return &static_cast<Shared &>(shared).passed[field][row][thread];
    }

    // ---- Layers ----

    [[nodiscard]] __device__ __forceinline__ waves::Profile<V> x_profile(int field) const {
        const auto &profile = shared.x_profile[field];
        return {profile[WAVE_DECAY][lane], profile[WAVE_GAIN][lane], profile[WAVE_STRETCH][lane]};
    }

    [[nodiscard]] __device__ __forceinline__ waves::Profile<Real> z_profile(int field, int r) const {
        const auto &profile = shared.z_profile[field];
        const int row = this->first_row + r;
        return {profile[WAVE_DECAY][row], profile[WAVE_GAIN][row], profile[WAVE_STRETCH][row]};
    }

    [[nodiscard]] __device__ __forceinline__ V filter_x(int field, int r, const waves::Profile<V> &profile,
                                                        const V &value) const {
        V psi = this->psi(field, X, r); // 0 outside the strips
        const V filtered = profile.filter(value, psi);
        if (this->in_x_strip())
            this->psi(field, X, r) = psi;
        return filtered;
    }

    // The profile moves on to the next row's before psi is stored, as no load can pass that store.
    [[nodiscard]] __device__ __forceinline__ V filter_z(int field, int r, waves::Profile<Real> &profile,
                                                        const V &value) const {
        V psi = this->psi(field, Z, r);
        const V filtered = profile.filter(value, psi);
        if (r + 1 < ROWS)
            profile = z_profile(field, r + 1);
        this->psi(field, Z, r) = psi;
        return filtered;
    }

    // ---- Differences ----

    // read(i) is the operand's i-th neighbour along the axis.
    template <int FIELD, class Read>
    [[nodiscard]] __device__ __forceinline__ V derivative(int along, const Read &read) const {
        constexpr int BACK = FIELD == WAVE_E;
        const Real *weights = pass.weights[FIELD][along];
        V sum = read(1 - BACK) - read(-BACK);
        if (FIELD == WAVE_E && RADIUS > 1)
            sum = weights[0] * sum;
        UNROLLED (i, RADIUS - 1)
            sum = sum + weights[i + 1] * (read(i + 2 - BACK) - read(-i - 1 - BACK));
        return sum;
    }

    // A column counts from the thread's first. A tile at either side of the grid is never OPEN along x.
    template <int KIND> [[nodiscard]] __device__ __forceinline__ Real in_column(const V &row, int column) const {
        const int distance = (column + RADIUS * COUNT) / COUNT - RADIUS;
        const Real own = row.at[column - distance * COUNT];
        if (distance == 0)
            return own;
        const Real other =
            distance < 0 ? __shfl_up_sync(ALL_LANES, own, -distance) : __shfl_down_sync(ALL_LANES, own, distance);
        return KIND != OPEN && (distance < 0 ? lane < -distance : lane + distance >= this->lanes()) ? 0 : other;
    }

    template <int FIELD, int KIND>
    [[nodiscard]] __device__ __forceinline__ V along_x(int r, const waves::Profile<V> &profile) const {
        constexpr int LEFT = RADIUS - (FIELD == WAVE_H);
        V operand = cells[FIELD == WAVE_H ? EY : HZ][r];
        if (KIND == FILTERED_BEFORE)
            operand = filter_x(1 - FIELD, r, profile, operand);
        Real line[GROWTH + COUNT];
        UNROLLED (i, GROWTH + COUNT)
            line[i] = in_column<KIND>(operand, i - LEFT);
        const V change =
            derivative<FIELD>(X, [&](int i) { return V::from([&](int c) { return line[LEFT + c + i]; }); });
        return KIND == FILTERED_AFTER ? filter_x(FIELD, r, profile, change) : change;
    }

    // The first rows, which the threads above need, come before the last ones.
    template <int FIELD> static constexpr int ROWS_BELOW = RADIUS - (FIELD == WAVE_E);

    template <int FIELD, int KIND> __device__ __forceinline__ void pass_rows() const {
        waves::Profile<Real> profile = KIND == FILTERED_BEFORE ? z_profile(1 - FIELD, 0) : waves::Profile<Real>{};
        UNROLLED (r, ROWS) {
            V operand = cells[FIELD == WAVE_H ? EY : HX][r];
            if (KIND == FILTERED_BEFORE)
                operand = filter_z(1 - FIELD, r, profile, operand);
            if (r < ROWS_BELOW<FIELD>)
                *passed(FIELD, r) = operand;
            if (r + GROWTH - ROWS >= ROWS_BELOW<FIELD>)
                *passed(FIELD, r + GROWTH - ROWS) = operand;
        }
    }

    template <int FIELD, int KIND> [[nodiscard]] __device__ __forceinline__ V operand_row(int r) const {
        const int lanes = this->lanes();
        if (r < 0)
            return thread >= lanes ? passed(FIELD, GROWTH + r)[-lanes] : V{};
        if (r >= ROWS)
            return thread + lanes < TILE_THREADS ? passed(FIELD, r - ROWS)[lanes] : V{};
        const V operand = cells[FIELD == WAVE_H ? EY : HX][r];
        return KIND == FILTERED_BEFORE ? z_profile(1 - FIELD, r).stretch * operand + this->psi(1 - FIELD, Z, r)
                                       : operand;
    }

    // Hz needs no other thread's rows, so its work fills the wait for them.
    template <int FIELD, int Z_KIND, int X_KIND> __device__ __forceinline__ void half_step() {
        constexpr int ABOVE = RADIUS - (FIELD == WAVE_H);
        pass_rows<FIELD, Z_KIND>();
        // Read before the barrier: after the last one, other warps may fetch the next tile's profile.
        const auto across =
            X_KIND == OPEN ? waves::Profile<V>{} : x_profile(X_KIND == FILTERED_AFTER ? FIELD : 1 - FIELD);
        auto down = Z_KIND == FILTERED_AFTER ? z_profile(FIELD, 0) : waves::Profile<Real>{};
        UNROLLED (r, FIELD == WAVE_H ? ROWS : 0)
            cells[HZ][r] = cells[HZ][r] + cells[CQ][r] * along_x<FIELD, X_KIND>(r, across);
        meet_other_warps();
        V column[GROWTH + ROWS];
        UNROLLED (i, GROWTH)
            column[i] = operand_row<FIELD, Z_KIND>(i - ABOVE);
        UNROLLED (r, ROWS) {
            column[GROWTH + r] = operand_row<FIELD, Z_KIND>(GROWTH + r - ABOVE);
            V change = derivative<FIELD>(Z, [&](int i) { return column[ABOVE + r + i]; });
            if (Z_KIND == FILTERED_AFTER)
                change = filter_z(FIELD, r, down, change);
            if (FIELD == WAVE_E && RADIUS == 1) // only now, so that a cell rounds alike in tiles of every kind
                change = pass.weights[WAVE_E][Z][0] * change;
            if (FIELD == WAVE_H)
                cells[HX][r] = cells[HX][r] - cells[CQ][r] * change;
            else
                cells[EY][r] =
                    cells[CA][r] * cells[EY][r] + cells[CB][r] * (along_x<FIELD, X_KIND>(r, across) - change);
        }
    }

    // They may be in steps of another kind, which __syncthreads does not allow.
    static __device__ __forceinline__ void meet_other_warps() { asm volatile("barrier.sync 1;" ::: "memory"); }

    // ---- Antennas ----

    // Calls visit(row, a bit for each of its sites, the first one's value).
    template <class Visit>
    __device__ __forceinline__ void each_row_of_sites(int role, const wave_taps &taps, int step, Visit visit) const {
        constexpr unsigned WHOLE_ROW = (1U << COUNT) - 1;
#pragma unroll 1
        for (unsigned left = sites[role]; left;) {
            const int r = (__ffs(static_cast<int>(left)) - 1) / COUNT;
            visit(r, left >> COUNT * r,
                  static_cast<Real *>(taps.values) + step * taps.stride + shared.first_site[role][r][thread]);
            left &= ~(WHOLE_ROW << COUNT * r);
        }
    }

    __device__ __forceinline__ void emit(const wave_taps &taps, int step) {
        each_row_of_sites(Base::SOURCES, taps, step, [&](int row, unsigned bits, const Real *value) {
            prefetch_near(step + 1 < pass.end_step ? value + taps.stride : value);
            const V added = V::from([&](int c) { return bits >> c & 1 ? value[__popc(bits & ((1U << c) - 1))] : 0; });
            UNROLLED (r, ROWS)
                cells[EY][r] = cells[EY][r] + static_cast<Real>(r == row) * added;
        });
    }

    __device__ __forceinline__ void record(const wave_taps &taps, int step) const {
        each_row_of_sites(Base::RECEIVERS, taps, step, [&](int row, unsigned bits, Real *value) {
            V found = cells[EY][0];
            UNROLLED (r, ROWS)
                found = V::from([&](int c) { return r == row ? cells[EY][r].at[c] : found.at[c]; });
            UNROLLED (c, COUNT) {
                store_if(bits >> c & 1, value, found.at[c]);
                value += bits >> c & 1;
            }
        });
    }

    // ---- Steps ----

    // Each kind has a loop of its own: with two warps to a scheduler, nothing would hide the branches between them.
    // The commonest have a bare one too, without antennas or frames.
    template <int Z_KIND, int X_KIND, bool IS_BARE = false> __device__ __forceinline__ void take_steps_of_kind() {
        if (!IS_BARE)
            this->recall_seat();
        const bool has_sites = sites[Base::SOURCES] | sites[Base::RECEIVERS];
#pragma unroll 1
        for (int step = pass.first_step; step < pass.end_step; step++) {
            half_step<WAVE_H, Z_KIND, X_KIND>();
            half_step<WAVE_E, Z_KIND, X_KIND>();
            if (!IS_BARE && has_sites) {
                emit(pass.task.sources, step);
                record(pass.task.receivers, step);
            }
            if (!IS_BARE && pass.task.frames)
                this->store_rows(EY, static_cast<Real *>(pass.task.frames) + step * pass.task.frame_stride);
        }
    }

    template <int FILTERED> __device__ __forceinline__ void take_filtered_steps() {
        if (!this->filters[Z])
            take_steps_of_kind<OPEN, FILTERED>();
        else if (!this->filters[X])
            take_steps_of_kind<FILTERED, OPEN>();
        else
            take_steps_of_kind<FILTERED, FILTERED>();
    }

    __device__ __forceinline__ void take_steps() {
        const bool is_bare = !pass.task.frames && !__any_sync(ALL_LANES, sites[Base::SOURCES] | sites[Base::RECEIVERS]);
        if (is_bare && !this->filters[Z] && !this->filters[X])
            take_steps_of_kind<OPEN, OPEN, true>();
        else if (is_bare && !this->filters[Z] && !pass.task.is_adjoint)
            take_steps_of_kind<OPEN, FILTERED_AFTER, true>();
        else if (!this->filters[Z] && !this->filters[X])
            take_steps_of_kind<OPEN, OPEN>();
        else if (!pass.task.is_adjoint)
            take_filtered_steps<FILTERED_AFTER>();
        else
            take_filtered_steps<FILTERED_BEFORE>();
    }
};

} // namespace kernels::cuda
