"""scatter and gather in plain NumPy, as the manual defines them."""

from math import prod

import numpy as np


def address(index, grid, out_of_range):
    """Each point's cell, counted in C order, and whether the point is kept."""
    coordinates = index.astype(np.int64)[:, None] if index.ndim == 1 else index.astype(np.int64)
    extents = np.array([prod(grid)] if index.ndim == 1 else grid)
    if out_of_range == "wrap" and extents.all():
        coordinates = coordinates % extents
    kept = np.all((coordinates >= 0) & (coordinates < extents), axis=1)
    assert out_of_range == "drop" or kept.all(), "such a job is refused"
    strides = [prod(extents[axis + 1 :]) for axis in range(len(extents))]
    return coordinates[kept] @ np.array(strides, np.int64), kept


def start_value(reduce, dtype):
    least, greatest = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind == "i" else (-np.inf, np.inf)
    return {"mul": 1, "min": greatest, "max": least}.get(reduce, 0)


def fill_value(fill):
    return float(fill) if isinstance(fill, str) else fill


def order_zeros(y, start, cells, values, reduce):
    """NumPy leaves open which of two zeros is the lesser."""
    winner = -0.0 if reduce == "min" else 0.0
    present = (start == 0) & (np.signbit(start) == np.signbit(winner))
    np.logical_or.at(present, cells, (values == 0) & (np.signbit(values) == np.signbit(winner)))
    y[(y == 0) & present] = winner
    y[(y == 0) & ~present] = -winner


def scatter(inputs, params):
    """y and count. Sums and products are formed in extended precision and rounded once."""
    values, reduce = inputs["values"], params.get("reduce", "add")
    dtype, features = values.dtype, values.shape[1:]
    start = inputs["base"] if "base" in inputs else np.full(params["shape"], start_value(reduce, dtype), dtype)
    grid = start.shape[: start.ndim - len(features)]
    start = start.reshape((prod(grid), *features))
    cells, kept = address(inputs["index"], grid, params.get("out_of_range", "error"))
    count = np.bincount(cells, minlength=prod(grid)).astype(np.int64)

    wide = {"i": np.int64, "f": np.longdouble, "c": np.clongdouble}[dtype.kind]
    y = np.zeros(start.shape, wide) if reduce == "mean" else start.astype(wide)
    combine = {"sub": np.subtract, "mul": np.multiply, "min": np.minimum, "max": np.maximum}.get(reduce, np.add)
    with np.errstate(all="ignore"):
        combine.at(y, cells, values[kept].astype(wide))
        if reduce == "mean":
            divisor = np.maximum(count, 1).reshape((-1,) + (1,) * len(features))
            y = y // divisor if dtype.kind == "i" else y / divisor
        y = y.astype(dtype)
    if dtype.kind == "f" and reduce in ("min", "max"):
        order_zeros(y, start, cells, values[kept], reduce)
    y[count == 0] = fill_value(params["fill"]) if "fill" in params else start[count == 0]
    return y.reshape(grid + features), count.reshape(grid)


def gather(inputs, params):
    x, index = inputs["x"], inputs["index"]
    grid_axes = params.get("grid_axes", 1 if index.ndim == 1 else index.shape[1])
    grid, features = x.shape[:grid_axes], x.shape[grid_axes:]
    cells, kept = address(index, grid, params.get("out_of_range", "error"))
    y = np.full((len(index), *features), fill_value(params.get("fill", 0)), x.dtype)
    y[kept] = x.reshape((prod(grid), *features))[cells]
    return y
