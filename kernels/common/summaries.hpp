// What a reduce_task does with elements: each makes a term, terms are joined in any grouping, and the whole is
// finished.
#pragma once

#include "conversions.hpp"

namespace kernels {

template <summary KIND, class T> struct Summary {
    static constexpr bool IS_NORM = KIND == SUMMARY_NORM_1 || KIND == SUMMARY_NORM_2 || KIND == SUMMARY_NORM_MAX;
    static constexpr bool IS_EXTREME = KIND == SUMMARY_MIN || KIND == SUMMARY_MAX || KIND == SUMMARY_NORM_MAX;
    static constexpr bool TAKES_TWO = KIND == SUMMARY_DOT;

    using In = T;
    using Kept = std::conditional_t<IS_NORM, RealOf<T>, T>;
    using Term = std::conditional_t<IS_EXTREME, Kept, Wide<Kept>>;
    using Out = std::conditional_t<std::is_integral_v<T>, Term, Kept>;

    static HOST_DEVICE Term none() {
        if constexpr (KIND == SUMMARY_MIN || KIND == SUMMARY_MAX)
            return Extreme<KIND == SUMMARY_MAX>::template identity<T>();
        else
            return {};
    }

    static HOST_DEVICE Term term([[maybe_unused]] In x, [[maybe_unused]] In x2) {
        if constexpr (KIND == SUMMARY_DOT)
            return conjugate(converted<Term>(x)) * converted<Term>(x2);
        else if constexpr (KIND == SUMMARY_NORM_2)
            return squared_modulus(converted<Wide<T>>(x));
        else if constexpr (IS_NORM)
            return modulus(x);
        else if constexpr (is_complex<T>)
            return converted<Term>(x);
        else
            return x;
    }

    // NaN wins over every number.
    static HOST_DEVICE Term join(Term a, Term b) {
        if constexpr (IS_EXTREME && std::is_integral_v<T>)
            return (KIND == SUMMARY_MIN ? a < b : a > b) ? a : b;
        else if constexpr (IS_EXTREME)
            return ((KIND == SUMMARY_MIN ? a < b : a > b) | std::isnan(a)) ? a : b;
        else
            return Add::combine(a, b);
    }

    static HOST_DEVICE Out finish(Term whole) {
        if constexpr (KIND == SUMMARY_NORM_2)
            return static_cast<Out>(sqrt(whole));
        else if constexpr (std::is_same_v<Out, Term>)
            return whole;
        else
            return converted<Out>(whole);
    }
};

// The second pass over a long row, whose elements are the terms of its parts.
template <class First> struct OfParts : First {
    static constexpr bool TAKES_TWO = false;
    using In = typename First::Term;

    static HOST_DEVICE In term(In x, In /*x2*/) { return x; }
};

// Calls `visit` with the task's Summary.
template <class Visit> gridd_status with_summary(const reduce_task &task, Visit visit) {
    return with_type(task.dtype, [&](auto zero) {
        using T = decltype(zero);
        if constexpr (!is_complex<T>) {
            if (task.summary == SUMMARY_MIN)
                return visit(Summary<SUMMARY_MIN, T>{});
            if (task.summary == SUMMARY_MAX)
                return visit(Summary<SUMMARY_MAX, T>{});
        }
        if constexpr (!std::is_integral_v<T>) {
            if (task.summary == SUMMARY_DOT)
                return visit(Summary<SUMMARY_DOT, T>{});
            if (task.summary == SUMMARY_NORM_1)
                return visit(Summary<SUMMARY_NORM_1, T>{});
            if (task.summary == SUMMARY_NORM_2)
                return visit(Summary<SUMMARY_NORM_2, T>{});
            if (task.summary == SUMMARY_NORM_MAX)
                return visit(Summary<SUMMARY_NORM_MAX, T>{});
        }
        return visit(Summary<SUMMARY_SUM, T>{});
    });
}

} // namespace kernels
