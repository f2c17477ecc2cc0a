// Overlaps of up to 160 real bands, whose result the library's tiles would fit badly. Sums are in double precision.
// Threads: a block keeps the whole result in registers, and goes through its share of the grid. Bands are dealt out to
//          the warps in turn, so that all have the same share of a symmetric triangle.
// Result:  the blocks' partial sums are added in a fixed order.
#include "async.cuh"
#include "partial_sums.cuh"
#include "tensor_cores.cuh"

namespace kernels::cuda {

namespace {

// A pair of sums has 16 rows and 8 columns. The warps together cover a square, and each has up to SIDE of those a side.
constexpr int WARPS_DOWN = 2, WARPS_ACROSS = 4, THREADS = WARPS_DOWN * WARPS_ACROSS * WARP;
constexpr int SQUARE = 32, SIDE = 5, MOST_BANDS = SQUARE * SIDE;
constexpr int STAGES = 4, POINTS = 16; // of a stage
constexpr int PITCH = POINTS + 4;      // keeps the reads of a warp in different banks

template <class Real> using Rows = Real[MOST_BANDS][PITCH];

template <class Real> struct Stage {
    Rows<Real> x, x2;
};

// Calls `visit` with `number` as a constant, unless it is 0.
template <int MOST, class Visit> __device__ __forceinline__ void with_constant(int number, Visit visit) {
    if (number == MOST)
        visit(std::integral_constant<int, MOST>{});
    else if constexpr (MOST > 1)
        with_constant<MOST - 1>(number, visit);
}

// WIDTH numbers are copied at a time.
template <class Real, int WIDTH, bool SYMMETRIC> class Overlap {
public:
    __device__ __forceinline__ Overlap(const overlap_task &given, int64_t part_length, Stage<Real> *memory)
        : task(given), stages(memory), rows(static_cast<int>(given.rows)), columns(static_cast<int>(given.columns)),
          begin(blockIdx.x * part_length), length(static_cast<int>(min(part_length, given.length - begin))),
          first_row(warp() / WARPS_ACROSS * 16), first_column((warp() + first_row / 8) % WARPS_ACROSS * 8) {
    } // a scheduler gets a wide warp and a narrow one

    // Half of the warps start their copies before they multiply and half after, so the tensor cores are kept busy.
    __device__ __forceinline__ void run(Real *partial) {
        const bool copies_first = first_row == 0;
        for (int stage = 0; stage < STAGES - 1; stage++)
            start(stage);
#pragma unroll 1
        for (int stage = 0; stage * POINTS < length; stage++) {
            await_all_but_last_groups<STAGES - 2>();
            __syncthreads();
            if (copies_first)
                start(stage + STAGES - 1);
            add_stage(stages[stage % STAGES]);
            if (!copies_first)
                start(stage + STAGES - 1);
        }
        store(partial + int64_t{blockIdx.x} * rows * columns);
    }

private:
    const overlap_task &task;
    Stage<Real> *stages;
    const int rows, columns;
    const int64_t begin;
    const int length, first_row, first_column;
    SumPair sums[SIDE][SIDE];

    // Points beyond the part become zeros. Rows beyond the bands keep what they held, and reach no sum that is stored.
    __device__ __forceinline__ void start_rows(Rows<Real> &to, const void *array, int bands, int first) const {
        constexpr int PER_ROW = POINTS / WIDTH, STEP = THREADS / PER_ROW, BYTES = sizeof(Real);
        const int row = static_cast<int>(threadIdx.x) / PER_ROW,
                  point = static_cast<int>(threadIdx.x) % PER_ROW * WIDTH;
        const int wanted = min(max(length - first - point, 0), WIDTH);
        const Real *from = static_cast<const Real *>(array) + row * task.stride + (wanted ? begin + first + point : 0);
#pragma unroll
        for (int k = 0; k * STEP < MOST_BANDS; k++, from += STEP * task.stride)
            start_copy_if<WIDTH * BYTES>(row + k * STEP < bands, &to[row + k * STEP][point], from, wanted * BYTES);
    }

    __device__ __forceinline__ void start(int stage) const {
        if (stage * POINTS < length) {
            start_rows(stages[stage % STAGES].x, task.x, rows, stage * POINTS);
            if (!SYMMETRIC)
                start_rows(stages[stage % STAGES].x2, task.x2, columns, stage * POINTS);
        }
        close_group_of_copies();
    }

    // Each shape has a loop of its own, as a product that a predicate leaves out takes its time all the same.
    __device__ __forceinline__ void add_stage(const Stage<Real> &stage) {
        with_constant<SIDE>(divide_up(rows - first_row, SQUARE), [&](auto down) {
            with_constant<SIDE>(divide_up(columns - first_column, SQUARE), [&](auto across) {
#pragma unroll 1
                for (int step = 0; step < POINTS / 4; step++)
                    add_step<decltype(down)::value, decltype(across)::value>(stage, 4 * step + lane() % 4);
            });
        });
    }

    template <int DOWN, int ACROSS> __device__ __forceinline__ void add_step(const Stage<Real> &stage, int point) {
        double right[ACROSS];
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            right[j] = (SYMMETRIC ? stage.x : stage.x2)[first_column + j * SQUARE + lane() / 4][point];
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            const int row = first_row + i * SQUARE + lane() / 4;
            const double upper = stage.x[row][point], lower = stage.x[row + 8][point];
#pragma unroll
            for (int j = 0; j < ACROSS; j++)
                if (!SYMMETRIC || j <= i)
                    sums[i][j].add(upper, lower, right[j]);
        }
    }

