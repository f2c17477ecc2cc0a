// Restriction in one pass. A thread sums its fine column along y straight from global memory, and along z in registers.
// Only the quarter of the data that is then left goes through shared memory, to be summed along x.
// Safety: every position comes from InputAxis::source, which bounds it.
#include "regrid.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 128;

template <class T, int ORDER> class Restriction {
public:
    static constexpr int ROWS = sizeof(T) == 16 ? 2 : 4;

    __device__ __forceinline__ Restriction(const Regrid<T> &task, const Sweep &tiling, T *shared)
        : t(task), sweep(tiling), place(tiling, ROWS), row_factors(shared), lines(shared + FACTORS) {
        const int thread = static_cast<int>(threadIdx.x), first_row = 2 * place.y0 + t.in[1].shift() - REACH;
        for (int row = thread; is_complex<T> && row < 2 * (sweep.groups * ROWS + ORDER); row += THREADS)
            row_factors[row] = t.in[1].source(first_row + row).factor;
        const Source<T> x = t.in[2].source(2 * place.x0 + t.in[2].shift() - REACH + place.column);
        column_factor = RealOf<T>{0.125} * x.factor;
        const bool has_work = place.group < sweep.groups && x.index >= 0;
        const int own_row = first_row + 2 * ROWS * place.group;
        wraps = t.phased && place.group < sweep.groups && (own_row < 0 || own_row + 2 * (ROWS + REACH) > t.in[1].n);
#pragma unroll
        for (int k = 0; k < TAPS; k++) {
            const int64_t y = has_work ? t.in[1].source(own_row + row_of(k)).index : -1;
            in_plane[k] = y < 0 ? -1 : static_cast<int>(y * t.in[2].n + x.index);
        }
#pragma unroll
        for (int k = 0; k < OUTPUTS; k++) {
            const int item = thread + k * THREADS, row = item / sweep.width, column = item % sweep.width;
            const bool exists =
                row < sweep.groups * ROWS && place.y0 + row < t.out[1].value && place.x0 + column < t.out[2].value;
            in_lines[k] = row * sweep.columns + column;
            out_plane[k] = exists ? static_cast<int>((place.y0 + row) * t.out[2].value + place.x0 + column) : -1;
        }
    }

    static constexpr size_t shared_bytes() { return sizeof(T) * (FACTORS + 2 * ROWS * THREADS); }

    // Plane z is finished by the last of the odd planes around it.
    __device__ __forceinline__ void run() {
        RunningMidpoint<ORDER, T> along_z[ROWS];
        T odd[ROWS], even[ROWS];
        const int shift = t.in[0].shift();
        __syncthreads();
#pragma unroll 1
        for (int z = place.begin - REACH; z < place.begin; z++) {
            sum_along_y(load(t.in[0].source(2 * z + shift + REACH)), odd);
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                along_z[row].add(odd[row]);
        }
#pragma unroll 1
        for (int z = place.begin; z < place.end; z++) {
            const Source<T> odd_plane = t.in[0].source(2 * z + shift + REACH);
            const Taps of_odd = load(odd_plane), of_even = load({2 * z + shift, from_real<T>(1)}); // before any waits
            sum_along_y(of_odd, odd);
            sum_along_y(of_even, even);
            T *line = lines + z % 2 * ROWS * THREADS; // two in turn, so that one barrier is enough
            const int at = place.group * ROWS * sweep.columns + place.column / 2 + place.column % 2 * wide_half();
#pragma unroll
            for (int row = 0; row < ROWS; row++) {
                const T sum = scaled(column_factor, even[row] + along_z[row].add(odd[row]));
                if (place.group < sweep.groups)
                    line[at + row * sweep.columns] = sum;
            }
            __syncthreads();
            sum_along_x(line, t.y + (place.grid * t.out[0].value + z) * t.out[1].value * t.out[2].value);
        }
    }

private:
    static constexpr int REACH = ORDER - 1, ODD_ROWS = ROWS + REACH, TAPS = ODD_ROWS + ROWS, OUTPUTS = ROWS / 2;
    static constexpr int FACTORS = is_complex<T> ? 2 * (MAX_GROUPS * ROWS + ORDER) : 0;

    const Regrid<T> &t;
    const Sweep &sweep;
    const SweepPlace place;
    T *row_factors, *lines;
    T column_factor;
    bool wraps;
    int in_plane[TAPS], in_lines[OUTPUTS], out_plane[OUTPUTS]; // -1 where there is nothing

    // The rows between the coarse ones come first, then those on them.
    static __device__ constexpr int row_of(int tap) { return tap < ODD_ROWS ? 2 * tap : 2 * (tap - ODD_ROWS) + REACH; }

    // Likewise a line holds the columns between the coarse ones, then the others.
    [[nodiscard]] __device__ int wide_half() const { return sweep.width + REACH; }

    struct Taps {
        T values[TAPS], plane_factor;
    };

    [[nodiscard]] __device__ __forceinline__ Taps load(const Source<T> &z) const {
        const T *from = t.x + (place.grid * t.in[0].n + z.index) * t.in[1].n * t.in[2].n;
        Taps taps;
        taps.plane_factor = z.factor;
#pragma unroll
        for (int k = 0; k < TAPS; k++)
            taps.values[k] = z.index >= 0 && in_plane[k] >= 0 ? from[in_plane[k]] : T{};
        return taps;
    }

    __device__ __forceinline__ void sum_along_y(Taps taps, T (&sums)[ROWS]) const {
        T *values = taps.values;
        if (is_complex<T> && wraps) {
#pragma unroll
            for (int k = 0; k < TAPS; k++)
                values[k] = row_factors[2 * ROWS * place.group + row_of(k)] * values[k];
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            sums[row] = values[ODD_ROWS + row] + midpoint<ORDER, T>([&](int k) { return values[row + k]; });
            if (is_complex<T> && t.phased)
                sums[row] = taps.plane_factor * sums[row];
        }
    }

    __device__ __forceinline__ void sum_along_x(const T *line, T *plane) const {
#pragma unroll
        for (int k = 0; k < OUTPUTS; k++) {
            const T *own = line + in_lines[k];
            if (out_plane[k] >= 0)
                plane[out_plane[k]] =
                    own[wide_half() + ORDER / 2 - 1] + midpoint<ORDER, T>([&](int i) { return own[i]; });
        }
    }
};

