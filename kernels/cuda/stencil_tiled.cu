// Any compact stencil, with real or complex weights.
// Layout:  all 2 * reach + 1 planes that a point needs are in shared memory, and so are the terms.
// Threads: each takes four points of the tile, a block's width apart, so one read of a term serves four.
#include "loader.cuh"

namespace kernels::cuda {

namespace {

constexpr int MAX_REACH = 8, POINTS = 4;

template <class Weight> struct TileTerm {
    Weight weight;
    int distance; // in elements, inside a plane of the ring
};

struct Terms {
    const stencil_term *at;
    int count;
    int first_of_plane[2 * MAX_REACH + 2]; // the terms are sorted by plane
};

template <class T, class Weight>
__global__ void __launch_bounds__(MAX_THREADS, 1)
    tiled_kernel(const __grid_constant__ Tiling t, const __grid_constant__ Operands<T> operands,
                 const __grid_constant__ Terms terms) {
    extern __shared__ uint4 shared[];
    const Ring<T> ring(t, operands, shared);
    const int pitch = t.pitch * Pack<T>::SIZE, width = t.tile_packs * Pack<T>::SIZE, reach = t.needs.reach[0];
    auto *near_terms = static_cast<TileTerm<Weight> *>(ring.own);
    for (int i = static_cast<int>(threadIdx.x); i < terms.count; i += t.threads) {
        const stencil_term &term = terms.at[i];
        near_terms[i] = {narrow<Weight>(term.weight), static_cast<int>(term.offset[1] * pitch + term.offset[2])};
    }
    __syncthreads();
    if (serve_as_loader(t, operands, ring))
        return;

    int in_slot[POINTS], in_plane[POINTS]; // a point outside the tile or the grid is computed as the first, and dropped
#pragma unroll
    for (int p = 0; p < POINTS; p++) {
        const int point = static_cast<int>(threadIdx.x) - LOADER_THREADS + p * (t.threads - LOADER_THREADS);
        const int row = point / width, column = point % width;
        const bool inside = row < t.tile_rows && ring.y0 + row < t.ny && ring.x0 + column < t.nx;
        in_slot[p] = inside ? row * pitch + column : 0;
        in_plane[p] = inside ? (ring.y0 + row) * t.nx + ring.x0 + column : -1;
    }

    RingPosition oldest, newest;
    const auto await_planes = [&](int count) {
        for (; count > 0; count--, newest.advance(t))
            ring.await(newest);
    };
    const auto release_planes = [&](int count) {
        for (; count > 0; count--, oldest.advance(t))
            ring.release(oldest);
    };
    const int64_t plane_size = int64_t{t.ny} * t.nx;
    for (Segment segment(t); segment.exists(); segment.advance(t)) {
        await_planes(2 * reach);
        for (int z = segment.begin; z < segment.end; z++) {
            await_planes(1);
            T sums[POINTS] = {}, centres[POINTS];
            RingPosition position = oldest;
            for (int plane = 0; plane <= 2 * reach; plane++, position.advance(t)) {
                const T *tile = ring.tile(t, position)->at;
#pragma unroll 2
                for (int i = terms.first_of_plane[plane]; i < terms.first_of_plane[plane + 1]; i++) {
                    const TileTerm<Weight> term = near_terms[i];
#pragma unroll
                    for (int p = 0; p < POINTS; p++)
                        sums[p] = multiply_add(term.weight, tile[in_slot[p] + term.distance], sums[p]);
                }
#pragma unroll
                for (int p = 0; p < POINTS && plane == reach; p++)
                    centres[p] = tile[in_slot[p]];
            }
            release_planes(1);
#pragma unroll
            for (int p = 0; p < POINTS; p++)
                if (in_plane[p] >= 0)
                    operands.finish((segment.grid * t.nz + z) * plane_size + in_plane[p], z * plane_size + in_plane[p],
                                    sums[p], centres[p]);
        }
        release_planes(2 * reach);
    }
}

template <class T, class Weight>
gridd_status launch_tiled(kernel_call *call, const stencil_task &task, TileNeeds needs, bool *ran) {
    needs.lag = needs.reach[0];
    needs.window = 2 * needs.reach[0] + 1;
    needs.max_threads = MAX_THREADS;
    needs.packs_per_thread = POINTS / Pack<T>::SIZE;
    needs.own_shared_bytes = task.term_count * sizeof(TileTerm<Weight>);
    const std::optional<Tiling> tiling = plan_tiling(*call->stream->device, task, needs);
    if (!tiling)
        return GRIDD_OK;
    Terms terms{nullptr, task.term_count, {}};
    for (int i = 0; i < task.term_count; i++)
        for (int64_t later = task.terms[i].offset[0] + needs.lag + 1; later <= needs.window; later++)
            terms.first_of_plane[later]++;
    TRY(upload_terms(call, task, &terms.at));
    *ran = true;
    call->method = "tiled";
    return launch(call, "launching stencil (tiled)", tiled_kernel<T, Weight>, tiling->teams * tiling->tiles,
                  tiling->threads, tiling->shared_bytes, *tiling, Operands<T>(task), terms);
}

} // namespace

gridd_status stencil_by_tiles(kernel_call *call, const stencil_task &task, bool *ran) {
    const TileNeeds needs = needs_of(task);
    if (task.term_count == 0 || std::max({needs.reach[0], needs.reach[1], needs.reach[2]}) > MAX_REACH)
        return GRIDD_OK;
    const bool real_weights = std::all_of(task.terms, task.terms + task.term_count,
                                          [](const stencil_term &term) { return term.weight.im == 0; });
    return with_floating_type(task.dtype, [&](auto zero) {
        using T = decltype(zero);
        return real_weights ? launch_tiled<T, RealOf<T>>(call, task, needs, ran)
                            : launch_tiled<T, T>(call, task, needs, ran);
    });
}

gridd_status load_stencil_tiled(const Device &device, error *failure) {
    return for_each_dtype(GRIDD_F32, [&](gridd_dtype dtype) {
        return with_floating_type(dtype, [&](auto zero) {
            using T = decltype(zero);
            TRY(load(tiled_kernel<T, RealOf<T>>, device.shared_bytes, failure));
            return load(tiled_kernel<T, T>, device.shared_bytes, failure);
        });
    });
}

} // namespace kernels::cuda
