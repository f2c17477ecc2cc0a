"""stencil against the NumPy reference."""

import numpy as np
import pytest
from grid_jobs import check, random_grid, random_job, random_number
from harness import FLOATS, assert_same, random_array


def add_terms(rng, params, dtype, offsets):
    params["offsets"] = offsets
    params["coefficients"] = [random_number(rng, dtype) for _ in offsets]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reach", [0, 1, 2, 4, 9, 40])
@pytest.mark.parametrize("points", [1, 2, 3, 30])
def test_random_stencils(device, rng, dtype, reach, points):
    inputs, params = random_job(rng, dtype, random_grid(rng))
    add_terms(rng, params, dtype, rng.integers(-reach, reach + 1, (points, 3)))
    check(device, "stencil", inputs, params)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("radius", [1, 3, 4, 8])
def test_lopsided_stars(device, rng, dtype, radius):
    """Shaped like a Laplacian, but with none of its symmetry for a fast path to lean on."""
    inputs, params = random_job(rng, dtype, (19, 21, 37))
    add_terms(rng, params, dtype, [j * axis for axis in np.eye(3, dtype=int) for j in range(-radius, radius + 1)])
    check(device, "stencil", inputs, params)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("grid", [(1, 1, 1), (1, 1, 300), (1, 300, 1), (300, 1, 1), (2, 67, 3), (33, 18, 65)], ids=str)
def test_awkward_grids(device, rng, dtype, grid):
    inputs, params = random_job(rng, dtype, grid)
    add_terms(rng, params, dtype, rng.integers(-3, 4, (12, 3)))
    check(device, "stencil", inputs, params)


def test_many_points(device, rng):
    inputs, params = random_job(rng, "complex128", (5, 6, 7))
    add_terms(rng, params, "complex128", rng.integers(-6, 7, (1000, 3)))
    check(device, "stencil", inputs, params)


@pytest.mark.parametrize("bits", [20, 31, 32, 52])
@pytest.mark.parametrize("kpoint", [[0, 0, 0], [0.25, -0.375, 0.5], [0.1, -1 / 3, 0.7]], ids=["gamma", "dyadic", "any"])
def test_huge_offsets(device, rng, bits, kpoint):
    params = {"kpoint": kpoint}
    add_terms(rng, params, "complex128", rng.integers(2**bits, 2 ** (bits + 1), (4, 3)) * rng.choice([-1, 1], (4, 3)))
    check(device, "stencil", {"x": random_array(rng, (3, 5, 7), "complex128")}, params)


@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_the_largest_offsets(device, rng, boundary):
    params = {"boundary": [boundary] * 3}
    add_terms(rng, params, "float64", [[2**53, 0, 0], [0, -(2**53), 0], [0, 0, 2**53 - 1], [0, 1, 0]])
    check(device, "stencil", {"x": random_array(rng, (3, 5, 7), "float64")}, params)


@pytest.mark.parametrize("batch", [(0,), (2, 0, 3), (1,) * 13, (70000,)], ids=["empty", "hollow", "deep", "long"])
def test_batches(device, rng, batch):
    inputs, params = random_job(rng, "float64", (2, 1, 3), batch)
    add_terms(rng, params, "float64", [[0, 0, 1], [-1, 0, 0]])
    check(device, "stencil", inputs, params)


def test_y_is_not_read_when_beta_is_zero(device, rng):
    x = random_array(rng, (4, 5, 6), "float64")
    y = device.job("stencil", {"x": x, "y": np.full_like(x, np.nan)}, {"offsets": [[0, 0, 1]], "coefficients": [2]})
    assert_same(y, 2 * np.roll(x, -1, axis=2))


@pytest.mark.parametrize("boundary", ["periodic", "zero"])
def test_a_nan_reaches_only_the_points_that_read_it(device, boundary):
    x = np.ones((9, 9, 9))
    x[0, 0, 0] = np.nan
    params = {"offsets": [[0, 0, 2], [-1, 0, 0]], "coefficients": [1, 1], "boundary": [boundary] * 3}
    reached = np.argwhere(np.isnan(device.job("stencil", {"x": x}, params))).tolist()
    assert reached == ([[0, 0, 7], [1, 0, 0]] if boundary == "periodic" else [[1, 0, 0]])
