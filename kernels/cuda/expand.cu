// expand: y[b] = beta * y_in[b] + the sum over m of x[b, m] * f_m, on the points of each function's box.
// Threads: a warp owns 2 by 2 by 8 points of some bands, and goes through the boxes that reach them. So y is written
//          once, without atomics, and has the same bits on every run.
#include "boxes.cuh"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 4, THREADS = WARPS * WARP, ROWS = 4;
constexpr int STEPS = 2; // of four functions each, whose loads are under way at once

HOST_DEVICE constexpr int tile_side(int c) {
    return c == 2 ? 8 : 2;
}

struct Tiles {
    int n[3], along[3];
    int count, blocks; // for each group of bands
};

template <class T> class Expansion {
public:
    __device__ __forceinline__ Expansion(const boxes_task &given, const BoxGrid &shape, const Tiles &all, int tile,
                                         int64_t first_band)
        : task(given), grid(shape), tiles(all), band(first_band + lane() / 4),
          bands_left(static_cast<int>(min(given.batch - band, int64_t{8 * OCTETS<T>}))),
          corner{tile / all.along[2] / all.along[1] * tile_side(0), tile / all.along[2] % all.along[1] * tile_side(1),
                 tile % all.along[2] * tile_side(2)} {}

    // Each lane tries one box of the list, and all then work on those that were found.
    __device__ __forceinline__ void run() {
        const box_index &index = task.index;
        const int64_t cube =
            ((corner[0] >> index.shift) * index.cubes[1] + (corner[1] >> index.shift)) * index.cubes[2] +
            (corner[2] >> index.shift);
        bool is_reached = false;
        for (int first = index.lists[cube], end = index.lists[cube + 1]; first < end; first += WARP) {
            const int number = index.lists[min(first + lane(), end - 1)];
            int in_box[3];
            const bool reaches = find_first_image(task.boxes[number], in_box) && first + lane() < end;
            for (unsigned found = __ballot_sync(ALL_LANES, reaches); found; found &= found - 1) {
                const int finder = __ffs(static_cast<int>(found)) - 1;
                add_box(task.boxes[from_lane(number, finder)],
                        {from_lane(in_box[0], finder), from_lane(in_box[1], finder), from_lane(in_box[2], finder)});
                is_reached = true;
            }
        }
        if (!task.y_in)
            store<false>();
        else if (is_reached || task.y_in != task.y || task.beta.re != 1 || task.beta.im != 0)
            store<true>();
    }

private:
    const boxes_task &task;
    const BoxGrid &grid;
    const Tiles &tiles;
    const int64_t band; // the lane's first
    const int bands_left, corner[3];
    BandSums<T> sums[ROWS];

    // Columns are so ordered that four lanes store four neighbours.
    static __device__ int point_of_column(int column) { return column % 2 * 4 + column / 2; }

    // Where the tile's corner lies in the box, in the first period in which they meet.
    __device__ __forceinline__ bool find_first_image(const box &own, int (&in_box)[3]) const {
        bool meets = true;
#pragma unroll
        for (int c = 0; c < 3; c++) {
            const int side = min(tile_side(c), tiles.n[c] - corner[c]);
            const int64_t distance = int64_t{corner[c]} - own.corner[c];
            const int64_t at = grid.periodic[c] && distance + side <= 0 ? distance + tiles.n[c] : distance;
            meets &= at + side > 0 && at < own.size[c];
            in_box[c] = static_cast<int>(at);
        }
        return meets;
    }

    __device__ __forceinline__ void add_box(const box &own, const int (&first)[3]) {
        int at[3] = {first[0], first[1], first[2]};
        const auto moves_on = [&](int c) {
            const bool fits = grid.periodic[c] && at[c] < own.size[c] - tiles.n[c];
            at[c] = fits ? at[c] + tiles.n[c] : first[c];
            return fits;
        };
        do
            add_image(own, at);
        while (moves_on(2) || moves_on(1) || moves_on(0));
    }

    [[nodiscard]] __device__ Wide<T> phase_at(const box &own, const int (&in_box)[3]) const {
        int64_t periods[3];
#pragma unroll
        for (int c = 0; c < 3; c++)
            periods[c] = grid.n[c].divide(int64_t{own.corner[c]} + in_box[c] - corner[c]).quotient;
        return converted<Wide<T>>(conjugate(grid.phase_of(own, periods)));
    }

    __device__ __forceinline__ void add_image(const box &own, const int (&in_box)[3]) {
        const int size[3] = {own.size[0], own.size[1], own.size[2]}, points = size[0] * size[1] * size[2];
        const int column = in_box[2] + point_of_column(lane() / 4);
        int rows[ROWS]; // where the lane's point of each lies among a function's values, or -1
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const int z = in_box[0] + row / 2, y = in_box[1] + row % 2;
            const bool inside = z >= 0 && z < size[0] && y >= 0 && y < size[1] && column >= 0 && column < size[2];
            rows[row] = inside ? (z * size[1] + y) * size[2] + column : -1;
        }
        const bool turns = is_complex<T> && grid.phased;
        const Wide<T> phase = turns ? phase_at(own, in_box) : Wide<T>{};
        const auto *values =
            static_cast<const RealOf<T> *>(task.values) + own.first_value + int64_t{lane() % 4} * points;
        const T *x = static_cast<const T *>(task.x) + band * task.functions + own.first_function + lane() % 4;
        const int octet_stride = 8 * static_cast<int>(task.functions);
#pragma unroll 1
        for (int left = static_cast<int>(own.count); left > 0; left -= 4 * STEPS, x += 4 * STEPS) {
            RealOf<T> tabulated[STEPS][ROWS];
            T coefficients[STEPS][OCTETS<T>];
#pragma unroll
            for (int step = 0; step < STEPS; step++, values += int64_t{4} * points) {
                const bool exists = 4 * step + lane() % 4 < left;
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    tabulated[step][row] = exists && rows[row] >= 0 ? values[rows[row]] : 0;
#pragma unroll
                for (int i = 0; i < OCTETS<T>; i++)
                    coefficients[step][i] = exists && 8 * i < bands_left ? x[i * octet_stride + 4 * step] : T{};
            }
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                Wide<T> turned[OCTETS<T>];
#pragma unroll
                for (int i = 0; i < OCTETS<T>; i++) {
                    turned[i] = converted<Wide<T>>(coefficients[step][i]);
                    turned[i] = turns ? phase * turned[i] : turned[i];
                }
#pragma unroll
                for (int row = 0; row < ROWS; row++)
                    sums[row].add_products(turned, tabulated[step][row]);
            }
        }
    }

    template <bool ACCUMULATES> __device__ __forceinline__ void store() const {
        const int x = corner[2] + lane() % 4;
        int places[2 * ROWS]; // in a grid, or -1
#pragma unroll
        for (int n = 0; n < 2 * ROWS; n++) {
            const int z = corner[0] + n / 4, y = corner[1] + n / 2 % 2, column = x + n % 2 * 4;
            places[n] = z < tiles.n[0] && y < tiles.n[1] && column < tiles.n[2]
                            ? (z * tiles.n[1] + y) * tiles.n[2] + column
                            : -1;
        }
#pragma unroll
        for (int i = 0; i < OCTETS<T>; i++) {
            if (8 * i >= bands_left)
                break;
            const int64_t first = (band + int64_t{8} * i) * grid.points();
            T old[2 * ROWS];
#pragma unroll
            for (int n = 0; ACCUMULATES && n < 2 * ROWS; n++)
                old[n] = places[n] >= 0 ? (static_cast<const T *>(task.y_in) + first)[places[n]] : T{};
#pragma unroll
            for (int n = 0; n < 2 * ROWS; n++) {
                Wide<T> sum = sums[n / 2].entry(i, n % 2);
                if (ACCUMULATES)
                    sum = sum + scaled(narrow<Wide<T>>(task.beta), converted<Wide<T>>(old[n]));
                if (places[n] >= 0)
                    (static_cast<T *>(task.y) + first)[places[n]] = converted<T>(sum);
            }
        }
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    expand_kernel(const __grid_constant__ boxes_task task, const __grid_constant__ BoxGrid grid,
                  const __grid_constant__ Tiles tiles) {
    const int block = static_cast<int>(blockIdx.x), tile = block % tiles.blocks * WARPS + warp();
    if (tile < tiles.count)
        Expansion<T>(task, grid, tiles, tile, int64_t{block / tiles.blocks} * 8 * OCTETS<T>).run();
}

// The tiles count in 32 bits, and one point's terms are added by one warp.
bool suits_tiles(const boxes_task &task) {
    constexpr int64_t MOST_POINTS = 1 << 30, MOST_FUNCTIONS = 1 << 26, DEEPEST = 1 << 16;
    const auto is_small = [](const box &own) { return own.points <= MOST_POINTS && own.count <= DEEPEST; };
    return BoxGrid(task).points() <= MOST_POINTS && task.functions <= MOST_FUNCTIONS && task.index.deepest <= DEEPEST &&
           std::all_of(task.boxes, task.boxes + task.box_count, is_small);
}

template <class T> gridd_status expand_by_tiles(kernel_call *call, const boxes_task &task) {
    Tiles tiles{};
    tiles.count = 1;
    for (int c = 0; c < 3; c++) {
        tiles.n[c] = static_cast<int>(task.n[c]);
        tiles.along[c] = divide_up(tiles.n[c], tile_side(c));
        tiles.count *= tiles.along[c];
    }
    tiles.blocks = divide_up(tiles.count, WARPS);
    return launch_known<expand_kernel<T>>(call, "launching expand",
                                          tiles.blocks * divide_up<int64_t>(task.batch, 8 * OCTETS<T>), THREADS, 0,
                                          task, BoxGrid(task), tiles);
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

gridd_status expand(kernel_call *call, const boxes_task *task) {
    boxes_task on_device = *task;
    TRY(upload_list(call, task->boxes, task->box_count, &on_device.boxes));
    TRY(upload_list(call, task->index.lists, task->index.entries, &on_device.index.lists));
    const box last = on_device.box_count > 0 ? task->boxes[on_device.box_count - 1] : box{};
    const bool by_tiles = call->level != KERNELS_PLAIN && suits_tiles(*task);
    call->method = by_tiles ? "tiles" : "plain";
    return with_floating_type(on_device.dtype, [&](auto zero) {
        using T = decltype(zero);
        return by_tiles ? expand_by_tiles<T>(call, on_device)
                        : expand_plainly<T>(call, on_device, last.first_value + last.count * last.points);
    });
}

} // namespace kernels::cuda
