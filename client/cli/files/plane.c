#include "files/plane.h"

static outcome apply_given(const struct array_file *file, struct slice *slice, int *shown) {
    const gridd_shape *shape = &file->array.shape;
    if (slice->count > shape->rank)
        return fail("%s: the slice %s has %d axes, but %s has shape %s", file->path, slice_text(slice).text,
                    slice->count, file->name, shape_text(shape).text);
    for (int axis = 0; axis < slice->count; axis++) {
        const int64_t extent = shape->extent[axis];
        if (slice->index[axis] < -extent || slice->index[axis] >= extent)
            return fail("%s: the slice has %lld on axis %d, but %s has shape %s; indices count from 0", file->path,
                        (long long)slice->index[axis], axis, file->name, shape_text(shape).text);
        slice->index[axis] += slice->index[axis] < 0 ? extent : 0;
        *shown += slice->shown[axis];
    }
    return DONE;
}

/* The last axes that are longer than a point are shown. A grid is cut in the middle, and a batch gives its first. */
static void complete(const gridd_shape *shape, struct slice *slice, int shown) {
    for (int axis = shape->rank - 1; axis >= slice->count; axis--) {
        slice->shown[axis] = shown < 2 && shape->extent[axis] > 1;
        slice->index[axis] = !slice->shown[axis] && axis >= shape->rank - 3 ? shape->extent[axis] / 2 : 0;
        shown += slice->shown[axis];
    }
    slice->count = shape->rank;
}

outcome choose_plane(const struct array_file *file, struct plane *plane) {
    const gridd_shape *shape = &file->array.shape;
    int shown = 0;
    *plane = (struct plane){&file->array, PART_REAL, file->options.slice, .extent = {1, 1}};
    if (host_array_elements(&file->array) == 0)
        return fail("%s: %s has shape %s, so there is nothing to show", file->path, file->name, shape_text(shape).text);
    if (apply_given(file, &plane->slice, &shown) != DONE)
        return FAILED;
    complete(shape, &plane->slice, shown);
    if (dtype_in(file->array.dtype, COMPLEXES))
        plane->part = file->options.part ? file->options.part : PART_ABS;
    size_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= (size_t)shape->extent[axis--]) {
        plane->first += stride * (size_t)plane->slice.index[axis];
        if (plane->slice.shown[axis]) {
            const int direction = plane->axis_count++ == 0 ? 1 : 0;
            plane->axis[direction] = axis;
            plane->extent[direction] = (size_t)shape->extent[axis];
            plane->stride[direction] = stride;
        }
    }
    return DONE;
}

struct bracketed slice_text(const struct slice *slice) {
    struct bracketed words = {""};
    size_t length = 0;
    for (int axis = 0; axis < slice->count; axis++) {
        char index[24] = ":";
        if (!slice->shown[axis])
            snprintf(index, sizeof index, "%lld", (long long)slice->index[axis]);
        length += (size_t)snprintf(words.text + length, sizeof words.text - length, "%s%s", axis ? "," : "", index);
    }
    return words;
}
