// Interpolation in one pass. A coarse plane's tile goes to shared memory and is widened along x there. A thread then
// fills in its fine column along y, and along z in registers, so the large output is touched only to be stored.
// A cell is a coarse point and the midpoint after it. Along a zero axis the first cell's point is the wall.
// Safety: every position comes from InputAxis::source, which bounds it, and every store is tested against the extents.
#include "regrid.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 256, LOADS = 3;

template <class T, int ORDER> class Interpolation {
public:
    static constexpr int ROWS = sizeof(T) == 16 && ORDER > 4 ? 1 : 2, HALO = ORDER - 1;

    __device__ __forceinline__ Interpolation(const Regrid<T> &task, const Sweep &tiling, T *shared)
        : t(task), sweep(tiling), place(tiling, ROWS), pitch(tiling.width + HALO), height(tiling.groups * ROWS + HALO),
          coarse(shared), widened(shared + LOADS * THREADS), factors(shared + 3 * LOADS * THREADS) {
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            const int item = static_cast<int>(threadIdx.x) + k * THREADS;
            const Source<T> y = t.in[1].source(first_input(1, place.y0) + min(item / pitch, height));
            const Source<T> x = t.in[2].source(first_input(2, place.x0) + item % pitch);
            const bool exists = item < pitch * height && y.index >= 0 && x.index >= 0;
            in_plane[k] = exists ? static_cast<int>(y.index * t.in[2].n + x.index) : -1;
            if (is_complex<T>)
                factors[item] = y.factor * x.factor;
        }
        const int x = 2 * place.x0 + place.column - t.in[2].shift();
        first_row = 2 * (place.y0 + ROWS * place.group) - t.in[1].shift();
        has_work = place.group < sweep.groups && x >= 0 && x < t.out[2].value;
        out_column = place.grid * t.output_points() + first_row * t.out[2].value + x;
    }

    static constexpr size_t SHARED_BYTES = sizeof(T) * LOADS * THREADS * (is_complex<T> ? 4 : 3);

    __device__ __forceinline__ void run() {
        RunningMidpoint<ORDER, T> along_z[2 * ROWS];
        const int shift = t.in[0].shift(), first = place.begin - ORDER / 2 + 1, last = place.end + ORDER / 2 - 1;
        load(first - shift);
#pragma unroll 1
        for (int point = first; point <= last; point++) {
            publish();
            if (point < last)
                load(point + 1 - shift);
            __syncthreads();
            widen();
            __syncthreads();
            if (!has_work)
                continue;
            T rows[2 * ROWS];
            fill_in_rows(rows);
            if (point >= place.begin && point < place.end)
                store(2 * point - shift, rows);
#pragma unroll
            for (int row = 0; row < 2 * ROWS; row++)
                rows[row] = along_z[row].add(rows[row]);
            if (point - ORDER / 2 >= place.begin)
                store(2 * point - HALO - shift, rows);
        }
    }

