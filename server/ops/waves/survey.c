/* The parameters of a survey, and the shapes of its inputs. */
#include "survey.h"
#include "ops/params.h"
#include "ops/words.h"

#include <inttypes.h>
#include <math.h>

enum { USUAL_LAYER = 20, GREATEST_WEIGHT = 10000, MOST_POINTS = 1 << 20 /* their sorting cannot pause */ };

static gridd_status read_axes(struct job *job, struct survey *survey) {
    const struct value *spacing = job_param(job, "spacing"), *pml = job_param(job, "pml");
    struct wave_grid *grid = &survey->grid;
    const int rank = grid->rank;
    if (spacing->length != 1 && spacing->length != rank)
        return REFUSE(job, "spacing is a list of %d; for this %dD model give 1 number or %d", spacing->length, rank,
                      rank);
    if (pml->given && pml->length != 1 && pml->length != rank && pml->length != 2 * rank)
        return REFUSE(job, "pml is a list of %d; for this %dD model give 1 number, %d or %d", pml->length, rank, rank,
                      2 * rank);
    grid->axis[WAVE_Y] = (struct wave_axis){.cells = 1, .spacing = INFINITY};
    survey->length = INFINITY;
    survey->volume = 1;
    for (int a = 0; a < rank; a++) {
        struct wave_axis *axis = &grid->axis[grid_axis_of(grid, a)];
        axis->spacing = spacing->reals[a % spacing->length];
        if (axis->spacing <= 0)
            return REFUSE(job, "spacing is %g; it must be positive", axis->spacing);
        axis->low = pml->given ? pml->integers[pml->length * a / rank] : USUAL_LAYER;
        axis->high = pml->length == 2 * rank ? pml->integers[2 * a + 1] : axis->low;
        axis->cells = axis->low + job_input(job, "epsilon")->shape.extent[a] + axis->high;
        survey->length = fmin(survey->length, axis->spacing);
        survey->volume *= axis->spacing;
    }
    survey->length = fmin(grid->axis[WAVE_X].spacing, GREATEST_WEIGHT * survey->length);
    if (!isnormal(survey->volume) || !isnormal(survey->length / survey->volume))
        return REFUSE(job, "spacing gives cells whose volume float64 cannot hold; it is in metres");
    return GRIDD_OK;
}

static gridd_status check_size(struct job *job, const struct wave_grid *grid) {
    double cells = 1;
    for (int axis = 0; axis < 3; axis++)
        cells *= (double)grid->axis[axis].cells;
    if (cells <= 0x1p40)
        return GRIDD_OK;
    return FAIL(job->call.error, GRIDD_ETOOLARGE,
                "epsilon and pml give %.3g cells, so one shot needs more than %.3g bytes; make them smaller", cells,
                cells * 3 * grid->rank * (double)gridd_dtype_bytes(grid->dtype));
}

static gridd_status read_model(struct job *job, struct survey *survey) {
    const struct array *epsilon = job_input(job, "epsilon");
    const int64_t order = job_integer(job, "order");
    if (epsilon->shape.rank > 3 || epsilon->bytes == 0)
        return REFUSE(job, "epsilon has shape %s; it must have 2 or 3 axes, none of them empty",
                      shape_words(&epsilon->shape).text);
    TRY(job_expect_layout(job, "sigma", epsilon->dtype, &epsilon->shape, "like epsilon"));
    TRY(job_expect_layout(job, "mu", epsilon->dtype, &epsilon->shape, "like epsilon"));
    if (order % 2 != 0)
        return REFUSE(job, "order is %" PRId64 "; it must be 2, 4, 6 or 8", order);
    survey->grid = (struct wave_grid){.dtype = epsilon->dtype, .rank = epsilon->shape.rank, .radius = (int)order / 2};
    TRY(read_axes(job, survey));
    TRY(check_size(job, &survey->grid));
    grid_set_weights(&survey->grid, survey->length);
    survey->dt = job_param(job, "dt")->reals[0];
    survey->alpha = job_param(job, "pml_alpha")->reals[0];
    if (survey->dt <= 0)
        return REFUSE(job, "dt is %g; it must be positive", survey->dt);
    return survey->alpha < 0 ? REFUSE(job, "pml_alpha is %g; it must be 0 or more", survey->alpha) : GRIDD_OK;
}

