// OpenBLAS's products for any element type, in Fortran's order. Callers share the work among their own threads, which
// suits tall, thin shapes better than the library's way.
#pragma once

#include "common/numbers.hpp"

#include <cblas.h>

namespace kernels::cpu {

// The OpenMP build keeps to the calling thread by itself. The other would start a team of its own for each of ours.
inline void keep_blas_on_one_thread() {
    [[maybe_unused]] static const bool done = [] {
        if (openblas_get_parallel() == OPENBLAS_THREAD)
            openblas_set_num_threads(1);
        return true;
    }();
}

template <class T> struct Matrix {
    T *data;
    int64_t pitch; // from one column to the next
};

// c[m, n] = alpha * op(a) b + beta * c, where op(a) is a[m, k] or the adjoint of a[k, m].
template <class T>
void multiply(bool adjoint, int64_t m, int64_t n, int64_t k, T alpha, Matrix<const T> a, Matrix<const T> b, T beta,
              Matrix<T> c) {
    keep_blas_on_one_thread();
    const auto call = [&](auto gemm, auto first, auto second) {
        gemm(CblasColMajor, adjoint ? CblasConjTrans : CblasNoTrans, CblasNoTrans, static_cast<blasint>(m),
             static_cast<blasint>(n), static_cast<blasint>(k), first, a.data, static_cast<blasint>(a.pitch), b.data,
             static_cast<blasint>(b.pitch), second, c.data, static_cast<blasint>(c.pitch));
    };
    if constexpr (std::is_same_v<T, float>)
        call(cblas_sgemm, alpha, beta);
    else if constexpr (std::is_same_v<T, double>)
        call(cblas_dgemm, alpha, beta);
    else
        call(sizeof(T) == 8 ? cblas_cgemm : cblas_zgemm, &alpha, &beta);
}

// The lower triangle of c[n, n] = adjoint(a) a, for a[k, n].
template <class T> void multiply_by_itself(int64_t n, int64_t k, Matrix<const T> a, Matrix<T> c) {
    keep_blas_on_one_thread();
    const auto call = [&](auto herk) {
        herk(CblasColMajor, CblasLower, CblasConjTrans, static_cast<blasint>(n), static_cast<blasint>(k), 1, a.data,
             static_cast<blasint>(a.pitch), 0, c.data, static_cast<blasint>(c.pitch));
    };
    if constexpr (std::is_same_v<T, float>)
        call(cblas_ssyrk);
    else if constexpr (std::is_same_v<T, double>)
        call(cblas_dsyrk);
    else if constexpr (sizeof(T) == 8)
        call(cblas_cherk);
    else
        call(cblas_zherk);
}

} // namespace kernels::cpu
