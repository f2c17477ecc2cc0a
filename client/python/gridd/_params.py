import reprlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gridd._errors import ArgumentError, Error

WIDEST = {"b": np.int64, "i": np.int64, "u": np.int64, "f": np.float64, "c": np.complex128}


class Param(NamedTuple):
    """The native module reads the first four fields by position."""

    name: str
    default: object
    is_continuous: bool
    is_one_complex: bool
    type: str

    def simplify(self, value: Any) -> Any:
        """Turns any value into a form that the native module reads: a scalar, a list of words or a plain array."""
        table = self.as_table(value)
        if table.dtype.kind == "U" or (table.dtype.kind == "b" and table.ndim == 0):
            return table.tolist() if table.size else np.zeros(table.shape)
        table = np.array(table, WIDEST[table.dtype.kind], order="C")
        return table if table.ndim else table.item()

    def as_table(self, value: Any) -> NDArray[Any]:
        if self.type == "choice" and isinstance(value, type | np.dtype):
            return np.asarray(np.dtype(value).name)
        try:
            table = np.asarray(join_pairs(value) if self.type == "complex" else value)
            if table.dtype.kind == "O" or (table.dtype == np.uint64 and table.max(initial=0) >= 2**63):
                table = np.reshape([float(entry) for entry in table.flat], table.shape)  # fractions, or huge integers
            if table.ndim <= 2 and table.dtype.kind in "biufcU":
                return table
        except Error:  # from fetching a resident array
            raise
        except (ValueError, TypeError, OverflowError):
            pass
        wanted = "a word or a list of words" if self.type == "choice" else "a number, or a list or table of numbers"
        raise ArgumentError(f"{self.name} is {reprlib.repr(value)}; it must be {wanted}, with rows of equal length")


def join_pairs(value: Any) -> Any:
    """A job file may mix real numbers and [re, im] in one list."""
    if isinstance(value, list) and len({isinstance(entry, list) for entry in value}) == 2:
        return [complex(*entry) if isinstance(entry, list) else entry for entry in value]
    return value


def read_param(entry: dict[str, Any]) -> Param:
    is_continuous = entry["type"] in ("real", "complex", "number")
    is_one_complex = entry["type"] == "complex" and not entry["extent"]
    return Param(entry["name"], entry.get("default"), is_continuous, is_one_complex, entry["type"])
