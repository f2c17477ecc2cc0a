// The sums that make a gradient, over stored frames of a wave and of its adjoint.
#include "common/divisor.hpp"
#include "waves.cuh"

namespace kernels::cuda {
namespace {

constexpr int CORRELATING_THREADS = 256;

struct Correlation {
    wave_layout field;
    int64_t frame, first_item, end_item;
    wave_correlate_task task;
    Divisor rows, columns;
    int cell_bits; // of a block. Where it has more threads, they share out the shots, and add up in a fixed order
};

template <class Real> __device__ double2 correlate_cell(const Correlation &work, int64_t first, int64_t stride) {
    const int64_t frame = work.frame;
    double2 sums{};
    for (int64_t start = first; start < frame; start += stride) {
        const Real *forward = static_cast<const Real *>(work.task.forward) + start;
        const Real *adjoint = static_cast<const Real *>(work.task.adjoint) + start;
        Real before = *forward, changes = 0, means = 0;
#pragma unroll 8
        for (int64_t step = 0; step < work.task.steps; step++) {
            const Real after = forward[(step + 1) * frame], weight = adjoint[step * frame];
            changes += weight * (after - before);
            means += weight * (after + before);
            before = after;
        }
        sums.x += changes;
        sums.y += means;
    }
    return sums;
}

template <class Real>
__global__ void __launch_bounds__(CORRELATING_THREADS) correlate_kernel(const __grid_constant__ Correlation work) {
    __shared__ double2 parts[CORRELATING_THREADS];
    const int cells = 1 << work.cell_bits, thread = static_cast<int>(threadIdx.x);
    const int64_t item = work.first_item + int64_t{blockIdx.x} * cells + (thread & (cells - 1));
    const Division column = work.columns.divide(item), row = work.rows.divide(column.quotient);
    const int64_t at[3] = {row.quotient, row.remainder, column.remainder}, cell = waves::cell_in(work.field, at);
    if (item < work.end_item)
        parts[thread] = correlate_cell<Real>(work, cell + (thread >> work.cell_bits) * work.field.size,
                                             (CORRELATING_THREADS >> work.cell_bits) * work.field.size);
    __syncthreads();
    if (item >= work.end_item || thread >= cells)
        return;
    double2 sums{};
    for (int part = thread; part < CORRELATING_THREADS; part += cells)
        sums = {sums.x + parts[part].x, sums.y + parts[part].y};
    work.task.sums[cell] += sums.x;
    work.task.sums[work.field.size + cell] += sums.y;
}

} // namespace

gridd_status correlate(kernel_call *call, const wave_grid *grid, const wave_correlate_task *task, wave_range range) {
    constexpr int MOST_CELL_BITS = 8, LEAST_CELL_BITS = 4;
    constexpr int64_t ENOUGH_THREADS = 1 << 17;
    const int64_t columns = grid->axis[WAVE_X].cells, items = range.count * columns;
    int sharing_bits = 0;
    while (sharing_bits < MOST_CELL_BITS - LEAST_CELL_BITS && grid->field.size << sharing_bits < ENOUGH_THREADS &&
           grid->field.size << (sharing_bits + 1) <= grid->frame_size)
        sharing_bits++;
    const Correlation work{grid->field,
                           grid->frame_size,
                           range.first * columns,
                           range.first * columns + items,
                           *task,
                           Divisor(grid->axis[WAVE_Y].cells),
                           Divisor(columns),
                           MOST_CELL_BITS - sharing_bits};
    return waves::with_real(grid, [&](auto zero) {
        return launch_known<correlate_kernel<decltype(zero)>>(
            call, "launching maxwell", divide_up(items, int64_t{1} << work.cell_bits), CORRELATING_THREADS, 0, work);
    });
}

} // namespace kernels::cuda
