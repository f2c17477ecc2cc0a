#include "apply.h"
#include "directions.h"

#include <math.h>

static const struct op_param direction = {"direction", "0, 1 or 2 for x, y or z: a Cartesian axis, not an array axis",
                                          PARAM_INT,   PARAM_REQUIRED,
                                          .min = 0,    .max = 2};

static gridd_status check(struct job *job) {
    TRY(apply_begin(job, 2 * MAX_RADIUS * MAX_DIRECTIONS));
    struct stencil_plan *plan = job->plan;
    const int radius = (int)job_integer(job, "radius");
    const struct directions directions = gradient_directions(&plan->grid, (int)job_integer(job, "direction"));
    if (directions.count == 0)
        return REFUSE(job, "cell is too close to singular to find a point's neighbours; use a less sheared one");
    wide largest = 0;
    for (int d = 0; d < directions.count; d++)
        largest = fmaxl(largest, fabsl(directions.weight[d]));
    for (int d = 0; d < directions.count; d++) {
        if (fabsl(directions.weight[d]) <= 1e-17L * largest) /* zero but for rounding: spare the kernel that line */
            continue;
        for (int j = 1; j <= radius; j++) {
            const wide weight = directions.weight[d] * central_factor(radius, j) / (wide)j;
            terms_add_pair(plan, directions.offset[d], j, weight, -weight);
        }
    }
    return apply_end(job, "cell");
}

const struct op op_gradient = {
    .name = "gradient",
    .summary = "y = alpha * (the derivative of x along a direction) + potential * x + beta * y, by finite differences",
    .inputs = APPLY_INPUTS,
    .outputs = APPLY_OUTPUTS,
    .params = {&grid_cell, &direction, &apply_radius, &apply_alpha, &accumulation_param, &grid_boundary, &grid_kpoint},
    .check = check,
    .run = apply_run,
};
