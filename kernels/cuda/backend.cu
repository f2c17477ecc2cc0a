// The CUDA module: finds devices, and gives each its context, memory pool and streams.
#include "runtime.cuh"

#include <new>

namespace kernels::cuda {

namespace {

// After these the context refuses every call, and only a new process gets a working one.
bool is_fatal(cudaError_t result) {
    constexpr int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    return std::find(std::begin(fatal), std::end(fatal), static_cast<int>(result)) != std::end(fatal);
}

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

// ---- Streams ----

void close_stream(stream *closing) {
    const DeviceGuard guard(closing->device->ordinal);
    if (closing->handle)
        cudaStreamDestroy(closing->handle);
    if (closing->start)
        cudaEventDestroy(closing->start);
    if (closing->stop)
        cudaEventDestroy(closing->stop);
    cudaFree(closing->word);
    cudaFreeHost(closing->saw_stray);
    delete closing;
}

gridd_status equip(stream &opening, error *failure) {
    const DeviceGuard guard(opening.device->ordinal);
    TRY(guard.status(failure));
    CUDA_TRY(failure, cudaStreamCreateWithFlags(&opening.handle, cudaStreamNonBlocking));
    CUDA_TRY(failure, cudaEventCreate(&opening.start));
    CUDA_TRY(failure, cudaEventCreate(&opening.stop));
    CUDA_TRY(failure, cudaMalloc(&opening.word, sizeof *opening.word));
    CUDA_TRY(failure, cudaHostAlloc(&opening.saw_stray, sizeof *opening.saw_stray, cudaHostAllocMapped));
    return GRIDD_OK;
}

gridd_status open_stream(backend *device, stream **opened, error *failure) {
    auto *opening = new (std::nothrow) stream{};
    if (!opening)
        return FAIL(failure, GRIDD_ENOMEM, "out of host memory");
    opening->device = static_cast<Device *>(device);
    const gridd_status status = equip(*opening, failure);
    if (status == GRIDD_OK)
        *opened = opening;
    else
        close_stream(opening);
    return status;
}

gridd_status finish(kernel_call *call) {
    CUDA_TRY(call->error, cudaStreamSynchronize(call->stream->handle));
    return GRIDD_OK;
}

gridd_status start_timer(kernel_call *call) {
    CUDA_TRY(call->error, cudaEventRecord(call->stream->start, call->stream->handle));
    return GRIDD_OK;
}

gridd_status stop_timer(kernel_call *call, double *seconds) {
    const stream &own = *call->stream;
    float milliseconds = 0;
    CUDA_TRY(call->error, cudaEventRecord(own.stop, own.handle));
    CUDA_TRY(call->error, cudaEventSynchronize(own.stop));
    CUDA_TRY(call->error, cudaEventElapsedTime(&milliseconds, own.start, own.stop));
    *seconds = milliseconds * 1e-3;
    return GRIDD_OK;
}

// ---- Memory ----

gridd_status allocate(kernel_call *call, size_t bytes, void **memory) {
    const stream &own = *call->stream;
    const auto attempt = [&] {
        return check(cudaMallocFromPoolAsync(memory, bytes, own.device->pool, own.handle), "cudaMallocFromPoolAsync",
                     call->error);
    };
    const gridd_status status = attempt();
    if (status != GRIDD_ENOMEM)
        return status;
    TRY(finish(call));
    CUDA_TRY(call->error, cudaMemPoolTrimTo(own.device->pool, 0));
    return attempt();
}

void release(kernel_call *call, void *memory, size_t /* bytes */) {
    const DeviceGuard guard(call->stream->device->ordinal);
    cudaFreeAsync(memory, call->stream->handle); // fails only on a dead device, which the next wait reports
}

void trim(backend *base) {
    const auto *device = static_cast<Device *>(base);
    const DeviceGuard guard(device->ordinal);
    cudaMemPoolTrimTo(device->pool, 0);
}

// From pageable memory, CUDA has taken the bytes by the time it returns.
gridd_status upload(kernel_call *call, void *to, const void *host, size_t bytes) {
    CUDA_TRY(call->error, cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, call->stream->handle));
    return GRIDD_OK;
}

gridd_status download(kernel_call *call, void *host, const void *from, size_t bytes) {
    CUDA_TRY(call->error, cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, call->stream->handle));
    return finish(call);
}

gridd_status copy(kernel_call *call, void *to, const void *from, size_t bytes) {
    CUDA_TRY(call->error, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, call->stream->handle));
    return GRIDD_OK;
}

// ---- Devices ----

void close_device(backend *base) {
    const auto *device = static_cast<Device *>(base);
    if (device->pool) {
        const DeviceGuard guard(device->ordinal);
        cudaMemPoolDestroy(device->pool);
    }
    delete device;
}

constexpr backend_calls make_calls() {
    backend_calls calls{};
    calls.close = close_device;
    calls.open_stream = open_stream;
    calls.close_stream = close_stream;
    calls.allocate = guarded<allocate>;
    calls.release = release;
    calls.trim = trim;
    calls.upload = guarded<upload>;
    calls.download = guarded<download>;
    calls.copy = guarded<copy>;
    calls.fill = guarded<fill>;
    calls.finish = guarded<finish>;
    calls.start_timer = guarded<start_timer>;
    calls.stop_timer = guarded<stop_timer>;
    calls.stencil = guarded<stencil>;
    calls.scatter = guarded<scatter>;
    calls.settle = guarded<settle>;
    calls.gather = guarded<gather>;
    calls.find_stray = guarded<find_stray>;
    return calls;
}

constexpr backend_calls CALLS = make_calls();

gridd_status describe(Device &device, error *failure) {
    cudaDeviceProp properties;
    CUDA_TRY(failure, cudaGetDeviceProperties(&properties, device.ordinal));
    (void)snprintf(device.description, sizeof device.description, "%.120s, sm_%d%d", properties.name, properties.major,
                   properties.minor);
    if (properties.major < 8)
        return FAIL(failure, GRIDD_ENODEVICE, "%s is too old: gridd needs sm_80 or later", device.description);
    device.calls = &CALLS;
    device.memory_bytes = properties.totalGlobalMem;
    device.streams = 8;
    device.multiprocessors = properties.multiProcessorCount;
    device.shared_bytes = static_cast<int>(properties.sharedMemPerBlockOptin);
    device.l2_bytes = properties.l2CacheSize;
    device.has_sm90 = properties.major >= 9;
    return GRIDD_OK;
}

gridd_status warm_up(Device &device, error *failure) {
    const DeviceGuard guard(device.ordinal);
    TRY(guard.status(failure));
    cudaMemPoolProps pool{};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location = {cudaMemLocationTypeDevice, device.ordinal};
    CUDA_TRY(failure, cudaMemPoolCreate(&device.pool, &pool));
    uint64_t keep_everything = UINT64_MAX; // by default the pool shrinks at every wait
    CUDA_TRY(failure, cudaMemPoolSetAttribute(device.pool, cudaMemPoolAttrReleaseThreshold, &keep_everything));
    int never = 0; // else one session's allocation can wait for another's long job
    CUDA_TRY(failure, cudaMemPoolSetAttribute(device.pool, cudaMemPoolReuseAllowInternalDependencies, &never));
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

} // namespace kernels::cuda

extern "C" __attribute__((visibility("default")))
const cuda_module gridd_cuda_module = {GRIDD_VERSION, kernels::cuda::count_devices, kernels::cuda::open_device};
