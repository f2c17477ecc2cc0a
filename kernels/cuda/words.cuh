// Any element, or several, moved as one machine word.
#pragma once

#include "runtime.cuh"

namespace kernels::cuda {

template <size_t BYTES>
using Word = std::conditional_t<BYTES == 4, unsigned, std::conditional_t<BYTES == 8, unsigned long long, uint4>>;

// Calls `visit` with a zero word of 4, 8 or 16 bytes.
template <class Visit> gridd_status with_word(size_t bytes, Visit visit) {
    if (bytes == 4)
        return visit(Word<4>{});
    return bytes == 8 ? visit(Word<8>{}) : visit(Word<16>{});
}

inline bool is_aligned(const void *pointer, size_t bytes) {
    return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

// For data that is touched once, and should not push anything else out of the L2 cache.
template <class T> __device__ __forceinline__ T load_once(const T *from) {
    return from_bits<T>(__ldcs(reinterpret_cast<const Word<sizeof(T)> *>(from)));
}

template <class T> __device__ __forceinline__ void store_once(T *to, T value) {
#ifdef PLAINST
    *reinterpret_cast<Word<sizeof(T)> *>(to) = from_bits<Word<sizeof(T)>>(value);
#else
    __stcs(reinterpret_cast<Word<sizeof(T)> *>(to), from_bits<Word<sizeof(T)>>(value));
#endif
}

template <class T> __device__ __forceinline__ bool same_bits(T a, T b) {
    if constexpr (sizeof(T) == 16)
        return same_bits(a.re, b.re) && same_bits(a.im, b.im);
    else
        return from_bits<Word<sizeof(T)>>(a) == from_bits<Word<sizeof(T)>>(b);
}

// 16 bytes of neighbouring elements: the widest access that a thread has.
template <class T> struct alignas(16) Pack {
    static constexpr int SIZE = 16 / sizeof(T);
    T at[SIZE];
};

// As one load, even if only a part is used.
template <class T> __device__ __forceinline__ Pack<T> load_pack(const Pack<T> *from) {
    const uint4 bits = *reinterpret_cast<const uint4 *>(from);
    return from_bits<Pack<T>>(bits);
}

} // namespace kernels::cuda
