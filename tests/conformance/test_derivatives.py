"""laplace and gradient against the NumPy reference, and against calculus."""

import numpy as np
import pytest
from grid_jobs import CELLS, check, random_cell, random_grid, random_job
from harness import FLOATS, pick
from reference_grid import step_vectors

RADII = range(1, 9)


def derivative_job(rng, op, dtype, kind, grid):
    inputs, params = random_job(rng, dtype, grid)
    params["cell"] = random_cell(rng, kind)
    if op == "gradient":
        params["direction"] = pick(rng, [0, 1, 2])
    # The other terms must stay comparable to the derivative in any unit, or one would hide the other's faults.
    step = np.linalg.norm(step_vectors(params["cell"], grid), axis=1).min()
    for name in inputs.keys() - {"x"}:
        inputs[name] *= float(step) ** (-2 if op == "laplace" else -1)
    return inputs, params


@pytest.mark.parametrize("op", ["laplace", "gradient"])
@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("radius", RADII)
def test_random_cells(device, rng, op, kind, radius):
    for dtype in pick(rng, ["float32", "complex64"]), pick(rng, ["float64", "complex128"]):
        inputs, params = derivative_job(rng, op, dtype, kind, random_grid(rng))
        check(device, op, inputs, params | {"radius": radius})


@pytest.mark.parametrize("op", ["laplace", "gradient"])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("kind", "grid"), [("orthogonal", (23, 35, 70)), ("fcc", (24, 24, 24)), ("bcc", (1, 1, 1))])
def test_default_radius(device, rng, op, dtype, kind, grid):
    check(device, op, *derivative_job(rng, op, dtype, kind, grid))


@pytest.mark.parametrize("kind", ["mehrstellen_a", "mehrstellen_b"])
@pytest.mark.parametrize("dtype", FLOATS)
def test_mehrstellen_ignores_the_radius(device, rng, kind, dtype):
    inputs, params = random_job(rng, dtype, random_grid(rng))
    cell = CELLS["orthogonal"](rng) @ np.linalg.qr(rng.standard_normal((3, 3)))[0]
    check(device, "laplace", inputs, params | {"cell": cell, "kind": kind, "radius": pick(rng, RADII)})


def positions(cell, grid):
    return np.moveaxis(np.indices(grid), 0, -1) @ step_vectors(cell, grid)


@pytest.mark.parametrize("kind", ["orthogonal", "hexagonal", "fcc", "bcc", "triclinic"])
@pytest.mark.parametrize("radius", RADII)
def test_polynomials_are_differentiated_exactly(device, rng, kind, radius):
    """Up to degree 2R + 1 by laplace and 2R by gradient, wherever the stencil stays inside the grid."""
    grid = (4 * radius + 3,) * 3
    inside = (slice(2 * radius, -2 * radius),) * 3
    cell = CELLS[kind](rng)
    r = positions(cell, grid)
    slope = rng.standard_normal(3)
    slope /= np.ptp(r @ slope) * 2
    t = (r - r.mean(axis=(0, 1, 2))) @ slope + 1
    params = {"cell": cell, "radius": radius}

    degree = 2 * radius + 1
    y = device.job("laplace", {"x": t**degree}, params)
    expected = degree * (degree - 1) * (slope @ slope) * t ** (degree - 2)
    np.testing.assert_allclose(y[inside], expected[inside], rtol=1e-10)

    degree, direction = 2 * radius, int(np.argmax(np.abs(slope)))
    y = device.job("gradient", {"x": t**degree}, params | {"direction": direction})
    np.testing.assert_allclose(y[inside], (degree * slope[direction] * t ** (degree - 1))[inside], rtol=1e-12)


@pytest.mark.parametrize("kind", CELLS)
def test_bloch_waves_are_eigenfunctions(device, rng, kind):
    """At this resolution and radius the truncation error is below the rounding, at the edges too."""
    grid, cell = (24, 24, 24), random_cell(rng, kind)
    kpoint = rng.uniform(-0.25, 0.25, 3)
    k = 2 * np.pi * np.linalg.solve(cell, kpoint)
    wave = np.exp(1j * positions(cell, grid) @ k)
    params = {"cell": cell, "radius": 8, "kpoint": kpoint}
    np.testing.assert_allclose(device.job("laplace", {"x": wave}, params), -(k @ k) * wave, rtol=1e-8)
    for direction in range(3):
        y = device.job("gradient", {"x": wave}, params | {"direction": direction})
        np.testing.assert_allclose(y, 1j * k[direction] * wave, rtol=0, atol=1e-11 * np.linalg.norm(k))


def test_zero_walls_lie_one_step_outside_the_array(device):
    """A standing wave between the walls is an exact eigenfunction of the three-point formula."""
    grid, lengths = np.array([5, 6, 7]), np.array([3.0, 4.0, 5.0])
    angles = np.pi / (grid + 1)
    x = np.prod(np.sin((np.moveaxis(np.indices(grid), 0, -1) + 1) * angles), axis=-1)
    eigenvalue = np.sum((2 * np.cos(angles) - 2) * ((grid + 1) / lengths) ** 2)
    y = device.job("laplace", {"x": x}, {"cell": np.diag(lengths), "radius": 1, "boundary": ["zero"] * 3})
    np.testing.assert_allclose(y, eigenvalue * x, rtol=1e-13)
