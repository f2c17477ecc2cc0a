"""What a type checker is to make of the package. mypy checks this file; nothing runs it."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import gridd


def results(g: gridd.Connection, host: NDArray[np.float64]) -> None:
    x = g.array(host)
    assert_type(g.laplace(host, cell=np.eye(3), alpha=np.float64(2), radius=np.int64(2)), NDArray[Any])
    assert_type(g.scatter([0], [1.0], shape=(3,)), NDArray[Any])
    assert_type(g.laplace(x, host, cell=[[1, 0, 0]] * 3, boundary=["zero"] * 3, alpha=1j, out=x), gridd.Array)
    assert_type(g.copy(x, dtype=np.float32), gridd.Array)
    assert_type((2 * x[1:, None] - host).sum(-1), gridd.Array)
    np.asarray(g.scatter([0], x, shape=3, outputs=["y", "count"]).count)


def mistakes(g: gridd.Connection, x: gridd.Array) -> None:
    """mypy also complains of a comment that it does not need."""
    g.laplace(x)  # type: ignore[call-overload]
    g.laplace(x, cell=np.eye(3), radus=2)  # type: ignore[call-overload]
    g.laplace(x, cell=np.eye(3), radius="2")  # type: ignore[call-overload]
    g.laplacian(x)  # type: ignore[attr-defined]
