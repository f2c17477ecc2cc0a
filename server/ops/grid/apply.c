#include "apply.h"
#include "directions.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    TERMS_BOUND_BY_MEMORY = 128, /* covers every Laplacian; beyond it, a stencil's time grows with its terms */
    TERMS_PER_PASS = 8           /* that then take as long as a pass over the arrays */
};

const struct op_param apply_alpha = {"alpha", "scales the stencil but not the potential", PARAM_COMPLEX, .fallback = 1};

const struct op_param apply_beta = {"beta", "scales the input y, which is needed unless beta is 0", PARAM_COMPLEX,
                                    .fallback = 0};

const struct op_param apply_radius = {"radius",  "neighbours on each side; the error is of order 2 * radius",
                                      PARAM_INT, .fallback = 3,
                                      .min = 1,  .max = MAX_RADIUS};

static bool is_zero(struct complex_number number) {
    return number.re == 0 && number.im == 0;
}

static bool is_single(gridd_dtype dtype) {
    return dtype == GRIDD_F32 || dtype == GRIDD_C64;
}

static gridd_status check_real(struct job *job, const char *name, const struct array *x) {
    const struct value *value = job_param(job, name);
    for (int i = 0; dtype_in(x->dtype, REALS) && i < value->length; i++)
        if (value->complexes[i].im != 0)
            return REFUSE(job, "%s is complex but x has the real dtype %s; make x complex", name,
                          gridd_dtype_name(x->dtype));
    return GRIDD_OK;
}

static gridd_status check_potential(struct job *job, const struct array *x) {
    const struct array *potential = job_input(job, "potential");
    const gridd_shape one_grid = shape_slice(&x->shape, x->shape.rank - 3, x->shape.rank);
    const gridd_dtype real = is_single(x->dtype) ? GRIDD_F32 : GRIDD_F64;
    const gridd_dtype dtype = potential && dtype_in(potential->dtype, COMPLEXES) ? x->dtype : real;
    return job_expect_layout(job, "potential", dtype, &one_grid, "to go with x");
}

gridd_status apply_begin(struct job *job, int max_terms) {
    const struct array *x = job_input(job, "x");
    struct stencil_plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan || !(plan->terms = job_allocate(job, (size_t)max_terms * sizeof *plan->terms)))
        return GRIDD_ENOMEM;
    TRY(grid_from_job(job, x, &plan->grid));
    for (int c = 0; c < 3; c++)
        plan->phase[c] = grid_phase(&plan->grid, c, 1);
    TRY(check_real(job, "alpha", x));
    TRY(check_real(job, "beta", x));
    TRY(check_real(job, "coefficients", x));
    TRY(check_potential(job, x));
    TRY(job_expect_layout(job, "y", x->dtype, &x->shape, "like x"));
    if (!is_zero(job_param(job, "beta")->complexes[0]) && !job_input(job, "y"))
        return REFUSE(job, "the input y is missing: beta is not 0, so there must be a y for it to scale");
    job_declare_output(job, "y", x->dtype, &x->shape);
    return GRIDD_OK;
}

/* Whole periods become a phase in the weight, so no kernel has to wrap around more than once. */
void apply_add_term(struct stencil_plan *plan, const int64_t offset[3], struct complex_number weight) {
    struct stencil_term term = {.weight = weight};
    for (int c = 0; c < 3; c++) {
        const int64_t periods = offset[c] / plan->grid.n[c];
        term.offset[c] = offset[c] % plan->grid.n[c];
        if (periods == 0)
            continue;
        if (!plan->grid.periodic[c])
            return;
        const struct complex_number phase = grid_phase(&plan->grid, c, periods), w = term.weight;
        term.weight = (struct complex_number){w.re * phase.re - w.im * phase.im, w.re * phase.im + w.im * phase.re};
    }
    plan->terms[plan->term_count++] = term;
}

void apply_add_pair(struct stencil_plan *plan, const int64_t direction[3], int j, wide forward, wide backward) {
    for (int sign = 1; sign >= -1; sign -= 2) {
        const int64_t steps = (int64_t)sign * j;
        const int64_t offset[3] = {steps * direction[0], steps * direction[1], steps * direction[2]};
        apply_add_term(plan, offset, (struct complex_number){(double)(sign > 0 ? forward : backward), 0});
    }
}

static int compare_offsets(const void *first, const void *second) {
    const struct stencil_term *a = first, *b = second;
    for (int c = 0; c < 3; c++)
        if (a->offset[c] != b->offset[c])
            return a->offset[c] < b->offset[c] ? -1 : 1;
    return 0;
}

