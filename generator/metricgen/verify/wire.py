"""Nested values as bytes that base R reads and writes without losing a bit; see driver.R.

Each value is a tag and a count, both little-endian int32, and then its contents.
"""

from __future__ import annotations

import io
import math
import struct
from typing import Any

import numpy as np

_NULL, _FLAG, _TEXT, _NUMBERS, _LIST, _NAMED = range(6)


def encode(value: Any) -> bytes:
    """None, flags, text, lists and dicts as themselves; numbers, tuples and arrays as doubles."""
    if value is None:
        return _head(_NULL, 0)
    if isinstance(value, bool):
        return _head(_FLAG, value)
    if isinstance(value, str):
        return _head(_TEXT, len(value.encode())) + value.encode()
    if isinstance(value, list):
        return _head(_LIST, len(value)) + b"".join(map(encode, value))
    if isinstance(value, dict):
        return _head(_NAMED, len(value)) + encode(list(value)) + encode(list(value.values()))
    array = np.asarray(value, "<f8")
    return _head(_NUMBERS, array.ndim) + np.array(array.shape, "<i4").tobytes() + array.tobytes("F")


def decode(data: bytes) -> Any:
    return _read(io.BytesIO(data))


def _head(tag: int, count: int) -> bytes:
    return struct.pack("<ii", tag, count)


def _read(stream: io.BytesIO) -> Any:
    tag, count = struct.unpack("<ii", stream.read(8))
    if tag == _NULL:
        return None
    if tag == _FLAG:
        return bool(count)
    if tag == _TEXT:
        return stream.read(count).decode()
    if tag == _LIST:
        return [_read(stream) for _ in range(count)]
    if tag == _NAMED:
        return dict(zip(_read(stream), _read(stream), strict=True))
    shape = struct.unpack(f"<{count}i", stream.read(4 * count))
    return np.frombuffer(stream.read(8 * math.prod(shape)), "<f8").reshape(shape, order="F")
