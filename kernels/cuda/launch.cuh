// Launching a kernel that is loaded when its device is opened, just by being named here.
#pragma once

#include "words.cuh"

namespace kernels::cuda {

// CUDA loads a kernel at its first launch, and may wait for the whole device to do so.
struct KnownKernel {
    static inline const KnownKernel *first = nullptr;
    const void *kernel;
    const KnownKernel *next;

    explicit KnownKernel(const void *function) noexcept : kernel(function), next(first) { first = this; }
};

template <auto kernel> inline const KnownKernel known_kernel{reinterpret_cast<const void *>(kernel)};

inline gridd_status load_known_kernels(Device &device, error *failure) {
    cudaFuncAttributes attributes;
    for (const KnownKernel *known = KnownKernel::first; known; known = known->next) {
        CUDA_TRY(failure, cudaFuncGetAttributes(&attributes, known->kernel));
        CUDA_TRY(failure, cudaFuncSetAttribute(known->kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               device.shared_bytes - static_cast<int>(attributes.sharedSizeBytes)));
        device.runs_sm90_code = attributes.ptxVersion >= 90; // a new card may run code that was built for an older one
    }
    return GRIDD_OK;
}

// A kernel that starts early calls follow_earlier_kernel before it touches global memory.
template <auto kernel, bool STARTS_EARLY = false, class... Arguments>
gridd_status launch_known(kernel_call *call, const char *name, int64_t blocks, int threads, size_t shared_bytes,
                          const Arguments &...arguments) {
    static_cast<void>(&known_kernel<kernel>);
    if (blocks > INT32_MAX)
        return FAIL(call->error, GRIDD_ETOOLARGE, "%s: the job is too large for one launch; split its batch", name);
    const cudaLaunchConfig_t config = launch_config(call, blocks, threads, shared_bytes, STARTS_EARLY);
    return check(cudaLaunchKernelEx(&config, kernel, arguments...), name, call->error);
}

template <class Work> __global__ void each_item_kernel(int64_t count, const __grid_constant__ Work work) {
    for (int64_t item = first_item(); item < count; item += item_stride())
        work(item);
}

// Calls work(0) .. work(count - 1) on the device.
template <class Work> gridd_status each_item(kernel_call *call, const char *name, int64_t count, const Work &work) {
    return launch_known<each_item_kernel<Work>>(call, name, striding_blocks(call, count), STRIDING_THREADS, 0, count,
                                                work);
}

// A block's share of an array that is streamed through. A thread has `SIZE` elements, a block's width apart, and starts
// all their loads before it needs one: that fills the memory's queues whatever the alignment.
template <size_t ELEMENT_BYTES> struct Stretch {
    static constexpr int THREADS = 256, SIZE = 32 / ELEMENT_BYTES, LENGTH = THREADS * SIZE;
    int64_t first;
    int length;

    static int64_t blocks(int64_t count) { return divide_up<int64_t>(count, LENGTH); }

    __device__ explicit Stretch(int64_t count)
        : first(int64_t{blockIdx.x} * LENGTH), length(static_cast<int>(min(int64_t{LENGTH}, count - first))) {}

    // Calls visit(k, i) for the thread's k-th element, which is number i of the stretch.
    template <class Visit> __device__ __forceinline__ void each(Visit visit) const {
#pragma unroll
        for (int k = 0; k < SIZE; k++)
            if (const int i = k * THREADS + static_cast<int>(threadIdx.x); i < length)
                visit(k, i);
    }
};

struct Division32 {
    uint32_t quotient, remainder;
};

struct Divisor32 {
    uint32_t value = 1, reciprocal = UINT32_MAX;

    Divisor32() = default;
    explicit Divisor32(int64_t positive) : value(static_cast<uint32_t>(positive)), reciprocal(UINT32_MAX / value) {}

    [[nodiscard]] __device__ __forceinline__ Division32 divide(uint32_t number) const {
        const uint32_t low = __umulhi(number, reciprocal), rest = number - low * value; // short by 1 at most
        return rest < value ? Division32{low, rest} : Division32{low + 1, rest - value};
    }
};

// The value that another lane of the warp has.
template <class T> __device__ __forceinline__ T from_lane(T value, int lane) {
    if constexpr (is_complex<T>)
        return {from_lane(value.re, lane), from_lane(value.im, lane)};
    else
        return __shfl_sync(ALL_LANES, value, lane);
}

__device__ __forceinline__ int lane() {
    return static_cast<int>(threadIdx.x) % WARP;
}

// The shuffle shows the compiler that a warp stays together.
__device__ __forceinline__ int warp() {
    return from_lane(static_cast<int>(threadIdx.x) / WARP, 0);
}

// The sum of this lane's number and those of the lanes before it.
__device__ __forceinline__ uint32_t sum_through_lane(uint32_t own) {
    for (int step = 1; step < WARP; step *= 2)
        if (const uint32_t earlier = __shfl_up_sync(ALL_LANES, own, step); lane() >= step)
            own += earlier;
    return own;
}

} // namespace kernels::cuda
