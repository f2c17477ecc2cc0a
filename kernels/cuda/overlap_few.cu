// Overlaps of so few bands that memory sets their time. Sums are in double precision.
// Threads: a warp keeps the whole result in registers, and takes stretches of the grid by itself. Four lanes share a
//          band of each octet, and bring what they load straight to the tensor cores.
// Result:  the warps' and then the blocks' partial sums are added in a fixed order.
#include "partial_sums.cuh"
#include "tensor_cores.cuh"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 16, THREADS = WARPS * WARP, OCTET = 8, LANES_OF_A_BAND = WARP / OCTET;

template <class T, int OCTETS, bool SYMMETRIC> struct FewBands {
    static constexpr int BANDS = OCTETS * OCTET, SIZE = Pack<T>::SIZE;
    static constexpr int LOADS = (SYMMETRIC ? 8 : 4) / OCTETS, STRETCH = LOADS * LANES_OF_A_BAND * SIZE;
    static constexpr int PAIRS_DOWN = is_complex<T> ? OCTETS : (OCTETS + 1) / 2; // a real pair has two octets of rows
    using Loaded = Pack<T>[OCTETS][LOADS];

    const overlap_task &task;
    SumPair sums[PAIRS_DOWN][OCTETS];

    // What lies beyond the bands or the grid is 0.
    template <bool ALIGNED>
    __device__ __forceinline__ void load(Loaded &to, const void *array, int64_t bands, int64_t first) const {
        const int64_t point = first + lane() % LANES_OF_A_BAND * int64_t{SIZE};
        const auto left = static_cast<int>(min(task.length - point, int64_t{STRETCH}));
#pragma unroll
        for (int n = 0; n < OCTETS * LOADS; n++) {
            const int band = n / LOADS * OCTET + lane() / LANES_OF_A_BAND, offset = n % LOADS * LANES_OF_A_BAND * SIZE;
            to[n / LOADS][n % LOADS] =
                load_elements<T>(static_cast<const T *>(array) + band * task.stride + point + offset,
                                 band < bands ? left - offset : 0, ALIGNED);
        }
    }

    template <bool ALIGNED> __device__ __forceinline__ void take_stretch(int64_t first) {
        Loaded x, x2;
        load<ALIGNED>(x, task.x, task.rows, first);
        if (!SYMMETRIC)
            load<ALIGNED>(x2, task.x2, task.columns, first);
        add(x, SYMMETRIC ? x : x2);
    }

    __device__ __forceinline__ void add(const Loaded &x, const Loaded &x2) {
#pragma unroll
        for (int n = 0; n < LOADS * SIZE; n++) {
            const auto of = [&](const Loaded &from, int octet) {
                return octet < OCTETS ? converted<Wide<T>>(from[octet % OCTETS][n / SIZE].at[n % SIZE]) : Wide<T>{};
            };
#pragma unroll
            for (int pair = 0; pair < PAIRS_DOWN * OCTETS; pair++) {
                const int i = pair / OCTETS, j = pair % OCTETS;
                if constexpr (!is_complex<T>) {
                    if (!SYMMETRIC || j <= 2 * i + 1)
                        sums[i][j].add(of(x, 2 * i), of(x, 2 * i + 1), of(x2, j));
                } else if (!SYMMETRIC || j <= i) {
                    sums[i][j].add(of(x, i).re, -of(x, i).im, of(x2, j).re);
                    sums[i][j].add(of(x, i).im, of(x, i).re, of(x2, j).im);
                }
            }
        }
    }

    __device__ __forceinline__ void add_to(Wide<T> (&total)[BANDS][BANDS]) const {
#pragma unroll
        for (int n = 0; n < OCTETS * OCTETS * 2; n++) {
            const int i = n / 2 / OCTETS, j = n / 2 % OCTETS, k = n % 2;
            Wide<T> &entry = total[j * OCTET + 2 * (lane() % 4) + k][i * OCTET + lane() / 4];
            if constexpr (is_complex<T>)
                entry = entry + sums[i][j].as_complex(k);
            else
                entry += sums[i / 2][j].of[i % 2][k];
        }
    }
};

template <class T, int OCTETS, bool SYMMETRIC>
__global__ void __launch_bounds__(THREADS, 1)
    few_bands_kernel(const __grid_constant__ overlap_task task, bool aligned, T *partial) {
    using Own = FewBands<T, OCTETS, SYMMETRIC>;
    __shared__ Wide<T> total[Own::BANDS][Own::BANDS]; // [column][row]
    Own own{task, {}};
    const int64_t stride = int64_t{gridDim.x} * WARPS * Own::STRETCH;
#pragma unroll 1
    for (int64_t first = (int64_t{blockIdx.x} * WARPS + warp()) * Own::STRETCH; first < task.length; first += stride) {
        if (aligned)
            own.template take_stretch<true>(first);
        else
            own.template take_stretch<false>(first);
    }
    for (int i = static_cast<int>(threadIdx.x); i < Own::BANDS * Own::BANDS; i += THREADS)
        total[i / Own::BANDS][i % Own::BANDS] = {};
    __syncthreads();
#pragma unroll 1
    for (int turn = 0; turn < WARPS; turn++) {
        if (turn == warp())
            own.add_to(total);
        __syncthreads();
    }
    const auto rows = static_cast<int>(task.rows), size = rows * static_cast<int>(task.columns);
    for (int i = static_cast<int>(threadIdx.x); i < size; i += THREADS)
        partial[int64_t{blockIdx.x} * size + i] = converted<T>(total[i / rows][i % rows]);
}

template <class T, int OCTETS, bool SYMMETRIC> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    const int64_t parts =
        std::min<int64_t>(divide_up<int64_t>(task.length, WARPS * FewBands<T, OCTETS, SYMMETRIC>::STRETCH),
                          call->stream->device->multiprocessors);
    T *partial = scratch_for<T>(call, parts * task.rows * task.columns);
    if (!partial)
        return call->error->status;
    const bool aligned = task.stride % Pack<T>::SIZE == 0 && task.length % Pack<T>::SIZE == 0 &&
                         is_aligned(task.x, 16) && is_aligned(task.x2, 16);
    call->method = "few bands";
    TRY((launch_known<few_bands_kernel<T, OCTETS, SYMMETRIC>>(call, "launching overlap", parts, THREADS, 0, task,
                                                              aligned, partial)));
    return add_many_parts(call, PartialSums<T>(task, partial, parts));
}

template <class T, int OCTETS = 1>
gridd_status with_enough_octets(kernel_call *call, const overlap_task &task, bool *ran) {
    constexpr int MOST_OCTETS = is_complex<T> ? 2 : 4; // that leave registers for loads
    if (std::max(task.rows, task.columns) <= int64_t{OCTETS} * OCTET) {
        *ran = true;
        return task.x2 ? overlap_as<T, OCTETS, false>(call, task) : overlap_as<T, OCTETS, true>(call, task);
    }
    if constexpr (OCTETS < MOST_OCTETS)
        return with_enough_octets<T, 2 * OCTETS>(call, task, ran);
    else
        return GRIDD_OK;
}

} // namespace

gridd_status overlap_of_few_bands(kernel_call *call, const overlap_task &task, bool *ran) {
    return with_floating_type(task.dtype,
                              [&](auto zero) { return with_enough_octets<decltype(zero)>(call, task, ran); });
}

} // namespace kernels::cuda
