// Copies of rows, which are too short and too many for a call of memcpy each. Sizes are multiples of 4 bytes.
#pragma once

#include "vectors.hpp"

#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace kernels::cpu {

template <int BYTES> INLINED inline void copy_vector(char *to, const char *from) {
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias that depends on a parameter
    typedef int32_t Vector __attribute__((vector_size(BYTES), aligned(4), may_alias));
    *reinterpret_cast<Vector *>(to) = *reinterpret_cast<const Vector *>(from);
}

template <int BYTES> INLINED inline void copy_row(void *destination, const void *source, int64_t bytes) {
    auto *to = static_cast<char *>(destination);
    const auto *from = static_cast<const char *>(source);
    if (bytes >= BYTES) {
        for (int64_t done = 0; done < bytes - BYTES; done += BYTES)
            copy_vector<BYTES>(to + done, from + done);
        copy_vector<BYTES>(to + bytes - BYTES, from + bytes - BYTES);
    } else if constexpr (BYTES > 4) {
        copy_row<BYTES / 2>(to, from, bytes);
    }
}

template <int BYTES, class T>
INLINED inline void copy_rows(T *to, int64_t to_pitch, const T *from, int64_t from_pitch, int64_t height,
                              int64_t width) {
    for (int64_t row = 0; row < height; row++)
        copy_row<BYTES>(to + row * to_pitch, from + row * from_pitch, width * int64_t{sizeof(T)});
}

// Writes past the caches, which saves reading the destination. Other threads see it after end_streaming().
INLINED inline void stream_row(void *destination, const void *source, int64_t bytes) {
#ifdef __x86_64__
    auto *to = static_cast<char *>(destination);
    const auto *from = static_cast<const char *>(source);
    int64_t done = 0;
    const auto stream_word = [&]() INLINED {
        int word = 0;
        memcpy(&word, from + done, sizeof word);
        _mm_stream_si32(reinterpret_cast<int *>(to + done), word);
    };
    for (; done < bytes && reinterpret_cast<uintptr_t>(to + done) % 16 != 0; done += 4)
        stream_word();
#pragma GCC unroll 4
    for (; done + 16 <= bytes; done += 16)
        _mm_stream_si128(reinterpret_cast<__m128i *>(to + done),
                         _mm_loadu_si128(reinterpret_cast<const __m128i *>(from + done)));
    for (; done < bytes; done += 4)
        stream_word();
#else
    copy_row<16>(destination, source, bytes);
#endif
}

inline void end_streaming() {
#ifdef __x86_64__
    _mm_sfence();
#endif
}

} // namespace kernels::cpu
