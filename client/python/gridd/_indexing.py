"""NumPy's basic indexing, as far as it gives a contiguous view."""

import math
import operator
from types import EllipsisType
from typing import Any, SupportsIndex

import numpy as np

from gridd._types import Shape

Index = SupportsIndex | slice | EllipsisType | None
Key = Index | tuple[Index, ...]


def one_for_each_axis(key: Key, shape: Shape) -> list[Any]:
    given = list(key) if isinstance(key, tuple) else [key]
    ellipses = sum(index is ... for index in given)
    missing = len(shape) - sum(index is not None for index in given) + ellipses
    if missing < 0 or ellipses > 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    whole = [slice(None)] * missing
    return [entry for index in given for entry in (whole if index is ... else [index])] + ([] if ellipses else whole)


def to_position(index: Any, extent: int) -> int:
    if isinstance(index, bool | np.bool_) or not hasattr(index, "__index__") or getattr(index, "shape", None):
        raise IndexError("a resident array takes integers, slices, None and ... as indices; for others use g.gather")
    position = operator.index(index)
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is outside an axis of length {extent}")
    return position % extent


def select(key: Key, shape: Shape) -> tuple[int, Shape]:
    """The number of the view's first element, and its shape."""
    first, axis = 0, 0
    extents: list[int] = []
    has_gaps = False
    for index in one_for_each_axis(key, shape):
        if index is None:
            extents.append(1)
            continue
        extent = shape[axis]
        axis += 1
        if isinstance(index, slice):
            entries = range(extent)[index]
        else:
            entries = range(position := to_position(index, extent), position + 1)
        has_gaps |= (len(entries) > 1 and entries.step != 1) or (math.prod(extents) > 1 and len(entries) < extent)
        first = first * extent + entries.start
        extents += [len(entries)] if isinstance(index, slice) else []
    if 0 in extents:
        return 0, tuple(extents)
    if has_gaps:
        raise IndexError(
            "a view must be contiguous: integers, then one slice with step 1; for other elements use g.gather, "
            "or fetch with numpy.asarray"
        )
    return first, tuple(extents)
