// Streams: waiting for them, ordering them, timing them, and capturing their work as graphs.
#include "runtime.cuh"

#include <new>

namespace kernels::cuda {

namespace {

void close_stream(stream *closing) {
    const DeviceGuard guard(closing->device->ordinal);
    if (closing->handle)
        cudaStreamDestroy(closing->handle);
    if (closing->start)
        cudaEventDestroy(closing->start);
    if (closing->stop)
        cudaEventDestroy(closing->stop);
    for (cudaEvent_t event : closing->marks)
        if (event)
            cudaEventDestroy(event);
    cudaFreeHost(closing->bounce);
    cudaFree(closing->word);
    cudaFree(closing->ticket);
    cudaFreeHost(closing->saw_stray);
    delete closing;
}

gridd_status equip(stream &opening, error *failure) {
    const DeviceGuard guard(opening.device->ordinal);
    TRY(guard.status(failure));
    CUDA_TRY(failure, cudaStreamCreateWithFlags(&opening.handle, cudaStreamNonBlocking));
    CUDA_TRY(failure, cudaEventCreate(&opening.start));
    CUDA_TRY(failure, cudaEventCreate(&opening.stop));
    for (cudaEvent_t &event : opening.marks)
        CUDA_TRY(failure, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    CUDA_TRY(failure, cudaHostAlloc(&opening.bounce, BOUNCE_BYTES, cudaHostAllocDefault));
    opening.bounce_mark = -1;
    CUDA_TRY(failure, cudaMalloc(&opening.word, sizeof *opening.word));
    CUDA_TRY(failure, cudaMalloc(&opening.ticket, sizeof *opening.ticket));
    CUDA_TRY(failure, cudaMemsetAsync(opening.ticket, 0, sizeof *opening.ticket, opening.handle));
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

gridd_status set_mark(kernel_call *call, int mark) {
    stream &own = *call->stream;
    CUDA_TRY(call->error, cudaEventRecord(own.marks[mark], own.handle));
    own.bounce_mark = mark;
    return GRIDD_OK;
}

gridd_status reached(kernel_call *call, int mark, bool *done) {
    stream &own = *call->stream;
    const cudaError_t result = cudaEventQuery(own.marks[mark]);
    *done = result != cudaErrorNotReady;
    if (*done && mark == own.bounce_mark)
        own.bounce_used = 0;
    return *done ? check(result, "cudaEventQuery", call->error) : GRIDD_OK;
}

gridd_status follow(kernel_call *call, stream *other, int mark) {
    CUDA_TRY(call->error, cudaStreamWaitEvent(call->stream->handle, other->marks[mark]));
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

// The default mode would forbid other sessions' threads to allocate meanwhile.
gridd_status begin_graph(kernel_call *call) {
    CUDA_TRY(call->error, cudaStreamBeginCapture(call->stream->handle, cudaStreamCaptureModeThreadLocal));
    call->stream->capturing = true;
    return GRIDD_OK;
}

gridd_status end_graph(kernel_call *call, graph **made) {
    cudaGraph_t captured = nullptr;
    cudaGraphExec_t runnable = nullptr;
    call->stream->capturing = false;
    CUDA_TRY(call->error, cudaStreamEndCapture(call->stream->handle, &captured));
    const cudaError_t result = made ? cudaGraphInstantiate(&runnable, captured) : cudaSuccess;
    cudaGraphDestroy(captured);
    if (made)
        *made = reinterpret_cast<graph *>(runnable);
    return check(result, "cudaGraphInstantiate", call->error);
}

gridd_status launch_graph(kernel_call *call, graph *runnable) {
    CUDA_TRY(call->error, cudaGraphLaunch(reinterpret_cast<cudaGraphExec_t>(runnable), call->stream->handle));
    return GRIDD_OK;
}

// CUDA lets a launch that is under way finish.
void free_graph(kernel_call *call, graph *runnable) {
    const DeviceGuard guard(call->stream->device->ordinal);
    cudaGraphExecDestroy(reinterpret_cast<cudaGraphExec_t>(runnable));
}

} // namespace

gridd_status finish(kernel_call *call) {
    CUDA_TRY(call->error, cudaStreamSynchronize(call->stream->handle));
    call->stream->bounce_used = 0;
    return GRIDD_OK;
}

void add_stream_calls(backend_calls &calls) {
    calls.open_stream = open_stream;
    calls.close_stream = close_stream;
    calls.mark = guarded<set_mark>;
    calls.reached = guarded<reached>;
    calls.follow = guarded<follow>;
    calls.finish = guarded<finish>;
    calls.start_timer = guarded<start_timer>;
    calls.stop_timer = guarded<stop_timer>;
    calls.begin_graph = guarded<begin_graph>;
    calls.end_graph = guarded<end_graph>;
    calls.launch_graph = guarded<launch_graph>;
    calls.free_graph = free_graph;
}

} // namespace kernels::cuda
