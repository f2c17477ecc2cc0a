/* Gaussian cube files: two lines of comment, the origin, three steps, the atoms, and the values, last axis fastest. */
#ifndef GRIDCTL_CUBE_H
#define GRIDCTL_CUBE_H

#include "files/array_file.h"

/* Gives float64 of shape [n0, n1, n2], or [m, n0, n1, n2] if each point has m > 1 values. The caller frees the header
 * and the array's data whatever the outcome. */
outcome read_cube(const char *path, struct bytes text, struct cube_header **header, struct host_array *array);
void free_cube_header(struct cube_header *header);

outcome write_cube(const struct array_file *file, FILE *stream);

#endif
