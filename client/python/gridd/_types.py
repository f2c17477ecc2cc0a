"""The element types that gridd has, and aliases for annotations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, SupportsComplex, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from gridd._array import Array

# By the numbers of gridd_dtype.
DTYPES = dict(enumerate(map(np.dtype, ["int32", "int64", "float32", "float64", "complex64", "complex128"]), start=1))
CODES = {dtype: code for code, dtype in DTYPES.items()}

Dtype: TypeAlias = np.dtype[Any]
Shape: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[int, Shape]  # a key of DTYPES, and a shape

Integer: TypeAlias = SupportsIndex
Real: TypeAlias = SupportsFloat
Complex: TypeAlias = complex | SupportsComplex | SupportsFloat
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
HostArray: TypeAlias = NDArray[Any] | np.generic | Sequence[Any] | complex
Out: TypeAlias = "Array | NDArray[Any] | tuple[Array | NDArray[Any] | None, ...] | None"
