/* Single precision is solved in double: the long waves would magnify its rounding beyond what is promised. */
#include "apply.h"
#include "conjugate_gradients.h"
#include "ops/arrays/steps.h"
#include "vectors.h"

#include <math.h>

enum { MIRROR, ZERO };
enum { DIRECT_EFFORT = 7, ITERATING_EFFORT = 128 };

static const struct op_param wall = {
    "wall", "what the Laplacian sees beyond the wall of a zero axis: the odd image, or zeros", PARAM_CHOICE,
    .fallback = MIRROR, .choices = (const char *const[]){"mirror", "zero", NULL}};

static const struct op_param max_iterations = {"max_iterations", "after which the job fails; only wall zero iterates",
                                               PARAM_INT,        .fallback = 500,
                                               .min = 1,         .max = INT32_MAX};

struct plan {
    struct spectral_plan spectral;
    const struct stencil_plan *terms;    /* S / D, if the job iterates */
    struct differences_task differences; /* the same, if it has lines */
    double factor;
};

/* Whether transforms diagonalise the Laplacian. */
static gridd_status check_walls(struct job *job, const struct grid *grid, int radius, bool *is_direct) {
    const bool mirrors = job_integer(job, "wall") == MIRROR;
    *is_direct = true;
    for (int c = 0; c < 3; c++) {
        if (grid->periodic[c])
            continue;
        const bool is_orthogonal = grid_axis_is_orthogonal(grid, c);
        if (mirrors && !is_orthogonal)
            return REFUSE(
                job, "wall mirror needs a cell in which the zero axis %d is orthogonal to the other two; use wall zero",
                c);
        *is_direct &= mirrors || (is_orthogonal && radius == 1);
    }
    return GRIDD_OK;
}

/* A stencil's rounding is in proportion to its centre, and the longest wave between the walls magnifies it. */
static bool is_ill_conditioned(const struct grid *grid, wide centre) {
    wide lowest = 0;
    for (int c = 0; c < 3; c++)
        if (!grid->periodic[c])
            lowest =
                fmaxl(lowest, powl(M_PIl / (wide)grid_intervals(grid, c), 2) / dot(grid->step[c], grid->step[c], 3));
    return fabsl(centre) > 1e6L * lowest;
}

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    const int radius = (int)job_integer(job, "radius");
    struct grid grid = {0};
    bool is_direct = false;
    TRY(grid_from_job(job, x, &grid));
    TRY(check_walls(job, &grid, radius, &is_direct));
    struct plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan)
        return GRIDD_ENOMEM;
    const wide coupling = -4 * M_PIl, centre = laplacian_centre(&grid, radius);
    plan->factor = (double)(coupling / centre);
    if (!spectral_plan_for(&grid, radius, 1 / (is_direct ? coupling : centre), &plan->spectral) ||
        !isnormal(plan->factor))
        return REFUSE(job, "cell gives weights that float64 cannot hold; use other units");
    if (!is_direct && !(plan->terms = terms_of_shifted_laplacian(job, &grid, radius, 0, 1 / centre)))
        return GRIDD_ENOMEM;
    if (!is_direct && is_ill_conditioned(&grid, centre))
        plan->differences = laplacian_by_differences(&grid, radius, 1 / centre);
    job->effort = is_direct ? DIRECT_EFFORT : ITERATING_EFFORT;
    job_declare_output(job, "y", x->dtype, &x->shape);
    return GRIDD_OK;
}

struct solver {
    struct spectral_solver spectral;
    struct iteration iteration;
    double *widened; /* for a float32 job */
};

static gridd_status solve(struct job *job, struct solver *solver, int64_t first, int64_t grids, const double *x,
                          double *y) {
    return solver->iteration.terms ? iteration_solve(&solver->iteration, first, grids, x, y)
                                   : spectral_solve(job, &solver->spectral, grids, x, y);
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t grids, void *context) {
    const struct plan *plan = job->plan;
    struct solver *solver = context;
    const void *x = grid_at(job_input(job, "x"), first);
    void *y = grid_at(job_output(job, "y"), first);
    if (!solver->widened) {
        const gridd_status status = solve(job, solver, first, grids, x, y);
        job->writing |= status == GRIDD_OK || status == GRIDD_EDEVICE;
        return status;
    }
    const int64_t count = grids * grid_points(&plan->spectral.grid);
    TRY(step_cast(job, count, GRIDD_F32, x, GRIDD_F64, solver->widened));
    TRY(solve(job, solver, first, grids, solver->widened, solver->widened));
    return job_wrote(job, step_cast(job, count, GRIDD_F64, solver->widened, GRIDD_F32, y));
}

static gridd_status run(struct job *job) {
    const struct plan *plan = job->plan;
    const struct array *x = job_input(job, "x");
    const bool is_single = x->dtype == GRIDD_F32;
    int64_t piece = batch_piece(job, x);
    if (piece == 0)
        return GRIDD_OK;
    if (plan->terms && piece > ITERATION_MOST_GRIDS)
        piece = ITERATION_MOST_GRIDS;
    /* A thousandth of the promised error, as the estimate is off by the condition that is left. */
    struct solver solver = {.iteration = {plan->terms, plan->differences.line_count ? &plan->differences : NULL,
                                          &solver.spectral, plan->factor, .tolerance = is_single ? 1e-7 : 1e-11,
                                          .most_steps = job_integer(job, "max_iterations")}};
    TRY(spectral_begin(job, &plan->spectral, piece, &solver.spectral));
    if (plan->terms)
        TRY(iteration_begin(job, piece, &solver.iteration));
    if (is_single && !(solver.widened = job->workspace(job, 2 * (size_t)piece * grid_bytes(x))))
        return job->call.error->status;
    return job_in_pieces(job, batch_size(x), piece, run_piece, &solver);
}

const struct op op_poisson = {
    .name = "poisson",
    .summary = "the potential of a charge density: Laplacian(y) = -4 pi x",
    .inputs = {GRIDS_INPUT(REALS)},
    .outputs = {{"y", "of the shape and dtype of x", .may_replace = "x"}},
    .params = {&grid_cell, &apply_radius, &wall, &max_iterations, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
