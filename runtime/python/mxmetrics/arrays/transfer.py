"""Brings inputs to a context as dense NDArrays, without waiting for the engine."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray as NumPyArray

from ..core.mx import Context, NDArray, mxnet, nd
from .dtypes import without_bfloat16


def from_host(array: NumPyArray[Any], context: Context) -> NDArray:
    """A copy of a contiguous array. `mx.nd.array` would wait behind the operators in the queue."""
    array = without_bfloat16(array)
    if array.dtype.kind != "f":
        array = array.astype(np.float64)
    host = context if context.device_type == "cpu" else mxnet.cpu()
    result = nd.empty(array.shape or (1,), ctx=host, dtype=array.dtype.type)
    data = ctypes.c_void_p()
    mxnet.base.check_call(mxnet.base._LIB.MXNDArrayGetData(result.handle, ctypes.byref(data)))
    ctypes.memmove(data, array.ctypes.data, array.nbytes)
    with mxnet.autograd.pause():
        return result.as_in_context(context)