// As many as leave a thread the registers that it needs.
template <class T, int ORDER> constexpr int resident_blocks = ORDER == 2 ? 5 : (ORDER + 2 * is_complex<T> <= 6 ? 4 : 3);

template <class T, int ORDER>
__global__ void __launch_bounds__(THREADS, resident_blocks<T, ORDER>)
    restrict_kernel(const __grid_constant__ Regrid<T> task, const __grid_constant__ Sweep sweep) {
    extern __shared__ uint4 shared[];
    Restriction<T, ORDER>(task, sweep, reinterpret_cast<T *>(shared)).run();
}

} // namespace

gridd_status restrict_by_sweeps(kernel_call *call, const regrid_task &task) {
    return with_type_and_order(task, [&](auto zero, auto order) {
        using T = decltype(zero);
        constexpr int ORDER = decltype(order)::value;
        SweepNeeds needs{};
        needs.rows_per_group = Restriction<T, ORDER>::ROWS;
        needs.extra_columns = 2 * ORDER - 3;
        needs.threads = THREADS;
        needs.resident_blocks = resident_blocks<T, ORDER>;
        needs.halo = ORDER - 1;
        needs.most_points = INT32_MAX;
        needs.margin_cost = 2 + needs.halo;
        needs.read_share = 8.0 / 9;
        const Sweep sweep = plan_sweep(*call->stream->device, task.batch, task.n, needs);
        return launch_known<restrict_kernel<T, ORDER>>(call, "launching restrict", sweep.blocks, THREADS,
                                                       Restriction<T, ORDER>::shared_bytes(), Regrid<T>(task), sweep);
    });
}

} // namespace kernels::cuda
