"""Maps a daemon's GPU memory into this process, through the CUDA driver alone."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator

from gridd._errors import DeviceError

LAZY_PEER_ACCESS = 1


class IpcHandle(ctypes.Structure):
    _fields_ = (("opaque", ctypes.c_ubyte * 64),)


@functools.cache
def driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DeviceError(f"this process cannot load the CUDA driver ({error}); fetch with numpy.asarray") from None


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver(), name)(*arguments):
        words = ctypes.c_char_p(b"unknown error")
        driver().cuGetErrorString(status, ctypes.byref(words))
        raise DeviceError(
            f"cannot share GPU memory with the daemon: {name} failed with {status} ({(words.value or b'').decode()}); "
            "this process must see the daemon's GPU, or else fetch with numpy.asarray"
        )


@functools.cache
def find_gpu(uuid: bytes) -> tuple[int, ctypes.c_void_p]:
    """Its number in this process, and the context that PyTorch and CuPy use on it."""
    count, device, context = ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    found = ctypes.create_string_buffer(len(uuid))
    call("cuInit", 0)
    call("cuDeviceGetCount", ctypes.byref(count))
    for ordinal in range(count.value):
        call("cuDeviceGet", ctypes.byref(device), ordinal)
        call("cuDeviceGetUuid_v2", found, device)
        if found.raw == uuid:
            call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
            return ordinal, context
    raise DeviceError("this process does not see the array's GPU; add it to CUDA_VISIBLE_DEVICES")


class Mapping:
    def __init__(self, ipc_handle: bytes, uuid: bytes) -> None:
        self.ordinal, self.context = find_gpu(uuid)
        self.pid = os.getpid()
        address = ctypes.c_uint64()
        with self.current():
            call(
                "cuIpcOpenMemHandle_v2", ctypes.byref(address), IpcHandle.from_buffer_copy(ipc_handle), LAZY_PEER_ACCESS
            )
        self.address = address.value

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        call("cuCtxPushCurrent_v2", self.context)
        try:
            yield
        finally:
            driver().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))

    def synchronize(self) -> None:
        """Waits for this process's kernels, on every stream."""
        if os.getpid() == self.pid:  # CUDA does not survive a fork
            with self.current():
                call("cuCtxSynchronize")

    def close(self) -> None:
        if os.getpid() == self.pid:
            with contextlib.suppress(DeviceError), self.current():  # a context that has failed maps nothing
                call("cuCtxSynchronize")
                call("cuIpcCloseMemHandle", ctypes.c_uint64(self.address))
