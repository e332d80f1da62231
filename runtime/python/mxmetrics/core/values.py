"""Python's values as the core's `mxm_value`, and back."""

from __future__ import annotations

import base64
import ctypes
import math
import numbers
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from .. import _abi as abi
from .mx import NDARRAY_TYPES, mxnet

NO_SHAPE = (0,) * abi.MAX_DIMS

# Anything deeper, such as a list that holds itself, is nothing that the core would take.
_MOST_DEPTH = 64
_LONGEST_NAME = 200
_VALUE_BYTES = ctypes.c_char * abi.VALUE.size
_SCALARS: dict[int, Callable[[float], Any]] = {
    abi.NONE: lambda _: None,
    abi.FLAG: bool,
    abi.INTEGER: int,
    abi.NUMBER: float,
}


class _Packed(bytes):
    """Bytes, with all that the addresses in them point to."""

    owners: list[object]


def encode(value: object) -> bytes:
    # Each `get` passes the metric's name.
    is_name = type(value) is str and len(value) <= _LONGEST_NAME
    return _encode_name(value) if is_name else _encode(value)


def _encode(value: object) -> bytes:
    owners: list[object] = []
    packed = _Packed(_pack(value, 0, owners, 0))
    packed.owners = owners
    return packed


_encode_name = lru_cache(256)(_encode)


def address(data: bytes, owners: list[object]) -> int:
    owners.append(data)
    return ctypes.cast(data, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def _pack(value: Any, key: int, owners: list[object], depth: int) -> bytes:
    def packed(kind: int, number: float = 0, data: bytes = b"", size: int = 0) -> bytes:
        return abi.VALUE.pack(kind, 0, key, number, size and address(data, owners), size, *NO_SHAPE)

    if value is None:
        return packed(abi.NONE)
    if mxnet is not None and isinstance(value, mxnet.Context):
        value = str(value)
    if isinstance(value, str | bytes):
        text = _bytes(value)
        return packed(abi.TEXT, data=text, size=len(text))
    if isinstance(value, bool | np.bool_):
        return packed(abi.FLAG, bool(value))
    if isinstance(value, numbers.Real):
        with suppress(OverflowError):
            return packed(abi.NUMBER, float(value))
        return packed(abi.NUMBER, -math.inf if value < 0 else math.inf)
    if (array := _numbers(value)) is not None:
        owners.append(array)
        shape = (*array.shape, *NO_SHAPE)[: abi.MAX_DIMS]
        return abi.VALUE.pack(abi.ARRAY, array.ndim, key, 0, array.ctypes.data, array.size, *shape)
    if depth < _MOST_DEPTH and isinstance(value, Mapping):
        keys = (address(_bytes(str(name)), owners) for name in value)
        pairs = zip(value.values(), keys, strict=True)
        items = b"".join(_pack(item, name, owners, depth + 1) for item, name in pairs)
        return packed(abi.MAP, data=items, size=len(value))
    if depth < _MOST_DEPTH and isinstance(value, list | tuple):
        items = b"".join(_pack(item, 0, owners, depth + 1) for item in value)
        return packed(abi.LIST, data=items, size=len(value))
    name = _bytes(type(value).__name__)
    return packed(abi.OTHER, data=name, size=len(name))


def _bytes(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="surrogatepass")


def _numbers(value: Any) -> Any:
    """An array, or a list of numbers, as contiguous float64. None for anything else."""
    if isinstance(value, NDARRAY_TYPES):
        value = value.asnumpy()
    if isinstance(value, list | tuple):
        if not value or not isinstance(value[0], numbers.Real):
            return None
    elif not (hasattr(value, "__array__") or isinstance(value, range)):
        return None
    with suppress(TypeError, ValueError, OverflowError):
        return np.asarray(value, np.float64, order="C")
    return None


def decode(at: int) -> Any:
    """A copy of the value at that address. Arrays are NumPy's."""
    return _unpack(abi.VALUE.unpack(_VALUE_BYTES.from_address(at)))


def _unpack(fields: tuple[Any, ...]) -> Any:
    kind, ndim, _, number, data, size = fields[:6]
    if kind in _SCALARS:
        return _SCALARS[kind](number)
    if kind == abi.TEXT:
        return ctypes.string_at(data, size).decode(errors="replace")
    if kind == abi.ARRAY:
        array = np.empty(fields[6 : 6 + ndim])
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
        return array
    items = abi.VALUE.iter_unpack(ctypes.string_at(data, size * abi.VALUE.size))
    if kind == abi.LIST:
        return [_unpack(item) for item in items]
    return {ctypes.string_at(item[2]).decode(): _unpack(item) for item in items}


def plain(value: Any, of_array: Callable[[Any], Any] = np.ndarray.tolist) -> Any:
    """A decoded value with lists for its arrays."""
    if isinstance(value, dict):
        return {key: plain(item, of_array) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, of_array) for item in value]
    return of_array(value) if isinstance(value, np.ndarray) else value


def compact(state: Any) -> Any:
    """A state with base64 for its arrays, as in a file: a third of the memory of lists."""
    return plain(state, lambda array: base64.b64encode(array.astype("<f8").tobytes()).decode())
