"""Random jobs for the operations of reference_family, and the comparison with it."""

import numpy as np
import reference_family
from harness import pick, random_array

BATCHES = [(), (1,), (3,), (2, 2)]


def random_edges(rng, dtype):
    boundary = [pick(rng, ["periodic", "periodic", "zero"]) for _ in range(3)]
    if np.dtype(dtype).kind != "c" or rng.random() < 0.2:
        return {"boundary": boundary}
    return {"boundary": boundary, "kpoint": [rng.uniform(-1.5, 1.5) * (side == "periodic") for side in boundary]}


def refined(grid, params, times=1):
    walls = [side == "zero" for side in params["boundary"]]
    return tuple(int(2**times * (n + wall) - wall) for n, wall in zip(grid, walls, strict=True))


def real_type(dtype):
    return np.finfo(dtype).dtype


def random_boxes(rng, grid, dtype, count, longest=None, most_functions=6):
    """They overlap, stick out, may lie periods away, and may be longer than the grid."""
    sizes = rng.integers(1, longest or 2 * np.array(grid) + 2, (count, 3))
    corners = rng.integers(-sizes, np.array(grid) + 2) + (rng.random((count, 3)) < 0.1) * rng.integers(-999, 999, 3)
    boxes = np.column_stack([corners, sizes, rng.integers(1, most_functions + 1, count)]).astype(np.int32)
    return {"boxes": boxes, "values": random_array(rng, boxes[:, 3:].prod(axis=1).sum(), real_type(dtype))}


def tolerance(dtype):
    return 2e-6 if np.finfo(dtype).bits == 32 else 1e-12


def assert_close(found, expected, limit):
    assert found.shape == expected.shape
    scale = np.abs(expected).max(initial=0) or 1
    assert np.linalg.norm((found.astype(complex) - expected) / scale) <= limit * np.linalg.norm(expected / scale)


def check(device, op, inputs, params):
    y = device.job(op, inputs, params)
    dtype = inputs["x"].dtype
    assert y.dtype == (real_type(dtype) if op == "density" else dtype)
    assert_close(y, reference_family.solve(op, inputs, params), tolerance(dtype))
    return y
