#include "jobs/frames.h"

#include "blame.h"
#include "jobs/steps.h"
#include "json_fields.h"

#include <math.h>
#include <stdlib.h>

/* Headers that have six decimals agree no better than this, in Bohr. */
static const double header_precision = 1e-4;

/* The frame of each input, then that of each step's outputs. */
struct frames {
    struct frame *at;
    json_t *of_array; /* name: position */
};

bool is_cell(const json_t *param) {
    return field_is(param, "name", "cell") && json_array_size(json_object_get(param, "extent")) == 2;
}

static const struct frame *frame_of(const struct frames *frames, const char *array) {
    return &frames->at[json_integer_value(json_object_get(frames->of_array, array))];
}

static bool lie_apart(const struct lattice *one, const struct lattice *other) {
    double farthest = 0;
    for (int v = 0; v < 3; v++) {
        farthest = fmax(farthest, fabs(one->origin[v] - other->origin[v]));
        for (int c = 0; c < 3; c++)
            farthest = fmax(farthest, fabs(one->step[c][v] - other->step[c][v]));
    }
    return farthest > header_precision && memcmp(one->points, other->points, sizeof one->points) == 0;
}

/* That of the first input, in the order of the description, that comes from a cube file, or else that has a cell. */
static struct frame inherited_frame(const struct frames *frames, const struct step *step) {
    struct frame frame = {0};
    const char *source = NULL;
    size_t i;
    const json_t *input;
    json_array_foreach(json_object_get(step->operation, "inputs"), i, input) {
        const char *name = text_field(input, "name");
        if (!json_object_get(step->inputs, name))
            continue;
        const struct frame *own = frame_of(frames, text_field(step->inputs, name));
        blame_line(line_of_argument(step, name, false));
        if (frame.cube && own->cube && lie_apart(&frame.cube->lattice, &own->cube->lattice))
            say("warning: the cube files of %s and %s differ in origin or steps; those of %s are used", source, name,
                source);
        if (!frame.cube && (own->cube || !frame.has_cell)) {
            frame = *own;
            source = name;
        }
    }
    return frame;
}

/* Values of the wrong form are left for the daemon to refuse. */
static void take_given_cell(const json_t *cell, struct frame *frame) {
    frame->has_cell = true;
    for (size_t c = 0; c < 3; c++)
        for (size_t v = 0; v < 3; v++)
            frame->cell[c][v] = json_number_value(json_array_get(json_array_get(cell, c), v));
}

/* Tells whether the boundary is another than the frame had. */
static bool take_boundary(const json_t *boundary, struct frame *frame) {
    bool changed = false;
    for (size_t c = 0; c < 3; c++) {
        const char *name = json_string_value(json_is_array(boundary) ? json_array_get(boundary, c) : boundary);
        const bool zero = name && strcmp(name, "zero") == 0;
        changed |= frame->has_boundary && frame->zero[c] != zero;
        frame->zero[c] = zero;
    }
    frame->has_boundary = true;
    return changed;
}

static outcome trace_step(struct step *step, struct frame *frame) {
    const json_t *params = json_object_get(step->operation, "params"), *cell_param = entry_named(params, "cell");
    const json_t *given = json_object_get(step->params, "cell");
    const bool changed =
        entry_named(params, "boundary") && take_boundary(json_object_get(step->params, "boundary"), frame);
    double c[3][3];
    if (given && is_cell(cell_param))
        take_given_cell(given, frame);
    blame_line(step->line);
    if (changed && frame->cube && !given)
        return fail("this step has another boundary than the one before it, so the cube file's cell does not carry "
                    "over; give both the same \"boundary\", or this one a \"cell\"");
    if (given || !is_cell(cell_param) || !frame->cube || !cell_of(frame, c))
        return DONE;
    json_t *cell =
        json_pack("[[fff][fff][fff]]", c[0][0], c[0][1], c[0][2], c[1][0], c[1][1], c[1][2], c[2][0], c[2][1], c[2][2]);
    return json_object_set_new(step->params, "cell", cell) == 0 ? DONE : fail("the cube file's cell overflows");
}

static outcome give_frame(const struct frames *frames, struct array_file *output) {
    output->frame = *frame_of(frames, output->name);
    if (output->options.has_cell) {
        output->frame.has_cell = true;
        memcpy(output->frame.cell, output->options.cell, sizeof output->frame.cell);
    }
    blame_line(output->line);
    if (output_format(output->path) == FORMAT_CUBE && !output->frame.cube && !output->frame.has_cell)
        return fail(
            "%s: a cube file needs a cell, from a cube file among the inputs, the operation's cell, or --cube-cell",
            output->path);
    return DONE;
}

outcome trace_frames(struct job *job) {
    struct frames frames = {need(calloc(job->inputs.count + job->step_count, sizeof *frames.at)), json_object()};
    size_t count = 0;
    outcome result = DONE;
    for (; count < job->inputs.count; count++) {
        frames.at[count].cube = job->inputs.at[count].cube;
        json_object_set_new(frames.of_array, job->inputs.at[count].name, json_integer((json_int_t)count));
    }
    for (struct step *step = job->steps; step < job->steps + job->step_count && result == DONE; step++, count++) {
        const char *name;
        json_t *array;
        frames.at[count] = inherited_frame(&frames, step);
        result = trace_step(step, &frames.at[count]);
        json_object_foreach(step->outputs, name, array) {
            json_object_set_new(frames.of_array, json_string_value(array), json_integer((json_int_t)count));
        }
    }
    for (size_t i = 0; i < job->outputs.count && result == DONE; i++)
        result = give_frame(&frames, &job->outputs.at[i]);
    json_decref(frames.of_array);
    free(frames.at);
    return result;
}
