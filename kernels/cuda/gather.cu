// Reading through an index: gather, and the search for a point outside its grid.
#include "common/addressing.hpp"
#include "strays.cuh"
#include "words.cuh"

namespace kernels::cuda {

namespace {

constexpr int READS_IN_FLIGHT = 4;

// y[point] = x[cell], in rows of `width` words. Neighbouring threads take neighbouring words of y.
template <class T>
__global__ void gather_kernel(const __grid_constant__ index_map map, int64_t width, const T *__restrict__ x, T fill,
                              T *__restrict__ y, int *stray_flag) {
    const int64_t words = map.points * width;
    bool saw_stray = false;
    for (int64_t first = first_item(); first < words; first += READS_IN_FLIGHT * item_stride()) {
        T values[READS_IN_FLIGHT] = {};
#pragma unroll
        for (int k = 0; k < READS_IN_FLIGHT; k++) {
            const int64_t i = first + k * item_stride(), point = width == 1 ? i : i / width;
            if (i >= words)
                break;
            const int64_t cell = cell_of(map, point, map.out_of_range == OUT_OF_RANGE_WRAP);
            saw_stray |= cell == NO_CELL;
            values[k] = cell == NO_CELL ? fill : x[cell * width + (i - point * width)];
        }
#pragma unroll
        for (int k = 0; k < READS_IN_FLIGHT; k++)
            if (first + k * item_stride() < words)
                store_once(y + first + k * item_stride(), values[k]);
    }
    report_stray(stray_flag, saw_stray);
}

__global__ void find_stray_kernel(const __grid_constant__ index_map map, unsigned long long *first_stray) {
    int64_t found = INT64_MAX;
#pragma unroll READS_IN_FLIGHT
    for (int64_t point = first_item(); point < map.points; point += item_stride())
        if (cell_of(map, point, false) == NO_CELL && point < found)
            found = point;
    if (found != INT64_MAX)
        atomicMin(first_stray, static_cast<unsigned long long>(found));
}

} // namespace

gridd_status gather(kernel_call *call, const gather_task *task) {
    const size_t element_bytes = gridd_dtype_bytes(task->dtype), row_bytes = element_bytes * task->features;
    size_t word_bytes = call->level == KERNELS_PLAIN ? element_bytes : 16;
    while (word_bytes > element_bytes &&
           (row_bytes % word_bytes != 0 || !is_aligned(task->x, word_bytes) || !is_aligned(task->y, word_bytes)))
        word_bytes /= 2;
    unsigned char fill[16];
    for (size_t at = 0; at < sizeof fill; at += element_bytes)
        memcpy(fill + at, &task->fill, element_bytes);
    const auto width = static_cast<int64_t>(row_bytes / word_bytes);
    const int64_t blocks = striding_blocks(call, divide_up<int64_t>(task->map.points * width, READS_IN_FLIGHT));
    call->method = call->level == KERNELS_PLAIN ? "plain" : "direct";
    return watching_for_strays(call, task->map, [&](int *stray_flag) {
        return with_word(word_bytes, [&](auto word) {
            using T = decltype(word);
            return launch(call, "launching gather", gather_kernel<T>, blocks, STRIDING_THREADS, 0, task->map, width,
                          static_cast<const T *>(task->x), from_bits<T>(fill), static_cast<T *>(task->y), stray_flag);
        });
    });
}

gridd_status find_stray(kernel_call *call, const index_map *map, int64_t *point) {
    TRY(refuse_if_capturing(call));
    const stream &own = *call->stream;
    CUDA_TRY(call->error, cudaMemsetAsync(own.word, 0xff, sizeof *own.word, own.handle)); // stays -1 if there is none
    TRY(launch(call, "launching find_stray", find_stray_kernel, striding_blocks(call, map->points), STRIDING_THREADS, 0,
               *map, own.word));
    CUDA_TRY(call->error, cudaMemcpyAsync(point, own.word, sizeof *point, cudaMemcpyDeviceToHost, own.handle));
    return finish(call);
}

gridd_status load_gather(error *failure) {
    for (size_t bytes = 4; bytes <= 16; bytes *= 2)
        TRY(with_word(bytes, [&](auto word) { return load(gather_kernel<decltype(word)>, 0, failure); }));
    return load(find_stray_kernel, 0, failure);
}

} // namespace kernels::cuda
