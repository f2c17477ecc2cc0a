// The copy engine of sm_90, which brings a box out of a stack of planes into shared memory for one instruction.
// What lies beyond a plane arrives as zeros.
#pragma once

#include "async.cuh"

#include <cuda.h>

namespace kernels::cuda {

// Sizes count elements. The first element's address, `pitch` and `size` come to multiples of 16 bytes.
struct Planes {
    const void *first;
    int64_t columns, rows, count, pitch, size;
};

// A kernel takes it within a __grid_constant__ parameter.
struct BoxSource {
    CUtensorMap map;

    template <class Real> gridd_status describe(kernel_call *call, const Planes &planes, int columns, int rows) {
        constexpr unsigned FIRST_DRIVER = 12000;
        static void *const encode = [] {
            void *function = nullptr;
            cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, FIRST_DRIVER, cudaEnableDefault);
            return function;
        }();
        const cuuint64_t extents[] = {static_cast<cuuint64_t>(planes.columns), static_cast<cuuint64_t>(planes.rows),
                                      static_cast<cuuint64_t>(planes.count)};
        const cuuint64_t strides[] = {planes.pitch * sizeof(Real), planes.size * sizeof(Real)};
        const cuuint32_t box[] = {static_cast<cuuint32_t>(columns), static_cast<cuuint32_t>(rows), 1};
        const cuuint32_t steps[] = {1, 1, 1};
        const CUresult result =
            !encode
                ? CUDA_ERROR_NOT_FOUND
                : reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
                      &map, sizeof(Real) == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 3,
                      const_cast<void *>(planes.first), extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
        return result == CUDA_SUCCESS ? GRIDD_OK
                                      : FAIL(call->error, GRIDD_EDEVICE, "cuTensorMapEncodeTiled failed with status %d",
                                             static_cast<int>(result));
    }
};

struct Box {
    const BoxSource &source;
    int column, row, plane;
};

#if __CUDA_ARCH__ >= 900
#define GRIDD_ON_SM90(instruction) instruction
#else
#define GRIDD_ON_SM90(instruction) "trap;"
#endif

// Counts as one arrival at the barrier, once the box's `bytes` have landed. `to` is aligned to 128 bytes.
__device__ __forceinline__ void start_copy(void *to, unsigned bytes, const Box &box, Barrier &landed) {
    asm volatile(GRIDD_ON_SM90("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;")::"r"(shared_address(&landed)),
                 "r"(bytes)
                 : "memory");
    asm volatile(GRIDD_ON_SM90("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                               " [%0], [%1, {%2, %3, %4}], [%5];")::"r"(shared_address(to)),
                 "l"(&box.source.map), "r"(box.column), "r"(box.row), "r"(box.plane), "r"(shared_address(&landed))
                 : "memory");
}

__device__ __forceinline__ void prefetch(const Box &box) {
    asm volatile(GRIDD_ON_SM90("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];")::"l"(&box.source.map),
                 "r"(box.column), "r"(box.row), "r"(box.plane));
}

// Between a thread's stores to shared memory and a copy that overwrites or uses them.
__device__ __forceinline__ void hand_over_to_copy_engine() {
    asm volatile(GRIDD_ON_SM90("fence.proxy.async.shared::cta;")::: "memory");
}

#undef GRIDD_ON_SM90

} // namespace kernels::cuda
