"""Random cells and jobs for the grid operations, and the comparison with the reference."""

import numpy as np
import reference_grid
from harness import pick, random_array

CELLS = {
    "orthogonal": lambda rng: np.diag(rng.uniform(2, 5, 3)),
    "hexagonal": lambda rng: np.array([[3, 0, 0], [pick(rng, [-1.5, 1.5]), 1.5 * 3**0.5, 0], [0, 0, 5]]),
    "fcc": lambda rng: 2.0 * (1 - np.eye(3)),
    "bcc": lambda rng: 2.0 * (1 - 2 * np.eye(3)),
    "triclinic": lambda rng: 4 * np.eye(3) + rng.uniform(-1.2, 1.2, (3, 3)),
    "sheared": lambda rng: 3 * np.eye(3) + np.tril(rng.uniform(3, 7, (3, 3)) * rng.choice([-1, 1], (3, 3)), -1),
}


def random_cell(rng, kind):
    """As often as not rotated, left-handed, or in a unit far from its size."""
    cell = CELLS[kind](rng)
    if rng.random() < 0.5:
        cell = cell @ np.linalg.qr(rng.standard_normal((3, 3)))[0]
    return cell * pick(rng, [1, -1]) * pick(rng, [1, 1, 1e-10, 1e9])


def random_grid(rng):
    """Equal sides keep a lattice's ties; short ones make a stencil wrap more than once."""
    if rng.random() < 0.4:
        return (int(rng.integers(1, 11)),) * 3
    return tuple(int(n) for n in rng.integers(1, 13, 3))


def random_number(rng, dtype):
    return random_array(rng, (), complex if np.dtype(dtype).kind == "c" else float).item()


def random_job(rng, dtype, grid, batch=None):
    """The inputs and parameters that all three operations share, each optional one left out now and then."""
    batch = pick(rng, [(), (1,), (3,), (2, 2)]) if batch is None else batch
    inputs = {"x": random_array(rng, batch + grid, dtype)}
    boundary = [pick(rng, ["periodic", "periodic", "zero"]) for _ in grid]
    params = {"boundary": boundary}
    if np.dtype(dtype).kind == "c" and rng.random() < 0.8:
        params["kpoint"] = [rng.uniform(-1.5, 1.5) if side == "periodic" else 0 for side in boundary]
    if rng.random() < 0.5:
        params["alpha"] = random_number(rng, dtype)
    if rng.random() < 0.5:
        inputs["potential"] = random_array(rng, grid, pick(rng, [dtype, np.finfo(dtype).dtype]))
    if rng.random() < 0.5:
        inputs["y"] = random_array(rng, batch + grid, dtype)
        params["beta"] = random_number(rng, dtype)
    return inputs, params


def check(device, op, inputs, params):
    """Rounding is measured against the size of the terms, as on a narrow grid they may cancel altogether."""
    y = device.job(op, inputs, params)
    x = inputs["x"]
    assert (y.shape, y.dtype) == (x.shape, x.dtype)
    expected, size = reference_grid.solve(op, inputs, params)
    solves_for_weights = op != "stencil"
    tolerance = 5e-7 if np.finfo(x.dtype).bits == 32 else 1e-12 if solves_for_weights else 1e-14
    assert np.linalg.norm(y - expected) <= tolerance * size, (x.shape, params)
