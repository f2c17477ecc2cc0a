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
    __stcs(reinterpret_cast<Word<sizeof(T)> *>(to), from_bits<Word<sizeof(T)>>(value));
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

// The first `count` elements at `from`, which are all or none if `aligned`.
// Stored is T, or its real type, which then lands in the real parts.
template <class T, class Stored>
__device__ __forceinline__ Pack<T> load_elements(const Stored *from, int count, bool aligned) {
    if constexpr (std::is_same_v<T, Stored>)
        if (aligned)
            return count > 0 ? load_pack(reinterpret_cast<const Pack<T> *>(from)) : Pack<T>{};
    Pack<T> pack{};
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++) {
        if constexpr (std::is_same_v<T, Stored>)
            pack.at[i] = i < count ? from[i] : T{};
        else
            pack.at[i].re = i < count ? from[i] : 0;
    }
    return pack;
}

template <class T> __device__ __forceinline__ void store_elements(T *to, const Pack<T> &pack, int count, bool aligned) {
    if (aligned) {
        if (count > 0)
            store_once(reinterpret_cast<Pack<T> *>(to), pack);
        return;
    }
#pragma unroll
    for (int i = 0; i < Pack<T>::SIZE; i++)
        if (i < count)
            store_once(to + i, pack.at[i]);
}

} // namespace kernels::cuda
