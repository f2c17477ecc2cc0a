/* Where a grid lies in space. All lengths from cube files are in Bohr. */
#ifndef GRIDCTL_FRAME_H
#define GRIDCTL_FRAME_H

#include <gridd/types.h>

struct lattice {
    int64_t points[3];
    double origin[3];  /* of the first point that is stored */
    double step[3][3]; /* row c is along array axis c */
};

struct atom {
    int64_t element;
    double charge, position[3];
};

struct cube_header {
    struct lattice lattice;
    size_t atom_count, orbital_count;
    struct atom *atoms;
    int64_t *orbitals; /* the number of each, in a file of orbitals */
};

/* What a job knows about the cell of an array, whose grid may be coarser or finer than the one it came from. */
struct frame {
    const struct cube_header *cube; /* that the array derives from, or NULL */
    bool has_cell;                  /* the user gave one, which overrides the cube's */
    double cell[3][3];
    bool has_boundary; /* it came through an operation that takes a boundary */
    bool zero[3];
};

/* False if the frame has no cell, given or from a cube. */
bool cell_of(const struct frame *frame, double cell[3][3]);

/* The lattice of the last three axes of `shape`. False if it is not known. */
bool lattice_of(const struct frame *frame, const gridd_shape *shape, struct lattice *lattice);

#endif
