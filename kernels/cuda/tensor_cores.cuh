// The tensor cores' product in double precision.
#pragma once

#include "launch.cuh"

namespace kernels::cuda {

// A warp's two 8 by 8 matrices of sums. A lane holds the entries [lane / 4][2 * (lane % 4) + k] of both.
struct SumPair {
    double of[2][2] = {};

    // Adds the products of two 8 by 4 matrices with one 4 by 8 matrix. A lane brings the entries [lane / 4][lane % 4]
    // of the former, and [lane % 4][lane / 4] of the latter.
    __device__ __forceinline__ void add(double first, double second, double right) {
#if __CUDA_ARCH__ >= 900 // where two of the smaller instruction take twice as long
        asm volatile(
            "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
#else
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
                     "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
#endif
            : "+d"(of[0][0]), "+d"(of[0][1]), "+d"(of[1][0]), "+d"(of[1][1])
            : "d"(first), "d"(second), "d"(right));
    }

    // If the two are the parts of one complex matrix.
    [[nodiscard]] __device__ __forceinline__ Complex<double> as_complex(int k) const { return {of[0][k], of[1][k]}; }
};

// Each runs the task if its method suits it; `*ran` tells.
gridd_status overlap_of_few_bands(kernel_call *call, const overlap_task &task, bool *ran);
gridd_status overlap_on_tensor_cores(kernel_call *call, const overlap_task &task, bool *ran);
gridd_status rotate_on_tensor_cores(kernel_call *call, const rotate_task &task, bool *ran);

} // namespace kernels::cuda
