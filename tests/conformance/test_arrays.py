"""The array operations, against NumPy."""

import itertools

import numpy as np
import pytest
from family_jobs import assert_close, real_type, tolerance
from grid_jobs import random_number
from harness import FLOATS, INTEGERS, assert_same, pick, random_array

each_float = pytest.mark.parametrize("dtype", FLOATS)
SPECIAL = np.array([0, -0.0, 1, -np.inf, np.inf, np.nan])


@pytest.mark.parametrize(
    ("dtype", "params", "value"),
    [
        ("int32", {"value": -7}, -7),
        ("int64", {"value": 2**62 + 1}, 2**62 + 1),
        ("float32", {"value": "-inf"}, -np.inf),
        ("float64", {}, 0),
        ("complex64", {"value": 1.5, "imag": -2}, 1.5 - 2j),
        ("complex128", {"imag": 0.1}, 0.1j),
    ],
)
def test_fill(device, dtype, params, value):
    assert_same(device.job("fill", {"x": np.ones((3, 700), dtype)}, params), np.full((3, 700), value, dtype))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        pair
        for pair in itertools.product(INTEGERS + FLOATS, repeat=2)
        if "complex" not in pair[0] or "complex" in pair[1]
    ],
)
def test_copy_casts_as_numpy_does(device, rng, source, target):
    x = random_array(rng, 5001, source) * 100
    assert_same(device.job("copy", {"x": x}, {"dtype": target}), x.astype(target))


@pytest.mark.parametrize("target", INTEGERS)
def test_a_cast_to_integers_saturates(device, target):
    limits = np.iinfo(target)
    y = device.job("copy", {"x": np.float32([np.nan, 1e30, -np.inf, -1.9, -float(limits.min)])}, {"dtype": target})
    assert y.tolist() == [0, limits.max, limits.min, -1, limits.max]


@each_float
@pytest.mark.parametrize("shape", [(), (0, 2), (7, 1234)])
def test_the_parts_of_numbers(device, rng, dtype, shape):
    x = random_array(rng, shape, dtype)
    for op, function in ("copy", np.copy), ("conjugate", np.conj), ("real_part", np.real), ("imag_part", np.imag):
        assert_same(device.job(op, {"x": x}, {}), np.asarray(function(x)))
    np.testing.assert_allclose(device.job("modulus", {"x": x}, {}), abs(x), rtol=3 * np.finfo(dtype).eps, strict=True)


def test_the_modulus_neither_overflows_nor_underflows(device):
    x = np.array([3e300 + 4e300j, 3e-300 - 4e-300j, 0, complex(np.inf, np.nan)])
    np.testing.assert_allclose(device.job("modulus", {"x": x}, {}), [5e300, 5e-300, 0, np.inf], rtol=1e-15)


def broadcastable(rng, shape, dtype):
    """Real or of `dtype`, with some axes repeated and some leading ones missing."""
    own = [pick(rng, [n, n, 1]) for n in shape][pick(rng, [0, 0, 0, 1, len(shape)]) :]
    return random_array(rng, own, pick(rng, [dtype, real_type(dtype)]))


@each_float
@pytest.mark.parametrize("shape", [(), (3, 0), (2, 3, 2, 5, 3), (5, 9, 8, 77), (3, 5000)])
def test_combinations_broadcast(device, rng, dtype, shape):
    for names in ["x"], ["x", "a"], ["x", "x2"], ["x", "x2", "a"], ["x", "x2", "b"], ["x", "x2", "a", "b"]:
        inputs = {name: broadcastable(rng, shape, dtype) for name in names}
        params = {name: random_number(rng, dtype) for name in ["alpha", "offset", "beta"][: 2 + ("x2" in names)]}
        expected = params["alpha"] * inputs.get("a", 1) * inputs["x"] + params["offset"]
        expected = np.asarray(expected + params.get("beta", 0) * inputs.get("b", 1) * inputs.get("x2", 0))
        y = device.job("combine", inputs, params | {"dtype": dtype})
        assert y.dtype == expected.dtype
        np.testing.assert_allclose(y, expected, rtol=0, atol=200 * np.finfo(dtype).eps, strict=True)


@each_float
@pytest.mark.parametrize(("op", "function"), [("multiply", np.multiply), ("divide", np.divide)])
@pytest.mark.parametrize("other", [(6, 1, 1, 1), (9, 8, 77), (6, 9, 8, 77)], ids=["per-grid", "one-grid", "whole"])
def test_products_and_quotients(device, rng, dtype, op, function, other):
    x, x2 = random_array(rng, (6, 9, 8, 77), dtype), random_array(rng, other, pick(rng, [dtype, real_type(dtype)]))
    y = device.job(op, {"x": x, "x2": x2}, {})
    rounding = 4 * np.finfo(dtype).eps if x.dtype.kind == "c" else 0
    np.testing.assert_allclose(y, function(x, x2), rtol=rounding, strict=True)


