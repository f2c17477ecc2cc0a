#include "files/frame.h"

#include <string.h>

/* The walls of a zero axis are not stored, so it has one more interval than points. */
static double intervals(const struct frame *frame, const struct lattice *lattice, int axis) {
    return (double)(lattice->points[axis] + frame->zero[axis]);
}

bool cell_of(const struct frame *frame, double cell[3][3]) {
    if (!frame->has_cell && !frame->cube)
        return false;
    for (int c = 0; c < 3; c++)
        for (int v = 0; v < 3; v++)
            cell[c][v] = frame->has_cell ? frame->cell[c][v]
                                         : frame->cube->lattice.step[c][v] * intervals(frame, &frame->cube->lattice, c);
    return true;
}

bool lattice_of(const struct frame *frame, const gridd_shape *shape, struct lattice *lattice) {
    static const struct lattice corner_at_zero;
    const struct lattice *source = frame->cube ? &frame->cube->lattice : &corner_at_zero;
    if (shape->rank < 3 || (!frame->has_cell && !frame->cube))
        return false;
    *lattice = *source;
    memcpy(lattice->points, shape->extent + shape->rank - 3, sizeof lattice->points);
    for (int c = 0; c < 3; c++) {
        if (lattice->points[c] != source->points[c] && !frame->has_cell && !frame->has_boundary)
            return false;
        const double count = intervals(frame, lattice, c), coarsening = intervals(frame, source, c) / count;
        for (int v = 0; v < 3; v++) {
            lattice->step[c][v] = frame->has_cell ? frame->cell[c][v] / count : source->step[c][v] * coarsening;
            if (frame->zero[c]) /* the wall stays, one step before the first point */
                lattice->origin[v] += lattice->step[c][v] - source->step[c][v];
        }
    }
    return true;
}
