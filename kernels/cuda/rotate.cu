// Rotations of up to about 200 bands in double precision, whose matrix the library's tiles would fit badly.
// Threads: a block keeps some rows of the matrix in shared memory for good. Each warp then takes stretches of the grid
//          by itself, four bands in a step. A lane copies just what it will bring to the tensor cores, some steps
//          ahead, so warps never wait for each other.
#include "async.cuh"
#include "tensor_cores.cuh"

namespace kernels::cuda {

namespace {

constexpr int WARPS = 8, THREADS = WARPS * WARP, MOST_OCTETS = 9;
constexpr int SLOTS = 6; // in the ring of each lane

struct Strips {
    int count, rows; // of the matrix, and of each
    int pitch;       // in shared memory; it keeps the reads of a warp in different banks
    int blocks_each;
};

template <class T> constexpr int POINTS = is_complex<T> ? 16 : 32; // of a stretch
template <class T> constexpr int OWN = POINTS<T> / 8;              // of those, for a lane
template <class T> using Ring = T[SLOTS][OWN<T>][THREADS];

// One lane's values of x, through all the warp's stretches.
template <class T> class Feed {
public:
    __device__ __forceinline__ Feed(const rotate_task &given, Ring<T> &memory, int64_t first_point, int64_t onward)
        : task(given), ring(memory), point(first_point + lane() / 4), stride(onward) {
        begin_stretch();
#pragma unroll 1
        for (int ahead = 0; ahead < SLOTS - 1; ahead++)
            start_into(ahead);
    }

    __device__ __forceinline__ void take(T (&x)[OWN<T>]) {
        await_all_but_last_groups<SLOTS - 2>();
#pragma unroll
        for (int i = 0; i < OWN<T>; i++)
            x[i] = ring[slot][i][threadIdx.x];
        start_into(slot == 0 ? SLOTS - 1 : slot - 1);
        slot = slot == SLOTS - 1 ? 0 : slot + 1;
    }

private:
    const rotate_task &task;
    Ring<T> &ring;
    int64_t point;
    const int64_t stride;
    const T *from = nullptr;
    int slot = 0, columns_left = 0, points_left = 0;

    __device__ __forceinline__ void begin_stretch() {
        from = static_cast<const T *>(task.x) + lane() % 4 * task.stride + point;
        columns_left = static_cast<int>(task.columns);
        points_left = static_cast<int>(max(min(task.length - point, int64_t{POINTS<T>}), int64_t{0}));
    }

    // What lies beyond the bands or the grid is not read, and becomes 0.
    __device__ __forceinline__ void start_into(int target) {
#pragma unroll
        for (int i = 0; i < OWN<T>; i++)
            start_copy_if<sizeof(T)>(1, &ring[target][i][threadIdx.x], from + 8 * i,
                                     lane() % 4 < columns_left && 8 * i < points_left ? sizeof(T) : 0);
        close_group_of_copies();
        from += 4 * task.stride;
        columns_left -= 4;
        if (columns_left <= 0) {
            point += stride;
            begin_stretch();
        }
    }
};

template <class T, int OCTETS> class Rotation {
public:
    __device__ __forceinline__ Rotation(const rotate_task &given, const Strips &strips, const T *matrix, int first)
        : task(given), pitch(strips.pitch), first_row(first),
          end_row(min(first + strips.rows, static_cast<int>(given.rows))),
          weights(matrix + lane() / 4 * strips.pitch + lane() % 4) {}

    __device__ __forceinline__ void write(int64_t first_point, Feed<T> &feed) {
        const int64_t point = first_point + lane() / 4;
        const int points_left = static_cast<int>(min(task.length - point, int64_t{POINTS<T>}));
        SumPair sums[2][OCTETS];
#pragma unroll 1
        for (int column = 0; column < static_cast<int>(task.columns); column += 4) {
            T x[OWN<T>];
            feed.take(x);
            add_step(x, weights + column, sums);
        }
        if (task.beta.re != 0 || task.beta.im != 0)
            store<true>(sums, point, points_left);
        else
            store<false>(sums, point, points_left);
    }

private:
    const rotate_task &task;
    const int pitch, first_row, end_row;
    const T *weights;

    // The pairs of sums are two sets of real points, or the parts of one complex set.
    __device__ __forceinline__ void add_step(const T (&x)[OWN<T>], const T *column, SumPair (&sums)[2][OCTETS]) const {
#pragma unroll
        for (int j = 0; j < OCTETS; j++) {
            const int row = 8 * j * pitch;
            const T weight = column[row];
            if constexpr (is_complex<T>) {
                sums[0][j].add(x[0].re, x[0].im, weight.re);
                sums[1][j].add(x[1].re, x[1].im, weight.re);
                sums[0][j].add(-x[0].im, x[0].re, weight.im);
                sums[1][j].add(-x[1].im, x[1].re, weight.im);
            } else {
                sums[0][j].add(x[0], x[1], weight);
                sums[1][j].add(x[2], x[3], weight);
            }
        }
    }

    template <bool ACCUMULATES>
    __device__ __forceinline__ void store(const SumPair (&sums)[2][OCTETS], int64_t point, int points_left) const {
        const int row = first_row + 2 * (lane() % 4);
        T *to = static_cast<T *>(task.y) + row * task.stride + point;
#pragma unroll
        for (int j = 0; j < OCTETS; j++, to += 8 * task.stride) {
            const auto exists = [&](int k, int i) { return row + 8 * j + k < end_row && 8 * i < points_left; };
            T old[2][OWN<T>];
#pragma unroll
            for (int n = 0; ACCUMULATES && n < 2 * OWN<T>; n++)
                old[n / OWN<T>][n % OWN<T>] =
                    exists(n / OWN<T>, n % OWN<T>) ? to[n / OWN<T> * task.stride + 8 * (n % OWN<T>)] : T{};
#pragma unroll
            for (int n = 0; n < 2 * OWN<T>; n++) {
                const int k = n / OWN<T>, i = n % OWN<T>;
                T sum;
                if constexpr (is_complex<T>)
                    sum = sums[i][j].as_complex(k);
                else
                    sum = sums[i / 2][j].of[i % 2][k];
                if (exists(k, i))
                    store_once(to + k * task.stride + 8 * i,
                               ACCUMULATES ? sum + narrow<T>(task.beta) * old[k][i] : sum);
            }
        }
    }
};

template <class T, int OCTETS>
__global__ void __launch_bounds__(THREADS, 1)
    rotate_kernel(const __grid_constant__ rotate_task task, const __grid_constant__ Strips strips) {
    extern __shared__ uint4 shared[];
    auto *ring = reinterpret_cast<Ring<T> *>(shared);
    T *matrix = reinterpret_cast<T *>(ring + 1);
    const int block = static_cast<int>(blockIdx.x), first_row = block % strips.count * strips.rows;
    const int columns = static_cast<int>(task.columns);
    for (int row = warp(); row < 8 * OCTETS; row += WARPS) {
        const T *from = static_cast<const T *>(task.matrix) + min(int64_t{first_row + row}, task.rows - 1) * columns;
        for (int column = lane(); column < strips.pitch; column += WARP)
            start_copy_if<sizeof(T)>(1, matrix + row * strips.pitch + column, from + min(column, columns - 1),
                                     column < columns ? sizeof(T) : 0);
    }
    close_group_of_copies();
    const int64_t stride = int64_t{POINTS<T>} * WARPS * strips.blocks_each;
    const int64_t first_point = int64_t{POINTS<T>} * (warp() * strips.blocks_each + block / strips.count);
    Feed<T> feed(task, *ring, first_point, stride);
    await_all_but_last_groups<SLOTS - 1>();
    __syncthreads();
    if (task.alpha.re != 1 || task.alpha.im != 0) {
        for (int i = static_cast<int>(threadIdx.x); i < 8 * OCTETS * strips.pitch; i += THREADS)
            matrix[i] = narrow<T>(task.alpha) * matrix[i];
        __syncthreads();
    }
    Rotation<T, OCTETS> rotation(task, strips, matrix, first_row);
    for (int64_t point = first_point; point < task.length; point += stride)
        rotation.write(point, feed);
    await_own_copies();
}

template <class T> size_t shared_bytes(const Strips &strips) {
    return sizeof(Ring<T>) + sizeof(T) * 8 * divide_up(strips.rows, 8) * strips.pitch;
}

template <class T, int OCTETS = MOST_OCTETS>
gridd_status launch_rotation(kernel_call *call, const rotate_task &task, const Strips &strips) {
    if constexpr (OCTETS > 1)
        if (strips.rows <= 8 * (OCTETS - 1))
            return launch_rotation<T, OCTETS - 1>(call, task, strips);
    return launch_known<rotate_kernel<T, OCTETS>>(call, "launching rotate", int64_t{strips.count} * strips.blocks_each,
                                                  THREADS, shared_bytes<T>(strips), task, strips);
}

template <class T> gridd_status rotate_as(kernel_call *call, const rotate_task &task, bool *ran) {
    const Device &device = *call->stream->device;
    Strips strips{};
    strips.pitch = divide_up(static_cast<int>(task.columns) + 4, 8) * 8 - 4;
    strips.count = divide_up(static_cast<int>(task.rows), 8 * MOST_OCTETS);
    strips.rows = divide_up(static_cast<int>(task.rows), strips.count);
    if (shared_bytes<T>(strips) > static_cast<size_t>(device.shared_bytes))
        return GRIDD_OK;
    const int64_t stretches = divide_up<int64_t>(task.length, POINTS<T>);
    strips.blocks_each = static_cast<int>(std::clamp<int64_t>(device.multiprocessors / strips.count, 1, stretches));
    *ran = true;
    call->method = "strips";
    return launch_rotation<T>(call, task, strips);
}

} // namespace

gridd_status rotate_on_tensor_cores(kernel_call *call, const rotate_task &task, bool *ran) {
    constexpr int64_t MOST_BANDS = 216; // beyond that the library is faster
    if (task.rows > MOST_BANDS || task.columns > MOST_BANDS)
        return GRIDD_OK;
    return task.dtype == GRIDD_F64 ? rotate_as<double>(call, task, ran) : rotate_as<Complex<double>>(call, task, ran);
}

} // namespace kernels::cuda
