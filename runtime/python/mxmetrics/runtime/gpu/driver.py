"""Launches on PyTorch's and CuPy's streams, through the CUDA driver."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable, Sequence
from ctypes import byref, c_char_p, c_int, c_void_p
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

from ..inputs import on_host
from ..mx import GPU, Device
from ..spec import Vector
from . import nvrtc
from .arrays import DeviceArray, Library
from .launcher import Arguments
from .program import ENTRY, THREADS, Program

_MAJOR, _MINOR = 75, 76  # of CUdevice_attribute


@cache
def _libcuda() -> Any:
    return ctypes.CDLL("libcuda.so.1")


def _check(status: int) -> None:
    if status:
        text = c_char_p()
        _libcuda().cuGetErrorString(status, byref(text))
        raise RuntimeError(f"CUDA error {status}: {(text.value or b'unknown').decode()}")


class Card:
    """A GPU's primary context, which is the one that PyTorch and CuPy use."""

    def __init__(self, number: int) -> None:
        self._cuda = cuda = _libcuda()
        self._context, self._popped = c_void_p(), byref(c_void_p())
        device, major, minor, version = c_int(), c_int(), c_int(), c_int()
        _check(cuda.cuInit(0))
        _check(cuda.cuDriverGetVersion(byref(version)))
        _check(cuda.cuDeviceGet(byref(device), number))
        _check(cuda.cuDeviceGetAttribute(byref(major), _MAJOR, device))
        _check(cuda.cuDeviceGetAttribute(byref(minor), _MINOR, device))
        _check(cuda.cuDevicePrimaryCtxRetain(byref(self._context), device))
        self._compiler = nvrtc.find(newest=version.value // 1000)
        self._target = self._compiler.target(10 * major.value + minor.value)

    def load(self, program: Program) -> c_void_p:
        """The module stays loaded for the life of the process."""
        image = self._compiler.compile(program.source(), self._target)
        module, function = c_void_p(), c_void_p()
        self._call(self._cuda.cuModuleLoadData, byref(module), image)
        self._call(self._cuda.cuModuleGetFunction, byref(function), module, ENTRY)
        return function

    def launch(self, function: c_void_p, blocks: int, stream: c_void_p, addresses: Any) -> None:
        launch = self._cuda.cuLaunchKernel
        self._call(launch, function, blocks, 1, 1, THREADS, 1, 1, 0, stream, addresses, None)

    def _call(self, function: Any, *arguments: object) -> None:
        # The thread may have another GPU's context, or none.
        _check(self._cuda.cuCtxPushCurrent_v2(self._context))
        try:
            _check(function(*arguments))
        finally:
            self._cuda.cuCtxPopCurrent_v2(self._popped)


_card = cache(Card)


class StreamLauncher:
    """A `Launcher` for one stream. Each has its own accumulators, so streams need no ordering."""

    def __init__(self, library: Library, device: Device, handle: int) -> None:
        self.device = device
        self.key: Hashable = device
        self._library = library
        self._handle = c_void_p(handle)
        self._stream = library.stream(device.id)

    @cached_property
    def _card(self) -> Card:
        return _card(self.device.id)

    def load(self, program: Program) -> Any:
        return self._card.load(program)

    def stage(self, array: Any) -> DeviceArray:
        library, gpu = self._library, self.device.id
        if type(array) is DeviceArray and array.library is library:
            if array.gpu == gpu:
                return array
            return library.describe(library.move(array.owner, gpu), "inputs")
        return library.describe(library.upload(on_host(array), gpu), "inputs")

    def zeros(self, size: int) -> DeviceArray:
        return self._library.describe(self._library.zeros(size, self.device.id), "state")

    def launch(
        self, function: Any, blocks: int, arguments: Arguments, arrays: Sequence[Any]
    ) -> None:
        for place, array in enumerate(arrays):
            if array is not None:
                arguments.integers[place] = array.address
        self._card.launch(function, blocks, self._handle, arguments.addresses)

    def marker(self, memory: Any) -> None:
        """These libraries reuse memory in stream order, so queued launches hold none."""

    def read(self, memory: DeviceArray, size: int) -> tuple[Vector, str]:
        self._stream.synchronize()
        return self._library.download(memory.owner[:size]), ""


_launchers: WeakValueDictionary[tuple[Library, int, int], StreamLauncher] = WeakValueDictionary()


def on_current_stream(library: Library, gpu: int) -> StreamLauncher:
    key = library, gpu, library.stream_handle(gpu)
    launcher = _launchers.get(key)
    if launcher is None:
        launcher = _launchers[key] = StreamLauncher(library, Device(GPU, gpu), key[2])
    return launcher
