"""The element types that the kernels read."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _abi as abi

#: NumPy has no bfloat16. This is how MXNet spells it.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])

#: Each with the core's flag for it.
TYPE_FLAGS: dict[np.dtype[Any], int] = {
    np.dtype(np.float32): abi.FLOAT32,
    np.dtype(np.float64): abi.FLOAT64,
    np.dtype(np.float16): abi.FLOAT16,
    np.dtype(np.uint8): abi.UINT8,
    np.dtype(np.int32): abi.INT32,
    np.dtype(np.int8): abi.INT8,
    np.dtype(np.int64): abi.INT64,
    np.dtype(np.bool_): abi.BOOL,
    np.dtype(np.int16): abi.INT16,
    BFLOAT16: abi.BFLOAT16,
}


@lru_cache(64)
def readable(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The one of those that it is, if any. CuPy and JAX have the bfloat16 of ml_dtypes."""
    if dtype in TYPE_FLAGS:
        return dtype
    return BFLOAT16 if dtype.name == "bfloat16" else None


def without_bfloat16(array: NDArray[Any]) -> NDArray[Any]:
    """The same numbers, in float32 if they were in bfloat16."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << np.uint32(16)).view(np.float32)
