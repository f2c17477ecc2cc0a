// Steps 2D waves in passes over overlapping tiles, from one state into the other. A block stays for many tiles.
#include "wave_tile.cuh"

namespace kernels::cuda {
namespace {

template <class Real, int RADIUS, int ROWS>
__global__ void __launch_bounds__(TILE_THREADS, 1) tiles_kernel(const __grid_constant__ TilePass<Real> pass) {
    extern __shared__ __align__(128) char tile_memory[];
    using Own = Tile<Real, RADIUS, ROWS>;
    Own tile(pass, *reinterpret_cast<typename Own::Shared *>(tile_memory));
    tile.prepare_barrier();
    follow_earlier_kernel();
    tile.fetch(blockIdx.x, false);
    Upcoming next = tile.look_ahead(blockIdx.x);
    for (;;) {
        tile.enter(next);
        if (const unsigned number = tile.next_tile(); number < pass.tiles)
            tile.fetch(number, false);
        tile.take_steps();
        tile.recall_seat();
        const unsigned number = tile.next_tile();
        const bool goes_on = number < pass.tiles;
        next = goes_on ? tile.look_ahead(number) : Upcoming{};
        tile.store_memories();
        if (goes_on)
            tile.fetch_rest(number);
        tile.store_fields();
        if (!goes_on)
            return;
    }
}

constexpr int USUAL_HALO = 12, WARP_BITS = 5;

// A way to cut a grid into tiles, and a task's steps into passes.
struct Cutting {
    int rows, lane_bits, passes;
    double cycles;
};

template <class Real, int RADIUS> struct Passes {
    static constexpr int MANY_ROWS = RADIUS == 1 ? 8 : (RADIUS == 2 ? 7 : 6), FEW_ROWS = 4;
    static constexpr int COUNT = Cells<Real>::COUNT, GROWTH = 2 * RADIUS - 1;

    static size_t shared_bytes(int rows) {
        return rows == MANY_ROWS ? sizeof(typename Tile<Real, RADIUS, MANY_ROWS>::Shared)
                                 : sizeof(typename Tile<Real, RADIUS, FEW_ROWS>::Shared);
    }

    static bool fits(const Device &device, int rows) {
        return shared_bytes(rows) <= static_cast<size_t>(device.shared_bytes);
    }

    static int height(const Cutting &cutting) { return cutting.rows * (TILE_THREADS >> cutting.lane_bits); }
    static int width(const Cutting &cutting) { return COUNT << cutting.lane_bits; }

    static TileAxis down(const wave_grid &grid, const Cutting &cutting, int steps) {
        return {grid.axis[WAVE_Z].cells, height(cutting), steps * GROWTH};
    }

    static TileAxis across(const wave_grid &grid, const Cutting &cutting, int steps) {
        return {grid.axis[WAVE_X].cells, width(cutting), divide_up(steps * GROWTH, COUNT) * COUNT};
    }

    // Of a pass, as measured on an H100. Deeper ones load less often but have wider halos, which cost nothing while
    // multiprocessors are idle.
    static double cycles(const Device &device, const wave_grid &grid, const Cutting &cutting, int steps) {
        constexpr double LAUNCH = 3000, ROW_MOVED = 1300, ROW_STEPPED = 120 + 20 * RADIUS, BYTES_A_CYCLE = 1150;
        constexpr double LAYER = 0.75; // what a tile takes longer for each that it touches
        const double rows = down(grid, cutting, steps).count, columns = across(grid, cutting, steps).count;
        const auto shots = static_cast<double>(grid.shots);
        const double open = cutting.rows * (ROW_MOVED + steps * ROW_STEPPED), slowest = open * (1 + 2 * LAYER);
        const double usual = open * (1 + LAYER * (std::min(2 / rows, 1.0) + std::min(2 / columns, 1.0)));
        const double rounds = shots * rows * columns / device.multiprocessors;
        const double bytes = (6 * shots + WAVE_MATERIALS) * static_cast<double>(grid.field.size) * sizeof(Real);
        const double stepping = rounds <= 1 ? slowest : std::max(slowest + usual, rounds * usual + slowest / 2);
        return LAUNCH + std::max(stepping, bytes / BYTES_A_CYCLE);
    }

    static Cutting best_cutting(const Device &device, const wave_grid &grid, int steps) {
        Cutting best{0, 0, 0, INFINITY};
        for (const int rows : {MANY_ROWS, FEW_ROWS}) {
            for (Cutting cutting{rows, WARP_BITS, 0, 0}; fits(device, rows) && width(cutting) >= LEAST_TILE_WIDTH;
                 cutting.lane_bits--) {
                const int deepest = std::min(height(cutting), width(cutting)) * 3 / 8 / GROWTH;
                for (int depth = 1; depth <= std::min(deepest, steps); depth++) {
                    cutting.passes = divide_up(steps, depth);
                    cutting.cycles = cutting.passes * cycles(device, grid, cutting, depth);
                    best = cutting.cycles < best.cycles ? cutting : best;
                }
            }
        }
        return best;
    }

    // For the state, the spare one and the materials.
    struct Boxes {
        bool exist;
        BoxSource of[3];
    };

    static gridd_status describe_boxes(kernel_call *call, const wave_grid &grid, const wave_steps_task &task,
                                       const Cutting &cutting, Boxes &boxes) {
        boxes.exist = call->level == KERNELS_FASTEST && call->stream->device->runs_sm90_code;
        const void *const starts[] = {*task.state, *task.spare, grid.materials};
        Planes planes{nullptr, grid.axis[WAVE_X].cells,   grid.axis[WAVE_Z].cells,
                      0,       grid.field.stride[WAVE_Z], grid.field.size};
        for (int i = 0; i < 3 && boxes.exist; i++) {
            planes.first = static_cast<const Real *>(starts[i]) + grid.field.origin;
            planes.count = starts[i] == grid.materials ? int64_t{WAVE_MATERIALS} : 3 * grid.shots;
            TRY(boxes.of[i].template describe<Real>(call, planes, width(cutting), height(cutting)));
        }
        return GRIDD_OK;
    }

    static gridd_status take_pass(kernel_call *call, const wave_grid &grid, const wave_steps_task &task,
                                  const Cutting &cutting, const Boxes &boxes, int first, int steps) {
        const auto plane_of = [&](int field, int component) {
            return static_cast<int>(grid.field_at[field][component] / grid.field.size);
        };
        const TileAxis rows = down(grid, cutting, steps), columns = across(grid, cutting, steps);
        const int64_t tiles = grid.shots * rows.count * columns.count;
        const int blocks = static_cast<int>(std::min<int64_t>(tiles, call->stream->device->multiprocessors));
        TilePass<Real> pass{
            {boxes.of[0], boxes.of[2]},
            grid,
            task,
            static_cast<const Real *>(*task.state),
            static_cast<Real *>(*task.spare),
            first,
            first + steps,
            rows,
            columns,
            cutting.lane_bits,
            static_cast<unsigned>(tiles),
            call->stream->ticket,
            Divisor32(columns.count),
            Divisor32(rows.count),
            boxes.exist,
            {plane_of(WAVE_E, WAVE_Y), plane_of(WAVE_H, WAVE_X), plane_of(WAVE_H, WAVE_Z), WAVE_CA, WAVE_CB, WAVE_CQ},
            {}};
        using Axes = TileCells<Real, FEW_ROWS>;
        for (const int along : {Axes::Z, Axes::X}) {
            const double *weights = grid.weights[along == Axes::Z ? WAVE_Z : WAVE_X];
            for (int r = 0; r < RADIUS; r++) {
                pass.weights[WAVE_E][along][r] = static_cast<Real>(weights[r] * weights[0]);
                pass.weights[WAVE_H][along][r] = static_cast<Real>(weights[0] > 0 ? weights[r] / weights[0] : 0);
            }
        }
        const auto launch = cutting.rows == MANY_ROWS
                                ? launch_known<tiles_kernel<Real, RADIUS, MANY_ROWS>, true, TilePass<Real>>
                                : launch_known<tiles_kernel<Real, RADIUS, FEW_ROWS>, true, TilePass<Real>>;
        return launch(call, "launching maxwell", blocks, TILE_THREADS, shared_bytes(cutting.rows), pass);
    }

    static gridd_status run(kernel_call *call, const wave_grid &grid, const wave_steps_task &task) {
        const auto all_steps = static_cast<int>(task.steps);
        const Cutting cutting = best_cutting(*call->stream->device, grid, all_steps);
        call->method = cutting.rows == MANY_ROWS ? "tiles" : "small tiles";
        Boxes boxes{};
        TRY(describe_boxes(call, grid, task, cutting, boxes));
        for (int first = 0, left = cutting.passes; left > 0; left--) {
            const int steps = (all_steps - first) / left;
            TRY(take_pass(call, grid, task, cutting, boxes, first, steps));
            std::swap(boxes.of[0], boxes.of[1]);
            std::swap(*task.state, *task.spare);
            first += steps;
        }
        return GRIDD_OK;
    }
};

} // namespace

int depth_of_tiles(const Device &device, const wave_grid &grid) {
    return waves::with_scheme(grid, [&](auto zero, auto radius) {
        using Method = Passes<decltype(zero), decltype(radius)::value>;
        constexpr int MARGIN = 2 * WAVE_CHUNK; // the grid may not have been laid out yet
        const int64_t elements = (grid.axis[WAVE_Z].cells + MARGIN) * (grid.axis[WAVE_X].cells + MARGIN);
        const bool weights_fit = grid.radius > 1 || grid.weights[WAVE_X][0] == 1;
        const bool serves =
            grid.rank == 2 && elements <= INT32_MAX && weights_fit && Method::fits(device, Method::FEW_ROWS);
        return serves ? divide_up(USUAL_HALO, Method::GROWTH) : 0;
    });
}

gridd_status advance_tiles(kernel_call *call, const wave_grid &grid, const wave_steps_task &task) {
    return waves::with_scheme(grid, [&](auto zero, auto radius) {
        return Passes<decltype(zero), decltype(radius)::value>::run(call, grid, task);
    });
}

} // namespace kernels::cuda
