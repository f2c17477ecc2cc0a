// The CUDA module: finds devices, and gives each its context and memory pool.
#include "launch.cuh"
#include "libraries.cuh"

#include <new>

namespace kernels::cuda {

namespace {

// After these the context refuses every call, and only a new process gets a working one.
bool is_fatal(cudaError_t result) {
    constexpr int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    return std::find(std::begin(fatal), std::end(fatal), static_cast<int>(result)) != std::end(fatal);
}

void close_device(backend *base) {
    const auto *device = static_cast<Device *>(base);
    if (device->pool) {
        const DeviceGuard guard(device->ordinal);
        delete_blas(device->blas);
        delete_fft_plans(device->fft_plans);
        cudaMemPoolDestroy(device->pool);
    }
    delete device;
}

backend_calls make_calls() noexcept {
    backend_calls calls{};
    add_stream_calls(calls);
    add_memory_calls(calls);
    calls.close = close_device;
    calls.drop_plans = drop_plans;
    calls.fill = guarded<fill>;
    calls.stencil = guarded<stencil>;
    calls.scatter = guarded<scatter>;
    calls.settle = guarded<settle>;
    calls.gather = guarded<gather>;
    calls.find_stray = guarded<find_stray>;
    calls.differences = guarded<differences>;
    calls.regrid = guarded<regrid>;
    calls.stencil_on_refined = guarded<stencil_on_refined>;
    calls.convert = guarded<convert>;
    calls.combine = guarded<combine>;
    calls.reduce = guarded<reduce>;
    calls.density = guarded<density>;
    calls.overlap = guarded<overlap>;
    calls.rotate = guarded<rotate>;
    calls.project = guarded<project>;
    calls.expand = guarded<expand>;
    calls.fft = guarded<fft>;
    calls.sine = guarded<sine>;
    calls.divide_by_symbol = guarded<divide_by_symbol>;
    calls.points = &POINT_CALLS;
    calls.exact = &EXACT_CALLS;
    calls.nufft = &NUFFT_CALLS;
    calls.pppm = &PPPM_CALLS;
    calls.waves = &WAVE_CALLS;
    return calls;
}

const backend_calls CALLS = make_calls();

gridd_status describe(Device &device, error *failure) {
    cudaDeviceProp properties;
    CUDA_TRY(failure, cudaGetDeviceProperties(&properties, device.ordinal));
    (void)snprintf(device.description, sizeof device.description, "%.120s, sm_%d%d", properties.name, properties.major,
                   properties.minor);
    if (properties.major < 8)
        return FAIL(failure, GRIDD_ENODEVICE, "%s is too old: gridd needs sm_80 or later", device.description);
    device.calls = &CALLS;
    device.memory_bytes = properties.totalGlobalMem;
    device.piece_bytes = size_t{4} << 30;
    device.uuid = properties.uuid;
    device.multiprocessors = properties.multiProcessorCount;
    device.shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin);
    device.l2_bytes = properties.l2CacheSize;
    device.has_sm90 = properties.major >= 9;
    return GRIDD_OK;
}

gridd_status warm_up(Device &device, error *failure) {
    const DeviceGuard guard(device.ordinal);
    TRY(guard.status(failure));
    CUDA_TRY(failure, cudaSetDeviceFlags(cudaDeviceScheduleYield)); // there may be more waiting workers than cores
    cudaMemPoolProps pool{};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {cudaMemLocationTypeDevice, device.ordinal};
    CUDA_TRY(failure, cudaMemPoolCreate(&device.pool, &pool));
    device.blas = new_blas();
    device.fft_plans = new_fft_plans();
    if (!device.blas || !device.fft_plans)
        return FAIL_FOR_HOST_MEMORY(failure);
    uint64_t keep_everything = UINT64_MAX; // by default the pool shrinks at every wait
    CUDA_TRY(failure, cudaMemPoolSetAttribute(device.pool, cudaMemPoolAttrReleaseThreshold, &keep_everything));
    int never = 0; // else one session's allocation can wait for another's long job
    CUDA_TRY(failure, cudaMemPoolSetAttribute(device.pool, cudaMemPoolReuseAllowInternalDependencies, &never));
    void *first = nullptr; // so that the first client need not wait for the pool to map memory
    CUDA_TRY(failure, cudaMallocFromPoolAsync(&first, 1, device.pool, cudaStreamPerThread));
    CUDA_TRY(failure, cudaFreeAsync(first, cudaStreamPerThread));
    CUDA_TRY(failure, cudaStreamSynchronize(cudaStreamPerThread));
    TRY(load_known_kernels(device, failure));
    TRY(load_elementwise(failure));
    TRY(load_stencil(device, failure));
    TRY(load_scatter(device, failure));
    return load_gather(failure);
}

gridd_status open_device(int ordinal, backend **opened, error *failure) {
    auto *device = new (std::nothrow) Device{};
    if (!device)
        return FAIL(failure, GRIDD_ENOMEM, "out of host memory");
    device->ordinal = ordinal;
    gridd_status status = describe(*device, failure);
    if (status == GRIDD_OK)
        status = warm_up(*device, failure);
    if (status == GRIDD_OK)
        *opened = device;
    else
        close_device(device);
    return status;
}

gridd_status count_devices(int *count, error *failure) {
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); // streams beyond that many queues wait for each other
    *count = 0;
    const cudaError_t result = cudaGetDeviceCount(count);
    if (result == cudaSuccess && *count > 0)
        return GRIDD_OK;
    int driver = 0; // CUDA has one code for a driver that is missing and one that is old
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        return FAIL(failure, GRIDD_ENODEVICE, "no NVIDIA driver is installed");
    if (result == cudaErrorInsufficientDriver)
        return FAIL(failure, GRIDD_ENODEVICE,
                    "the NVIDIA driver supports CUDA %d.%d, but gridd was built with %d.%d; update it or rebuild gridd",
                    driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    return FAIL(failure, GRIDD_ENODEVICE, "cudaGetDeviceCount: %s%s", cudaGetErrorString(result),
                visible ? " (CUDA_VISIBLE_DEVICES is set)" : "");
}

} // namespace

gridd_status check(cudaError_t result, const char *call, error *failure) {
    if (result == cudaSuccess)
        return GRIDD_OK;
    cudaGetLastError();
    gridd_status status = is_fatal(result) ? GRIDD_ELOST : GRIDD_EDEVICE;
    if (result == cudaErrorMemoryAllocation)
        status = GRIDD_ENOMEM;
    return FAIL(failure, status, "%.*s: %s (%s)", static_cast<int>(strcspn(call, "(")), call,
                cudaGetErrorString(result), cudaGetErrorName(result));
}

gridd_status explain_library_failure(kernel_call *call) {
    constexpr size_t SCARCE_BYTES = size_t{256} << 20; // their code and tables take up to about this much
    const error cause = *call->error;
    cudaGetLastError();
    TRY(finish(call));
    size_t free_bytes = 0, total_bytes = 0;
    CUDA_TRY(call->error, cudaMemGetInfo(&free_bytes, &total_bytes));
    if (cause.status != GRIDD_ENOMEM && free_bytes >= SCARCE_BYTES)
        return cause.status;
    return FAIL(call->error, GRIDD_ENOMEM,
                "a library failed with only %zu MiB of the GPU free; free arrays, split the job, or see what other "
                "processes hold (%.200s)",
                free_bytes >> 20, cause.message);
}

} // namespace kernels::cuda

extern "C" __attribute__((visibility("default")))
const cuda_module gridd_cuda_module = {GRIDD_VERSION, kernels::cuda::count_devices, kernels::cuda::open_device};
