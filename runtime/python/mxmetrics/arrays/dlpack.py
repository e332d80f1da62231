"""Other libraries' arrays as NumPy views of the same memory.

`numpy.from_dlpack` refuses bfloat16 and, in the releases that MXNet needs, booleans.
"""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dtypes import BFLOAT16

_HOST_DEVICES = (1, 3, 11)  # plain memory, and memory pinned by CUDA or ROCm
_BFLOAT = 4
_KINDS = {0: "i", 1: "u", 2: "f", _BFLOAT: "u", 6: "b"}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def view(array: Any, role: str) -> NDArray[Any]:
    """A read-only view of `array`, which it keeps alive."""
    if getattr(array, "requires_grad", False):
        array = array.detach()
    if hasattr(array, "resolve_neg"):
        # PyTorch may hold a negation as a flag, which DLPack drops.
        array = array.resolve_neg()
    if array.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise TypeError(f"the {role} are not in host memory; copy them to the CPU first")
    try:
        capsule = array.__dlpack__()
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"cannot read the {role} ({error}); pass a dense array") from None
    tensor = _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))
    if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
        kind = getattr(array, "dtype", f"{tensor.code} of DLPack")
        raise TypeError(f"the {role} have type {kind}; convert them to float32")
    size, shape = tensor.bits // 8, tuple(tensor.shape[: tensor.ndim])
    if 0 in shape:
        return np.empty(shape)
    strides = tuple(size * s for s in tensor.strides[: tensor.ndim]) if tensor.strides else None
    interface = {
        "version": 3,
        "data": (tensor.data + tensor.byte_offset, True),
        "typestr": f"={_KINDS[tensor.code]}{size}",
        "shape": shape,
        "strides": strides,
    }
    # Left unconsumed, the capsule releases the tensor when the view goes.
    result = np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule))
    return result.view(BFLOAT16) if tensor.code == _BFLOAT else result
