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

gridd_status check_fft(cufftResult result, error *failure) {
    if (result == CUFFT_SUCCESS)
        return GRIDD_OK;
    if (result == CUFFT_ALLOC_FAILED)
        return FAIL(failure, GRIDD_ENOMEM, "cuFFT has no memory for its plan; free arrays or split the job");
    if (result == CUFFT_INVALID_SIZE || result == CUFFT_NOT_SUPPORTED)
        return FAIL(failure, GRIDD_ETOOLARGE, "cuFFT has no transform of this size; use lengths with small factors");
    return FAIL(failure, GRIDD_EDEVICE, "cuFFT failed with status %d", static_cast<int>(result));
}

} // namespace

struct FftPlan {
    cufftHandle handle;
    size_t work_bytes;

    void destroy() const { cufft().destroy(handle); }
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

gridd_status make_plan(const fft_task &task, FftPlan &plan, error *failure) {
    long long n[3] = {task.n[0], task.n[1], task.n[2]};
    TRY(check_fft(cufft().create(&plan.handle), failure));
    cufftResult result = cufft().set_auto_allocation(plan.handle, 0);
    if (result == CUFFT_SUCCESS)
        result = cufft().make_plan(plan.handle, task.axes, n, nullptr, 1, 0, nullptr, 1, 0, type_of(task), task.batch,
                                   &plan.work_bytes);
    if (result != CUFFT_SUCCESS)
        plan.destroy();
    return check_fft(result, failure);
}

gridd_status execute(kernel_call *call, const FftPlan &plan, const fft_task &task) {
    void *work_area = call->scratch(call, plan.work_bytes);
    if (!work_area)
        return call->error->status;
    const int direction = task.kind == FFT_FORWARD || task.kind == FFT_FROM_REAL ? CUFFT_FORWARD : CUFFT_INVERSE;
    TRY(check_fft(cufft().set_stream(plan.handle, call->stream->handle), call->error));
    TRY(check_fft(cufft().set_work_area(plan.handle, work_area), call->error));
    return check_fft(cufft().execute(plan.handle, const_cast<void *>(task.x), task.y, direction), call->error);
}

gridd_status transform(kernel_call *call, const fft_task &task) {
    fft_task either_way = task;
    either_way.kind = task.kind == FFT_BACKWARD ? FFT_FORWARD : task.kind;
    const PlanKey key = plan_key(either_way, 0);
    FftPlans &plans = *call->stream->device->fft_plans;
    const std::optional<FftPlan> kept = plans.take(key);
    FftPlan plan = kept.value_or(FftPlan{});
    if (!kept)
        TRY(make_plan(task, plan, call->error));
    const gridd_status status = execute(call, plan, task);
    plans.keep(key, plan, table_bytes(task.n, task.axes));
    return status;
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
    TRY(transform(call, task));
    return task.y == given.y ? GRIDD_OK : copy_reals(given.y, task.y);
}

} // namespace

gridd_status fft(kernel_call *call, const fft_task *task) {
    TRY(refuse_if_capturing(call));
    TRY(cufft().status(call->error));
    return task->dtype == GRIDD_C64 ? fft_as<float>(call, *task) : fft_as<double>(call, *task);
}

FftPlans *new_fft_plans() {
    return new (std::nothrow) FftPlans;
}

void delete_fft_plans(FftPlans *plans) {
    if (plans)
        plans->clear();
    delete plans;
}

} // namespace kernels::cuda
