"""Resident arrays: their layout, their views, and the ways of their data."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Iterable, Iterator
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gridd._cuda import Mapping
from gridd._errors import ArgumentError
from gridd._host_arrays import as_numbers, convert, to_shape
from gridd._native import Handle, Session, make_dlpack
from gridd._types import DTYPES, Dtype, Layout, Shape, ShapeLike

if TYPE_CHECKING:
    from gridd._connection import Connection

Index = SupportsIndex | slice | EllipsisType
DLPACK_CPU, DLPACK_CUDA = 1, 2


@final
class Array:
    """An array that stays on the device, until it is collected. `Connection.array` and jobs make one, and
    `numpy.asarray` fetches it."""

    __slots__ = ("__weakref__", "_base", "_connection", "_handle", "_layout", "_mapping", "_offset")
    _connection: Connection
    _handle: Handle
    _layout: Layout
    _base: Array | None  # the array that owns the memory of a view
    _offset: int  # in bytes from its start
    _mapping: Mapping | None

    def __init__(self, *arguments: object) -> None:
        raise TypeError("make a resident array with g.array(...) or g.zeros(...), where g is a connection")

    @property
    def connection(self) -> Connection:
        return self._connection

    @property
    def device(self) -> str:
        return self._connection.device

    @property
    def dtype(self) -> Dtype:
        return DTYPES[self._layout[0]]

    @property
    def shape(self) -> Shape:
        return self._layout[1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        where = "on a closed connection" if self._connection.closed else f"on {self.device}"
        return f"<gridd.Array {self.dtype} {self.shape} {where}{'' if self._base is None else ', a view'}>"

    # ---- Fetching ----

    def get(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Waits for the jobs that write the array, and copies it into `out` or a new NumPy array."""
        g = self._connection
        if g._recordings and g._is_recording():
            raise ArgumentError("the jobs of a program have not run while it is recorded; fetch after repeating it")
        if g._mappings:
            await_other_libraries([self])
        return fetch(g._session, self._handle, self._layout, out)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a resident array reaches NumPy only as a copy; leave out copy=False")
        return np.asarray(self.get(), dtype)

    def item(self) -> Any:
        """Fetches the only element, as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"an array of shape {self.shape} is not one number; fetch it with numpy.asarray")
        return self.get().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a resident array belongs to its connection and cannot be pickled; send numpy.asarray(x)")

    # ---- Views ----

    def _view(self, handle: Handle, shape: Shape, offset: int = 0) -> Array:
        view = resident_array(self._connection, handle, (self._layout[0], shape))
        view._base, view._offset = owner(self), self._offset + offset
        return view

    def reshape(self, shape: ShapeLike, *more: SupportsIndex) -> Array:
        """A view of all the elements in another shape, where one extent may be -1."""
        asked = extents = to_shape((shape, *more) if more else shape)  # type: ignore[arg-type]
        known = math.prod(extent for extent in asked if extent != -1)
        if asked.count(-1) == 1 and known > 0:
            extents = tuple(self.size // known if extent == -1 else extent for extent in asked)
        if min(extents, default=0) < 0 or math.prod(extents) != self.size:
            raise ArgumentError(f"an array of shape {self.shape} cannot take the shape {asked}")
        return self._view(self._connection._session.reshape(self._handle, extents), extents)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[i] for i in range(len(self)))

    def _range(self, first: int, count: int) -> Array:
        rest = self.shape[1:]
        handle = self._connection._session.view(self._handle, first, count)
        return self._view(handle, (count, *rest), first * math.prod(rest) * self.dtype.itemsize)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Array:
        """A view: any number of integers, and then a slice, as long as the result is contiguous."""
        view, whole = self, 0  # the axes of the view that a slice has passed
        for index in without_ellipsis(key, self.shape):
            extent = view.shape[whole]
            entries = range(extent)[index] if isinstance(index, slice) else to_position(index, extent)
            if entries == range(extent):
                whole += 1
            elif whole or (isinstance(entries, range) and entries.step != 1 and len(entries) > 1):
                raise IndexError(
                    "a view must be contiguous: integers, then one slice with step 1; for other elements use g.gather, "
                    "or fetch with numpy.asarray"
                )
            elif isinstance(entries, range):
                view, whole = view._range(entries.start if entries else 0, len(entries)), 1
            else:
                view = view._range(entries, 1).reshape(view.shape[1:])
        return view

    def __setitem__(self, key: Index | tuple[Index, ...], value: ArrayLike) -> None:
        self[key]._assign(value)

    def _assign(self, value: ArrayLike) -> None:
        g = self._connection
        array = as_numbers(value, "the value")
        data = np.ascontiguousarray(np.broadcast_to(convert(array, "the value", [self.dtype]), self.shape))
        shared = g._mappings and await_other_libraries([self])
        g._session.set(self._handle, data)
        if shared:
            g._session.wait()

    # ---- Other libraries on the GPU ----

    def _map(self) -> Mapping:
        base, g = owner(self), self._connection
        exported = g._session.export(base._handle)  # which waits for all jobs
        with g._mapping_lock:
            if base._mapping is None:
                base._mapping = Mapping(*exported)
                g._mappings.add(base._mapping)
                # It holds the handle, so that the daemon frees the memory only once it is unmapped.
                weakref.finalize(base, g._unmap, base._mapping, base._handle).atexit = False
            return base._mapping

    def _is_on_gpu(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._is_on_gpu():
            raise AttributeError(f"an array on {self.device} has no __cuda_array_interface__")
        address = self._map().address + self._offset if self.size else 0
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": (address, False), "strides": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CUDA, self._map().ordinal) if self._is_on_gpu() else (DLPACK_CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The array's jobs are done when this returns, so any stream may use it."""
        device = tuple(dl_device or self.__dlpack_device__())
        if device == (DLPACK_CPU, 0) and (copy or (copy is None and dl_device)):
            return self.get().__dlpack__(max_version=max_version)
        if not self._is_on_gpu() or device != self.__dlpack_device__():
            raise BufferError(f"an array on {self.device} cannot be shared with that device; use numpy.asarray(x)")
        array = self._connection.array(self) if copy else self
        mapping = array._map()
        return make_dlpack(array, mapping.address + array._offset, (DLPACK_CUDA, mapping.ordinal), array._layout)


