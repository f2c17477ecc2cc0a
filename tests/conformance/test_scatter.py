"""scatter and gather against the NumPy reference."""

from math import prod

import numpy as np
import pytest
import reference_scatter
from harness import FLOATS, INTEGERS, assert_same, pick, random_array

DTYPES = INTEGERS + FLOATS
REDUCTIONS = ["add", "sub", "mul", "min", "max", "mean"]
PAIRS = [(r, d) for r in REDUCTIONS for d in DTYPES if not (r in ("min", "max") and d.startswith("complex"))]
RULES = ["error", "drop", "wrap"]
GRIDS = [(23,), (4, 7), (3, 2, 5), (2, 3, 1, 2, 2)]
FEATURES = [(), (), (1,), (3,), (2, 3)]


def random_index(rng, points, grid, rule):
    """Flat or by coordinates. Where the rule allows, some lie just outside and some at the ends of their type."""
    dtype = np.dtype(pick(rng, INTEGERS))
    flat = rng.random() < 0.5
    extents = np.array([prod(grid)] if flat else grid)
    index = rng.integers(0, extents, (points, len(extents)))
    if rule != "error":
        for outside in -1, extents, -extents, 3 * extents + 1, np.iinfo(dtype).min, np.iinfo(dtype).max:
            index = np.where(rng.random(index.shape) < 0.03, outside, index)
        if dtype == np.int64:
            index[rng.random(index.shape) < 0.03] = 2**32  # in range if cut to 32 bits
    return (index[:, 0] if flat else index).astype(dtype)


def random_fill(rng, dtype):
    if dtype in INTEGERS:
        return pick(rng, [-7, np.iinfo(dtype).min, np.iinfo(dtype).max - 1])
    return pick(rng, [-1.5, 0.1, 3, -0.0, "nan", "inf", "-inf"])


def rounding_bound(inputs, params, expected, count):
    """What n + 1 terms can lose in any order. A complex product rounds more than once."""
    steps = 4 * (count.reshape(count.shape + (1,) * (expected.ndim - count.ndim)) + 1)
    reduce = params.get("reduce", "add")
    if reduce == "mul":
        size = np.abs(expected)
    else:
        moduli = {name: array if name == "index" else np.abs(array) for name, array in inputs.items()}
        size, _ = reference_scatter.scatter(moduli, params | {"reduce": "mean" if reduce == "mean" else "add"})
    return steps * np.finfo(expected.dtype).epsneg * size


def check(device, inputs, params, with_count=True):
    expected, expected_count = reference_scatter.scatter(inputs, params)
    y, *count = device.job("scatter", inputs, params, ["y", "count"] if with_count else ["y"])
    if with_count:
        assert_same(count[0], expected_count)
    if expected.dtype.kind == "i" or params.get("reduce") in ("min", "max"):
        assert_same(y, expected)
        return
    assert (y.shape, y.dtype) == (expected.shape, expected.dtype)
    rounded = np.isfinite(expected)
    rounded[expected_count == 0] = False
    assert_same(y[~rounded], expected[~rounded])
    bound = rounding_bound(inputs, params, expected, expected_count)
    assert np.all(np.abs(y[rounded] - expected[rounded]) <= bound[rounded])


def random_values(rng, shape, dtype, reduce):
    """Factors stay near 1, or odd, so that a long product neither overflows nor ends as 0."""
    values = random_array(rng, shape, dtype)
    if reduce != "mul":
        return values
    return values | 1 if dtype in INTEGERS else np.sign(values.real) * (1 + values / 64)


@pytest.mark.parametrize(("reduce", "dtype"), PAIRS)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("start", ["neutral", "fill", "base"])
def test_every_combination(device, rng, reduce, dtype, rule, start):
    for with_count in False, True:
        grid, features = pick(rng, GRIDS), pick(rng, FEATURES)
        points = 3 * prod(grid) // 2  # leaves some cells empty
        values = random_values(rng, (points, *features), dtype, reduce)
        inputs = {"index": random_index(rng, points, grid, rule), "values": values}
        params = {"reduce": reduce, "out_of_range": rule}
        if start == "base":
            inputs["base"] = random_array(rng, grid + features, dtype)
        else:
            params["shape"] = grid + features
        if start == "fill":
            params["fill"] = random_fill(rng, dtype)
        check(device, inputs, params, with_count)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("cells", [1, 1000, 300_000])
