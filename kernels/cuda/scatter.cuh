// What the scatter kernels share. A thread takes a quad: one feature of four neighbouring points. A slot is a position
// in y. Neighbouring points that go to the same slot can be combined first, so sorted input needs few atomics.
#pragma once

#include "atomics.cuh"
#include "common/addressing.hpp"
#include "strays.cuh"

namespace kernels::cuda {

constexpr int QUAD = 4;

struct ScatterJob {
    scatter_task task;
    int64_t quads;
    bool packed; // a flat index, one feature and aligned arrays: a quad is a few 16-byte loads
    Atomics atomics;
    int *stray_flag;
};

// Each runs the job if its method suits it; `*ran` tells.
gridd_status scatter_into_bins(kernel_call *call, const ScatterJob &job, bool *ran);
gridd_status scatter_through_buckets(kernel_call *call, const ScatterJob &job, bool *ran);

gridd_status load_scatter_bins(const Device &device, error *failure);

// Calls visit(Value{}, Sum{}, Reduction{}) for every combination that a task can have.
template <class Visit> gridd_status for_each_reduction(Visit visit) {
    TRY(visit(int32_t{}, int64_t{}, Add{}));
    return for_each_dtype(GRIDD_I32, [&](gridd_dtype dtype) {
        scatter_task task{};
        task.dtype = task.y_dtype = dtype;
        for (const reduction kind : {REDUCE_ADD, REDUCE_MUL, REDUCE_MIN, REDUCE_MAX}) {
            task.reduction = kind;
            TRY(with_reduction(task, visit));
        }
        return GRIDD_OK;
    });
}

template <class Value, class Sum> __device__ __forceinline__ bool is_counting(const scatter_task &task) {
    return !std::is_same_v<Value, Sum> && !task.values;
}

template <class Value, class Sum> __device__ __forceinline__ Sum value_at(const scatter_task &task, int64_t element) {
    return is_counting<Value, Sum>(task) ? narrow<Sum>({1, 0})
                                         : Sum(load_once(static_cast<const Value *>(task.values) + element));
}

template <class Stored, class T> __device__ __forceinline__ void load_packed(const void *array, int64_t quad, T *to) {
    constexpr int SIZE = Pack<Stored>::SIZE;
#pragma unroll
    for (int p = 0; p < QUAD / SIZE; p++) {
        const Pack<Stored> pack = load_once(static_cast<const Pack<Stored> *>(array) + quad * (QUAD / SIZE) + p);
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            to[p * SIZE + i] = pack.at[i];
    }
}

// Slot is int where y is known to be small.
template <class Slot, class Sum> struct Quad {
    Slot slot[QUAD]; // NO_CELL for a point that is dropped, or past the last
    Sum value[QUAD];
};

template <class Index, class Slot>
__device__ __forceinline__ void locate_packed(const index_map &map, int64_t quad, Slot *slots, bool &saw_stray) {
    Index index[QUAD];
    load_packed<Index>(map.index, quad, index);
    bool inside = true;
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
        inside &= static_cast<uint64_t>(int64_t{index[k]}) < static_cast<uint64_t>(map.cells);
        slots[k] = static_cast<Slot>(index[k]);
    }
    if (inside)
        return;
    saw_stray = true;
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        slots[k] = static_cast<Slot>(bounded(index[k], map.cells, map.out_of_range == OUT_OF_RANGE_WRAP));
}

// Out of line, so that the many kernels that use it stay small.
static __device__ __noinline__ int64_t locate(const index_map &map, int64_t point) {
    return cell_of(map, point, map.out_of_range == OUT_OF_RANGE_WRAP);
}

template <class Value, class Slot, class Sum>
__device__ __forceinline__ void load_quad(const ScatterJob &job, int64_t number, Quad<Slot, Sum> &quad,
                                          bool &saw_stray) {
    const scatter_task &task = job.task;
    if (job.packed && number < task.map.points / QUAD) {
        if (is_counting<Value, Sum>(task))
            quad.value[0] = quad.value[1] = quad.value[2] = quad.value[3] = narrow<Sum>({1, 0});
        else
            load_packed<Value>(task.values, number, quad.value);
        if (task.map.dtype == GRIDD_I32)
            locate_packed<int32_t>(task.map, number, quad.slot, saw_stray);
        else
            locate_packed<int64_t>(task.map, number, quad.slot, saw_stray);
        return;
    }
    const int64_t group = task.features == 1 ? number : number / task.features,
                  feature = number - group * task.features;
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
        const int64_t point = group * QUAD + k;
        quad.value[k] = point < task.map.points ? value_at<Value, Sum>(task, point * task.features + feature) : Sum{};
    }
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
        const bool exists = group * QUAD + k < task.map.points;
        const int64_t cell = exists ? locate(task.map, group * QUAD + k) : NO_CELL;
        saw_stray |= exists && cell == NO_CELL;
        quad.slot[k] = static_cast<Slot>(cell == NO_CELL ? NO_CELL : cell * task.features + feature);
    }
}

template <class T> __device__ __forceinline__ T from_later_lane(T value, int distance) {
    if constexpr (is_complex<T>)
        return {from_later_lane(value.re, distance), from_later_lane(value.im, distance)};
    else
        return __shfl_down_sync(ALL_LANES, value, distance);
}

// Calls update(slot, value) for each run of equal slots. A run that crosses lanes takes two calls. For whole warps.
template <class Reduction, class Slot, class Sum, class Update>
__device__ __forceinline__ void combine_runs(const Quad<Slot, Sum> &quad, Update update) {
    const auto emit = [&](Slot slot, Sum run) {
        if (slot != NO_CELL)
            update(slot, run);
    };
    Sum run = quad.value[0];
#pragma unroll
    for (int k = 1; k < QUAD; k++) {
        const bool continues = quad.slot[k] == quad.slot[k - 1];
        if (!continues)
            emit(quad.slot[k - 1], run);
        run = continues ? Reduction::combine(run, quad.value[k]) : quad.value[k];
    }

    const int lane = static_cast<int>(threadIdx.x % WARP);
    const Slot last = quad.slot[QUAD - 1], before = __shfl_up_sync(ALL_LANES, last, 1);
    const bool joins = lane > 0 && last == before && last != NO_CELL;
    const unsigned joining = __ballot_sync(ALL_LANES, joins);
    if (joining) {
        const int followers = __ffs(static_cast<int>(~(joining >> lane >> 1))) - 1;
#pragma unroll
        for (int distance = 1; distance < WARP; distance *= 2) {
            const Sum later = from_later_lane(run, distance);
            if (distance <= followers)
                run = Reduction::combine(run, later);
        }
    }
    if (!joins)
        emit(last, run);
}

// Calls take(quad) for this thread's quads. All lanes of a warp make the same number of calls.
template <class Value, class Slot, class Sum, class Take>
__device__ __forceinline__ void for_each_quad(const ScatterJob &job, Take take) {
    bool saw_stray = false;
    for (int64_t number = first_item(); number - threadIdx.x % WARP < job.quads; number += item_stride()) {
        Quad<Slot, Sum> quad;
        load_quad<Value>(job, number, quad, saw_stray);
        if (job.task.reduction == REDUCE_SUB)
            for (Sum &value : quad.value)
                value = negated(value);
        take(quad);
    }
    report_stray(job.stray_flag, saw_stray);
}

} // namespace kernels::cuda