def resident_array(connection: Connection, handle: Handle, layout: Layout) -> Array:
    array = object.__new__(Array)
    array._connection = connection
    array._handle = handle
    array._layout = layout
    array._base = array._mapping = None
    array._offset = 0
    return array


def owner(array: Array) -> Array:
    return array if array._base is None else array._base


def overlap(a: Array, b: Array) -> str:
    if a is b:
        return "same"
    if owner(a) is not owner(b) or a._offset >= b._offset + b.nbytes or b._offset >= a._offset + a.nbytes:
        return "none"
    return "same" if a._offset == b._offset and a._layout == b._layout else "partial"


def await_other_libraries(arrays: Iterable[Array]) -> bool:
    """Whether PyTorch or the like can reach any of the arrays. If so, waits for its kernels."""
    for array in arrays:
        if mapping := owner(array)._mapping:
            mapping.synchronize()
            return True
    return False


def fetch(session: Session, handle: Handle, layout: Layout, out: NDArray[Any] | None) -> NDArray[Any]:
    dtype, shape = DTYPES[layout[0]], layout[1]
    if out is None:
        out = np.empty(shape, dtype)
    elif not isinstance(out, np.ndarray) or not out.flags.writeable:
        raise ArgumentError("out must be a NumPy array that can be written")
    elif out.shape != shape or out.dtype.newbyteorder("=") != dtype:
        raise ArgumentError(f"out has dtype {out.dtype} and shape {out.shape}; it must have {dtype} and {shape}")
    elif not (out.flags.c_contiguous and out.dtype.isnative):
        out[...] = fetch(session, handle, layout, None)
        return out
    session.get(handle, out)
    return out


def without_ellipsis(key: Index | tuple[Index, ...], shape: Shape) -> list[Any]:
    given = key if isinstance(key, tuple) else (key,)
    missing = len(shape) - sum(index is not ... for index in given)
    if missing < 0 or len(given) + missing > len(shape) + 1:
        raise IndexError(f"too many indices for an array of shape {shape}")
    return [entry for index in given for entry in ([slice(None)] * missing if index is ... else [index])]


def to_position(index: Any, extent: int) -> int:
    if isinstance(index, bool) or not hasattr(index, "__index__") or np.ndim(index):
        raise IndexError("a resident array takes integers and slices as indices; for others use g.gather or reshape")
    position = operator.index(index)
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is outside an axis of length {extent}")
    return position % extent
