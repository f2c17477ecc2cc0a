/* The part of an array that a picture shows. */
#ifndef GRIDCTL_PLANE_H
#define GRIDCTL_PLANE_H

#include "files/array_file.h"

/* Of the two directions, the first runs down the picture and the second across. A line has one row. */
struct plane {
    const struct host_array *array;
    enum complex_part part;
    struct slice slice; /* of all axes */
    int axis_count;     /* that are shown: 0, 1 or 2 */
    int axis[2];
    size_t first, extent[2], stride[2];
};

outcome choose_plane(const struct array_file *file, struct plane *plane);

static inline double plane_at(const struct plane *plane, size_t row, size_t column) {
    return part_at(plane->array, plane->first + row * plane->stride[0] + column * plane->stride[1], plane->part);
}

/* As the user would write it: "3,:,:". */
struct bracketed slice_text(const struct slice *slice);

#endif
