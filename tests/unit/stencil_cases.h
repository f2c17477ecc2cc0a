/* Making stencil tasks on the host, and checking a device's answers to them. */
#ifndef UNIT_STENCIL_CASES_H
#define UNIT_STENCIL_CASES_H

#include "numbers.h"

enum { MOST_TERMS = 729, DIRECTIONS = 13 };

/* Sets of directions: bit d stands for the triple at place 14 + d of {-1,0,1}^3 in lexicographic order. */
enum { AXES = 0x0105, FCC = 0x0137, ALL_DIRECTIONS = 0x1FFF };

struct stencil_case {
    struct stencil_task task; /* without its terms and arrays */
    struct stencil_term terms[MOST_TERMS];
    char stencil[64]; /* in words */
    bool has_potential, in_place;
    bool shifted; /* the arrays are aligned only to their elements */
    int nans;     /* how many elements of x */
};

/* Periodic, with no terms, alpha = 1 and nothing else. */
void start_case(struct stencil_case *test, gridd_dtype dtype, int64_t batch, int64_t n0, int64_t n1, int64_t n2);

/* Weights are random. An offset that the case has already, or that is too long for its grid, is left out. */
void add_term(struct stencil_case *test, int64_t i, int64_t j, int64_t k, bool complex_weight);
void add_lines(struct stencil_case *test, unsigned directions, int radius, bool centre);
void add_random_terms(struct stencil_case *test, int count, int64_t reach, bool complex_weights);

void vary_boundaries(struct stencil_case *test);
/* Boundaries, phases, alpha, beta, the potential and the arrays' alignment. */
void vary_everything(struct stencil_case *test);

/* Gives y for host arrays, of which `potential` and `y_in` may be NULL. The caller frees it. */
void *apply_stencil(struct device *device, enum kernel_level level, const struct stencil_case *test, const void *x,
                    const void *potential, const void *y_in);

void describe_stencil(const struct stencil_case *test);
/* How far rounding can move an element of y when the inputs' parts lie from -1 to 1. */
double stencil_tolerance(const struct stencil_case *test);
/* Runs the case on random arrays at every level, and reports wrong answers. */
void check_stencil(const struct stencil_case *test);

#endif
