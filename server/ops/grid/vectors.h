/* The little linear algebra that finding a stencil's weights needs. */
#ifndef OPS_GRID_VECTORS_H
#define OPS_GRID_VECTORS_H

#include "geometry.h"

wide dot(const wide *a, const wide *b, int dimension);
void cross(const wide a[3], const wide b[3], wide product[3]);
/* dual[i] . rows[j] is 1 for i = j, else 0. */
void dual_vectors(const wide *const rows[3], wide dual[3][3]);

enum { MAX_DIMENSION = 7 };

/* A QR factorisation, grown one vector at a time: vector j is the sum over i <= j of parts[j][i] * unit[i]. */
struct basis {
    int dimension, count;
    wide unit[MAX_DIMENSION][MAX_DIMENSION], parts[MAX_DIMENSION][MAX_DIMENSION];
};

/* Takes the basis's share out of `vector`, and gives that share in `parts`. */
void basis_project_out(const struct basis *basis, wide *vector, wide *parts);

/* Adds `vector`, unless no more than `tolerance` of its length lies outside the basis. */
bool basis_extend(struct basis *basis, const wide *vector, wide tolerance);

#endif