private:
    const Regrid<T> &t;
    const Sweep &sweep;
    const SweepPlace place;
    const int pitch, height; // of the coarse tile with its halo
    T *coarse, *widened, *factors;
    int in_plane[LOADS]; // -1 where there is nothing
    T loaded[LOADS], plane_factor;
    int first_row;
    bool has_work;
    int64_t out_column;

    [[nodiscard]] __device__ int first_input(int c, int cell) const { return cell - t.in[c].shift() - ORDER / 2 + 1; }

    // A step ahead of its use.
    __device__ __forceinline__ void load(int plane) {
        const Source<T> z = t.in[0].source(plane);
        const T *from = t.x + (place.grid * t.in[0].n + z.index) * t.in[1].n * t.in[2].n;
        plane_factor = z.factor;
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            loaded[k] = z.index >= 0 && in_plane[k] >= 0 ? from[in_plane[k]] : T{};
    }

    __device__ __forceinline__ void publish() const {
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            const int item = static_cast<int>(threadIdx.x) + k * THREADS;
            if (item < pitch * height)
                coarse[item] = is_complex<T> && t.phased ? plane_factor * (factors[item] * loaded[k]) : loaded[k];
        }
    }

    // A group's threads take two rows of cells at a time.
    __device__ __forceinline__ void widen() const {
        const bool is_second = place.column >= sweep.width;
        const int cell = is_second ? place.column - sweep.width : place.column;
        for (int row = 2 * place.group + is_second; place.group < sweep.groups && row < height;
             row += 2 * sweep.groups) {
            const T *from = coarse + row * pitch + cell;
            const T on_point = from[ORDER / 2 - 1], between = midpoint<ORDER, T>([&](int k) { return from[k]; });
            widened[row * sweep.columns + 2 * cell] = on_point;
            widened[row * sweep.columns + 2 * cell + 1] = between;
        }
    }

    __device__ __forceinline__ void fill_in_rows(T (&rows)[2 * ROWS]) const {
        T values[ROWS + HALO];
#pragma unroll
        for (int k = 0; k < ROWS + HALO; k++)
            values[k] = widened[(ROWS * place.group + k) * sweep.columns + place.column];
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            rows[2 * row] = values[row + ORDER / 2 - 1];
            rows[2 * row + 1] = midpoint<ORDER, T>([&](int k) { return values[row + k]; });
        }
    }

    __device__ __forceinline__ void store(int plane, const T (&rows)[2 * ROWS]) const {
        const int ny = static_cast<int>(t.out[1].value), nx = static_cast<int>(t.out[2].value);
        const int64_t first = out_column + int64_t{plane} * ny * nx;
        const auto exists = [&](int row) { return plane >= 0 && first_row + row >= 0 && first_row + row < ny; };
        T old[2 * ROWS];
#pragma unroll
        for (int row = 0; row < 2 * ROWS; row++)
            old[row] = t.y_in && exists(row) ? t.y_in[first + int64_t{row} * nx] : T{};
#pragma unroll
        for (int row = 0; row < 2 * ROWS; row++)
            if (exists(row))
                store_once(t.y + first + int64_t{row} * nx,
                           t.y_in ? multiply_add(t.beta, old[row], rows[row]) : rows[row]);
    }
};

template <class T, int ORDER>
constexpr int resident_blocks = sizeof(T) * ORDER <= 16 ? 4 : (sizeof(T) * ORDER <= 32 ? 3 : 2);

template <class T, int ORDER>
__global__ void __launch_bounds__(THREADS, resident_blocks<T, ORDER>)
    interpolate_kernel(const __grid_constant__ Regrid<T> task, const __grid_constant__ Sweep sweep) {
    extern __shared__ uint4 shared[];
    Interpolation<T, ORDER>(task, sweep, reinterpret_cast<T *>(shared)).run();
}

} // namespace

gridd_status interpolate_by_sweeps(kernel_call *call, const regrid_task &task) {
    const int64_t cells[3] = {task.n[0] + !task.periodic[0], task.n[1] + !task.periodic[1],
                              task.n[2] + !task.periodic[2]};
    return with_type_and_order(task, [&](auto zero, auto order) {
        using T = decltype(zero);
        constexpr int ORDER = decltype(order)::value;
        SweepNeeds needs{};
        needs.rows_per_group = Interpolation<T, ORDER>::ROWS;
        needs.threads = THREADS;
        needs.resident_blocks = resident_blocks<T, ORDER>;
        needs.halo = ORDER - 1;
        needs.most_points = LOADS * THREADS;
        needs.margin_cost = needs.halo * needs.halo / 4.0;
        needs.read_share = 0.3; // more than its ninth of the bytes, as the halo is widened too
        const Sweep sweep = plan_sweep(*call->stream->device, task.batch, cells, needs);
        return launch_known<interpolate_kernel<T, ORDER>>(call, "launching interpolate", sweep.blocks, THREADS,
                                                          Interpolation<T, ORDER>::SHARED_BYTES, Regrid<T>(task),
                                                          sweep);
    });
}

} // namespace kernels::cuda
