/* A star stencil on the linear interpolation of a coarse grid, which is never stored: along each axis, the two are
 * one short sum of coarse values. A cell is a coarse point and the midpoint after it, as in interpolate.cu.
 * Threads: a block has a brick of cells in shared memory. A thread takes one real part of a fine column in a few cells.
 * Safety:  every position comes from InputAxis::source, which bounds it, and every store is tested against the extents.
 */
#include "common/regrid.hpp"
#include "launch.cuh"
#include "lines.cuh"
#include "tiling.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 256, WIDEST_RADIUS = 4;
constexpr int BRICK_ROWS = 8, BRICK_PLANES = 8, DEPTH = 4; // the last is of a thread's cells

// The cells that a stencil of radius R reaches from a cell's point, or with `odd` from its midpoint.
template <int R> struct Reach {
    static constexpr int BACK = (R + 1) / 2, AHEAD = R / 2 + 1, HALO = BACK + AHEAD;
    static constexpr int ROWS = BRICK_ROWS + HALO, PLANES = BRICK_PLANES + HALO; // of a brick with its halo

    static HOST_DEVICE constexpr bool has(int odd, int cell) {
        return odd ? cell > -AHEAD && cell <= AHEAD : cell >= -BACK && cell <= BACK;
    }
};

template <class T, int R> struct RefinedStencil {
    using Real = RealOf<T>;
    Regrid<T> grids;                        // with the stencil's y, y_in and beta
    Real weights[3][2][Reach<R>::HALO + 1]; // by axis, oddness and cell; a quarter, as means along two axes are sums
    int cells[3], bricks[3], width;

    RefinedStencil(const regrid_task &task, const Lines<double, R> &lines) : grids(task) {
        const double *const along[3] = {lines.along_z, lines.along_track[1][1], lines.along_track[0][1]};
        for (int c = 0; c < 3; c++) {
            double sums[2][Reach<R>::HALO + 1] = {};
            for (int odd = 0; odd < 2; odd++) {
                for (int step = -R; step <= R; step++) {
                    const int point = 2 * Reach<R>::BACK + odd + step;
                    sums[odd][point / 2] += along[c][R + step] / 8;
                    sums[odd][(point + 1) / 2] += along[c][R + step] / 8;
                }
                std::copy(std::begin(sums[odd]), std::end(sums[odd]), weights[c][odd]);
            }
            cells[c] = static_cast<int>(task.n[c]) + !task.periodic[c];
        }
        constexpr int WIDEST = (WARP - Reach<R>::HALO) / 4 * 4;
        width = divide_up(divide_up(cells[2], divide_up(cells[2], WIDEST)), 4) * 4;
        bricks[0] = divide_up(cells[0], BRICK_PLANES);
        bricks[1] = divide_up(cells[1], BRICK_ROWS);
        bricks[2] = divide_up(cells[2], width);
    }
};

