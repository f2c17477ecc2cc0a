"""What the grid family and the array operations refuse, and the words that they say it in."""

import numpy as np
import pytest

GRID = np.ones((2, 4, 4, 8))
CELL = {"cell": np.eye(3)}
SKEW = [[1, 0, 0], [0.5, 1, 0], [0, 0, 1]]
MOST = 2**31 - 1


def functions(*rows, values=16):
    return {"boxes": np.array(rows or [[0, 0, 0, 2, 2, 2, 2]], np.int32), "values": np.ones(values)}


def projecting(tables):
    return "project", {"x": GRID} | tables, CELL


def expanding(x=None, shape=(4, 4, 8), **more):
    return "expand", {"x": np.ones(2) if x is None else x} | functions(), {"shape": shape} | more


REFUSALS = [
    ("restrict", {"x": np.ones((4, 5, 4))}, {}, "5 points along axis 1, and a periodic axis needs an even"),
    ("restrict", {"x": np.ones((3, 3, 4))}, {"boundary": "zero"}, "4 points along axis 2, and a zero axis needs"),
    ("restrict", {"x": np.ones((1, 3, 3))}, {"boundary": "zero"}, "cannot be coarsened"),
    ("restrict", {"x": GRID}, {"order": 3}, "order is 3"),
    ("interpolate", {"x": GRID}, {"order": 10}, "order is 10"),
    ("interpolate", {"x": GRID}, {"kpoint": [0.5, 0, 0]}, "kpoint"),
    ("interpolate", {"x": GRID}, {"cell": np.ones((3, 3))}, "cell is singular"),
    ("relax", {"x": GRID, "source": GRID}, CELL | {"alpha": 0}, "alpha is 0"),
    ("relax", {"x": GRID, "source": GRID}, CELL | {"sweeps": -1}, "sweeps is -1"),
    ("relax", {"x": GRID, "source": GRID[0]}, CELL, "source has shape"),
    ("relax", {"x": GRID + 1j, "source": GRID}, CELL, "x has dtype complex128"),
    ("relax", dict.fromkeys(["x", "source"], np.float32(GRID)), {"cell": 1e-25 * np.eye(3)}, "other units"),
    ("rotate", {"x": np.float32(GRID), "matrix": np.eye(2, dtype="f4")}, {"alpha": 1e40}, "alpha is too large"),
    ("precondition", {"x": np.ones((4, 6, 4))}, CELL, "6 points along axis 1"),
    ("precondition", {"x": np.ones((3, 7, 7))}, CELL | {"boundary": "zero"}, "3 points along axis 0"),
    ("poisson", {"x": GRID}, {"cell": SKEW, "boundary": ["periodic", "zero", "zero"]}, "zero axis 1 is orthogonal"),
    ("poisson", {"x": GRID}, {"cell": np.zeros((3, 3))}, "cell is singular"),
    ("poisson", {"x": GRID}, {"cell": 1e-200 * np.eye(3)}, "other units"),
    ("poisson", {"x": GRID + 1j}, CELL, "x has dtype complex128"),
    ("density", {"x": GRID, "weights": np.ones(3)}, {}, "weights has shape [3]"),
    ("density", {"x": GRID, "weights": np.ones(2)}, {"beta": 1}, "y is missing"),
    ("density", {"x": GRID, "weights": np.ones(2, np.float32)}, {}, "weights has dtype float32"),
    ("overlap", {"x": GRID, "x2": np.ones((4, 8, 4))}, CELL, "x2 has shape"),
    ("overlap", {"x": GRID, "x2": GRID + 1j}, CELL, "x2 has dtype complex128"),
    ("overlap", {"x": np.ones((1,) * 12)}, CELL, "18 axes"),
    ("rotate", {"x": GRID, "matrix": np.ones((2, 3))}, {}, "matrix has shape [2, 3]"),
    ("rotate", {"x": GRID[0], "matrix": np.ones((4, 4))}, {}, "one batch axis"),
    ("rotate", {"x": GRID, "matrix": np.eye(2)}, {"alpha": 1j}, "alpha is complex"),
    (*projecting(functions(values=17)), "values has 17 entries, but boxes take 16"),
    (*projecting(functions(values=15)), "row 0 of boxes"),
    (*projecting(functions([0, 0, 0, 2, 2, 2, 1], [0, 0, 0, -2, -2, 2, 1])), "row 1 of boxes has the size [-2, -2, 2]"),
    (*projecting(functions([0, 0, 0, MOST, MOST, MOST, MOST])), "only 16 of the 16 in values"),
    (*projecting(functions([0, 0, 0, 2**16, 2**16, 2**16, 2**16], values=0)), "18446744073709551616 values"),
    (*projecting(functions(*[[0, 0, 0, 0, 0, 0, MOST]] * 999, values=0)), "too large"),
    (*projecting(functions([0, 0, 0, 2, 2, 4])), "boxes has shape [1, 6]"),
    (*projecting(functions() | {"values": np.ones((2, 8))}), "values has shape [2, 8]"),
    (*projecting(functions() | {"boxes": np.zeros((2**20 + 1, 7), np.int32)}), "the limit is 1048576"),
    (*expanding(np.ones(3)), "counts of boxes add up to 2"),
    (*expanding(shape=(4, 4)), "shape is a list of 2"),
    (*expanding(shape=(4, 0, 4)), "at least one point"),
    (*expanding(shape=(2**30,) * 3), "shape is too large"),
    (*expanding(shape=(2**18,) * 3), "too large"),
    (*expanding(kpoint=[0.5, 0, 0]), "kpoint"),
    ("fill", {"x": GRID}, {"imag": 1}, "make x complex"),
    ("fill", {"x": np.ones(2, np.int32)}, {"value": 0.5}, "value is 0.5"),
    ("copy", {"x": GRID + 1j}, {"dtype": "float64"}, "imaginary part"),
    ("combine", {"x": GRID, "a": np.ones(2)}, {}, "a has shape [2], which does not broadcast"),
    ("combine", {"x": GRID}, {"beta": 2}, "x2 is missing"),
    ("combine", {"x": GRID}, {"offset": 1j}, "offset is complex but the inputs are real; set dtype to complex128"),
    ("combine", {"x": GRID + 1j}, {"dtype": "float64"}, "the inputs give complex128"),
    ("multiply", {"x": GRID, "x2": np.ones(1, np.float32)}, {}, "in the precision of x"),
    ("sum", {"x": GRID}, {"last_axes": 5}, "last_axes is 5"),
    ("min", {"x": np.ones((2, 0))}, {}, "no element"),
    ("max", {"x": GRID + 1j}, {}, "x has dtype complex128"),
    ("norm", {"x": GRID}, {"order": 3}, "order is 3"),
    ("vdot", {"x": GRID, "x2": GRID[0]}, {}, "x2 has shape"),
    ("fftn", {"x": np.ones(4)}, {}, "set last_axes to 1"),
    ("rfftn", {"x": np.ones((2, 0, 2))}, {}, "at least one point"),
    ("irfftn", {"x": GRID + 1j}, {"length": 8}, "it must be 15 or one less"),
]


@pytest.mark.parametrize(("op", "inputs", "params", "words"), REFUSALS, ids=[f"{r[0]}: {r[3]}" for r in REFUSALS])
def test_refusal(gridctl, op, inputs, params, words):
    assert words in gridctl.refusal(op, inputs, params)