@pytest.mark.parametrize("order", ["random", "sorted", "clustered"])
def test_many_points(device, rng, reduce, cells, order):
    """Enough of them for a back end to choose its method by the grid's size and the order."""
    points = 100_003
    index = rng.integers(0, cells, points, np.int32)
    if order == "sorted":
        index.sort()
    if order == "clustered":
        index[rng.random(points) < 0.9] = cells - 1
    values = random_values(rng, points, pick(rng, ["int32", "int64", "float64"]), reduce)
    check(device, {"index": index, "values": values}, {"reduce": reduce, "shape": [cells]}, rng.random() < 0.5)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("cells", [7, 100_000])
def test_no_point_is_lost(device, rng, dtype, cells):
    """Sums of small whole numbers are exact in any order."""
    values = np.round(4 * random_array(rng, 200_001, dtype))
    inputs = {"index": rng.integers(0, cells, len(values)), "values": values}
    expected, _ = reference_scatter.scatter(inputs, {"shape": [cells]})
    np.testing.assert_array_equal(device.job("scatter", inputs, {"shape": [cells]}), expected, strict=True)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_nan_infinity_and_signed_zero(device, rng, reduce, dtype):
    """Every triple of special values, as a cell's base and its two points."""
    special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2.5], dtype)
    base, first, second = (grid.ravel() for grid in np.meshgrid(special, special, special))
    shuffle = rng.permutation(2 * len(base))
    index, values = np.tile(np.arange(len(base)), 2)[shuffle], np.concatenate([first, second])[shuffle]
    check(device, {"index": index, "values": values, "base": base}, {"reduce": reduce})


def test_integer_mean_sums_in_64_bits_and_rounds_down(device):
    values = np.array([2**31 - 1, 2**31 - 2, -3, -4, 7], np.int32)
    y = device.job("scatter", {"index": np.array([0, 0, 1, 1, 2]), "values": values}, {"reduce": "mean", "shape": [4]})
    assert_same(y, np.array([2**31 - 2, -4, 7, 0], np.int32))


def test_count_alone(device):
    inputs = {"index": np.array([2, 0, 2]), "values": np.ones((3, 2))}
    assert_same(device.job("scatter", inputs, {"shape": [4, 2]}, ["count"])[0], np.array([1, 0, 2, 0]))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(
    ("index", "features", "grid", "rule"),
    [
        ((0,), (), (4,), "error"),
        ((0, 2), (3,), (4, 2), "wrap"),
        ((0,), (), (0,), "wrap"),
        ((5,), (), (0,), "drop"),
        ((5, 2), (2,), (3, 0), "drop"),
        ((5,), (0,), (4,), "error"),
    ],
    ids=["no points", "no coordinates", "nothing", "no cells", "an empty axis", "no features"],
)
def test_zero_extents(device, reduce, index, features, grid, rule):
    inputs = {"index": np.ones(index, np.int32), "values": np.ones(index[:1] + features)}
    check(device, inputs, {"reduce": reduce, "shape": grid + features, "out_of_range": rule})


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("grid", GRIDS, ids=str)
def test_gather(device, rng, dtype, rule, grid):
    index = random_index(rng, pick(rng, [1, 50, 3000]), grid, rule)
    inputs = {"x": random_array(rng, grid + pick(rng, FEATURES), dtype), "index": index}
    params = {"out_of_range": rule}
    if (index.ndim == 1 and len(grid) > 1) or rng.random() < 0.5:
        params["grid_axes"] = len(grid)
    if rng.random() < 0.7:
        params["fill"] = random_fill(rng, dtype)
    assert_same(device.job("gather", inputs, params), reference_scatter.gather(inputs, params))


@pytest.mark.parametrize("dtype", FLOATS)
def test_gather_copies_bits(device, rng, dtype):
    x = np.frombuffer(rng.bytes(1 << 16), dtype)  # some are subnormal, or NaNs with payloads
    index = rng.permutation(len(x))
    assert device.job("gather", {"x": x, "index": index}, {}).tobytes() == x[index].tobytes()


@pytest.mark.parametrize(
    ("x", "index", "rule"),
    [((4, 2), (0,), "error"), ((0, 2), (0,), "wrap"), ((0, 2), (3,), "drop"), ((4, 0), (3,), "error")],
    ids=["no points", "nothing", "no cells", "no features"],
)
def test_gather_zero_extents(device, x, index, rule):
    inputs, params = {"x": np.ones(x), "index": np.ones(index, np.int64)}, {"out_of_range": rule, "fill": 2}
    assert_same(device.job("gather", inputs, params), reference_scatter.gather(inputs, params))