static gridd_status read_points(struct job *job, struct survey *survey, int role) {
    const char *name = location_name(role), *component = role == SOURCES ? "source_component" : "receiver_component";
    const char *kind = role == SOURCES ? "sources" : "receivers";
    const struct array *locations = job_input(job, name);
    const gridd_shape *shape = &locations->shape;
    if (shape->rank != 3 || shape->extent[2] != survey->grid.rank || locations->bytes == 0)
        return REFUSE(job, "%s has shape %s; for this model it must be [shots, %s, %d], and not empty", name,
                      shape_words(shape).text, kind, survey->grid.rank);
    if (role == RECEIVERS && shape->extent[0] != survey->shots)
        return REFUSE(job, "%s has %" PRId64 " shots, but source_location has %" PRId64, name, shape->extent[0],
                      survey->shots);
    if (shape->extent[1] > MOST_POINTS)
        return FAIL(job->call.error, GRIDD_ETOOLARGE, "%s has %" PRId64 " %s in a shot, and the limit is %d; %s", name,
                    shape->extent[1], kind, MOST_POINTS,
                    role == SOURCES ? "split the job and add the traces" : "ask for snapshots instead");
    survey->shots = shape->extent[0];
    survey->points[role] = shape->extent[1];
    survey->component[role] = (int)job_integer(job, component);
    if (survey->grid.rank == 2 && survey->component[role] != WAVE_Y)
        return REFUSE(job, "%s must be ey in a 2D model, which has no other electric field", component);
    return GRIDD_OK;
}

static gridd_status read_pulse(struct job *job, struct survey *survey) {
    const struct array *amplitude = job_input(job, "source_amplitude");
    const struct value *steps = job_param(job, "steps");
    survey->ricker_frequency = param_real_or_zero(job, "ricker_frequency");
    if (amplitude && survey->ricker_frequency > 0)
        return REFUSE(job, "source_amplitude and ricker_frequency are both given; give one of them");
    if (!amplitude && survey->ricker_frequency == 0)
        return REFUSE(job, "the input source_amplitude is missing; give it, or ricker_frequency and steps");
    if (!amplitude && !steps->given)
        return REFUSE(job, "the parameter steps is missing; ricker_frequency needs it");
    if (survey->ricker_frequency * survey->dt > 0.5)
        return REFUSE(job, "ricker_frequency is %g Hz, which steps of dt = %g s cannot sample; check the units",
                      survey->ricker_frequency, survey->dt);
    survey->steps = amplitude ? amplitude->shape.extent[2] : steps->integers[0];
    if (!amplitude && survey->ricker_frequency * survey->dt * (double)survey->steps < 1e-3)
        return REFUSE(
            job,
            "ricker_frequency is %g Hz, so the pulse peaks after %g s, but the steps end after %g s; check the units",
            survey->ricker_frequency, 1.5 / survey->ricker_frequency, survey->dt * (double)survey->steps);
    if (!amplitude)
        return GRIDD_OK;
    const gridd_shape wanted = {3, {survey->shots, survey->points[SOURCES], survey->steps}};
    if (amplitude->bytes == 0)
        return REFUSE(job, "source_amplitude has shape %s; it must not be empty", shape_words(&amplitude->shape).text);
    TRY(job_expect_layout(job, "source_amplitude", amplitude->dtype, &wanted, "to match source_location"));
    if (steps->given && steps->integers[0] != survey->steps)
        return REFUSE(job, "steps is %" PRId64 ", but source_amplitude has %" PRId64 "; leave steps out",
                      steps->integers[0], survey->steps);
    return GRIDD_OK;
}

static gridd_status read_snapshots(struct job *job, struct survey *survey) {
    const struct value *every = job_param(job, "snapshot_every");
    if (every->given && every->integers[0] > survey->steps)
        return REFUSE(job, "snapshot_every is %" PRId64 ", but there are only %" PRId64 " steps", every->integers[0],
                      survey->steps);
    if (!job_wants(job, "snapshots"))
        return GRIDD_OK;
    if (!every->given)
        return REFUSE(job, "the parameter snapshot_every is missing; the output snapshots needs it");
    survey->snapshot_every = every->integers[0];
    return GRIDD_OK;
}

gridd_status survey_from_job(struct job *job, struct survey *survey) {
    TRY(read_model(job, survey));
    TRY(read_points(job, survey, SOURCES));
    TRY(read_points(job, survey, RECEIVERS));
    TRY(read_pulse(job, survey));
    TRY(read_snapshots(job, survey));
    survey->budget = param_real_or_zero(job, "memory_budget");
    const gridd_shape traces = {3, {survey->steps, survey->shots, survey->points[RECEIVERS]}};
    TRY(job_expect_layout(job, "traces_gradient", survey->grid.dtype, &traces, "like the traces"));
    TRY(job_expect_layout(job, "observed", survey->grid.dtype, &traces, "like the traces"));
    survey->needs_history = job_wants(job, "epsilon_gradient") || job_wants(job, "sigma_gradient");
    survey->needs_adjoint = survey->needs_history || job_wants(job, "source_amplitude_gradient");
    survey->needs_forward =
        survey->needs_history || job_input(job, "observed") || job_wants(job, "traces") || job_wants(job, "snapshots");
    return GRIDD_OK;
}