template <class T, int R> class Brick {
public:
    static constexpr size_t SHARED_BYTES = sizeof(T) * Reach<R>::PLANES * Reach<R>::ROWS * WARP;

    __device__ __forceinline__ Brick(const RefinedStencil<T, R> &task, T *shared) : t(task), coarse(shared) {
        const int sizes[3] = {BRICK_PLANES, BRICK_ROWS, t.width};
        grid = blockIdx.x;
#pragma unroll
        for (int c = 2; c >= 0; c--) {
            first[c] = static_cast<int>(grid % t.bricks[c]) * sizes[c];
            size[c] = min(sizes[c], t.cells[c] - first[c]);
            grid /= t.bricks[c];
        }
    }

    // A warp for each row. Its lanes first find the brick's planes and rows, one each.
    __device__ __forceinline__ void load() const {
        constexpr int ROWS = Reach<R>::ROWS, WARPS = THREADS / WARP, BATCH = sizeof(T) == 16 ? 6 : 9;
        const InputAxis<T> *in = t.grids.in;
        Source<T> own[3];
#pragma unroll
        for (int c = 0; c < 3; c++)
            own[c] = lane() < size[c] + Reach<R>::HALO ? in[c].source(first[c] - in[c].shift() - BACK + lane())
                                                       : Source<T>{-1, T{}};
        const T *column = t.grids.x + grid * t.grids.input_points() + own[2].index;
        for (int first_row = warp(); first_row < Reach<R>::PLANES * ROWS; first_row += WARPS * BATCH) {
            T values[BATCH];
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const int row = first_row + k * WARPS;
                const int z = from_lane(static_cast<int>(own[0].index), row / ROWS);
                const int y = from_lane(static_cast<int>(own[1].index), row % ROWS);
                values[k] = (z | y) >= 0 && own[2].index >= 0 ? column[(z * in[1].n + y) * in[2].n] : T{};
            }
#pragma unroll
            for (int k = 0; k < BATCH; k++) {
                const int row = first_row + k * WARPS;
                if (is_complex<T> && t.grids.phased)
                    values[k] = from_lane(own[0].factor, row / ROWS) * from_lane(own[1].factor, row % ROWS) *
                                own[2].factor * values[k];
                if (row < Reach<R>::PLANES * ROWS)
                    coarse[row * WARP + lane()] = values[k];
            }
        }
    }

    __device__ __forceinline__ void compute() const {
        const unsigned columns = 2 * PARTS * size[2], items = columns * size[1] * divide_up(size[0], DEPTH);
#pragma unroll 1
        for (unsigned item = threadIdx.x; item < items; item += THREADS)
            compute_cells(static_cast<int>(item / columns / size[1]) * DEPTH,
                          static_cast<int>(item / columns % size[1]), static_cast<int>(item % columns));
    }

private:
    using Real = RealOf<T>;
    using Values = Real[2 * DEPTH][2]; // by fine plane and row
    static constexpr int PARTS = is_complex<T> ? 2 : 1, ROW = WARP * PARTS, PLANE = Reach<R>::ROWS * ROW;
    static constexpr int BACK = Reach<R>::BACK, AHEAD = Reach<R>::AHEAD;

    const RefinedStencil<T, R> &t;
    T *coarse;
    unsigned grid;
    int first[3], size[3]; // in cells

    __device__ __forceinline__ void compute_cells(int plane, int row, int column) const {
        const Regrid<T> &grids = t.grids;
        const int nz = static_cast<int>(grids.out[0].value), ny = static_cast<int>(grids.out[1].value);
        const int pitch = static_cast<int>(grids.out[2].value) * PARTS;
        const int z = 2 * (first[0] + plane) - grids.in[0].shift(), y = 2 * (first[1] + row) - grids.in[1].shift();
        const int x = (2 * first[2] - grids.in[2].shift()) * PARTS + column;
        if (x < 0)
            return;
        const int64_t start = ((int64_t{grid} * nz + z) * ny + y) * pitch + x;
        const auto each_point = [&](auto visit) {
#pragma unroll
            for (int k = 0; k < 4 * DEPTH; k++)
                if (const int offset = (k / 2 * ny + k % 2) * pitch; z + k / 2 >= 0 && z + k / 2 < nz && y + k % 2 >= 0)
                    visit(k / 2, k % 2, start + offset);
        };
        Values old{}, sums{};
        each_point(
            [&](int i, int j, int64_t at) { old[i][j] = load_once(reinterpret_cast<const Real *>(grids.y_in) + at); });
        const int cell = column / (2 * PARTS), odd = column / PARTS % 2;
        add_up(reinterpret_cast<const Real *>(coarse) + (plane + BACK) * PLANE + (row + BACK) * ROW +
                   (cell + BACK) * PARTS + column % PARTS,
               odd, sums);
        each_point([&](int i, int j, int64_t at) {
            store_once<Real>(reinterpret_cast<Real *>(grids.y) + at, fma(grids.beta, old[i][j], sums[i][j]));
        });
    }

    __device__ __forceinline__ void add_up(const Real *first_cell, int odd, Values &sums) const {
#pragma unroll
        for (int plane = -BACK; plane < DEPTH + AHEAD; plane++) {
            const Real *at = first_cell + plane * PLANE;
            const auto across = [&](int row) { return at[ptrdiff_t{row} * ROW] + at[row * ROW + odd * PARTS]; };
            const Real rows[2] = {across(0) + across(0), across(0) + across(1)};
#pragma unroll
            for (int k = 0; k < 4 * DEPTH; k++)
                if (const int i = k / 2, cell = plane - i / 2; Reach<R>::has(i % 2, cell))
                    sums[i][k % 2] = fma(t.weights[0][i % 2][BACK + cell], rows[k % 2], sums[i][k % 2]);
            if (plane < 0 || plane > DEPTH)
                continue;
            const Real upper = along_x(at, odd);
            Real in_plane[2] = {upper + upper, upper + along_x(at + ROW, odd)};
#pragma unroll
            for (int j = 0; j < 2; j++) {
#pragma unroll
                for (int row = -BACK; row <= AHEAD; row++)
                    if (Reach<R>::has(j, row))
                        in_plane[j] = fma(t.weights[1][j][BACK + row], across(row), in_plane[j]);
#pragma unroll
                for (int i = 2 * plane - 1; i <= 2 * plane + 1; i++)
                    if (i >= 0 && i < 2 * DEPTH)
                        sums[i][j] = fma(Real(i % 2 ? 1 : 2), in_plane[j], sums[i][j]);
            }
        }
    }

    // A cell out of reach is not read: its weight of 0 would pass a NaN on.
    __device__ __forceinline__ Real along_x(const Real *at, int odd) const {
        Real sum = 0;
#pragma unroll
        for (int cell = -BACK; cell <= AHEAD; cell++)
            sum = fma(t.weights[2][odd][BACK + cell], at[Reach<R>::has(odd, cell) ? cell * PARTS : 0], sum);
        return sum;
    }
};

