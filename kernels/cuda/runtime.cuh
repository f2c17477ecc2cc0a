// What every part of the CUDA back end shares: a device, its streams, errors and launches.
#pragma once

#include "common/numbers.hpp"

#include <algorithm>
#include <cuda_runtime.h>
#include <iterator>

namespace kernels::cuda {

struct Blas;
struct FftPlans;

struct Device : backend {
    int ordinal;
    int multiprocessors;
    int shared_bytes; // the most that one block can have
    size_t l2_bytes;
    bool has_sm90;
    bool runs_sm90_code; // with its early starts and its copy engine
    cudaMemPool_t pool;
    cudaUUID_t uuid;
    Blas *blas;
    FftPlans *fft_plans;
};

} // namespace kernels::cuda

struct stream {
    const kernels::cuda::Device *device;
    cudaStream_t handle;
    cudaEvent_t start, stop, marks[STREAM_MARKS];
    bool capturing;
    char *bounce;             // pinned host memory for small transfers, which take twice as long from ordinary memory
    size_t bounce_used;       // by uploads that may still be under way
    int bounce_mark;          // one that lies after those uploads, or -1
    unsigned long long *word; // on the device, for a kernel to leave one number; not for graphs, which move on
    unsigned *ticket;         // likewise, for blocks to draw their work with; a kernel leaves it at 0
    int *saw_stray;           // pinned host memory that kernels write, so reading it takes no copy
};

namespace kernels::cuda {

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// Turns a CUDA failure into a job's, with the call and CUDA's own words.
gridd_status check(cudaError_t result, const char *call, error *failure);

#define CUDA_TRY(failure, ...) TRY(kernels::cuda::check((__VA_ARGS__), #__VA_ARGS__, failure))

// Makes a device current for a scope. It goes back only to a device that an outer guard entered: a fresh thread
// reports device 0, and "restoring" that would leave a context of half a gigabyte on a GPU that may not be ours.
class DeviceGuard {
public:
    explicit DeviceGuard(int ordinal) : outer(entered), result(cudaSetDevice(ordinal)) { entered = ordinal; }
    DeviceGuard(const DeviceGuard &) = delete;
    DeviceGuard &operator=(const DeviceGuard &) = delete;
    ~DeviceGuard() {
        if (outer >= 0 && outer != entered)
            cudaSetDevice(outer);
        entered = outer;
    }

    gridd_status status(error *failure) const { return check(result, "cudaSetDevice", failure); }

private:
    static inline thread_local int entered = -1;
    int outer;
    cudaError_t result;
};

template <auto primitive, class... Arguments> gridd_status guarded(kernel_call *call, Arguments... arguments) {
    const DeviceGuard guard(call->stream->device->ordinal);
    TRY(guard.status(call->error));
    return primitive(call, arguments...);
}

// For what has to wait for the stream: call it before any work is queued.
inline gridd_status refuse_if_capturing(kernel_call *call) {
    return call->stream->capturing ? FAIL(call->error, GRIDD_EINVAL, "a job that waits cannot be in a graph")
                                   : GRIDD_OK;
}

constexpr size_t BOUNCE_BYTES = 256 << 10;

// Each fills in its part of the table.
void add_stream_calls(backend_calls &calls);
void add_memory_calls(backend_calls &calls);

// For a kernel that starts while the one before it still runs. This waits for that one, and lets the next start.
__device__ __forceinline__ void follow_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

inline cudaLaunchConfig_t launch_config(const kernel_call *call, int64_t blocks, int threads, size_t shared_bytes,
                                        bool starts_early = false) {
    static cudaLaunchAttribute early_start = []() noexcept {
        cudaLaunchAttribute attribute{};
        attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attribute.val.programmaticStreamSerializationAllowed = 1;
        return attribute;
    }();
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(blocks));
    config.blockDim = dim3(threads);
    config.dynamicSmemBytes = shared_bytes;
    config.stream = call->stream->handle;
    config.attrs = &early_start;
    config.numAttrs = starts_early && call->level == KERNELS_FASTEST && call->stream->device->runs_sm90_code;
    return config;
}

