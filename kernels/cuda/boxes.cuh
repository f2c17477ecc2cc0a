// What project and expand share. Both multiply on the tensor cores in double precision, whatever the data's type, and
// feed them straight from global memory: the products are so small that staging would cost more than it saves.
#pragma once

#include "common/boxes.hpp"
#include "launch.cuh"

namespace kernels::cuda {

// A warp's 8 by 8 matrix of sums, with a row for each band. A lane holds two neighbours in row `lane / 4`.
template <class T> struct Sums8x8 {
    static constexpr int PARTS = is_complex<T> ? 2 : 1;
    double of[PARTS][2] = {};

    // Adds the product of an 8 by 4 matrix and a real 4 by 8 one. A lane brings the entries [lane / 4][lane % 4] of the
    // first and [lane % 4][lane / 4] of the second.
    __device__ __forceinline__ void add_product(Wide<T> left, double right) {
        if constexpr (is_complex<T>) {
            add_part(of[0], left.re, right);
            add_part(of[1], left.im, right);
        } else {
            add_part(of[0], left, right);
        }
    }

    // The entry in column 2 * (lane % 4) + k.
    [[nodiscard]] __device__ __forceinline__ Wide<T> entry(int k) const {
        if constexpr (is_complex<T>)
            return {of[0][k], of[1][k]};
        else
            return of[0][k];
    }

private:
    static __device__ __forceinline__ void add_part(double (&sums)[2], double left, double right) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(sums[0]), "+d"(sums[1])
                     : "d"(left), "d"(right));
    }
};

// A warp takes this many sets of 8 bands.
template <class T> constexpr int OCTETS = is_complex<T> ? 2 : 4;

// A copy of host memory in the call's scratch.
template <class T> gridd_status upload_list(kernel_call *call, const T *host, int64_t count, const T **copy) {
    T *memory = scratch_for<T>(call, std::max<int64_t>(count, 1));
    *copy = memory;
    if (!memory)
        return call->error->status;
    return count == 0 ? GRIDD_OK : call->stream->device->calls->upload(call, memory, host, count * sizeof(T));
}

} // namespace kernels::cuda
