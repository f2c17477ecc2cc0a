"""stencil, laplace and gradient in plain NumPy, step by step as the manual defines them."""

import itertools
from fractions import Fraction
from functools import cache, cmp_to_key
from math import factorial

import numpy as np

PERIODIC = ("periodic",) * 3


@cache
def continuation(n, offset, side, k):
    """Where along one axis i + offset lands, and with what factor. Integers and fractions keep huge offsets exact."""
    wraps, places = zip(*(divmod(i + offset, n) for i in range(n)), strict=True)
    factors = {
        w: float(w == 0) if side == "zero" else np.exp(2j * np.pi * float(Fraction(k) * w % 1)) for w in {*wraps}
    }
    return np.array(places), np.array([factors[w] for w in wraps])


def shifted(x, offset, boundary, kpoint):
    for c in np.flatnonzero(offset):
        places, factors = continuation(x.shape[c - 3], int(offset[c]), boundary[c], kpoint[c])
        x = np.take(x, places, axis=c - 3) * factors.reshape((-1,) + (1,) * (2 - c))
    return x


def apply(terms, inputs, params):
    """y in complex128 for terms (offset, coefficient), and the l2 size that it would have if nothing cancelled."""
    x = inputs["x"].astype(complex)
    boundary, kpoint = params.get("boundary", PERIODIC), params.get("kpoint", (0, 0, 0))
    alpha, beta = params.get("alpha", 1), params.get("beta", 0)
    y = alpha * sum(coefficient * shifted(x, offset, boundary, kpoint) for offset, coefficient in terms)
    size = abs(alpha) * sum(abs(coefficient) for _, coefficient in terms) * np.linalg.norm(x)
    if "potential" in inputs:
        y += inputs["potential"] * x
        size += np.linalg.norm(inputs["potential"] * x)
    if beta != 0:
        y += beta * inputs["y"].astype(complex)
        size += abs(beta) * np.linalg.norm(inputs["y"].astype(complex))
    return y, size


def step_vectors(cell, grid, boundary=PERIODIC):
    intervals = [n + (side == "zero") for n, side in zip(grid, boundary, strict=True)]
    return np.asarray(cell, float) / np.array(intervals)[:, None]


def q(radius, j):
    return (-1) ** (j + 1) * factorial(radius) ** 2 / (factorial(radius - j) * factorial(radius + j))


def moments(r):
    return np.array([r[0] ** 2, r[1] ** 2, r[2] ** 2, r[1] * r[2], r[0] * r[2], r[0] * r[1]])


def laplace_directions(h):
    unit = h / np.linalg.norm(h, axis=1)[:, None]

    def shorter_first(a, b):
        difference = np.sum((a @ unit) ** 2) - np.sum((b @ unit) ** 2)
        return 0 if abs(difference) <= 1e-9 else difference

    candidates = [np.array(m) for m in itertools.product((-1, 0, 1), repeat=3) if m > (0, 0, 0)]
    target = np.array([1, 1, 1, 0, 0, 0])
    taken = []
    for candidate in sorted(candidates, key=cmp_to_key(shorter_first)):
        # An invertible map takes the moments of M to those of M h, so dependence can be judged on small integers.
        if np.linalg.matrix_rank([moments(m) for m in [*taken, candidate]]) == len(taken):
            continue
        taken.append(candidate)
        if len(taken) >= 3:
            matrix = np.transpose([moments(m @ h) for m in taken])
            norms = np.linalg.norm(matrix, axis=0)
            weights = np.linalg.lstsq(matrix / norms, target, rcond=None)[0] / norms
            if np.sum((matrix @ weights - target) ** 2) < 1e-14:
                # A sheared cell costs the solve three digits, which a residual in extended precision wins back.
                exact = np.transpose([moments(m @ h.astype(np.longdouble)) for m in taken])
                weights += np.linalg.lstsq(matrix / norms, (target - exact @ weights).astype(float))[0] / norms
                return list(zip(taken, weights, strict=True))
    raise ValueError("the cell is singular")


def central_terms(h, radius):
    terms = []
    for direction, weight in laplace_directions(h):
        for j in range(1, radius + 1):
            c = weight * 2 * q(radius, j) / j**2
            terms += [(j * direction, c), (-j * direction, c), (0 * direction, -2 * c)]
    return terms


def mehrstellen_terms(h, kind):
    e = 1 / (12 * np.sum(h**2, axis=1))
    terms = []
    for offset in itertools.product((-1, 0, 1), repeat=3):
        along = e @ np.abs(offset)
        by_axes_moved = {
            "mehrstellen_a": [-16 * e.sum(), 10 * along - 2 * e.sum(), along, 0],
            "mehrstellen_b": [1 / 2, 1 / 12, 0, 0],
        }
        terms.append((offset, by_axes_moved[kind][np.count_nonzero(offset)]))
    return terms


def voronoi_directions(h):
    """By brute force, in a box that grows until it holds every vector as short as the longest of the shortest."""
    dual_lengths = np.linalg.norm(np.linalg.inv(h), axis=0)
    reach = np.ones(3, int)
    while True:
        triples = np.indices(2 * reach + 1).reshape(3, -1).T - reach
        squares = np.sum((triples @ h) ** 2, axis=1)
        classes = triples % 2 @ [4, 2, 1]
        least = {parity: squares[classes == parity].min() for parity in range(1, 8)}
        needed = np.ceil(np.sqrt(max(least.values())) * dual_lengths)
        if np.all(needed <= reach):
            break
        reach = np.where(needed > reach, 2 * reach, reach)
    shortest = [triples[(classes == parity) & (squares <= square * (1 + 1e-9))] for parity, square in least.items()]
    return np.array([pair[0] for pair in shortest if len(pair) == 2])


def gradient_terms(h, direction, radius):
    directions = voronoi_directions(h)
    dual = np.linalg.inv(h).T
    weights = np.zeros(len(directions))
    for c in range(3):
        used = directions[:, c] != 0
        weights[used] += h[c, direction] * np.linalg.lstsq((directions[used] @ h).T, dual[c], rcond=1e-10)[0]
    return [
        (sign * j * m, sign * weight * q(radius, j) / j)
        for m, weight in zip(directions, weights, strict=True)
        for j in range(1, radius + 1)
        for sign in (1, -1)
    ]


def terms_of(op, grid, params):
    if op == "stencil":
        return list(zip(params["offsets"], params["coefficients"], strict=True))
    h = step_vectors(params["cell"], grid, params.get("boundary", PERIODIC))
    if op == "gradient":
        return gradient_terms(h, params["direction"], params.get("radius", 3))
    kind = params.get("kind", "central")
    return central_terms(h, params.get("radius", 3)) if kind == "central" else mehrstellen_terms(h, kind)


def solve(op, inputs, params):
    return apply(terms_of(op, inputs["x"].shape[-3:], params), inputs, params)
