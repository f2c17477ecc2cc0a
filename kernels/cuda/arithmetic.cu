// Conversions and combinations, element by element.
#include "common/combination.hpp"
#include "common/conversions.hpp"
#include "launch.cuh"

namespace kernels::cuda {

namespace {

template <class Function> using StretchOf = Stretch<sizeof(typename Function::From)>;

template <class Function>
__global__ void convert_kernel(int64_t count, const typename Function::From *x, typename Function::To *y) {
    const StretchOf<Function> stretch(count);
    typename Function::From values[StretchOf<Function>::SIZE] = {};
    stretch.each([&](int k, int i) { values[k] = x[stretch.first + i]; });
    stretch.each([&](int k, int i) { y[stretch.first + i] = Function::of(values[k]); });
}

// FEW is for a job with two operands at most, whose threads need half the registers.
template <class T, bool FEW>
__global__ void __launch_bounds__(Stretch<sizeof(T)>::THREADS)
    combine_kernel(const __grid_constant__ Combination<T> plan, int64_t offset, int64_t count, int second,
                   bool divides) {
    constexpr int OPERANDS = FEW ? 2 : OPERAND_COUNT;
    const Stretch<sizeof(T)> stretch(count);
    const int64_t first = offset + stretch.first;
    T values[OPERANDS][Stretch<sizeof(T)>::SIZE] = {};
#pragma unroll
    for (int slot = 0; slot < OPERANDS; slot++) {
        const int operand = FEW && slot == 1 ? second : slot;
        if (!plan.has(operand))
            continue;
        const int step = plan.step(operand, first, stretch.length);
        const int64_t at = plan.position(operand, first);
        if (step >= 0)
            stretch.each([&](int k, int i) { values[slot][k] = plan.load(operand, at + (step ? i : 0)); });
        else
            stretch.each(
                [&](int k, int i) { values[slot][k] = plan.load(operand, plan.position(operand, first + i)); });
    }
    const bool has_a = plan.has(OPERAND_A), has_x2 = plan.has(OPERAND_X2), has_b = !FEW && plan.has(OPERAND_B);
    stretch.each([&](int k, int i) {
        const T x = values[OPERAND_X][k], x2 = values[FEW ? 1 : OPERAND_X2][k];
        T sum = scaled(plan.alpha, has_a ? values[OPERAND_A][k] * x : x);
        if (has_x2)
            sum = sum + scaled(plan.beta, has_b ? values[OPERANDS - 1][k] * x2 : x2);
        plan.y[first + i] = FEW && divides ? quotient(x, x2) : sum + plan.offset;
    });
}

template <class T, bool FEW> gridd_status combine_as(kernel_call *call, const combine_task &task) {
    using Share = Stretch<sizeof(T)>;
    const int second = task.operands[OPERAND_A].data ? OPERAND_A : OPERAND_X2;
    return launch_known<combine_kernel<T, FEW>>(call, "launching combine", Share::blocks(task.count), Share::THREADS, 0,
                                                Combination<T>(task), task.first, task.count, second, task.divides);
}

} // namespace

gridd_status convert(kernel_call *call, const convert_task *task) {
    return with_conversion(*task, [&](auto conversion) {
        using Function = decltype(conversion);
        using Share = StretchOf<Function>;
        return launch_known<convert_kernel<Function>>(
            call, "launching convert", Share::blocks(task->count), Share::THREADS, 0, task->count,
            static_cast<const typename Function::From *>(task->x), static_cast<typename Function::To *>(task->y));
    });
}

gridd_status combine(kernel_call *call, const combine_task *task) {
    const operand *operands = task->operands;
    const bool few = !operands[OPERAND_B].data && !(operands[OPERAND_A].data && operands[OPERAND_X2].data);
    return with_floating_type(task->dtype, [&](auto zero) {
        return few ? combine_as<decltype(zero), true>(call, *task) : combine_as<decltype(zero), false>(call, *task);
    });
}

} // namespace kernels::cuda
