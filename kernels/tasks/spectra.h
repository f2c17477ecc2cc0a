/* Fourier and sine transforms, and the division that solves an equation between them. */
#ifndef KERNELS_TASKS_SPECTRA_H
#define KERNELS_TASKS_SPECTRA_H

#include "values.h"

enum fft_kind { FFT_FORWARD, FFT_BACKWARD, FFT_FROM_REAL, FFT_TO_REAL };

/* Unscaled transforms over the last `axes` axes, of lengths `n`, whose other entries are 0 or 1; FFT_FORWARD and
 * FFT_FROM_REAL have exp(-i ...). Where one side is real, the other has n / 2 + 1 entries along the last axis. The
 * complex kinds may work in place. */
struct fft_task {
    enum fft_kind kind;
    gridd_dtype dtype; /* of the complex side */
    int axes;
    int64_t batch, n[3];
    /* For FFT_TO_REAL: x is known to be the spectrum of real data, and may be overwritten. Otherwise the result is
     * that of the spectrum's Hermitian part, as in NumPy. */
    bool consumes_x;
    const void *x;
    void *y;
};

/* y[k] = 2 * sum over j of x[j] * sin(pi (j + 1) (k + 1) / (n + 1)), in float64; twice gives 2 (n + 1) times x.
 * It takes [outer, n, inner] to [n, outer, inner], or back: so a grid's other axes end up together for an FFT. */
struct sine_task {
    int64_t outer, n, inner;
    bool to_front;
    const double *x;
    double *y;
};

enum { SYMBOL_MAX_LINES = 13, SYMBOL_MAX_DEGREE = 8 };

/* Entry i along an axis of a spectrum stands for the angle 2 pi (i + first) / period. */
struct spectrum_axis {
    int64_t extent, stride, first, period;
};

/* Divides `count` float64 or complex128 numbers by the symbol of a sum of differences along lines:
 *     sum over lines of weight * P(sin^2(offset . angles / 2)),   P(s) = sum over m from 1 of series[m - 1] * s^m
 * An entry whose angles are all 0 becomes 0. */
struct symbol_task {
    gridd_dtype dtype;
    int64_t count;
    struct spectrum_axis axes[3];
    int line_count, degree;
    int8_t offset[SYMBOL_MAX_LINES][3]; /* -1, 0 or 1 */
    double weight[SYMBOL_MAX_LINES];
    double series[SYMBOL_MAX_DEGREE];
    void *y;
};

#endif
