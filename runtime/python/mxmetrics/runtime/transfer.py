"""Brings inputs to a device as dense NDArrays, without waiting for the engine."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray as NumPyArray

from .dtypes import without_bfloat16
from .inputs import device_of
from .mx import CPU, NDARRAY_TYPES, Device, NDArray, mxnet, nd


def from_host(array: NumPyArray[Any], device: Device, keep_type: bool = False) -> NDArray:
    """A copy of a contiguous array. `mx.nd.array` would wait behind the operators in the queue."""
    array = without_bfloat16(array)
    if array.dtype.kind != "f" and not keep_type:
        array = array.astype(np.float64)
    host = device.context if device.type == CPU else mxnet.cpu()
    result = nd.empty(array.shape or (1,), ctx=host, dtype=array.dtype.type)
    data = ctypes.c_void_p()
    mxnet.base.check_call(mxnet.base._LIB.MXNDArrayGetData(result.handle, ctypes.byref(data)))
    ctypes.memmove(data, array.ctypes.data, array.nbytes)
    with mxnet.autograd.pause():
        return result.as_in_context(device.context)


def legacy(array: Any) -> Any:
    """An `mx.np` array as an `mx.nd` one; anything else as it is."""
    return array.as_nd_ndarray() if isinstance(array, mxnet.np.ndarray) else array


def secured(array: Any) -> Any:
    """`array` or, if it is a buffer of a C++ iterator, a NumPy copy of what it holds now.

    The iterator may refill it behind the engine's back. No operator writes to it, so it is marked
    read-only, and reading it does not wait.
    """
    is_buffer = isinstance(array, NDARRAY_TYPES) and not array.writable
    return array.asnumpy() if is_buffer and device_of(array).type == CPU else array


def copy_to(array: Any, device: Device) -> NDArray:
    """A copy of a dense array, in the plain layout, that nobody else will write to."""
    if isinstance(array, np.ndarray):
        return from_host(array, device)
    # Unlike `copy`, `cast` undoes MKLDNN's layout and takes no scratch memory from the engine.
    is_plain_float = array.dtype in (np.float16, np.float32)
    copy = nd.cast(array, array.dtype if is_plain_float else np.float64)
    return copy.as_in_context(device.context)
