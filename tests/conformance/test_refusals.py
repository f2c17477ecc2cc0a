"""Jobs that break a rule: the message has the right word, no file appears, and the daemon goes on."""

import numpy as np
import pytest
from harness import wait_until

GRID = np.ones((2, 3, 4, 5))
WAVES = GRID.astype(complex)
INDEX = np.array([0, 3, 1])
VALID = {
    "stencil": {"x": GRID, "offsets": [[0, 0, 1], [1, 0, 0]], "coefficients": [1, 2]},
    "laplace": {"x": GRID, "cell": np.eye(3).tolist()},
    "gradient": {"x": GRID, "cell": np.eye(3).tolist(), "direction": 0},
    "scatter": {"index": INDEX, "values": np.ones(3), "shape": [4]},
    "gather": {"x": np.ones((4, 2)), "index": INDEX},
}

# The word, and what is changed in the valid job. Arrays are inputs, the rest parameters; None removes either.
FAULTS = {
    "stencil": [
        ("offsets", {"offsets": None}),
        ("coefficients", {"coefficients": None}),
        ("offsets", {"offsets": [], "coefficients": []}),
        ("offsets", {"offsets": [[0, 1], [1, 0]]}),
        ("offsets", {"offsets": [[0, 0, 0.5], [1, 0, 0]]}),
        ("offsets", {"offsets": [[0, 0, 2**53 + 1], [1, 0, 0]]}),
        ("offsets", {"offsets": [[0, 0, -(2**63)], [1, 0, 0]]}),
        ("coefficients", {"coefficients": [1, 2, 3]}),
        ("coefficients", {"coefficients": [1, [2, 1]]}),
        ("alpha", {"alpha": [1, 1]}),
        ("beta", {"beta": [1, 1], "y": GRID}),
        ("beta", {"beta": 1}),
        ("shape", {"beta": 1, "y": GRID[0]}),
        ("dtype", {"beta": 1, "y": WAVES}),
        ("dtype", {"x": GRID.astype(np.int64)}),
        ("shape", {"x": GRID[0, 0]}),
        ("shape", {"x": GRID[:, :0]}),
        ("shape", {"potential": GRID}),
        ("shape", {"potential": GRID[0].T}),
        ("potential", {"potential": WAVES[0]}),
        ("potential", {"x": WAVES, "potential": GRID[0].astype(np.float32)}),
        ("kpoint", {"kpoint": [0.5, 0, 0]}),
        ("kpoint", {"x": WAVES, "kpoint": [0.5, 0]}),
        ("kpoint", {"x": WAVES, "kpoint": [0.5, 0, 0], "boundary": ["zero", "periodic", "periodic"]}),
        ("boundary", {"boundary": ["zero", "open", "zero"]}),
        ("boundary", {"boundary": ["zero", "zero"]}),
        ("radius", {"radius": 2}),
    ],
    "laplace": [
        ("cell", {"cell": None}),
        ("cell", {"cell": [[1, 0, 0], [0, 1, 0]]}),
        ("cell", {"cell": [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}),
        ("cell", {"cell": [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]}),
        ("cell", {"cell": [[0, 0, 0]] * 3}),
        ("radius", {"radius": 0}),
        ("radius", {"radius": 9}),
        ("radius", {"radius": 2.5}),
        ("radius", {"radius": "three"}),
        ("kind", {"kind": "forward"}),
        ("orthogonal", {"kind": "mehrstellen_a", "cell": [[1, 0, 0], [1e-8, 1, 0], [0, 0, 1]]}),
        ("orthogonal", {"kind": "mehrstellen_b", "cell": [[0, 1, 1], [1, 0, 1], [1, 1, 0]]}),
        ("weights", {"weights": GRID}),
    ],
    "gradient": [
        ("direction", {"direction": None}),
        ("direction", {"direction": 3}),
        ("direction", {"direction": -1}),
        ("radius", {"radius": 9}),
        ("cell", {"cell": [[1, 0, 0], [2, 0, 0], [0, 0, 1]]}),
    ],
    "scatter": [
        ("reduce", {"reduce": "sum"}),
        ("out_of_range", {"out_of_range": "clip"}),
        ("colour", {"colour": "red"}),
        ("deterministic", {"deterministic": "perhaps"}),
        ("deterministic", {"deterministic": True, "reduce": "mul"}),
        ("fill", {"fill": "none"}),
        ("fill", {"fill": [1, 2]}),
        ("fill", {"fill": 1.5, "values": np.ones(3, np.int64)}),
        ("fill", {"fill": "nan", "values": np.ones(3, np.int32)}),
        ("fill", {"fill": 2**31, "values": np.ones(3, np.int32)}),
        ("fill", {"fill": 0, "shape": None, "base": np.ones(4)}),
        ("index", {"index": None}),
        ("values", {"values": None}),
        ("shape", {"shape": None}),
        ("shape", {"base": np.ones(4)}),
        ("shape", {"shape": []}),
        ("shape", {"shape": [-4]}),
        ("shape", {"shape": [4] + [1] * 16}),
        ("shape", {"values": np.ones(4)}),
        ("shape", {"values": np.array(1.0)}),
        ("shape", {"values": np.ones((3, 4))}),
        ("shape", {"values": np.ones((3, 2)), "shape": [4, 3]}),
        ("shape", {"index": np.array(1)}),
        ("shape", {"index": np.zeros((3, 2), np.int32)}),
        ("shape", {"index": np.zeros((3, 0), np.int32)}),
        ("shape", {"index": np.zeros((3, 1, 1), np.int32)}),
        ("dtype", {"index": np.zeros(3)}),
        ("dtype", {"values": np.ones(3, np.float16)}),
        ("dtype", {"shape": None, "base": np.ones(4, np.float32)}),
        ("range", {"index": np.array([0, 4, 1])}),
        ("range", {"index": np.array([0, -1, 1], np.int32)}),
        ("range", {"index": np.array([0, 2**32, 1])}),
        ("range", {"index": np.array([[0, 0], [0, 2], [1, 1]]), "shape": [4, 2]}),
        ("range", {"index": np.append(np.zeros(300_000, np.int32), 4), "values": np.ones(300_001)}),
        ("range", {"shape": [0], "out_of_range": "wrap"}),
        ("range", {"values": np.ones((3, 0)), "shape": [2, 0]}),
        ("complex", {"reduce": "min", "values": np.ones(3, np.complex64)}),
        ("complex", {"reduce": "max", "values": np.ones(3, np.complex128)}),
        ("large", {"shape": [2**50]}),
        ("large", {"shape": [2**61]}),
        ("large", {"shape": [2**32, 2**32]}),
    ],
    "gather": [
        ("grid_axes", {"grid_axes": 0}),
        ("grid_axes", {"grid_axes": 3}),
        ("grid_axes", {"grid_axes": 1, "index": np.zeros((3, 2), np.int32)}),
        ("fill", {"fill": 0.5, "x": np.ones(4, np.int32), "out_of_range": "drop"}),
        ("index", {"index": None}),
        ("reduce", {"reduce": "add"}),
        ("shape", {"x": np.array(1.0)}),
        ("shape", {"index": np.zeros((3, 3), np.int32)}),
        ("dtype", {"index": np.zeros(3, np.float32)}),
        ("range", {"index": np.array([4])}),
        ("range", {"index": np.array([-1])}),
        ("range", {"index": np.array([[0, 2]])}),
        ("range", {"x": np.ones((0, 2)), "out_of_range": "wrap"}),
        ("range", {"x": np.ones((2, 0))}),
    ],
}


def split(arguments):
    inputs = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    return inputs, {name: value for name, value in arguments.items() if name not in inputs and value is not None}


@pytest.mark.parametrize(
    ("op", "word", "changes"),
    [pytest.param(op, *fault, id=f"{op}-{i}-{fault[0]}") for op in FAULTS for i, fault in enumerate(FAULTS[op])],
)
def test_refusal(device, op, word, changes):
    assert word in device.refusal(op, *split(VALID[op] | changes))


@pytest.mark.parametrize("op", VALID)
def test_the_unchanged_job_is_accepted(device, op):
    assert np.isfinite(device.job(op, *split(VALID[op]))).all()


def test_unknown_operation_and_output(device):
    assert "curl" in device.refusal("curl", *split(VALID["laplace"]))
    assert "count" in device.refusal("laplace", *split(VALID["laplace"]), ["y", "count"])


def test_a_refused_job_is_counted_and_holds_nothing(device):
    before = device.status()["jobs_failed"]
    device.refusal("scatter", *split(VALID["scatter"] | {"shape": [2]}), ["y", "count"])
    assert device.status()["jobs_failed"] == before + 1
    wait_until(lambda: device.status()["arrays"] == 0)
