// The CPU as a device: its table of calls, streams, memory and timers. Work is done by the time a call returns.
#include "common/numbers.hpp"
#include "pool.hpp"
#include "primitives.hpp"
#include "threads.hpp"
#include "vectors.hpp"

#include <chrono>
#include <new>

namespace kernels::cpu {
namespace {

using Clock = std::chrono::steady_clock;

struct Device : backend {
    explicit Device(size_t bytes) : backend{}, pool(bytes) {}

    Pool pool;
};

struct Stream {
    Pool *pool;
    Clock::time_point timer_start;
};

Device *device_of(backend *handle) {
    return static_cast<Device *>(handle);
}

Stream *stream_of(stream *handle) {
    return reinterpret_cast<Stream *>(handle);
}

void close(backend *handle) noexcept {
    delete device_of(handle);
}

gridd_status open_stream(backend *handle, stream **opened, struct error *error) noexcept {
    *opened = reinterpret_cast<stream *>(new (std::nothrow) Stream{&device_of(handle)->pool, {}});
    return *opened ? GRIDD_OK : FAIL(error, GRIDD_ENOMEM, "no memory is left to open a stream on the CPU");
}

void close_stream(stream *handle) noexcept {
    delete stream_of(handle);
}

gridd_status allocate(kernel_call *call, size_t bytes, void **memory) noexcept {
    return stream_of(call->stream)->pool->allocate(bytes, memory, call->error);
}

void release(kernel_call *call, void *memory, size_t bytes) noexcept {
    stream_of(call->stream)->pool->release(memory, bytes);
}

void trim(backend *handle) noexcept {
    device_of(handle)->pool.trim();
}

gridd_status copy(kernel_call * /*call*/, void *to, const void *from, size_t bytes) noexcept {
    split_among_threads(static_cast<int64_t>(bytes), 1, [&](Range range) {
        memcpy(static_cast<char *>(to) + range.begin, static_cast<const char *>(from) + range.begin, range.size());
    });
    return GRIDD_OK;
}

gridd_status fill(kernel_call * /*call*/, void *to, gridd_dtype dtype, int64_t count, element value) noexcept {
    with_type(dtype, [&](auto zero) {
        using T = decltype(zero);
        split_among_threads(count, sizeof(T), [&](Range range) {
            std::fill_n(static_cast<T *>(to) + range.begin, range.size(), from_bits<T>(value));
        });
    });
    return GRIDD_OK;
}

gridd_status finish(kernel_call * /*call*/) noexcept {
    return GRIDD_OK;
}

gridd_status start_timer(kernel_call *call) noexcept {
    stream_of(call->stream)->timer_start = Clock::now();
    return GRIDD_OK;
}

gridd_status stop_timer(kernel_call *call, double *seconds) noexcept {
    *seconds = std::chrono::duration<double>(Clock::now() - stream_of(call->stream)->timer_start).count();
    return GRIDD_OK;
}

constexpr backend_calls CALLS = [] {
    backend_calls calls{};
    calls.close = close;
    calls.open_stream = open_stream;
    calls.close_stream = close_stream;
    calls.allocate = allocate;
    calls.release = release;
    calls.trim = trim;
    calls.upload = copy;
    calls.download = copy;
    calls.copy = copy;
    calls.fill = fill;
    calls.finish = finish;
    calls.start_timer = start_timer;
    calls.stop_timer = stop_timer;
    calls.stencil = stencil;
    calls.scatter = scatter;
    calls.settle = settle;
    calls.gather = gather;
    calls.find_stray = find_stray;
    return calls;
}();

const char *name_of(Vectors vectors) {
    if (vectors == Vectors::BASELINE)
        return "128-bit vectors";
    return vectors == Vectors::AVX2 ? "AVX2" : "AVX-512";
}

} // namespace
} // namespace kernels::cpu

gridd_status cpu_backend_open(size_t memory_bytes, struct backend **backend, struct error *error) {
    using namespace kernels::cpu;
    auto *device = new (std::nothrow) Device(memory_bytes);
    if (!device)
        return FAIL(error, GRIDD_ENOMEM, "no memory is left to open the CPU back end");
    const int threads = omp_get_max_threads();
    device->calls = &CALLS;
    (void)snprintf(device->description, sizeof device->description, "CPU, %d thread%s, %s", threads,
                   threads == 1 ? "" : "s", name_of(widest_vectors()));
    device->memory_bytes = memory_bytes;
    device->streams = 1;
    *backend = device;
    return GRIDD_OK;
}
