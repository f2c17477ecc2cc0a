/* The manual's multigrid cycle. Each of its lines that has a Laplacian is one stencil pass, and the coarse levels hold
 * u / s, which is of the size of x in any unit of length. */
#include "apply.h"
#include "regrid.h"

#include <inttypes.h>

enum { EFFORT = 3 };

struct plan {
    const struct stencil_plan *finest, *middle, *coarsest; /* 1 - s T0, 1 - 4 s T1, and 32 - 256 s T2 */
    struct regrid_task to_middle, to_coarsest;
    double step; /* s */
};

static gridd_status check(struct job *job) {
    const struct array *x = job_input(job, "x");
    struct grid grids[3] = {0};
    TRY(grid_from_job(job, x, &grids[0]));
    for (int c = 0; c < 3; c++)
        if (grid_intervals(&grids[0], c) % 4 != 0 || grids[0].n[c] < 4)
            return REFUSE(
                job, "the grid of x cannot be coarsened twice: its shape has %" PRId64 " points along axis %d, and %s",
                grids[0].n[c], c,
                grids[0].periodic[c] ? "a periodic axis needs a multiple of 4"
                                     : "a zero axis needs one less than a multiple of 4, from 7 on");
    TRY(grid_coarsen(job, &grids[0], &grids[1]));
    TRY(grid_coarsen(job, &grids[1], &grids[2]));
    struct plan *plan = job->plan = job_allocate(job, sizeof *plan);
    if (!plan)
        return GRIDD_ENOMEM;
    const int radius = (int)job_integer(job, "radius");
    const wide step = 0.66666666L / (-laplacian_centre(&grids[0], radius) / 2);
    plan->step = (double)step;
    if (!is_normal_in(plan->step, x->dtype))
        return REFUSE(job, "cell gives a step that dtype %s cannot hold; use other units", gridd_dtype_name(x->dtype));
    plan->finest = terms_of_shifted_laplacian(job, &grids[0], radius, 1, step / 2);
    plan->middle = terms_of_shifted_laplacian(job, &grids[1], 1, 1, 4 * step / 2);
    plan->coarsest = terms_of_shifted_laplacian(job, &grids[2], 1, 32, 256 * step / 2);
    plan->to_middle = regrid_task_for(&grids[1], x->dtype, 2, false);
    plan->to_coarsest = regrid_task_for(&grids[2], x->dtype, 2, false);
    job->effort = EFFORT;
    job_declare_output(job, "y", x->dtype, &x->shape);
    return plan->finest && plan->middle && plan->coarsest ? GRIDD_OK : GRIDD_ENOMEM;
}

struct cycle {
    struct job *job;
    gridd_dtype dtype;
    int64_t batch;
    size_t u0_bytes;
    void *u0, *f1, *spare1, *f2, *u2;
};

static gridd_status coarsen(const struct cycle *cycle, struct regrid_task task, const void *x, void *y) {
    task.batch = cycle->batch;
    task.x = x;
    task.y = y;
    return cycle->job->kernels->regrid(&cycle->job->call, &task);
}

/* y = I x + beta * y_in */
static gridd_status refine(const struct cycle *cycle, struct regrid_task task, const void *x, double beta,
                           const void *y_in, void *y) {
    task.refines = true;
    task.beta = beta;
    task.y_in = y_in;
    return coarsen(cycle, task, x, y);
}

/* y = alpha * S x + beta * y_in */
static struct stencil_task smoothing(const struct cycle *cycle, const struct stencil_plan *terms, double alpha,
                                     const void *x, double beta, const void *y_in, void *y) {
    struct stencil_task task = terms_task(terms, cycle->dtype, cycle->batch, x, y);
    task.alpha.re = alpha;
    task.beta.re = beta;
    task.y_in = beta != 0 ? y_in : NULL;
    return task;
}

static gridd_status smooth(const struct cycle *cycle, const struct stencil_plan *terms, double alpha, const void *x,
                           double beta, const void *y_in, void *y) {
    const struct stencil_task task = smoothing(cycle, terms, alpha, x, beta, y_in, y);
    return cycle->job->kernels->stencil(&cycle->job->call, &task);
}

/* The last two lines. u0 gets memory only if the back end cannot do without, which the first piece shows. */
static gridd_status finish_on_finest(struct cycle *cycle, const void *x, void *y) {
    struct job *job = cycle->job;
    const struct plan *plan = job->plan;
    struct stencil_task task = smoothing(cycle, plan->finest, -plan->step, NULL, -plan->step, x, y);
    struct regrid_task coarse = plan->to_middle;
    coarse.refines = true;
    coarse.batch = cycle->batch;
    coarse.x = cycle->f1;
    if (job->kernels->stencil_on_refined) {
        bool ran = false;
        const gridd_status status = job->kernels->stencil_on_refined(&job->call, &coarse, &task, &ran);
        if (ran)
            return job_wrote(job, status);
        TRY(status);
    }
    if (!cycle->u0 && !(cycle->u0 = job->workspace(job, cycle->u0_bytes)))
        return job->call.error->status;
    task.x = coarse.y = cycle->u0;
    TRY(job->kernels->regrid(&job->call, &coarse));
    return job_wrote(job, job->kernels->stencil(&job->call, &task));
}

static gridd_status run_piece(struct job *job, int64_t first, int64_t count, void *context) {
    const struct plan *plan = job->plan;
    struct cycle *c = context;
    const void *x = grid_at(job_input(job, "x"), first);
    c->batch = count;
    TRY(coarsen(c, plan->to_middle, x, c->f1));
    TRY(smooth(c, plan->middle, 1, c->f1, 0, NULL, c->spare1));
    TRY(coarsen(c, plan->to_coarsest, c->spare1, c->f2));
    TRY(smooth(c, plan->coarsest, 1, c->f2, 0, NULL, c->u2));
    TRY(refine(c, plan->to_coarsest, c->u2, 4, c->f1, c->spare1));
    TRY(smooth(c, plan->middle, 1, c->spare1, 4, c->f1, c->f1));
    return finish_on_finest(c, x, grid_at(job_output(job, "y"), first));
}

static gridd_status run(struct job *job) {
    const struct plan *plan = job->plan;
    const struct array *x = job_input(job, "x");
    const int64_t piece = batch_piece(job, x);
    const size_t point_bytes = (size_t)piece * gridd_dtype_bytes(x->dtype);
    struct cycle cycle = {job, x->dtype, .u0_bytes = (size_t)grid_points(&plan->finest->grid) * point_bytes};
    void **const arrays[] = {&cycle.f1, &cycle.spare1, &cycle.f2, &cycle.u2};
    const struct stencil_plan *const levels[] = {plan->middle, plan->middle, plan->coarsest, plan->coarsest};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        if (!(*arrays[i] = job->workspace(job, (size_t)grid_points(&levels[i]->grid) * point_bytes)))
            return job->call.error->status;
    return job_in_pieces(job, batch_size(x), piece, run_piece, &cycle);
}

const struct op op_precondition = {
    .name = "precondition",
    .summary = "one multigrid cycle, which roughly applies minus the inverse of the kinetic energy to residuals",
    .inputs = {GRIDS_INPUT(FLOATS)},
    .outputs = {{"y", "of the shape and dtype of x", .may_replace = "x"}},
    .params = {&grid_cell, &apply_radius, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = run,
};
