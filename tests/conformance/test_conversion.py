"""Inputs of another dtype than the job takes are converted if nothing is lost, and refused otherwise."""

import json

import numpy as np
import pytest
from harness import assert_same

SHIFT = {"offsets": [[0, 0, 1]], "coefficients": [0.5]}
WHOLE = np.arange(24).reshape(2, 3, 4)


def refusal(gridctl, op, inputs, params):
    gridctl.write_job(op, inputs, params)
    return gridctl.refuses("run", "job.json")


@pytest.mark.parametrize(
    ("x", "potential", "y"),
    [
        ("int64", "int32", "float64"),
        ("uint8", "float32", "float32"),
        ("float32", "int64", "float32"),
        ("float16", "bool", "float32"),
        ("float32", "float64", "float64"),
        ("float64", "float32", "float64"),
        ("complex64", "float64", "complex128"),
        ("complex128", "complex64", "complex128"),
    ],
)
def test_inputs_get_the_widest_precision(gridctl, x, potential, y):
    found = gridctl.job("stencil", {"x": WHOLE.astype(x), "potential": (WHOLE % 2).astype(potential)}, SHIFT)
    assert_same(found, (0.5 * np.roll(WHOLE, -1, 2) + WHOLE % 2 * WHOLE).astype(y))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128", "uint16"])
def test_whole_numbers_serve_as_indices(gridctl, dtype):
    x = np.array([10, 20, 30], np.float32)
    assert_same(gridctl.job("gather", {"x": x, "index": np.array([2, -0.0, 1]).astype(dtype)}, {}), x[[2, 0, 1]])


@pytest.mark.parametrize(
    ("values", "base", "y"), [("int32", "int64", "int64"), ("int32", "int32", "int32"), ("int64", "float32", "float32")]
)
def test_integers_stay_integers_unless_they_meet_reals(gridctl, values, base, y):
    inputs = {"index": np.array([1, 1]), "values": np.array([3, 4], values), "base": np.array([1, 2], base)}
    assert_same(gridctl.job("scatter", inputs, {}), np.array([1, 9], y))


@pytest.mark.parametrize(
    ("bad", "text"),
    [(0.5, "0.5"), (np.nan, "nan"), (-np.inf, "-inf"), (2.0**63, "9.223372036854776e+18"), (1j, "0+1j")],
)
def test_the_first_index_that_is_not_whole_is_named(offline, bad, text):
    message = refusal(offline, "gather", {"x": np.ones((2, 2)), "index": np.array([[0, 1], [1, bad], [0.25, 0]])}, {})
    assert f"in1.npy: element [1, 1] is {text}, which the job's dtype int64 cannot hold" in message


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("float64", 53)])
def test_the_first_integer_that_would_be_rounded_is_named(offline, dtype, bits):
    potential = np.array([[[2**bits, 2**bits + 2, 2**bits + 1]]])
    message = refusal(offline, "stencil", {"x": np.ones((1, 1, 3), dtype), "potential": potential}, SHIFT)
    assert f"element [0, 0, 2] is {2**bits + 1}, which the job's dtype {dtype} cannot hold" in message


@pytest.mark.parametrize("dtype", ["int64", "float16"])
def test_converting_can_be_turned_off(gridctl, dtype):
    assert "dtype" in gridctl.refusal("stencil", {"x": WHOLE.astype(dtype)}, SHIFT)


def test_a_real_array_that_must_match_a_complex_one_becomes_complex(gridctl):
    found = gridctl.job("stencil", {"x": (1j * WHOLE).astype("c8"), "y": WHOLE.astype("f4")}, SHIFT | {"beta": 1})
    assert_same(found, (0.5j * np.roll(WHOLE, -1, 2) + WHOLE).astype("c8"))


def test_int64_is_narrowed_where_only_int32_will_do(gridctl):
    inputs = {"x": np.array([2.0]), "boxes": np.array([[0, 0, 1, 1, 1, 1, 1]]), "values": np.array([3])}
    assert_same(gridctl.job("expand", inputs, {"shape": [1, 1, 2]}), np.array([[[0.0, 6]]]))
    inputs["boxes"][0, 2] = 2**31
    assert "[0, 2] is 2147483648" in refusal(gridctl, "expand", inputs, {"shape": [1, 1, 2]})


def test_precision_passes_along_the_steps_of_a_program_and_no_further(gridctl):
    gridctl.save(single=WHOLE.astype(np.float32), double=np.full(WHOLE.shape, 0.1))
    steps = [
        {"op": "stencil", "params": SHIFT, "inputs": {"x": "a"}, "outputs": {"y": "t"}},
        {"op": "stencil", "params": SHIFT, "inputs": {"x": "t", "potential": "v"}, "outputs": {"y": "wide"}},
        {"op": "stencil", "params": SHIFT, "inputs": {"x": "b"}, "outputs": {"y": "narrow"}},
    ]
    inputs = {"a": "single.npy", "b": "single.npy", "v": "double.npy"}
    program = {"inputs": inputs, "steps": steps, "outputs": {"wide": "wide.npy", "narrow": "narrow.npy"}}
    (gridctl.folder / "job.json").write_text(json.dumps(program))
    gridctl("run", "job.json")
    t = 0.5 * np.roll(WHOLE, -1, 2)
    assert_same(gridctl.load("narrow"), t.astype(np.float32))
    np.testing.assert_allclose(gridctl.load("wide"), 0.5 * np.roll(t, -1, 2) + 0.1 * t, rtol=1e-15, strict=True)
