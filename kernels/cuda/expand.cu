// expand: y[b] = beta * y_in[b] + the sum over m of x[b, m] * f_m, on the points of each function's box.
// Threads: a warp owns 2 by 2 by 8 points of some bands, and goes through the boxes that reach them. So y is written
//          once, without atomics, and has the same bits on every run.
#include "boxes.cuh"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 4, THREADS = WARPS * WARP, ROWS = 4;

HOST_DEVICE constexpr int tile_side(int c) {
    return c == 2 ? 8 : 2;
}

struct Tiles {
    Divisor along[3];
    int64_t count;
    Divisor blocks; // for each group of bands
};

// The periods w for which a box, moved back by w, reaches a tile.
struct Images {
    int64_t first[3], last[3];

    __device__ __forceinline__ Images(const BoxGrid &grid, const box &own, const int64_t (&corner)[3]) {
#pragma unroll
        for (int c = 0; c < 3; c++) {
            const int64_t n = grid.n[c].value, low = own.corner[c] - (min(corner[c] + tile_side(c), n) - 1);
            const int64_t high = int64_t{own.corner[c]} + own.size[c] - 1 - corner[c];
            first[c] = grid.periodic[c] ? grid.n[c].divide(low + n - 1).quotient : 0;
            last[c] = grid.periodic[c] ? grid.n[c].divide(high + n).quotient - 1 : (low <= 0 && high >= 0 ? 0 : -1);
        }
    }

    [[nodiscard]] __device__ bool exist() const {
        return first[0] <= last[0] && first[1] <= last[1] && first[2] <= last[2];
    }
};

template <class T> class Expansion {
public:
    __device__ __forceinline__ Expansion(const boxes_task &given, const BoxGrid &shape, const Tiles &tiles,
                                         int64_t tile, int64_t first_band)
        : task(given), grid(shape), band(first_band + lane() / 4) {
        const Division row = tiles.along[2].divide(tile), plane = tiles.along[1].divide(row.quotient);
        corner[0] = plane.quotient * tile_side(0);
        corner[1] = plane.remainder * tile_side(1);
        corner[2] = row.remainder * tile_side(2);
    }

    // Each lane tries one box of the list, and all then work on those that were found.
    __device__ __forceinline__ void run() {
        const box_index &index = task.index;
        const int64_t cube =
            ((corner[0] >> index.shift) * index.cubes[1] + (corner[1] >> index.shift)) * index.cubes[2] +
            (corner[2] >> index.shift);
        bool is_reached = false;
        for (int first = index.lists[cube], end = index.lists[cube + 1]; first < end; first += WARP) {
            const int number = first + lane() < end ? index.lists[first + lane()] : -1;
            unsigned found = __ballot_sync(ALL_LANES, number >= 0 && Images(grid, task.boxes[number], corner).exist());
            is_reached |= found != 0;
            for (; found; found &= found - 1)
                add_box(task.boxes[from_lane(number, __ffs(static_cast<int>(found)) - 1)]);
        }
        if (is_reached || task.y_in != task.y || task.beta.re != 1 || task.beta.im != 0)
            store();
    }

private:
    const boxes_task &task;
    const BoxGrid &grid;
    const int64_t band; // the lane's first
    int64_t corner[3];
    BandSums<T> sums[ROWS];

    static __device__ int lane() { return static_cast<int>(threadIdx.x) % WARP; }

    // Columns are so ordered that four lanes store four neighbours.
    static __device__ int point_of_column(int column) { return column % 2 * 4 + column / 2; }

    __device__ __forceinline__ void add_box(const box &own) {
        const Images images(grid, own, corner);
        for (int64_t z = images.first[0]; z <= images.last[0]; z++)
            for (int64_t y = images.first[1]; y <= images.last[1]; y++)
                for (int64_t x = images.first[2]; x <= images.last[2]; x++)
                    add_image(own, {z, y, x});
    }

    __device__ __forceinline__ void add_image(const box &own, const int64_t (&periods)[3]) {
        int64_t in_box[3];
#pragma unroll
        for (int c = 0; c < 3; c++)
            in_box[c] = corner[c] + periods[c] * grid.n[c].value - own.corner[c];
        const int64_t column = in_box[2] + point_of_column(lane() / 4), row_length = own.size[2];
        const bool has_column = column >= 0 && column < row_length;
        const auto has_row = [&](int row) {
            return static_cast<uint64_t>(in_box[0] + row / 2) < own.size[0] &&
                   static_cast<uint64_t>(in_box[1] + row % 2) < own.size[1];
        };
        const bool turns = is_complex<T> && grid.phased;
        const auto phase = converted<Wide<T>>(turns ? conjugate(grid.phase_of(own, periods)) : Complex<double>{});
        const int64_t plane_length = own.size[1] * row_length, points = own.points, count = own.count;
        const auto *values = static_cast<const RealOf<T> *>(task.values) + own.first_value + in_box[0] * plane_length +
                             in_box[1] * row_length + column;
        const T *x = static_cast<const T *>(task.x) + band * task.functions + own.first_function;
#pragma unroll 1
        for (int64_t first = 0; first < count; first += 4) {
            const int64_t m = first + lane() % 4;
            RealOf<T> right[ROWS];
            Wide<T> left[OCTETS<T>];
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                right[row] = m < count && has_column && has_row(row)
                                 ? values[m * points + row / 2 * plane_length + row % 2 * row_length]
                                 : 0;
#pragma unroll
            for (int i = 0; i < OCTETS<T>; i++) {
                left[i] =
                    converted<Wide<T>>(m < count && band + 8 * i < task.batch ? x[8 * i * task.functions + m] : T{});
                left[i] = turns ? phase * left[i] : left[i];
            }
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                sums[row].add_products(left, right[row]);
        }
    }

    __device__ __forceinline__ void store() const {
        const auto beta = narrow<Wide<T>>(task.beta);
        const int64_t nx = grid.n[2].value, x = corner[2] + lane() % 4;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const int64_t z = corner[0] + row / 2, y = corner[1] + row % 2;
            const int64_t first = band * grid.points() + (z * grid.n[1].value + y) * nx + x;
            const auto each_point = [&](auto visit) {
#pragma unroll
                for (int i = 0; i < OCTETS<T>; i++)
#pragma unroll
                    for (int k = 0; k < 2; k++)
                        if (z < grid.n[0].value && y < grid.n[1].value && x + 4 * k < nx && band + 8 * i < task.batch)
                            visit(i, k, first + 8 * i * grid.points() + 4 * k);
            };
            T old[OCTETS<T>][2];
            if (task.y_in)
                each_point([&](int i, int k, int64_t at) { old[i][k] = static_cast<const T *>(task.y_in)[at]; });
            each_point([&](int i, int k, int64_t at) {
                const Wide<T> sum = sums[row].entry(i, k);
                store_once(static_cast<T *>(task.y) + at,
                           converted<T>(task.y_in ? sum + scaled(beta, converted<Wide<T>>(old[i][k])) : sum));
            });
        }
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 3)
    expand_kernel(const __grid_constant__ boxes_task task, const __grid_constant__ BoxGrid grid,
                  const __grid_constant__ Tiles tiles) {
    const Division block = tiles.blocks.divide(blockIdx.x);
    const int64_t tile = block.remainder * WARPS + threadIdx.x / WARP;
    if (tile < tiles.count)
        Expansion<T>(task, grid, tiles, tile, block.quotient * 8 * OCTETS<T>).run();
}

