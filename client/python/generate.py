"""Writes the methods for the operations, and their type stubs: generate.py GRIDCTL PACKAGE_FOLDER"""

import json
import keyword
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

MODULE = '''\
"""Generated from the operation table."""

from gridd._jobs import run_job
from gridd._table import read_table

TABLE = read_table({table!r})


class Operations:
    """One method for each operation."""
'''

STUB = """\
# Generated from the operation table.
import builtins
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import ArrayLike, DTypeLike, NDArray

from gridd._array import Array
from gridd._table import Operation
from gridd._types import Complex, HostArray, Integer, Out, Real

TABLE: dict[str, Operation]

class Operations:
"""

SHARED_DOC = """\
out : Array or numpy.ndarray, optional
    Where the result goes, in place of a new array. With `outputs`, a tuple with an array or None for each.
outputs : sequence of str, optional
    The outputs to return, as a named tuple. By default the first alone is returned."""

TYPE_WORDS = {"bool": "bool", "int": "int", "real": "float", "complex": "float or complex", "number": "int or float"}
TYPE_HINTS = {"bool": "builtins.bool", "int": "Integer", "real": "Real", "complex": "Complex", "number": "Real"}


@dataclass
class Overload:
    first_input: str
    other_inputs: str
    tail: str
    result: str


OVERLOADS = [
    Overload("ArrayLike", "ArrayLike", "out: Out = None, outputs: Sequence[str]", "Any"),
    Overload("Array", "ArrayLike", "out: Array | None = None, outputs: None = None", "Array"),
    Overload("HostArray", "HostArray", "out: NDArray[Any] | None = None, outputs: None = None", "NDArray[Any]"),
    Overload("ArrayLike", "ArrayLike", "out: Out = None, outputs: Sequence[str] | None = None", "Any"),
]


def name_of(entry: Entry) -> str:
    name: str = entry["name"]
    return f"{name}_" if keyword.iskeyword(name) else name


def required_first(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: not entry["required"])


def signature(op: Entry, hints: dict[str, str], tail: str) -> str:
    def declare(entry: Entry) -> str:
        name, default = name_of(entry), entry.get("default")
        hint = f": {hints[name]}{'' if entry['required'] or 'default' in entry else ' | None'}" if hints else ""
        return name + hint + ("" if entry["required"] else f"={default!r}")

    inputs, params = (map(declare, required_first(op[role])) for role in ("inputs", "params"))
    return f"def {name_of(op)}({', '.join(['self', *inputs, '*', *params, tail])})"


def param_words(param: Entry) -> str:
    if param["type"] == "shape":
        return "int or tuple of int"
    words = TYPE_WORDS.get(param["type"]) or "{" + ", ".join(map(repr, param["choices"])) + "}"
    if "min" in param and max(-param["min"], param["max"]) < 2**31 - 1:
        words += f" from {param['min']} to {param['max']}"
    extent = [str(length or "N") for length in param["extent"]]
    if len(extent) == 1 and extent != ["N"]:
        return f"{words}, or {extent[0]} of them"
    return f"{' x '.join(extent)} of {words}" if extent else words


def docstring(op: Entry) -> str:
    def item(entry: Entry, words: str) -> str:
        need = "" if entry.get("required", True) else ", optional"
        if "default" in entry:
            need = f", default {entry['default']!r}"
        doc = textwrap.fill(entry["doc"], 100, initial_indent="    ", subsequent_indent="    ")
        return f"{name_of(entry)} : {words}{need}\n{doc}"

    return "\n".join(
        [
            op["summary"],
            "\nParameters\n----------",
            *(item(entry, f"array_like of {', '.join(entry['dtypes'])}") for entry in required_first(op["inputs"])),
            *(item(entry, param_words(entry)) for entry in required_first(op["params"])),
            SHARED_DOC,
            "\nReturns\n-------",
            *(item(entry, "Array if an input is resident, else numpy.ndarray") for entry in op["outputs"]),
        ]
    )


def method(op: Entry) -> str:
    inputs, params = ("".join(f"{name_of(entry)}, " for entry in op[role]) for role in ("inputs", "params"))
    return (
        f"\n    {signature(op, {}, 'out=None, outputs=None')}:\n"
        f"        {docstring(op)!r}\n"
        f"        return run_job(self, TABLE[{op['name']!r}], ({inputs}), ({params}), out, outputs)\n"
    )


def param_hint(param: Entry) -> str:
    if param["type"] != "choice":
        return "ArrayLike" if param["extent"] else TYPE_HINTS[param["type"]]
    hint = "DTypeLike" if "float64" in param["choices"] else "str"
    return f"{hint} | Sequence[str]" if param["extent"] else hint


def stubs(op: Entry) -> str:
    text = ""
    for overload in OVERLOADS:
        hints = {name_of(param): param_hint(param) for param in op["params"]}
        for position, entry in enumerate(required_first(op["inputs"])):
            hints[name_of(entry)] = overload.other_inputs if position else overload.first_input
        text += f"    @overload\n    {signature(op, hints, overload.tail)} -> {overload.result}:\n"
        text += f"        {docstring(op)!r}\n"
    return text


if __name__ == "__main__":
    table = json.loads(subprocess.check_output([sys.argv[1], "ops", "--json"]))
    package = Path(sys.argv[2])
    (package / "_operations.py").write_text(MODULE.format(table=table) + "".join(map(method, table)), "utf-8")
    (package / "_operations.pyi").write_text(STUB + "".join(map(stubs, table)), "utf-8")
