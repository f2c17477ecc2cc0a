#include "apply.h"
#include "directions.h"
#include "vectors.h"

enum { CENTRAL, MEHRSTELLEN_A, MEHRSTELLEN_B };

static const struct op_param kind = {
    "kind", "central differences, or one of the compact pair with A u = B Laplacian(u), which ignore radius",
    PARAM_CHOICE, .fallback = CENTRAL,
    .choices = (const char *const[]){"central", "mehrstellen_a", "mehrstellen_b", NULL}};

static void add_centre(struct stencil_plan *plan, wide weight) {
    apply_add_term(plan, (const int64_t[]){0, 0, 0}, (struct complex_number){(double)weight, 0});
}

static void add_central(struct stencil_plan *plan, int radius) {
    const struct directions directions = laplace_directions(&plan->grid);
    wide centre = 0;
    for (int d = 0; d < directions.count; d++) {
        for (int j = 1; j <= radius; j++) {
            const wide weight = directions.weight[d] * 2 * central_factor(radius, j) / (wide)(j * j);
            apply_add_pair(plan, directions.offset[d], j, weight, weight);
            centre -= 2 * weight;
        }
    }
    add_centre(plan, centre);
}

static void add_mehrstellen(struct stencil_plan *plan, bool is_a) {
    wide e[3];
    for (int c = 0; c < 3; c++)
        e[c] = 1 / (12 * dot(plan->grid.step[c], plan->grid.step[c], 3));
    const wide sum = e[0] + e[1] + e[2];
    add_centre(plan, is_a ? -16 * sum : 0.5L);
    for (int c = 0; c < 3; c++) {
        const int next = (c + 1) % 3;
        const wide face = is_a ? 10 * e[c] - 2 * sum : 1.0L / 12, edge = e[c] + e[next];
        int64_t direction[3] = {0};
        direction[c] = 1;
        apply_add_pair(plan, direction, 1, face, face);
        for (direction[next] = -1; is_a && direction[next] <= 1; direction[next] += 2)
            apply_add_pair(plan, direction, 1, edge, edge);
    }
}

static gridd_status check(struct job *job) {
    TRY(apply_begin(job, 1 + 2 * MAX_RADIUS * MAX_DIRECTIONS));
    struct stencil_plan *plan = job->plan;
    const int64_t chosen = job_integer(job, "kind");
    if (chosen == CENTRAL)
        add_central(plan, (int)job_integer(job, "radius"));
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
    .params = {&grid_cell, &kind, &apply_radius, &apply_alpha, &apply_beta, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = apply_run,
};
