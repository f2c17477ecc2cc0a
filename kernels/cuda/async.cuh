// Copies into shared memory that a thread need not wait for, and barriers there that only some warps wait on.
// All of it exists from sm_80 on.
#pragma once

#include "runtime.cuh"

namespace kernels::cuda {

__device__ __forceinline__ unsigned shared_address(const void *pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// The condition is part of the instruction, as the compiler would branch around each copy.
template <int BYTES> __device__ __forceinline__ void start_copy_if(int condition, unsigned to, const void *from) {
    if constexpr (BYTES == 16) // only this size can pass by the L1 cache
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::"r"(to),
                     "l"(from), "r"(condition));
    else
        asm volatile("{ .reg .pred p; setp.ne.s32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }" ::"r"(to),
                     "l"(from), "r"(condition), "n"(BYTES));
}

// Ends a group of copies, and waits until only the newest PENDING groups may still be on their way.
template <int PENDING> __device__ __forceinline__ void commit_copies_and_wait() {
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

// Brings global memory into the L2 cache.
__device__ __forceinline__ void prefetch(const void *from) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(from));
}

// Opens each time that a set number of warps have arrived. A waiter names the parity of the opening that it awaits.
struct WarpBarrier {
    uint64_t state;

    __device__ void init(int warps) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(warps) : "memory");
    }

    __device__ __forceinline__ void arrive() {
        __syncwarp();
        if (threadIdx.x % WARP == 0)
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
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
