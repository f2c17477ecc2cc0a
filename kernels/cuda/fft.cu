// Fourier transforms, by cuFFT. Its work area comes from the job, so that it is pooled and counted.
#include "common/plan_cache.hpp"
#include "launch.cuh"
#include "libraries.cuh"

#include <cufftXt.h>
#include <new>

namespace kernels::cuda {

namespace {

struct Cufft : Library {
    Cufft() : Library("libcufft", CUFFT_VER_MAJOR) {}

    LIBRARY_FUNCTION(create, cufftCreate);
    LIBRARY_FUNCTION(destroy, cufftDestroy);
    LIBRARY_FUNCTION(set_auto_allocation, cufftSetAutoAllocation);
    LIBRARY_FUNCTION(make_plan, cufftMakePlanMany64);
    LIBRARY_FUNCTION(set_stream, cufftSetStream);
    LIBRARY_FUNCTION(set_work_area, cufftSetWorkArea);
    LIBRARY_FUNCTION(execute, cufftXtExec);
};

const Cufft &cufft() {
    static const Cufft library;
    return library;
}

gridd_status check_fft(cufftResult result, kernel_call *call) {
    if (result == CUFFT_SUCCESS)
        return GRIDD_OK;
    if (result == CUFFT_INVALID_SIZE || result == CUFFT_NOT_SUPPORTED)
        FAIL(call->error, GRIDD_ETOOLARGE, "cuFFT has no transform of this size; use lengths with small factors");
    else if (result == CUFFT_ALLOC_FAILED)
        FAIL(call->error, GRIDD_ENOMEM, "cuFFT has no memory for its plan");
    else
        FAIL(call->error, GRIDD_EDEVICE, "cuFFT failed with status %d", static_cast<int>(result));
    return explain_library_failure(call);
}

} // namespace

struct FftPlan {
    cufftHandle handle;
    size_t work_bytes;
    cudaEvent_t done; // after all its transforms so far
    cudaStream_t last_stream;

    // cuFFT does not promise to wait for the transforms that read the plan's tables.
    void destroy() const {
        if (done) {
            cudaEventSynchronize(done);
            cudaEventDestroy(done);
        }
        cufft().destroy(handle);
    }
};

struct FftPlans : PlanCache<FftPlan> {};

namespace {

cufftType type_of(const fft_task &task) {
    const bool single = task.dtype == GRIDD_C64;
    if (task.kind == FFT_FROM_REAL)
        return single ? CUFFT_R2C : CUFFT_D2Z;
    if (task.kind == FFT_TO_REAL)
        return single ? CUFFT_C2R : CUFFT_Z2D;
    return single ? CUFFT_C2C : CUFFT_Z2Z;
}

// With a `pitch`, the task's batch is of neighbouring columns, whose entries lie that far apart.
gridd_status make_plan(kernel_call *call, const fft_task &task, int64_t pitch, FftPlan &plan) {
    long long n[3] = {task.n[0], task.n[1], task.n[2]};
    long long *whole = pitch ? n : nullptr;
    TRY(check_fft(cufft().create(&plan.handle), call));
    cufftResult result = cufft().set_auto_allocation(plan.handle, 0);
    if (result == CUFFT_SUCCESS)
        result = cufft().make_plan(plan.handle, task.axes, n, whole, pitch, 1, whole, pitch, 1, type_of(task),
                                   task.batch, &plan.work_bytes);
    if (result != CUFFT_SUCCESS)
        plan.destroy();
    return check_fft(result, call);
}

gridd_status note_use(kernel_call *call, FftPlan &plan) {
    cudaStream_t stream = call->stream->handle;
    if (plan.last_stream && plan.last_stream != stream)
        CUDA_TRY(call->error, cudaStreamWaitEvent(stream, plan.done));
    plan.last_stream = stream;
    CUDA_TRY(call->error, cudaEventRecord(plan.done, stream));
    return GRIDD_OK;
}

// One serves a series of transforms.
struct WorkArea {
    void *data = nullptr;
    size_t bytes = 0;
};

gridd_status execute(kernel_call *call, FftPlan &plan, const fft_task &task, WorkArea &area) {
    if (!plan.done)
        CUDA_TRY(call->error, cudaEventCreateWithFlags(&plan.done, cudaEventDisableTiming));
    if (!area.data || area.bytes < plan.work_bytes)
        area = {call->scratch(call, plan.work_bytes), plan.work_bytes};
    if (!area.data)
        return call->error->status;
    const int direction = task.kind == FFT_FORWARD || task.kind == FFT_FROM_REAL ? CUFFT_FORWARD : CUFFT_INVERSE;
    TRY(check_fft(cufft().set_stream(plan.handle, call->stream->handle), call));
    TRY(check_fft(cufft().set_work_area(plan.handle, area.data), call));
    const gridd_status status =
        check_fft(cufft().execute(plan.handle, const_cast<void *>(task.x), task.y, direction), call);
    if (status == GRIDD_OK)
        return note_use(call, plan);
    // Some of its kernels may have run, and GRIDD_ENOMEM would say that nothing is written.
    return status == GRIDD_ENOMEM && task.x == task.y ? call->error->status = GRIDD_EDEVICE : status;
}

gridd_status transform(kernel_call *call, const fft_task &task, int64_t pitch, WorkArea &area) {
    fft_task either_way = task;
    either_way.kind = task.kind == FFT_BACKWARD ? FFT_FORWARD : task.kind;
    return call->stream->device->fft_plans->with_plan(
        call, plan_key(either_way, pitch), table_bytes(task.n, task.axes),
        [&](FftPlan &plan) { return make_plan(call, task, pitch, plan); },
        [&](FftPlan &plan) { return execute(call, plan, task, area); });
}

// cuFFT wants real data aligned like complex, which a view need not be.
template <class Real> gridd_status fft_as(kernel_call *call, const fft_task &given) {
    using Number = Complex<Real>;
    fft_task task = given;
    const int64_t reals = task.batch * signal_points(task);
    const auto copy_reals = [&](void *to, const void *from) {
        return check(cudaMemcpyAsync(to, from, reals * sizeof(Real), cudaMemcpyDeviceToDevice, call->stream->handle),
                     "cudaMemcpyAsync", call->error);
    };
    if (!is_aligned(task.x, sizeof(Number))) {
        Real *aligned = scratch_for<Real>(call, reals);
        TRY(aligned ? copy_reals(aligned, task.x) : call->error->status);
        task.x = aligned;
    }
    if (task.kind == FFT_TO_REAL && !task.consumes_x) {
        const int64_t count = task.batch * spectrum_points(task);
        auto *copy = scratch_for<Number>(call, count);
        TRY(copy ? each_item(call, "launching fft", count, HermitianPart<Number>(task, copy)) : call->error->status);
        task.x = copy;
    }
    if (!is_aligned(task.y, sizeof(Number)) && !(task.y = scratch_for<Real>(call, reals)))
        return call->error->status;
    WorkArea area;
    TRY(transform(call, task, 0, area));
    return task.y == given.y ? GRIDD_OK : copy_reals(given.y, task.y);
}

// One axis is transformed everywhere, and the others only within its band. In 2D that leaves out half of the columns,
// which are slower than rows, and in 3D half of the planes.
struct BandSteps {
    kernel_call *call;
    const fft_task &task;
    const int64_t *reach;
    char *grid = nullptr;
    WorkArea area{};

