/* The small dense eigenproblem of a block eigensolver. A real program would call LAPACK. */
#ifndef RITZ_H
#define RITZ_H

enum { BANDS = 10, MOST_VECTORS = 3 * BANDS };

struct matrix {
    double at[MOST_VECTORS][MOST_VECTORS];
};

/* The lowest solutions of h c = energy s c, for symmetric matrices of n rows. Row b of the result is band b's c.
 * The n vectors behind them may be nearly dependent. */
struct matrix lowest_states(int n, const struct matrix *h, const struct matrix *s, double energies[BANDS]);

#endif