template <class T, int R>
__global__ void __launch_bounds__(THREADS, sizeof(RealOf<T>) == 8 ? 2 : 3)
    refined_kernel(const __grid_constant__ RefinedStencil<T, R> task) {
    extern __shared__ uint4 shared[];
    const Brick<T, R> brick(task, reinterpret_cast<T *>(shared));
    brick.load();
    __syncthreads();
    brick.compute();
}

template <class T, int R = 1>
gridd_status launch_refined(kernel_call *call, const regrid_task &grids, const stencil_task &task, bool *ran) {
    if constexpr (R > WIDEST_RADIUS) {
        return GRIDD_OK;
    } else {
        const TileNeeds needs = needs_of(task);
        if (std::max({needs.reach[0], needs.reach[1], needs.reach[2]}) != R)
            return launch_refined<T, R + 1>(call, grids, task, ran);
        Lines<double, R> lines{};
        if (!find_lines(task, task.alpha.re, lines) || !lines.is_star)
            return GRIDD_OK;
        const RefinedStencil<T, R> stencil(grids, lines);
        *ran = true;
        call->method = "bricks";
        return launch_known<refined_kernel<T, R>>(
            call, "launching stencil (bricks)", task.batch * stencil.bricks[0] * stencil.bricks[1] * stencil.bricks[2],
            THREADS, Brick<T, R>::SHARED_BYTES, stencil);
    }
}

} // namespace

gridd_status stencil_on_refined(kernel_call *call, const regrid_task *coarse, const stencil_task *task, bool *ran) {
    constexpr int64_t LARGEST = INT32_MAX / (4 * BRICK_PLANES); // so that a position in a brick's planes fits an int
    *ran = false;
    if (call->level == KERNELS_PLAIN || task->n[0] > LARGEST || task->n[1] * task->n[2] > LARGEST)
        return GRIDD_OK;
    regrid_task grids = *coarse;
    grids.beta = task->beta.re;
    grids.y_in = task->y_in;
    grids.y = task->y;
    return with_floating_type(task->dtype,
                              [&](auto zero) { return launch_refined<decltype(zero)>(call, grids, *task, ran); });
}

} // namespace kernels::cuda
