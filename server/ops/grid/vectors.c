#include "vectors.h"

#include <math.h>

wide dot(const wide *a, const wide *b, int dimension) {
    wide sum = 0;
    for (int i = 0; i < dimension; i++)
        sum += a[i] * b[i];
    return sum;
}

void cross(const wide a[3], const wide b[3], wide product[3]) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

void dual_vectors(const wide *const rows[3], wide dual[3][3]) {
    for (int i = 0; i < 3; i++) {
        cross(rows[(i + 1) % 3], rows[(i + 2) % 3], dual[i]);
        const wide volume = dot(dual[i], rows[i], 3);
        for (int v = 0; v < 3; v++)
            dual[i][v] /= volume;
    }
}

void basis_project_out(const struct basis *basis, wide *vector, wide *parts) {
    for (int i = 0; i < basis->count; i++)
        parts[i] = 0;
    for (int pass = 0; pass < 2; pass++) { /* the second removes what rounding left of the first */
        for (int i = 0; i < basis->count; i++) {
            const wide part = dot(basis->unit[i], vector, basis->dimension);
            parts[i] += part;
            for (int v = 0; v < basis->dimension; v++)
                vector[v] -= part * basis->unit[i][v];
        }
    }
}

bool basis_extend(struct basis *basis, const wide *vector, wide tolerance) {
    if (basis->count == basis->dimension)
        return false;
    wide *unit = basis->unit[basis->count], *parts = basis->parts[basis->count];
    memcpy(unit, vector, (size_t)basis->dimension * sizeof(wide));
    basis_project_out(basis, unit, parts);
    const wide outside = sqrtl(dot(unit, unit, basis->dimension));
    if (!(outside > tolerance * sqrtl(dot(vector, vector, basis->dimension))))
        return false;
    for (int v = 0; v < basis->dimension; v++)
        unit[v] /= outside;
    parts[basis->count++] = outside;
    return true;
}