    gridd_status everywhere() { return task.axes == 2 ? slices(0, task.n[0]) : columns(0, slice_points()); }

    gridd_status within_band() {
        if (task.axes == 3) {
            TRY(slices(0, reach[0]));
            return slices(task.n[0] - reach[0], reach[0]);
        }
        constexpr int64_t LINE = 16; // whole cache lines, unless the two ends would meet
        const int64_t count = std::min(divide_up(reach[1], LINE) * LINE, task.n[1] / 2);
        TRY(columns(0, count));
        return columns(task.n[1] - count, count);
    }

private:
    [[nodiscard]] int64_t slice_points() const { return signal_points(task) / task.n[0]; }

    gridd_status run(fft_task part, int64_t first, int64_t pitch) {
        part.x = part.y = grid + first * gridd_dtype_bytes(task.dtype);
        return transform(call, part, pitch, area);
    }

    // Along the first axis.
    gridd_status columns(int64_t first, int64_t count) {
        return run({task.kind, task.dtype, 1, count, {task.n[0]}, false, nullptr, nullptr}, first, slice_points());
    }

    // Along the others.
    gridd_status slices(int64_t first, int64_t count) {
        return run({task.kind, task.dtype, task.axes - 1, count, {task.n[1], task.n[2]}, false, nullptr, nullptr},
                   first * slice_points(), 0);
    }
};

} // namespace

gridd_status fft(kernel_call *call, const fft_task *task) {
    TRY(refuse_if_capturing(call));
    TRY(cufft().status(call->error));
    return task->dtype == GRIDD_C64 ? fft_as<float>(call, *task) : fft_as<double>(call, *task);
}

gridd_status fft_of_low_band(kernel_call *call, const fft_task &task, const int64_t *reach, bool starts_in_band) {
    const size_t grid_bytes = signal_points(task) * gridd_dtype_bytes(task.dtype);
    constexpr int64_t FEWEST_COLUMNS = 256;
    if (signal_points(task) < FEWEST_COLUMNS * task.n[0] || grid_bytes <= call->stream->device->l2_bytes ||
        call->level == KERNELS_PLAIN)
        return fft(call, &task);
    TRY(refuse_if_capturing(call));
    TRY(cufft().status(call->error));
    BandSteps steps{call, task, reach};
    for (int64_t grid = 0; grid < task.batch; grid++) {
        steps.grid = static_cast<char *>(task.y) + grid * grid_bytes;
        TRY(starts_in_band ? steps.within_band() : steps.everywhere());
        TRY(starts_in_band ? steps.everywhere() : steps.within_band());
    }
    return GRIDD_OK;
}

FftPlans *new_fft_plans() {
    return new (std::nothrow) FftPlans;
}

void delete_fft_plans(FftPlans *plans) {
    if (plans)
        plans->drop(nullptr);
    delete plans;
}

void drop_plans(backend *device, const payer *owner) {
    const auto &own = *static_cast<Device *>(device);
    const DeviceGuard guard(own.ordinal);
    own.fft_plans->drop(owner);
}

} // namespace kernels::cuda
