/* Runs whole operations on guarded arrays, without a daemon, and holds the tested device to the CPU's plain methods. */
#ifndef UNIT_OP_CHECK_H
#define UNIT_OP_CHECK_H

#include "numbers.h"

enum { CASE_INPUTS = 7, CASE_PARAMS = 9, CASE_NUMBERS = 9 };

struct op_case {
    const char *op;
    const char *output; /* or NULL for y */
    struct case_input {
        const char *name;
        gridd_dtype dtype;
        gridd_shape shape;
        void *host;
    } inputs[CASE_INPUTS];
    struct case_param {
        const char *name;
        int rows, columns;
        double numbers[CASE_NUMBERS];
        char texts[32]; /* one after another */
    } params[CASE_PARAMS];
    int input_count, param_count;
    const char *in_place;  /* an input that the output may replace */
    double tolerance;      /* in place of that of the precision */
    bool is_many_launches; /* which a GPU's sanitizer takes minutes over if they are cut into pieces */
};

/* Fills it with random numbers, and gives them. */
void *add_input(struct op_case *test, const char *name, gridd_dtype dtype, gridd_shape shape);
void add_number(struct op_case *test, const char *name, double value);
void add_list(struct op_case *test, const char *name, const int64_t values[3]);
void add_text(struct op_case *test, const char *name, const char *text);

/* A cell of unit steps, boundaries and, for a complex dtype, a k-point. Bit c of `walls` makes axis c a zero one. */
void add_geometry(struct op_case *test, gridd_dtype dtype, const int64_t n[3], unsigned walls);

/* Tries every level, misaligned arrays, short pieces, working in place and running out of memory. Frees the inputs. */
void check_op(struct op_case *test);

/* As assert_methods_reached, if the device has those methods and the cases are not thinned out. */
static inline void assert_ops_reached(bool has_them, const char *const methods[]) {
    assert_methods_reached(has_them && !quick ? methods : (const char *const[]){NULL});
}

#endif
