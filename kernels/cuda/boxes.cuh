// What project and expand share. Both multiply on the tensor cores in double precision, whatever the data's type.
#pragma once

#include "common/boxes.hpp"
#include "launch.cuh"

namespace kernels::cuda {

// A warp takes this many sets of 8 bands.
template <class T> constexpr int OCTETS = is_complex<T> ? 2 : 4;

// A warp's sums: for each set of bands an 8 by 8 matrix, of which a lane holds two neighbours in row `lane / 4`.
template <class T> struct BandSums {
    double of[4][2] = {}; // four sets, or the two parts of two

    // To each adds the product of its 8 by 4 matrix and a real 4 by 8 one. A lane brings the entries
    // [lane / 4][lane % 4] of the former and [lane % 4][lane / 4] of the latter.
    __device__ __forceinline__ void add_products(const Wide<T> (&left)[OCTETS<T>], double right) {
#pragma unroll
        for (int pair = 0; pair < 2; pair++) {
            if constexpr (is_complex<T>)
                add_two(of[2 * pair], of[2 * pair + 1], left[pair].re, left[pair].im, right);
            else
                add_two(of[2 * pair], of[2 * pair + 1], left[2 * pair], left[2 * pair + 1], right);
        }
    }

    // The entry in column 2 * (lane % 4) + k.
    [[nodiscard]] __device__ __forceinline__ Wide<T> entry(int set, int k) const {
        if constexpr (is_complex<T>)
            return {of[2 * set][k], of[2 * set + 1][k]};
        else
            return of[set][k];
    }

private:
    static __device__ __forceinline__ void add_two(double (&first)[2], double (&second)[2], double a, double b,
                                                   double right) {
#if __CUDA_ARCH__ >= 900
        asm volatile(
            "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(first[0]), "+d"(first[1]), "+d"(second[0]), "+d"(second[1])
            : "d"(a), "d"(b), "d"(right));
#else
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
                     "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
                     : "+d"(first[0]), "+d"(first[1]), "+d"(second[0]), "+d"(second[1])
                     : "d"(a), "d"(b), "d"(right));
#endif
    }
};

// A copy of host memory in the call's scratch.
template <class T> gridd_status upload_list(kernel_call *call, const T *host, int64_t count, const T **copy) {
    T *memory = scratch_for<T>(call, std::max<int64_t>(count, 1));
    *copy = memory;
    if (!memory)
        return call->error->status;
    return count == 0 ? GRIDD_OK : call->stream->device->calls->upload(call, memory, host, count * sizeof(T));
}

} // namespace kernels::cuda