gridd_status apply_end(struct job *job, const char *source) {
    struct stencil_plan *plan = job->plan;
    struct stencil_term *terms = plan->terms;
    qsort(terms, (size_t)plan->term_count, sizeof *terms, compare_offsets);
    int distinct = 0;
    for (int i = 0; i < plan->term_count; i++) {
        if (distinct > 0 && compare_offsets(&terms[distinct - 1], &terms[i]) == 0) {
            terms[distinct - 1].weight.re += terms[i].weight.re;
            terms[distinct - 1].weight.im += terms[i].weight.im;
        } else {
            terms[distinct++] = terms[i];
        }
    }
    plan->term_count = distinct;
    if (distinct > TERMS_BOUND_BY_MEMORY)
        job->effort = distinct / TERMS_PER_PASS;

    /* The size of alpha joins the weights in double precision: in SI units either alone may overflow a float. */
    const gridd_dtype dtype = job_input(job, "x")->dtype;
    const struct complex_number alpha = job_param(job, "alpha")->complexes[0];
    const double scale = hypot(alpha.re, alpha.im);
    for (int i = 0; i < distinct; i++) {
        terms[i].weight.re *= scale;
        terms[i].weight.im *= scale;
        if (!(hypot(terms[i].weight.re, terms[i].weight.im) <= (is_single(dtype) ? FLT_MAX : DBL_MAX)))
            return REFUSE(job, "%s and alpha give weights too large for dtype %s; use other units", source,
                          gridd_dtype_name(dtype));
    }
    return GRIDD_OK;
}

/* What apply_end has left of alpha: its sign or phase. */
static struct complex_number unit_of(struct complex_number alpha) {
    const double scale = hypot(alpha.re, alpha.im);
    return scale == 0 ? (struct complex_number){1, 0} : (struct complex_number){alpha.re / scale, alpha.im / scale};
}

/* Where even one grid is too much for a piece, a long stencil is added up from parts of its terms. */
static int terms_per_piece(const struct job *job, int term_count, size_t grid_bytes) {
    const size_t fitting = job->piece_bytes / grid_bytes * TERMS_PER_PASS;
    if (fitting <= TERMS_BOUND_BY_MEMORY)
        return TERMS_BOUND_BY_MEMORY;
    return fitting < (size_t)term_count ? (int)fitting : term_count + 1;
}

static struct stencil_task piece_of(const struct stencil_task *whole, size_t grid_bytes, int64_t first_grid,
                                    int64_t grids, int first_term, int terms) {
    const size_t offset = (size_t)first_grid * grid_bytes;
    struct stencil_task task = *whole;
    task.batch = grids < whole->batch - first_grid ? grids : whole->batch - first_grid;
    task.terms += first_term;
    task.term_count = terms < whole->term_count - first_term ? terms : whole->term_count - first_term;
    task.x = (const char *)whole->x + offset;
    task.y_in = whole->y_in ? (const char *)whole->y_in + offset : NULL;
    task.y = (char *)whole->y + offset;
    if (first_term > 0) {
        task.potential = NULL;
        task.complex_potential = false;
        task.beta = (struct complex_number){1, 0};
        task.y_in = task.y;
    }
    return task;
}

static gridd_status run_in_pieces(struct job *job, const struct stencil_task *whole) {
    const size_t grid_bytes = job_input(job, "x")->bytes / (size_t)whole->batch;
    const int64_t grids = job_piece(job, whole->batch, grid_bytes);
    const int terms = terms_per_piece(job, whole->term_count, grid_bytes);
    for (int64_t grid = 0; grid < whole->batch; grid += grids) {
        for (int term = 0; term == 0 || term < whole->term_count; term += terms) {
            const double grids_done = (double)grid + (term ? (double)term / whole->term_count : 0);
            if (grids_done > 0)
                TRY(job->yield(job, grids_done / (double)whole->batch));
            const struct stencil_task task = piece_of(whole, grid_bytes, grid, grids, term, terms);
            const gridd_status status = job->kernels->stencil(&job->call, &task);
            job->writing |= status != GRIDD_ENOMEM; /* a kernel has its scratch before it writes */
            TRY(status);
        }
    }
    return GRIDD_OK;
}

gridd_status apply_run(struct job *job) {
    const struct stencil_plan *plan = job->plan;
    const struct array *x = job_input(job, "x"), *potential = job_input(job, "potential");
    const gridd_shape batch = shape_slice(&x->shape, 0, x->shape.rank - 3);
    struct stencil_task task = {.dtype = x->dtype,
                                .batch = shape_elements(&batch),
                                .terms = plan->terms,
                                .term_count = plan->term_count,
                                .alpha = unit_of(job_param(job, "alpha")->complexes[0]),
                                .beta = job_param(job, "beta")->complexes[0],
                                .x = x->data,
                                .potential = potential ? potential->data : NULL,
                                .complex_potential = potential && dtype_in(potential->dtype, COMPLEXES),
                                .y = job_output(job, "y")->data};
    task.y_in = is_zero(task.beta) ? NULL : job_input(job, "y")->data;
    for (int c = 0; c < 3; c++) {
        task.n[c] = plan->grid.n[c];
        task.periodic[c] = plan->grid.periodic[c];
        task.phase[c] = plan->phase[c];
    }
    return task.batch > 0 ? run_in_pieces(job, &task) : GRIDD_OK;
}
