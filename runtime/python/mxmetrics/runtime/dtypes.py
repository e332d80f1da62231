"""The element types that the kernels read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

#: NumPy has no bfloat16. This is how MXNet spells it.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

#: Each with MXNet's flag for it.
TYPE_FLAGS: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): 0,
    np.dtype(np.float64): 1,
    np.dtype(np.float16): 2,
    np.dtype(np.uint8): 3,
    np.dtype(np.int32): 4,
    np.dtype(np.int8): 5,
    np.dtype(np.int64): 6,
    np.dtype(np.bool_): 7,
    np.dtype(np.int16): 8,
    BFLOAT16: 12,
}


def without_bfloat16(array: NDArray[Any]) -> NDArray[Any]:
    """The same numbers, in float32 if they were in bfloat16."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)


def as_type(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """`astype` that knows bfloat16, to which it truncates."""
    if dtype != BFLOAT16:
        return array.astype(dtype)
    return (array.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
