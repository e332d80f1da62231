"""Launches on MXNet's engine, through the C interface of `mx.rtc`.

`mx.rtc.CudaModule` itself would spend longer on each launch's scalars than the kernel runs.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np

from ..dtypes import TYPE_FLAGS
from ..inputs import dense, on_host
from ..mx import NDARRAY_TYPES, Device, NDArray, mxnet, nd
from ..spec import Vector
from ..transfer import from_host, legacy, secured
from .launcher import Arguments
from .nvrtc import keeping_locale
from .program import ABSENT, ENTRY, INTEGERS, OPTIONS, THREADS, Program

# MXNet takes PTX, which the driver translates. Adding doubles atomically needs 6.0.
_TARGET = "--gpu-architecture=compute_60"
_INT64, _FLOAT64 = TYPE_FLAGS[np.dtype(np.int64)], TYPE_FLAGS[np.dtype(np.float64)]
# MXNet copies and casts these on any device.
_TYPES = frozenset(map(np.dtype, ("f2", "f4", "f8", "u1", "i1", "i4", "i8")))


def _libmxnet() -> Any:
    return mxnet.base._LIB


def _integers(values: Sequence[int]) -> Any:
    return (c_int * len(values))(*values)


class EngineLauncher:
    """A `Launcher` whose launches the engine orders against the operators on their arrays."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.key: Hashable = self
        self._context = device.context

    def load(self, program: Program) -> c_void_p:
        """The module stays loaded for the life of the process."""
        library, check = _libmxnet(), mxnet.base.check_call
        # A module loads into the calling thread's CUDA context, and this gives the thread one.
        library.MXGetGPUMemoryInformation64(self.device.id, byref(c_uint64()), byref(c_uint64()))
        options = [text.encode() for text in (*OPTIONS, _TARGET)]
        source, module, kernel = program.source().encode(), c_void_p(), c_void_p()
        texts = (c_char_p * len(options))(*options)
        with keeping_locale():
            check(library.MXRtcCudaModuleCreate(source, len(texts), texts, 0, None, byref(module)))
        # Whether each argument is an array, whether it is only read, and its type.
        signature = [(0, 1, _INT64) if flag == ABSENT else (1, 1, flag) for flag in program.types]
        signature += [(1, 0, _FLOAT64)] * len(program.kernels)
        signature += [(0, 1, _INT64)] * INTEGERS + [(0, 1, _FLOAT64)] * (1 + program.numbers)
        columns = map(_integers, zip(*signature, strict=True))
        check(library.MXRtcCudaKernelCreate(module, ENTRY, len(signature), *columns, byref(kernel)))
        return kernel

    def stage(self, array: Any) -> NDArray:
        array = secured(array)
        if not isinstance(array, NDARRAY_TYPES):
            array = on_host(array)
            return from_host(array, self.device, keep_type=array.dtype in _TYPES)
        array = legacy(array)
        is_plain = array.stype == "default" and np.dtype(array.dtype) in _TYPES
        if is_plain and array.context == self._context:
            return array
        with mxnet.autograd.pause():
            array = dense(array)
            if np.dtype(array.dtype) not in _TYPES:
                array = nd.cast(array, "float32")
            return array.as_in_context(self._context)

    def zeros(self, size: int) -> NDArray:
        with mxnet.autograd.pause():
            return nd.zeros((size,), ctx=self._context, dtype="float64")

    def launch(
        self, function: Any, blocks: int, arguments: Arguments, arrays: Sequence[Any]
    ) -> None:
        addresses = arguments.addresses
        for place, array in enumerate(arrays):
            if array is not None:
                addresses[place] = array.handle
        call = _libmxnet().MXRtcCudaKernelCall
        status = call(function, self.device.id, addresses, blocks, 1, 1, THREADS, 1, 1, 0)
        mxnet.base.check_call(status)

    def marker(self, memory: NDArray) -> NDArray:
        with mxnet.autograd.pause():
            return memory[:1].copyto(mxnet.cpu())

    def read(self, memory: NDArray, size: int) -> tuple[Vector, str]:
        try:
            memory.wait_to_read()
            said = ""
        except mxnet.MXNetError as error:
            # MXNet raises a failure once, and the memory then holds what it did before.
            said = str(error).strip().rpartition("\n")[2]
        with mxnet.autograd.pause():
            return memory[:size].asnumpy(), said


on_engine = cache(EngineLauncher)
