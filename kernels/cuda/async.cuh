// Copies into shared memory that a thread need not wait for, and the barriers there that tell when they have landed.
// All of it exists from sm_80 on. For stencils, the bulk copies of sm_90 measured no faster.
#pragma once

#include "runtime.cuh"

namespace kernels::cuda {

__device__ __forceinline__ unsigned shared_address(const void *pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Writes zeros, and reads nothing, if `source_bytes` is 0. The condition is part of the instruction, as the compiler
// would branch around each copy.
template <int BYTES>
__device__ __forceinline__ void start_copy_if(int condition, void *to, const void *from, int source_bytes) {
    if constexpr (BYTES == 16) // only this size can pass by the L1 cache
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16, %3; }" ::"r"(
                         shared_address(to)),
                     "l"(from), "r"(condition), "r"(source_bytes));
    else
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %4, %3; }" ::"r"(
                         shared_address(to)),
                     "l"(from), "r"(condition), "r"(source_bytes), "n"(BYTES));
}

__device__ __forceinline__ void await_own_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

__device__ __forceinline__ void close_group_of_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int GROUPS> __device__ __forceinline__ void await_all_but_last_groups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(GROUPS) : "memory");
}

// Brings global memory into the L2 cache.
__device__ __forceinline__ void prefetch(const void *from) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

// The same, into the L1 cache.
__device__ __forceinline__ void prefetch_near(const void *from) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(from));
}

// Opens each time that it has had a set number of arrivals. A waiter names the parity of the opening that it awaits.
struct Barrier {
    uint64_t state;

    __device__ void init(int arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
    }

    // One lane arriving for its whole warp is no faster, and compute-sanitizer takes that for a race.
    __device__ __forceinline__ void arrive() {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
    }

    // Counts as this thread's arrival once the copies that it has started are done.
    __device__ __forceinline__ void arrive_after_copies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(this)) : "memory");
    }

    __device__ __forceinline__ void wait(int parity) const {
#if __CUDA_ARCH__ >= 900
#define GRIDD_POLL "try_wait" // sleeps instead of spinning
#else
#define GRIDD_POLL "test_wait"
#endif
        asm volatile("{ .reg .pred open; again: mbarrier." GRIDD_POLL ".parity.shared.b64 open, [%0], %1;"
                     " @!open bra again; }" ::"r"(shared_address(this)),
                     "r"(parity)
                     : "memory");
#undef GRIDD_POLL
    }
};

} // namespace kernels::cuda
