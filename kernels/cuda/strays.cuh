// How a kernel that meets an index out of range makes its primitive return GRIDD_ERANGE.
#pragma once

#include "runtime.cuh"

namespace kernels::cuda {

// Runs launches(flag). The flag is null, and nothing waits, unless the map's rule makes a stray point an error.
template <class Launches> gridd_status watching_for_strays(kernel_call *call, const index_map &map, Launches launches) {
    if (map.out_of_range != OUT_OF_RANGE_ERROR)
        return launches(static_cast<int *>(nullptr));
    TRY(refuse_if_capturing(call));
    int *flag = call->stream->saw_stray;
    *flag = 0;
    TRY(launches(flag));
    TRY(finish(call));
    return *flag ? FAIL(call->error, GRIDD_ERANGE, "an index is out of range") : GRIDD_OK;
}

// Once for each thread, at its end: the flag is across the bus.
__device__ inline void report_stray(int *flag, bool saw_stray) {
    if (saw_stray && flag)
        *flag = 1;
}

} // namespace kernels::cuda
