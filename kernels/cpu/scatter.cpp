// Chooses a scatter's method, and holds the two that use one thread; and settle.
#include "scatter.hpp"

#include "common/reductions.hpp"
#include "primitives.hpp"

namespace kernels::cpu {

Scatter::Scatter(kernel_call &for_call, const scatter_task &of_task)
    : call(for_call), task(of_task), map(of_task.map), folding(folding_for(of_task)),
      grid_bytes(map.cells * task.features * element_bytes(task.y_dtype)),
      input_bytes(index_bytes(map) + map.points * task.features * element_bytes(task.dtype)),
      vectors(vectors_for(call.level, input_bytes)), threads(threads_for(input_bytes)) {}

void Scatter::read(int64_t number, Block &block) {
    locate(map, vectors, number, block);
    if (block.has_strays() && !strays)
        strays = true;
}

void Scatter::fold_blocks(Range blocks, Range cells, void *grid, Range *spans) {
    Block block;
    Selection selection;
    for (int64_t number = blocks.begin; number < blocks.end; number++) {
        read(number, block);
        if (spans)
            spans[number] = block.span;
        if (block.span.begin >= cells.begin && block.span.end <= cells.end) {
            folding.block(task, block, grid);
        } else {
            select(block, vectors, cells, selection);
            folding.selection(task, selection, grid);
        }
    }
}

namespace {

void scatter_plainly(Scatter &job) {
    for (int64_t point = 0; point < job.map.points; point++) {
        const int64_t cell = job.cell_at(point);
        if (cell == NO_CELL)
            job.strays = true;
        else
            job.folding.point(job.task, point, cell, job.task.y);
    }
}

// Gives the name of the method.
const char *run(Scatter &job) {
    if (job.call.level == KERNELS_PLAIN) {
        scatter_plainly(job);
        return "plain";
    }
    if (scatter_into_copies(job))
        return "copies";
    if (scatter_through_buckets(job))
        return "buckets";
    if (scatter_by_owners(job))
        return "owners";
    job.fold_blocks({0, block_count(job.map)}, {0, job.map.cells}, job.task.y);
    return "direct";
}

} // namespace

gridd_status scatter(kernel_call *call, const scatter_task *task) noexcept {
    Scatter job(*call, *task);
    call->method = run(job);
    return range_status(task->map, job.strays);
}

gridd_status settle(kernel_call * /*call*/, const settle_task *task) noexcept {
    with_type(task->dtype, [&](auto zero) {
        using T = decltype(zero);
        split_among_threads(task->cells, task->features * int64_t{sizeof(T)}, [&](Range cells) {
            for (int64_t cell = cells.begin; cell < cells.end; cell++)
                for (int64_t feature = 0; feature < task->features; feature++)
                    settle_element<T>(*task, cell * task->features + feature, task->count[cell]);
        });
    });
    return GRIDD_OK;
}

} // namespace kernels::cpu
