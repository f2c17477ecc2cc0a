// What project and expand share. Both multiply on the tensor cores in double precision, whatever the data's type.
#pragma once

#include "common/boxes.hpp"
#include "tensor_cores.cuh"

namespace kernels::cuda {

// A warp takes this many sets of 8 bands.
template <class T> constexpr int OCTETS = is_complex<T> ? 2 : 4;

// A warp's sums: an 8 by 8 matrix for each set of bands.
template <class T> struct BandSums {
    SumPair pairs[2]; // four sets, or the two parts of two

    __device__ __forceinline__ void add_products(const Wide<T> (&left)[OCTETS<T>], double right) {
#pragma unroll
        for (int pair = 0; pair < 2; pair++) {
            if constexpr (is_complex<T>)
                pairs[pair].add(left[pair].re, left[pair].im, right);
            else
                pairs[pair].add(left[2 * pair], left[2 * pair + 1], right);
        }
    }

    [[nodiscard]] __device__ __forceinline__ Wide<T> entry(int set, int k) const {
        if constexpr (is_complex<T>)
            return pairs[set].as_complex(k);
        else
            return pairs[set / 2].of[set % 2][k];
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
