#include "apply.h"
#include "directions.h"
#include "ops/params.h"

#include <math.h>

enum {
    TERMS_BOUND_BY_MEMORY = 128, /* covers every Laplacian; beyond it, a stencil's time grows with its terms */
    TERMS_PER_PASS = 8           /* that then take as long as a pass over the arrays */
};

const struct op_param apply_alpha = {"alpha", "scales the stencil but not the potential", PARAM_COMPLEX, .fallback = 1};

const struct op_param apply_radius = {"radius",  "neighbours on each side; the error is of order 2 * radius",
                                      PARAM_INT, .fallback = 3,
                                      .min = 1,  .max = MAX_RADIUS};

static gridd_status check_potential(struct job *job, const struct array *x) {
    const struct array *potential = job_input(job, "potential");
    const gridd_shape one_grid = shape_slice(&x->shape, x->shape.rank - 3, x->shape.rank);
    const gridd_dtype dtype = potential && dtype_in(potential->dtype, COMPLEXES) ? x->dtype : real_dtype(x->dtype);
    return job_expect_layout(job, "potential", dtype, &one_grid, "to go with x");
}

gridd_status apply_begin(struct job *job, int max_terms) {
    const struct array *x = job_input(job, "x");
    struct grid grid = {0};
    TRY(grid_from_job(job, x, &grid));
    if (!(job->plan = terms_new(job, &grid, max_terms)))
        return GRIDD_ENOMEM;
    TRY(param_expect_real(job, "alpha", x->dtype));
    TRY(param_expect_real(job, "coefficients", x->dtype));
    TRY(check_potential(job, x));
    return accumulation_declare(job, x->dtype, &x->shape);
}

/* The size of alpha joins the weights in double precision: in SI units either alone may overflow a float. */
gridd_status apply_end(struct job *job, const char *source) {
    struct stencil_plan *plan = job->plan;
    terms_merge(plan);
    if (plan->term_count > TERMS_BOUND_BY_MEMORY)
        job->effort = plan->term_count / TERMS_PER_PASS;
    const gridd_dtype dtype = job_input(job, "x")->dtype;
    const struct complex_number alpha = job_param(job, "alpha")->complexes[0];
    const double scale = hypot(alpha.re, alpha.im);
    for (struct stencil_term *term = plan->terms; term < plan->terms + plan->term_count; term++) {
        term->weight.re *= scale;
        term->weight.im *= scale;
        if (!fits_dtype(hypot(term->weight.re, term->weight.im), dtype))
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
static int terms_per_piece(const struct job *job, int term_count, size_t bytes_each) {
    const size_t fitting = job->piece_bytes / bytes_each * TERMS_PER_PASS;
    if (fitting <= TERMS_BOUND_BY_MEMORY)
        return TERMS_BOUND_BY_MEMORY;
    return fitting < (size_t)term_count ? (int)fitting : term_count + 1;
}

static struct stencil_task piece_of(const struct stencil_task *whole, size_t bytes_each, int64_t first_grid,
                                    int64_t grids, int first_term, int terms) {
    const size_t offset = (size_t)first_grid * bytes_each;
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
    const size_t bytes_each = grid_bytes(job_input(job, "x"));
    const int64_t grids = job_piece(job, whole->batch, bytes_each);
    const int terms = terms_per_piece(job, whole->term_count, bytes_each);
    for (int64_t grid = 0; grid < whole->batch; grid += grids) {
        for (int term = 0; term == 0 || term < whole->term_count; term += terms) {
            const double grids_done = (double)grid + (term ? (double)term / whole->term_count : 0);
            if (grids_done > 0)
                TRY(job->yield(job, grids_done / (double)whole->batch));
            const struct stencil_task task = piece_of(whole, bytes_each, grid, grids, term, terms);
            TRY(job_wrote(job, job->kernels->stencil(&job->call, &task)));
            job->return_scratch(job);
        }
    }
    return GRIDD_OK;
}

gridd_status apply_run(struct job *job) {
    const struct array *x = job_input(job, "x"), *potential = job_input(job, "potential");
    struct stencil_task task = terms_task(job->plan, x->dtype, batch_size(x), x->data, job_output(job, "y")->data);
    task.alpha = unit_of(job_param(job, "alpha")->complexes[0]);
    task.beta = accumulation_beta(job);
    task.y_in = accumulation_start(job, 0);
    task.potential = array_at(potential, 0);
    task.complex_potential = potential && dtype_is_complex(potential->dtype);
    return task.batch > 0 ? run_in_pieces(job, &task) : GRIDD_OK;
}