def test_special_values_come_out_as_in_numpy(device):
    x, x2 = SPECIAL[:, None], SPECIAL
    with np.errstate(all="ignore"):
        assert_same(device.job("combine", {"x": x, "x2": x2}, {}), x + x2)
        assert_same(device.job("combine", {"x": x, "x2": x2}, {"beta": -1}), x - x2)
        assert_same(device.job("multiply", {"x": x, "x2": x2}, {}), x * x2)
        assert_same(device.job("divide", {"x": x, "x2": x2}, {}), x / x2)
        assert_same(device.job("combine", {"x": x + 0j, "x2": x2}, {}), x + 0j + x2)
    huge = np.array([1e300 + 2e300j, 2e-300 - 1e-300j])
    np.testing.assert_allclose(device.job("divide", {"x": huge, "x2": huge}, {}), [1, 1], rtol=1e-15)


REDUCED = [((), None), ((5, 3), 1), ((4, 2, 3, 7), 3), ((300, 150), 1), ((3, 40001), 1), ((70, 61, 53), None)]
each_reduction = pytest.mark.parametrize(("shape", "axes"), REDUCED)


def last_axes(axes):
    return ({"last_axes": axes}, tuple(range(-axes, 0))) if axes else ({}, None)


@each_float
@each_reduction
def test_sums_and_norms(device, rng, dtype, shape, axes):
    """Single precision is summed in double, so the error is little more than the last rounding."""
    x, x2 = random_array(rng, shape, dtype) + 3, random_array(rng, shape, dtype) + 3
    params, axis = last_axes(axes)
    wide = x.astype(np.result_type(dtype, float))
    for op, inputs, more, expected in [
        ("sum", {}, {}, wide.sum(axis)),
        ("vdot", {"x2": x2}, {}, (wide.conj() * x2).sum(axis)),
        ("norm", {}, {"order": 1}, abs(wide).sum(axis)),
        ("norm", {}, {}, np.sqrt((abs(wide) ** 2).sum(axis))),
        ("norm", {}, {"order": "inf"}, abs(wide).max(axis)),
    ]:
        y = device.job(op, {"x": x} | inputs, params | more)
        assert y.dtype == (real_type(dtype) if op == "norm" else dtype)
        assert_close(y, np.asarray(expected), max(np.finfo(dtype).eps, 2e-15))


@pytest.mark.parametrize("dtype", [*INTEGERS, "float32", "float64"])
@each_reduction
def test_extremes_and_sums_of_integers(device, rng, dtype, shape, axes):
    x = random_array(rng, shape, dtype)
    params, axis = last_axes(axes)
    for op in ["min", "max", "sum"] if dtype in INTEGERS else ["min", "max"]:
        assert_same(device.job(op, {"x": x}, params), np.asarray(getattr(x, op)(axis)))


@pytest.mark.parametrize(("op", "params"), [("min", {}), ("max", {}), ("norm", {"order": "inf"}), ("sum", {})])
def test_nan_reaches_its_own_row(device, rng, op, params):
    x = rng.standard_normal((4, 30011))
    x[0, 0] = x[1, 17777] = x[3, -1] = np.nan
    assert np.isnan(device.job(op, {"x": x}, params | {"last_axes": 1})).tolist() == [True, True, False, True]


def test_a_sum_has_the_same_bits_in_any_batch(device, rng):
    x = random_array(rng, (3, 100003), "complex128")
    assert_same(device.job("sum", {"x": x}, {"last_axes": 1})[1], device.job("sum", {"x": x[1]}, {})[()])


def test_reductions_of_nothing(device):
    assert_same(device.job("norm", {"x": np.zeros((2, 0))}, {"last_axes": 1}), np.zeros(2))
    assert_same(device.job("max", {"x": np.zeros((0, 2))}, {"last_axes": 1}), np.zeros(0))


@each_float
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1,), 1),
        ((3, 1031), 1),
        ((2, 1, 6), 2),
        ((3, 7, 11), 2),
        ((5, 4, 1), 3),
        ((2, 3, 6, 5, 7), 3),
        ((24, 31, 32), 3),
    ],
)
def test_fourier_transforms(device, rng, dtype, shape, axes):
    def check(op, x, expected, **more):
        y = device.job(op, {"x": x}, {"last_axes": axes, "norm": norm} | more)
        assert real_type(y.dtype) == real_type(dtype)
        assert y.dtype.kind == expected.dtype.kind
        assert_close(y, expected, tolerance(dtype))

    x, norm = random_array(rng, shape, dtype), pick(rng, ["backward", "ortho", "forward"])
    wide, options = x.astype(np.result_type(dtype, float)), {"axes": range(-axes, 0), "norm": norm}
    check("fftn", x, np.fft.fftn(wide, **options))
    check("ifftn", x, np.fft.ifftn(wide, **options))
    check("rfftn", x.real, np.fft.rfftn(wide.real, **options))
    odd = 2 * shape[-1] - 1  # x is no spectrum of real data, which NumPy has a rule for
    check("irfftn", x, np.fft.irfftn(wide, (*shape[-axes:-1], odd), **options), length=odd)
    if odd > 1:
        check("irfftn", x, np.fft.irfftn(wide, **options))


def test_more_transforms_than_there_are_kept_plans(device, rng):
    for n in [*range(1, 40), 1]:
        x = random_array(rng, n, complex)
        assert_close(device.job("fftn", {"x": x}, {"last_axes": 1}), np.fft.fft(x), 1e-14)
