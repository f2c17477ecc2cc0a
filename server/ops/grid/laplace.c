#include "apply.h"
#include "vectors.h"

enum { CENTRAL, MEHRSTELLEN_A, MEHRSTELLEN_B };

static const struct op_param kind = {
    "kind", "central differences, or one of the compact pair with A u = B Laplacian(u), which ignore radius",
    PARAM_CHOICE, .fallback = CENTRAL,
    .choices = (const char *const[]){"central", "mehrstellen_a", "mehrstellen_b", NULL}};

static void add_mehrstellen(struct stencil_plan *plan, bool is_a) {
    wide e[3];
    for (int c = 0; c < 3; c++)
        e[c] = 1 / (12 * dot(plan->grid.step[c], plan->grid.step[c], 3));
    const wide sum = e[0] + e[1] + e[2];
    terms_add_centre(plan, is_a ? -16 * sum : 0.5L);
    for (int c = 0; c < 3; c++) {
        const int next = (c + 1) % 3;
        const wide face = is_a ? 10 * e[c] - 2 * sum : 1.0L / 12, edge = e[c] + e[next];
        int64_t direction[3] = {0};
        direction[c] = 1;
        terms_add_pair(plan, direction, 1, face, face);
        for (direction[next] = -1; is_a && direction[next] <= 1; direction[next] += 2)
            terms_add_pair(plan, direction, 1, edge, edge);
    }
}

static gridd_status check(struct job *job) {
    TRY(apply_begin(job, LAPLACIAN_TERMS));
    struct stencil_plan *plan = job->plan;
    const int64_t chosen = job_integer(job, "kind");
    if (chosen == CENTRAL)
        terms_add_laplacian(plan, (int)job_integer(job, "radius"), 1);
    else if (grid_is_orthogonal(&plan->grid))
        add_mehrstellen(plan, chosen == MEHRSTELLEN_A);
    else
        return REFUSE(job, "kind %s needs a cell whose vectors are orthogonal; use kind central", kind.choices[chosen]);
    return apply_end(job, "cell");
}

const struct op op_laplace = {
    .name = "laplace",
    .summary = "y = alpha * Laplacian(x) + potential * x + beta * y, by finite differences",
    .inputs = APPLY_INPUTS,
    .outputs = APPLY_OUTPUTS,
    .params = {&grid_cell, &kind, &apply_radius, &apply_alpha, &accumulation_param, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = apply_run,
};
