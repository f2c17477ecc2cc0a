from __future__ import annotations

import contextlib
import operator
import threading
from typing import TYPE_CHECKING, NoReturn, Self, final

from gridd._array import Array, await_other_libraries
from gridd._errors import ArgumentError, Error
from gridd._native import Handle

if TYPE_CHECKING:
    from gridd._connection import Connection


@final
class Program:
    """Jobs that the daemon checks once and then repeats on its own. `Connection.program` makes one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._handle: Handle | None = None
        self._arrays: list[Array] = []

    def __enter__(self) -> Self:
        g = self._connection
        if g._is_recording():
            raise ArgumentError("this thread is recording a program already; programs do not nest")
        g._session.wait()  # an earlier failure would spoil the recording
        self._handle = None
        self._arrays = g._recordings[threading.get_ident()] = []
        try:
            g._session.begin_program()
        except BaseException:
            self._abandon()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self._handle = self._end()
        else:
            self._abandon()

    def _end(self) -> Handle:
        g = self._connection
        del g._recordings[threading.get_ident()]
        handle = g._session.end_program()
        g._session.wait()
        return handle

    def _abandon(self) -> None:
        with contextlib.suppress(Error):  # it would hide the cause
            self._end()

    def repeat(self, count: int = 1) -> None:
        """Queues `count` runs, without waiting."""
        g = self._connection
        if self._handle is None:
            raise ArgumentError("the program's recording has failed or not ended; repeat it after its `with` block")
        if g._is_recording():
            raise ArgumentError("a program cannot be repeated inside another; record its jobs in a loop")
        if not 0 <= operator.index(count) < 2**63:
            raise ArgumentError(f"count is {count}; it must be from 0 to 2**63 - 1")
        shared = g._mappings and await_other_libraries(self._arrays)
        g._session.repeat(self._handle, count)
        if shared:
            g._session.wait()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a program cannot be copied or pickled; record it in each process")
