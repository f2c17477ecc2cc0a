#include "ritz.h"

#include <math.h>
#include <stdbool.h>

static void turn(double *a, double *b, double cosine, double sine) {
    const double old_a = *a;
    *a = cosine * old_a - sine * *b;
    *b = sine * old_a + cosine * *b;
}

/* Jacobi's method. Leaves the eigenvalues on the diagonal of `a`, and gives the eigenvectors as rows. */
static struct matrix diagonalise(int n, struct matrix *a) {
    struct matrix vectors = {{{0}}};
    for (int i = 0; i < n; i++)
        vectors.at[i][i] = 1;
    for (bool turned = true; turned;) {
        turned = false;
        for (int p = 0; p < n; p++) {
            for (int q = p + 1; q < n; q++) {
                if (!(fabs(a->at[p][q]) > 1e-15 * (1 + fabs(a->at[p][p]) + fabs(a->at[q][q]))))
                    continue;
                const double angle = atan(2 * a->at[p][q] / (a->at[q][q] - a->at[p][p])) / 2;
                const double cosine = cos(angle), sine = sin(angle);
                for (int k = 0; k < n; k++) {
                    turn(&a->at[p][k], &a->at[q][k], cosine, sine);
                    turn(&vectors.at[p][k], &vectors.at[q][k], cosine, sine);
                }
                for (int k = 0; k < n; k++)
                    turn(&a->at[k][p], &a->at[k][q], cosine, sine);
                a->at[p][q] = a->at[q][p] = 0;
                turned = true;
            }
        }
    }
    return vectors;
}

/* a[rows, inner] times b[inner, columns], or times the transpose of b[columns, inner]. */
static struct matrix product(int rows, int inner, int columns, const struct matrix *a, const struct matrix *b,
                             bool transposes) {
    struct matrix c = {{{0}}};
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            for (int k = 0; k < inner; k++)
                c.at[i][j] += a->at[i][k] * (transposes ? b->at[j][k] : b->at[k][j]);
    return c;
}

/* Orthonormal combinations of the vectors, as rows. Those that rounding would dominate are left out. */
static struct matrix orthonormal_basis(int n, const struct matrix *s, int *count) {
    struct matrix cosines, basis = {{{0}}};
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            cosines.at[i][j] = s->at[i][j] / sqrt(s->at[i][i] * s->at[j][j]);
    const struct matrix vectors = diagonalise(n, &cosines);
    *count = 0;
    for (int k = 0; k < n; k++) {
        if (cosines.at[k][k] < 1e-8)
            continue;
        for (int i = 0; i < n; i++)
            basis.at[*count][i] = vectors.at[k][i] / sqrt(cosines.at[k][k] * s->at[i][i]);
        ++*count;
    }
    return basis;
}

struct matrix lowest_states(int n, const struct matrix *h, const struct matrix *s, double energies[BANDS]) {
    int count = 0;
    const struct matrix basis = orthonormal_basis(n, s, &count), half = product(count, n, n, &basis, h, false);
    struct matrix reduced = product(count, n, count, &half, &basis, true), chosen;
    const struct matrix vectors = diagonalise(count, &reduced);
    for (int band = 0; band < BANDS; band++) {
        int lowest = 0;
        for (int k = 1; k < count; k++)
            lowest = reduced.at[k][k] < reduced.at[lowest][lowest] ? k : lowest;
        energies[band] = reduced.at[lowest][lowest];
        reduced.at[lowest][lowest] = INFINITY;
        for (int k = 0; k < count; k++)
            chosen.at[band][k] = vectors.at[lowest][k];
    }
    return product(BANDS, count, n, &chosen, &basis, false);
}