template <class... Parameters, class... Arguments>
gridd_status launch(kernel_call *call, const char *name, void (*kernel)(Parameters...), int64_t blocks, int threads,
                    size_t shared_bytes, const Arguments &...arguments) {
    const cudaLaunchConfig_t config = launch_config(call, blocks, threads, shared_bytes);
    return check(cudaLaunchKernelEx(&config, kernel, arguments...), name, call->error);
}

// Loads a kernel now rather than in some client's first job, and lets it have all the shared memory if it needs some.
template <class Kernel> gridd_status load(Kernel kernel, int shared_bytes, error *failure) {
    CUDA_TRY(failure, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    cudaFuncAttributes attributes;
    CUDA_TRY(failure, cudaFuncGetAttributes(&attributes, kernel));
    return GRIDD_OK;
}

template <class Visit> gridd_status for_each_dtype(gridd_dtype first, Visit visit) {
    for (int dtype = first; dtype <= GRIDD_C128; dtype++)
        TRY(visit(static_cast<gridd_dtype>(dtype)));
    return GRIDD_OK;
}

// For kernels whose threads stride over their items.
constexpr int STRIDING_THREADS = 256;

inline int64_t striding_blocks(const kernel_call *call, int64_t items) {
    return std::min(divide_up<int64_t>(items, STRIDING_THREADS), int64_t{128} * call->stream->device->multiprocessors);
}

__device__ inline int64_t first_item() {
    return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t item_stride() {
    return int64_t{gridDim.x} * blockDim.x;
}

// The primitives of kernels.h, and the loading of each one's kernels. The caller holds a DeviceGuard.
gridd_status finish(kernel_call *call);
gridd_status fill(kernel_call *call, void *to, gridd_dtype dtype, int64_t count, element value);
gridd_status settle(kernel_call *call, const settle_task *task);
gridd_status stencil(kernel_call *call, const stencil_task *task);
gridd_status scatter(kernel_call *call, const scatter_task *task);
gridd_status gather(kernel_call *call, const gather_task *task);
gridd_status find_stray(kernel_call *call, const index_map *map, int64_t *point);
gridd_status differences(kernel_call *call, const differences_task *task);
gridd_status regrid(kernel_call *call, const regrid_task *task);
gridd_status stencil_on_refined(kernel_call *call, const regrid_task *coarse, const stencil_task *task, bool *ran);
gridd_status convert(kernel_call *call, const convert_task *task);
gridd_status combine(kernel_call *call, const combine_task *task);
gridd_status reduce(kernel_call *call, const reduce_task *task);
gridd_status density(kernel_call *call, const density_task *task);
gridd_status overlap(kernel_call *call, const overlap_task *task);
gridd_status rotate(kernel_call *call, const rotate_task *task);
gridd_status project(kernel_call *call, const boxes_task *task);
gridd_status expand(kernel_call *call, const boxes_task *task);
gridd_status fft(kernel_call *call, const fft_task *task);
// In place, from data that is 0 but for `reach` entries at either end of each axis, or to a result that is wanted only
// there. Those ends do not meet.
gridd_status fft_of_low_band(kernel_call *call, const fft_task &task, const int64_t *reach, bool starts_in_band);
gridd_status sine(kernel_call *call, const sine_task *task);
gridd_status divide_by_symbol(kernel_call *call, const symbol_task *task);

extern const point_calls POINT_CALLS;
extern const exact_calls EXACT_CALLS;
extern const nufft_calls NUFFT_CALLS;
extern const pppm_calls PPPM_CALLS;
extern const wave_calls WAVE_CALLS;

gridd_status load_elementwise(error *failure);
gridd_status load_stencil(const Device &device, error *failure);
gridd_status load_scatter(const Device &device, error *failure);
gridd_status load_gather(error *failure);

} // namespace kernels::cuda
