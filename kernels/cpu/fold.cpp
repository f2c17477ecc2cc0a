#include "fold.hpp"

#include "common/reductions.hpp"

#include <array>

namespace kernels::cpu {
namespace {

constexpr int64_t CACHED_GRID_BYTES = int64_t{256} << 10; // the cells of a larger grid are prefetched
constexpr int CELLS_AHEAD = 48;

enum class Operand : uint8_t { VALUE, NEGATED, ONE };

template <class Value, class Sum, class Reduction, Operand OPERAND> struct Loops {
    static constexpr int GROUP = 8;

    INLINED static Sum operand(const void *values, int64_t element) {
        if constexpr (OPERAND == Operand::ONE) {
            return Sum{1};
        } else {
            const Sum value = static_cast<const Value *>(values)[element];
            return OPERAND == Operand::NEGATED ? negated(value) : value;
        }
    }

    INLINED static void fold(Sum &cell, Sum value) { cell = Reduction::combine(cell, value); }

    static void point(const scatter_task &task, int64_t number, int64_t cell, void *grid) {
        const int64_t features = task.features;
        const void *values = task.values;
        Sum *__restrict row = static_cast<Sum *>(grid) + cell * features;
        for (int64_t feature = 0; feature < features; feature++)
            fold(row[feature], operand(values, number * features + feature));
    }

    INLINED static bool is_run(const int64_t *cell) {
        if (cell[0] != cell[GROUP - 1])
            return false;
        int64_t difference = 0;
        for (int member = 1; member < GROUP - 1; member++)
            difference |= cell[member] ^ cell[0];
        return difference == 0;
    }

    // Folds point_at(place) into cell[place] for each place.
    template <class PointAt>
    INLINED static void points(const scatter_task &task, const int64_t *cell, int count, PointAt point_at, void *grid) {
        const int64_t row_bytes = task.features * int64_t{sizeof(Sum)};
        const int fetched = task.map.cells * row_bytes > CACHED_GRID_BYTES ? count : 0;
        const auto fetch_cells = [&](int begin, int end) INLINED {
            for (int place = begin; place < std::min(end, fetched); place++)
                prefetch(grid, cell[place] * row_bytes);
        };
        fetch_cells(0, CELLS_AHEAD);
        if (task.features > 1) {
            for (int place = 0; place < count; place++) {
                fetch_cells(place + CELLS_AHEAD, place + CELLS_AHEAD + 1);
                point(task, point_at(place), cell[place], grid);
            }
            return;
        }

        const void *values = task.values;
        const int64_t index_stride = index_bytes_per_point(task.map);
        Sum *y = static_cast<Sum *>(grid);
        int place = 0;
        for (; place + GROUP <= count; place += GROUP) {
            prefetch_inputs(task, point_at(place), index_stride, sizeof(Value));
            if (is_run(cell + place)) {
                // Updates of one cell would each wait for the one before.
                Sum run = operand(values, point_at(place));
                for (int member = 1; member < GROUP; member++)
                    fold(run, operand(values, point_at(place + member)));
                fold(y[cell[place]], run);
            } else {
                fetch_cells(place + CELLS_AHEAD, place + CELLS_AHEAD + GROUP);
                for (int member = 0; member < GROUP; member++)
                    fold(y[cell[place + member]], operand(values, point_at(place + member)));
            }
        }
        for (; place < count; place++)
            fold(y[cell[place]], operand(values, point_at(place)));
    }

    static void block(const scatter_task &task, const Block &all, void *grid) {
        const int64_t first = all.first_point;
        points(task, all.cell, all.count, [&](int place) { return first + place; }, grid);
    }

    static void selection(const scatter_task &task, const Selection &some, void *grid) {
        const int64_t first = some.first_point;
        points(task, some.cell, some.count, [&](int place) { return first + some.place[place]; }, grid);
    }

    static void clear(void *grid, int64_t elements) {
        std::fill_n(static_cast<Sum *>(grid), elements, Reduction::template identity<Sum>());
    }

    static void merge(const void *grid, Range elements, void *y) {
        using Bits = std::array<uint32_t, sizeof(Sum) / sizeof(uint32_t)>;
        const Bits untouched = from_bits<Bits>(Reduction::template identity<Sum>());
        for (int64_t element = elements.begin; element < elements.end; element++) {
            const Sum value = static_cast<const Sum *>(grid)[element];
            // Even the identity would change the bits of a signalling NaN, or of a complex infinity in a product.
            if (from_bits<Bits>(value) != untouched)
                fold(static_cast<Sum *>(y)[element], value);
        }
    }

    static constexpr Folding FOLDING = {point, block, selection, clear, merge};
};

} // namespace

Folding folding_for(const scatter_task &task) {
    Folding folding{};
    with_reduction(task, [&](auto value, auto sum, auto reduction) {
        using Value = decltype(value);
        using Sum = decltype(sum);
        using Reduction = decltype(reduction);
        folding = Loops<Value, Sum, Reduction, Operand::VALUE>::FOLDING;
        if constexpr (!std::is_same_v<Value, Sum>) {
            if (!task.values)
                folding = Loops<Value, Sum, Add, Operand::ONE>::FOLDING;
        } else if constexpr (std::is_same_v<Reduction, Add>) {
            if (task.reduction == REDUCE_SUB)
                folding = Loops<Value, Sum, Add, Operand::NEGATED>::FOLDING;
        }
        return GRIDD_OK;
    });
    return folding;
}

} // namespace kernels::cpu