    __device__ __forceinline__ void store(Real *to) const {
#pragma unroll
        for (int n = 0; n < SIDE * SIDE * 4; n++) {
            const int i = n / 4 / SIDE, j = n / 4 % SIDE, half = n / 2 % 2, k = n % 2;
            const int row = first_row + i * SQUARE + half * 8 + lane() / 4;
            const int column = first_column + j * SQUARE + 2 * (lane() % 4) + k;
            if ((!SYMMETRIC || j <= i) && row < rows && column < columns)
                to[column * rows + row] = static_cast<Real>(sums[i][j].of[half][k]);
        }
    }
};

template <class Real, int WIDTH, bool SYMMETRIC>
__global__ void __launch_bounds__(THREADS, 1)
    overlap_kernel(const __grid_constant__ overlap_task task, int64_t part_length, Real *partial) {
    extern __shared__ uint4 shared[];
    Overlap<Real, WIDTH, SYMMETRIC>(task, part_length, reinterpret_cast<Stage<Real> *>(shared)).run(partial);
}

template <class Real, int WIDTH, bool SYMMETRIC> gridd_status overlap_as(kernel_call *call, const overlap_task &task) {
    constexpr int64_t SHORTEST_PART = 128;
    constexpr auto kernel = overlap_kernel<Real, WIDTH, SYMMETRIC>;
    const int64_t most_parts = call->stream->device->multiprocessors;
    const int64_t part_length = std::max(SHORTEST_PART, divide_up(task.length, most_parts * POINTS) * POINTS);
    const int64_t parts = divide_up(task.length, part_length);
    auto *partial = scratch_for<Real>(call, parts * task.rows * task.columns);
    if (!partial)
        return call->error->status;
    TRY(launch_known<kernel>(call, "launching overlap", parts, THREADS, STAGES * sizeof(Stage<Real>), task, part_length,
                             partial));
    return add_many_parts(call, PartialSums<Real>(task, partial, parts));
}

template <class Real> gridd_status overlap_of(kernel_call *call, const overlap_task &task) {
    constexpr int WIDEST = Pack<Real>::SIZE;
    if (task.stride % WIDEST == 0 && is_aligned(task.x, 16) && is_aligned(task.x2, 16))
        return task.x2 ? overlap_as<Real, WIDEST, false>(call, task) : overlap_as<Real, WIDEST, true>(call, task);
    return task.x2 ? overlap_as<Real, 1, false>(call, task) : overlap_as<Real, 1, true>(call, task);
}

} // namespace

gridd_status overlap_on_tensor_cores(kernel_call *call, const overlap_task &task, bool *ran) {
    *ran = !dtype_is_complex(task.dtype) && std::max(task.rows, task.columns) <= MOST_BANDS &&
           STAGES * sizeof(Stage<double>) <= static_cast<size_t>(call->stream->device->shared_bytes);
    if (!*ran)
        return GRIDD_OK;
    call->method = "in registers";
    return task.dtype == GRIDD_F32 ? overlap_of<float>(call, task) : overlap_of<double>(call, task);
}

} // namespace kernels::cuda
