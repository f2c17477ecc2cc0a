// Reductions along rows, and densities. Neither uses atomics, so the order of their sums follows from the shape alone.
#include "common/summaries.hpp"
#include "launch.cuh"

namespace kernels::cuda {

namespace {

constexpr int THREADS = 256;

// A row is cut into parts, and a part goes to a team of neighbouring threads.
struct Rows {
    int64_t count, length, parts, part_length;
    int team_bits;

    Rows(int64_t rows, int64_t row_length, int64_t shortest_part) : count(rows), length(row_length), team_bits(0) {
        constexpr int64_t MOST_PARTS = 8192, LEAST_PER_THREAD = 4;
        part_length = shortest_part * divide_up(length, shortest_part * MOST_PARTS);
        parts = divide_up(length, part_length);
        while (1 << team_bits < THREADS && LEAST_PER_THREAD << team_bits < length)
            team_bits++;
    }

    [[nodiscard]] int64_t blocks() const { return divide_up<int64_t>(count * parts, THREADS >> team_bits); }
};

// Only the first thread of a team gets the whole.
template <class S> __device__ __forceinline__ typename S::Term join_team(typename S::Term term, int team) {
    __shared__ typename S::Term of_warp[THREADS / WARP];
    const int thread = static_cast<int>(threadIdx.x);
    for (int distance = min(team, WARP) / 2; distance > 0; distance /= 2)
        term = S::join(term, from_lane(term, (thread ^ distance) % WARP));
    if (team <= WARP)
        return term;
    if (thread % WARP == 0)
        of_warp[thread / WARP] = term;
    __syncthreads();
    for (int warp = 1; thread % team == 0 && warp < team / WARP; warp++)
        term = S::join(term, of_warp[thread / WARP + warp]);
    return term;
}

// Writes each part's term, or else each row's result.
template <class S>
__global__ void __launch_bounds__(THREADS)
    reduce_kernel(const Rows rows, const typename S::In *__restrict__ x, const typename S::In *__restrict__ x2,
                  typename S::Term *terms, typename S::Out *y) {
    using In = typename S::In;
    constexpr int64_t LOADS = (S::TAKES_TWO ? 32 : 64) / sizeof(In);
    const int team = 1 << rows.team_bits, member = static_cast<int>(threadIdx.x) & (team - 1);
    const int64_t item = first_item() >> rows.team_bits, row = rows.parts == 1 ? item : item / rows.parts;
    const int64_t first = (item - row * rows.parts) * rows.part_length;
    const int64_t start = row * rows.length + first;
    const int64_t end = row < rows.count ? start + min(rows.part_length, rows.length - first) : start;
    typename S::Term term = S::none();
    int64_t at = start + member;
    for (; at + (LOADS - 1) * team < end; at += LOADS * team) {
        In values[LOADS], others[LOADS];
#pragma unroll
        for (int64_t k = 0; k < LOADS; k++) {
            values[k] = x[at + k * team];
            others[k] = S::TAKES_TWO ? x2[at + k * team] : In{};
        }
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            term = S::join(term, S::term(values[k], others[k]));
    }
#pragma unroll 4
    for (; at < end; at += team)
        term = S::join(term, S::term(x[at], S::TAKES_TWO ? x2[at] : In{}));
    term = join_team<S>(term, team);
    if (member != 0 || row >= rows.count)
        return;
    if (terms)
        terms[item] = term;
    else
        y[row] = S::finish(term);
}

template <class S> gridd_status reduce_as(kernel_call *call, const reduce_task &task) {
    using In = typename S::In;
    using Term = typename S::Term;
    constexpr int64_t PART_BYTES = 64 << 10;
    const Rows rows(task.rows, task.length, PART_BYTES / sizeof(In));
    Term *terms = rows.parts > 1 ? scratch_for<Term>(call, task.rows * rows.parts) : nullptr;
    if (rows.parts > 1 && !terms)
        return call->error->status;
    auto *y = static_cast<typename S::Out *>(task.y);
    TRY(launch_known<reduce_kernel<S>>(call, "launching reduce", rows.blocks(), THREADS, 0, rows,
                                       static_cast<const In *>(task.x), static_cast<const In *>(task.x2), terms, y));
    if (!terms)
        return GRIDD_OK;
    const Rows parts(task.rows, rows.parts, rows.parts);
    return launch_known<reduce_kernel<OfParts<S>>>(call, "launching reduce", parts.blocks(), THREADS, 0, parts, terms,
                                                   terms, static_cast<Term *>(nullptr), y);
}

// A block takes `width` neighbouring points. Where that leaves threads over, they share out the batch.
template <class T> __global__ void __launch_bounds__(THREADS) density_kernel(const density_task task, int width) {
    using Real = RealOf<T>;
    constexpr int64_t LOADS = sizeof(T) == 16 ? 4 : 8;
    __shared__ double sums[THREADS];
    const int thread = static_cast<int>(threadIdx.x), slices = THREADS / width;
    const int64_t point = int64_t{blockIdx.x} * width + thread % width;
    const T *x = static_cast<const T *>(task.x) + point;
    const auto *weights = static_cast<const Real *>(task.weights);
    double sum = 0;
    for (int64_t first = thread / width; point < task.length && first < task.batch; first += LOADS * slices) {
        T values[LOADS];
        Real factors[LOADS];
#pragma unroll
        for (int64_t k = 0; k < LOADS; k++) {
            const int64_t grid = first + k * slices;
            values[k] = grid < task.batch ? load_once(x + grid * task.stride) : T{};
            factors[k] = grid < task.batch ? weights[grid] : 0;
        }
#pragma unroll
        for (int k = 0; k < LOADS; k++)
            sum += factors[k] * squared_modulus(converted<Wide<T>>(values[k]));
    }
    sums[thread] = sum;
    __syncthreads();
    if (thread >= width || point >= task.length)
        return;
    for (int other = thread + width; other < THREADS; other += width)
        sum += sums[other];
    if (task.y_in)
        sum += task.beta * static_cast<const Real *>(task.y_in)[point];
    static_cast<Real *>(task.y)[point] = static_cast<Real>(sum);
}

} // namespace

gridd_status reduce(kernel_call *call, const reduce_task *task) {
    return with_summary(*task, [&](auto summary) { return reduce_as<decltype(summary)>(call, *task); });
}

gridd_status density(kernel_call *call, const density_task *task) {
    constexpr int64_t NARROWEST = 4, LEAST_PER_THREAD = 16;
    const int64_t enough_blocks = int64_t{12} * call->stream->device->multiprocessors;
    int width = THREADS;
    while (width > NARROWEST && task->length / width < enough_blocks &&
           THREADS / width * LEAST_PER_THREAD < task->batch)
        width /= 2;
    return with_floating_type(task->dtype, [&](auto zero) {
        return launch_known<density_kernel<decltype(zero)>>(
            call, "launching density", divide_up<int64_t>(task->length, width), THREADS, 0, *task, width);
    });
}

} // namespace kernels::cuda