template <class T> gridd_status expand_by_tiles(kernel_call *call, const boxes_task &task) {
    Tiles tiles{};
    tiles.count = 1;
    for (int c = 0; c < 3; c++) {
        tiles.along[c] = Divisor(divide_up<int64_t>(task.n[c], tile_side(c)));
        tiles.count *= tiles.along[c].value;
    }
    tiles.blocks = Divisor(divide_up<int64_t>(tiles.count, WARPS));
    return launch_known<expand_kernel<T>>(call, "launching expand",
                                          tiles.blocks.value * divide_up<int64_t>(task.batch, 8 * OCTETS<T>), THREADS,
                                          0, task, BoxGrid(task), tiles);
}

// ---- The plain method: each tabulated value of each band is added by an atomic ----

template <class T> struct StartFromOld {
    T beta;
    const T *y_in;
    T *y;

    __device__ void operator()(int64_t at) const { y[at] = y_in ? scaled(beta, y_in[at]) : T{}; }
};

template <class T> struct AddValue {
    boxes_task task;
    BoxGrid grid;
    Divisor values;

    __device__ void operator()(int64_t item) const {
        const Division split = values.divide(item);
        int low = 0; // of boxes that begin at the same value, only the last has any
        for (int high = task.box_count; high - low > 1;) {
            const int middle = (low + high) / 2;
            (task.boxes[middle].first_value <= split.remainder ? low : high) = middle;
        }
        const box &own = task.boxes[low];
        const int64_t function = (split.remainder - own.first_value) / own.points;
        const BoxPoint point = grid.locate(own, split.remainder - own.first_value - function * own.points);
        if (point.at < 0)
            return;
        const T coefficient =
            static_cast<const T *>(task.x)[split.quotient * task.functions + own.first_function + function];
        const T term = static_cast<const RealOf<T> *>(task.values)[split.remainder] *
                       scaled(converted<T>(conjugate(point.phase)), coefficient);
        auto *to = reinterpret_cast<RealOf<T> *>(static_cast<T *>(task.y) + split.quotient * grid.points() + point.at);
        atomicAdd(to, converted<RealOf<T>>(term));
        if constexpr (is_complex<T>)
            atomicAdd(to + 1, term.im);
    }
};

template <class T> gridd_status expand_plainly(kernel_call *call, const boxes_task &task, int64_t values) {
    const BoxGrid grid(task);
    const StartFromOld<T> start{narrow<T>(task.beta), static_cast<const T *>(task.y_in), static_cast<T *>(task.y)};
    TRY(each_item(call, "launching expand (plain)", task.batch * grid.points(), start));
    return values == 0 ? GRIDD_OK
                       : each_item(call, "launching expand (plain)", task.batch * values,
                                   AddValue<T>{task, grid, Divisor(values)});
}

} // namespace

gridd_status expand(kernel_call *call, const boxes_task *given) {
    constexpr int64_t DEEPEST_FOR_A_WARP = 1 << 16; // beyond that, one point's terms would hold the device up
    boxes_task task = *given;
    TRY(upload_list(call, given->boxes, given->box_count, &task.boxes));
    TRY(upload_list(call, given->index.lists, given->index.entries, &task.index.lists));
    const box last = task.box_count > 0 ? given->boxes[task.box_count - 1] : box{};
    const bool by_tiles = call->level != KERNELS_PLAIN && task.index.deepest <= DEEPEST_FOR_A_WARP;
    call->method = by_tiles ? "tiles" : "plain";
    return with_floating_type(task.dtype, [&](auto zero) {
        using T = decltype(zero);
        return by_tiles ? expand_by_tiles<T>(call, task)
                        : expand_plainly<T>(call, task, last.first_value + last.count * last.points);
    });
}

} // namespace kernels::cuda
