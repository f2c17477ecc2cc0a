"""poisson, for every kind of wall."""

import itertools
import re

import numpy as np
import pytest
import reference_family
from family_jobs import BATCHES, assert_close
from grid_jobs import CELLS, random_cell
from harness import pick, random_array

BOUNDARIES = [list(sides) for sides in itertools.product(["periodic", "zero"], repeat=3)]
each_boundary = pytest.mark.parametrize("boundary", BOUNDARIES, ids=lambda sides: "".join(side[0] for side in sides))
PROMISED = {"float32": 1e-4, "float64": 1e-8}


def cell_for(rng, boundary, wall):
    """Between mirrors, only the periodic axes may be skew to each other."""
    if wall == "zero":
        return random_cell(rng, pick(rng, ["orthogonal", "hexagonal", "fcc", "bcc", "triclinic"]))
    periodic = np.array(boundary) == "periodic"
    cell = CELLS["orthogonal"](rng) + np.outer(periodic, periodic) * rng.uniform(-0.7, 0.7, (3, 3))
    return cell @ np.linalg.qr(rng.standard_normal((3, 3)))[0] * pick(rng, [1, -1, 1e-10, 1e9])


def random_params(rng, boundary, wall):
    return {"boundary": boundary, "wall": wall, "cell": cell_for(rng, boundary, wall), "radius": rng.integers(1, 9)}


@each_boundary
@pytest.mark.parametrize("wall", ["mirror", "zero"])
@pytest.mark.parametrize("dtype", PROMISED)
def test_small_grids_against_a_dense_solve(device, rng, boundary, wall, dtype):
    for _ in range(2):
        params = random_params(rng, boundary, wall)
        x = random_array(rng, (*pick(rng, BATCHES), *rng.integers(1, 8, 3)), dtype) + 1
        y = device.job("poisson", {"x": x}, params)
        assert y.dtype == dtype
        assert_close(y, reference_family.solve("poisson", {"x": x}, params), PROMISED[dtype] / 100)


def known_solution(rng, shape, params):
    """It has long waves and short ones. Its density is found by applying the operator."""
    y = rng.standard_normal(shape).cumsum(axis=-1).cumsum(axis=-2).cumsum(axis=-3)
    if "zero" not in params["boundary"]:
        y -= y.mean(axis=(-3, -2, -1), keepdims=True)
    return y, reference_family.poisson_operator(y, params) / (-4 * np.pi)


@each_boundary
@pytest.mark.parametrize("wall", ["mirror", "zero"])
def test_error_and_residual_on_prime_sizes(device, rng, boundary, wall):
    params = random_params(rng, boundary, wall)
    expected, x = known_solution(rng, (2, *rng.choice([11, 13, 16, 17, 23, 30], 3)), params)
    y = device.job("poisson", {"x": x}, params)
    assert_close(y, expected, 1e-10)
    assert_close(reference_family.poisson_operator(y, params), reference_family.poisson_source(x, params), 1e-8)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("wall", ["mirror", "zero"])
def test_a_long_axis_between_walls(device, rng, axis, wall):
    grid, boundary = np.roll([1031, 3, 4], axis), np.roll(["zero", "periodic", "zero"], axis).tolist()
    params = {"cell": np.diag(grid), "boundary": boundary, "wall": wall}
    expected, x = known_solution(rng, (2, *grid), params)
    assert_close(device.job("poisson", {"x": x}, params), expected, 1e-9)


@pytest.mark.parametrize(("points", "thinness"), [(200, 1000), (2000, 30), (30000, 1)])
def test_long_thin_cells_keep_the_promise(device, points, thinness):
    """The charge is even across the periodic axes, and is found in extended precision."""
    z = np.linspace(0, 1, points + 2, dtype=np.longdouble)[1:-1]
    y = np.sin(np.pi * z) ** 4 * (1 + z)
    padded, weights = np.pad(y, 2), {1: np.longdouble(4) / 3, 2: np.longdouble(-1) / 12}
    s_y = sum(w * ((np.roll(padded, j) - padded) + (np.roll(padded, -j) - padded)) for j, w in weights.items())
    x = np.broadcast_to((s_y[2:-2] / (-4 * np.pi)).astype(float), (3, 4, points))
    params = {"cell": np.diag([3 / thinness, 4.2 / thinness, points + 1]), "radius": 2, "wall": "zero"}
    found = device.job("poisson", {"x": x}, params | {"boundary": ["periodic", "periodic", "zero"]})
    assert_close(found, np.broadcast_to(y.astype(float), x.shape), 1e-9)


def test_an_ill_conditioned_skew_cell(device, rng):
    params = {"cell": [[2e-3, 0, 0], [1e-3, 2e-3, 0], [0, 0, 9]], "boundary": ["periodic", "periodic", "zero"]}
    expected, x = known_solution(rng, (2, 2, 3, 8), params | {"wall": "zero"})
    assert_close(device.job("poisson", {"x": x}, params | {"wall": "zero"}), expected, 1e-8)


def test_float32_keeps_its_promise_under_a_large_mean(device, rng):
    x = 1000 + random_array(rng, (1, 1, 600), "float32")
    params = {"cell": np.diag([1, 1, 600])}
    assert_close(device.job("poisson", {"x": x}, params), reference_family.solve("poisson", {"x": x}, params), 1e-6)


@pytest.mark.parametrize(("kind", "most"), [("orthogonal", 9), ("hexagonal", 24), ("fcc", 40)])
@pytest.mark.parametrize("side", [12, 48])
def test_the_iterations_do_not_grow_with_the_grid(device, rng, kind, most, side):
    params = {"cell": CELLS[kind](rng), "boundary": ["zero"] * 3, "wall": "zero"}
    expected, x = known_solution(rng, (side,) * 3, params)
    assert_close(device.job("poisson", {"x": x}, params | {"max_iterations": most}), expected, 1e-9)


def test_each_grid_of_a_batch_converges_on_its_own_scale(device, rng):
    params = {"cell": CELLS["triclinic"](rng), "boundary": ["zero", "periodic", "zero"], "wall": "zero"}
    expected, x = known_solution(rng, (4, 9, 8, 7), params)
    scales = np.array([1e-200, 0, 1, 1e200]).reshape(4, 1, 1, 1)
    for found, grid in zip(device.job("poisson", {"x": scales * x}, params), scales * expected, strict=True):
        assert_close(found, grid, 1e-9)


def test_not_converging_is_an_error_with_the_residual(device, rng):
    params = {"cell": CELLS["fcc"](rng), "boundary": "zero", "wall": "zero", "max_iterations": 2}
    x = rng.standard_normal((2, 9, 9, 9)) * np.reshape([0, 1], (2, 1, 1, 1))
    message = device.refusal("poisson", {"x": x}, params)
    residual = re.search(r"grid 1 did not converge in 2 iterations: its relative residual is (\S+);", message)
    assert residual, message
    assert 1e-3 < float(residual[1]) < 1
    x[1, 2, 3, 4] = np.nan
    assert "grid 1 of x holds NaN" in device.refusal("poisson", {"x": x}, params)
