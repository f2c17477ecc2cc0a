"""The operation table, as far as submitting a job needs it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gridd._params import Param, read_param
from gridd._types import CODES, Dtype


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    dtypes: tuple[Dtype, ...]
    holds_data: bool  # as opposed to indices
    as_given: dict[Dtype, int]  # the types that do not follow the job's other data, with their codes
    model: int | None  # the position of the input whose dtype it must have


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    inputs: tuple[Input, ...]
    params: tuple[Param, ...]
    outputs: tuple[str, ...]
    steered: bool  # the contents of an input decide the shapes of the outputs


def read_input(entry: dict[str, Any], names: list[str]) -> Input:
    dtypes = tuple(map(np.dtype, entry["dtypes"]))
    floating = [dtype for dtype in dtypes if dtype.kind != "i"]
    model = names.index(entry["dtype_of"]) if entry.get("dtype_of") else None
    return Input(entry["name"], dtypes, bool(floating), {dtype: CODES[dtype] for dtype in floating or dtypes}, model)


def read_table(table: list[dict[str, Any]]) -> dict[str, Operation]:
    return {
        op["name"]: Operation(
            op["name"],
            tuple(read_input(entry, [other["name"] for other in op["inputs"]]) for entry in op["inputs"]),
            tuple(map(read_param, op["params"])),
            tuple(output["name"] for output in op["outputs"]),
            any(entry.get("steers") for entry in op["inputs"]),
        )
        for op in table
    }
