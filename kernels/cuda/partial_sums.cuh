// The sum of a part from each multiprocessor. One thread for each element would wait for its loads many times over, so
// a block's warps share out the parts, and add up in a fixed order.
#pragma once

#include "common/partial_sums.hpp"
#include "launch.cuh"

namespace kernels::cuda {

constexpr int SUMMING_WARPS = 8;

template <class T>
__global__ void __launch_bounds__(SUMMING_WARPS *WARP) many_parts_kernel(const __grid_constant__ PartialSums<T> sums) {
    __shared__ Wide<T> of_warps[SUMMING_WARPS][WARP];
    const int64_t at = int64_t{blockIdx.x} * WARP + lane();
    const int own = warp();
    const bool is_wanted = at < sums.rows * sums.columns && sums.is_wanted(at);
    follow_earlier_kernel();
    of_warps[own][lane()] = is_wanted ? sums.sum_of_parts(at, own, SUMMING_WARPS) : Wide<T>{};
    __syncthreads();
    if (own > 0 || !is_wanted)
        return;
    Wide<T> sum{};
    for (const auto &of_warp : of_warps)
        sum = sum + of_warp[lane()];
    sums.finish(at, sum);
}

template <class T> gridd_status add_many_parts(kernel_call *call, const PartialSums<T> &sums) {
    return launch_known<many_parts_kernel<T>, true>(
        call, "launching overlap", divide_up<int64_t>(sums.rows * sums.columns, WARP), SUMMING_WARPS * WARP, 0, sums);
}

} // namespace kernels::cuda
