"""The rest of the grid operations in plain NumPy and double precision, step by step as the manual defines them."""

import numpy as np
from reference_grid import PERIODIC, apply, central_terms, step_vectors

MIDPOINT_WEIGHTS = {
    2: [1 / 2],
    4: [9 / 16, -1 / 16],
    6: [150 / 256, -25 / 256, 3 / 256],
    8: [1225 / 2048, -245 / 2048, 49 / 2048, -5 / 2048],
}


def sides(params):
    return zip(params.get("boundary", PERIODIC), params.get("kpoint", (0, 0, 0)), strict=True)


def edges(params):
    return {name: params[name] for name in ("boundary", "kpoint") if name in params}


def steps_of(x, params):
    return step_vectors(params["cell"], x.shape[-3:], params.get("boundary", PERIODIC))


def continuing(indices, n, side, k):
    """The matrix that takes an axis to its continuation at `indices`."""
    wraps, places = np.divmod(np.asarray(indices, np.int64), n)
    matrix = np.zeros((len(places), n), complex)
    matrix[np.arange(len(places)), places] = wraps == 0 if side == "zero" else np.exp(2j * np.pi * (k * wraps % 1))
    return matrix


def along_axes(matrices, x):
    for c, matrix in enumerate(matrices):
        x = np.moveaxis(np.tensordot(matrix, x, (1, c - 3)), 0, c - 3)
    return x


def regrid(x, params, refines):
    weights = {0: 1}
    for i, weight in enumerate(MIDPOINT_WEIGHTS[params.get("order", 2)]):
        weights[2 * i + 1] = weights[-2 * i - 1] = weight
    matrices = []
    for n, (side, k) in zip(x.shape[-3:], sides(params), strict=True):
        wall = side == "zero"
        points = np.arange(2 * n + wall if refines else n // 2) + wall
        matrix = 0
        for t, weight in weights.items():
            if refines:
                matrix += weight * ((points - t) % 2 == 0)[:, None] * continuing((points - t) // 2 - wall, n, side, k)
            else:
                matrix += weight / 2 * continuing(2 * points + t - wall, n, side, k)
        matrices.append(matrix)
    return along_axes(matrices, x)


def restrict(inputs, params):
    return regrid(inputs["x"], params, refines=False)


def interpolate(inputs, params):
    return regrid(inputs["x"], params, refines=True)


def laplacian(x, params, radius):
    return apply(central_terms(steps_of(x, params), radius), {"x": x}, edges(params))[0]


def centre(x, params):
    terms = central_terms(steps_of(x, params), params.get("radius", 3))
    return sum(weight for offset, weight in terms if not np.any(offset))


def relax(inputs, params):
    x, alpha = inputs["x"], params.get("alpha", 1)
    for _ in range(params.get("sweeps", 1)):
        residual = inputs["source"] - alpha * laplacian(x, params, params.get("radius", 3))
        x = x + params.get("weight", 2 / 3) * residual / (alpha * centre(x, params))
    return x


def precondition(inputs, params):
    x = inputs["x"]
    s = 0.66666666 / (-centre(x, params) / 2)

    def kinetic(u, radius=1):
        return -laplacian(u, params, radius) / 2

    f1 = regrid(x, edges(params), refines=False)
    u1 = 4 * s * f1
    f2 = regrid(f1 - kinetic(u1), edges(params), refines=False)
    u2 = 16 * s * f2
    u2 = u2 + 16 * s * (f2 - kinetic(u2))
    u1 = u1 + regrid(u2, edges(params), refines=True)
    u1 = u1 + 4 * s * (f1 - kinetic(u1))
    u0 = regrid(u1, edges(params), refines=True)
    return -(u0 + s * (x - kinetic(u0, params.get("radius", 3))))


def poisson_operator(y, params):
    """S y, with what the parameter `wall` puts beyond the walls."""
    terms = central_terms(steps_of(y, params), params.get("radius", 3))
    if params.get("wall", "mirror") == "zero":
        return apply(terms, {"x": y}, edges(params))[0].real
    whole, inside = y, []
    for c, (side, _) in enumerate(sides(params)):
        inside.append(slice(y.shape[c - 3]))
        if side == "zero":
            wall = np.zeros_like(np.take(whole, [0], c - 3))
            whole = np.concatenate([whole, wall, -np.flip(whole, c - 3), wall], c - 3)
    return apply(terms, {"x": whole}, {})[0].real[..., *inside]


def poisson_source(x, params):
    is_periodic = all(side == "periodic" for side, _ in sides(params))
    return -4 * np.pi * (x - is_periodic * x.mean(axis=(-3, -2, -1), keepdims=True))


def poisson(inputs, params):
    """By a dense solve, so only for small grids."""
    x = inputs["x"]
    size = np.prod(x.shape[-3:])
    matrix = poisson_operator(np.eye(size).reshape(size, *x.shape[-3:]), params).reshape(size, size)
    if all(side == "periodic" for side, _ in sides(params)):
        matrix += centre(x, params) / size  # pins the mean at 0
    return np.linalg.solve(matrix, poisson_source(x, params).reshape(-1, size).T).T.reshape(x.shape)


def accumulated(result, inputs, params):
    return result + params["beta"] * inputs["y"] if params.get("beta", 0) != 0 else result


def density(inputs, params):
    weights = inputs["weights"]
    return accumulated(np.tensordot(weights, np.abs(inputs["x"]) ** 2, weights.ndim), inputs, params)


def volume_element(x, params):
    return abs(np.linalg.det(steps_of(x, params)))


def overlap(inputs, params):
    x = inputs["x"]
    return volume_element(x, params) * np.tensordot(x.conj(), inputs.get("x2", x), ([-3, -2, -1], [-3, -2, -1]))


def rotate(inputs, params):
    return accumulated(params.get("alpha", 1) * np.tensordot(inputs["matrix"], inputs["x"], 1), inputs, params)


def boxes_of(inputs, grid, params):
    """For each box, its functions and the matrices that take the grid to its points."""
    start = 0
    for row in inputs["boxes"].astype(np.int64):
        corner, size, count = row[:3], row[3:6], row[6]
        functions = inputs["values"][start : start + count * size.prod()].reshape(count, *size)
        start += functions.size
        axes = zip(corner, size, grid, sides(params), strict=True)
        yield functions, [continuing(first + np.arange(length), n, *side) for first, length, n, side in axes]


def project(inputs, params):
    x = inputs["x"]
    parts = [
        np.tensordot(along_axes(matrices, x), functions, ([-3, -2, -1], [1, 2, 3]))
        for functions, matrices in boxes_of(inputs, x.shape[-3:], params)
    ]
    return volume_element(x, params) * np.concatenate([np.zeros((*x.shape[:-3], 0)), *parts], -1)


def expand(inputs, params):
    x, first = inputs["x"], 0
    y = np.zeros((*x.shape[:-1], *params["shape"]), complex)
    for functions, matrices in boxes_of(inputs, params["shape"], params):
        on_box = np.tensordot(x[..., first : first + len(functions)], functions, 1)
        y += along_axes([matrix.conj().T for matrix in matrices], on_box)
        first += len(functions)
    return accumulated(y, inputs, params)


OPERATIONS = {
    op.__name__: op
    for op in (restrict, interpolate, relax, precondition, poisson, density, overlap, rotate, project, expand)
}


def solve(op, inputs, params):
    """In double precision: complex if the result of gridd is."""
    wide = {name: x if x.dtype.kind == "i" else x.astype(np.result_type(x, float)) for name, x in inputs.items()}
    y = OPERATIONS[op](wide, params)
    return y if inputs["x"].dtype.kind == "c" else y.real
