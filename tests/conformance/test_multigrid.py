"""restrict, interpolate, relax and precondition."""

import numpy as np
import pytest
from family_jobs import BATCHES, check, random_edges, refined
from grid_jobs import CELLS, random_cell
from harness import FLOATS, pick, random_array
from reference_grid import step_vectors

ORDERS = [2, 4, 6, 8]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("longest", [(3, 3, 3), (9, 9, 9), (5, 70, 150)], ids=["narrow", "small", "many-tiles"])
def test_transfers_match_the_reference_and_are_adjoint(device, rng, order, dtype, longest):
    params = random_edges(rng, dtype) | {"order": order}
    grid, batch = tuple(rng.integers(np.array(longest) // 2, longest, endpoint=True)), pick(rng, BATCHES[:3])
    coarse, fine = random_array(rng, batch + grid, dtype), random_array(rng, batch + refined(grid, params), dtype)
    up, down = check(device, "interpolate", {"x": coarse}, params), check(device, "restrict", {"x": fine}, params)
    difference = np.vdot(fine.astype(complex), up) - 8 * np.vdot(down.astype(complex), coarse)
    assert abs(difference) <= 10 * np.finfo(dtype).eps * np.linalg.norm(fine) * np.linalg.norm(up)


@pytest.mark.parametrize("order", ORDERS)
def test_interpolation_is_exact_for_polynomials(device, rng, order):
    def polynomial(points):
        return np.prod([(points[c] / 20 + shift[c]) ** (order - 1) for c in range(3)], axis=0)

    shift = rng.uniform(1, 2, 3)
    y = device.job("interpolate", {"x": polynomial(np.indices((12, 13, 14)))}, {"order": order})
    inside = (slice(order, -order),) * 3
    np.testing.assert_allclose(y[inside], polynomial(np.indices(y.shape) / 2)[inside], rtol=1e-13)


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("sweeps", [0, 1, 2, 5])
def test_relax(device, rng, kind, dtype, sweeps):
    grid = tuple(rng.integers(1, 12, 3))
    params = random_edges(rng, dtype) | {"cell": random_cell(rng, kind), "radius": int(rng.integers(1, 9))}
    params |= {"sweeps": sweeps, "alpha": rng.uniform(-2, -1), "weight": rng.uniform(0.3, 0.6)}
    x = random_array(rng, pick(rng, BATCHES) + grid, dtype)
    step = float(np.linalg.norm(step_vectors(params["cell"], grid), axis=1).min())
    check(device, "relax", {"x": x, "source": random_array(rng, x.shape, dtype) / step**2}, params)


@pytest.mark.parametrize("kind", CELLS)
@pytest.mark.parametrize("dtype", FLOATS)
def test_precondition(device, rng, kind, dtype):
    params = random_edges(rng, dtype) | {"cell": random_cell(rng, kind), "radius": int(rng.integers(1, 9))}
    grid = refined(rng.integers(1, 6, 3), params, times=2)
    check(device, "precondition", {"x": random_array(rng, pick(rng, BATCHES) + grid, dtype)}, params)


@pytest.mark.parametrize("dtype", FLOATS)
def test_precondition_on_a_batch_that_takes_the_sweeping_kernels(device, rng, dtype):
    params = random_edges(rng, dtype) | {"cell": CELLS["orthogonal"](rng)}
    check(device, "precondition", {"x": random_array(rng, (8, *refined((9, 8, 12), params, times=2)), dtype)}, params)


@pytest.mark.parametrize(("op", "shape"), [("restrict", (2, 3, 4)), ("interpolate", (8, 12, 16))])
def test_an_empty_batch(device, op, shape):
    assert device.job(op, {"x": np.zeros((0, 4, 6, 8))}, {}).shape == (0, *shape)
