"""The file of saved state that Python and R share: a line with a checksum, then JSON."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .errors import StateError
from .spec import Vector

FORMAT = 1

_FIRST_LINE = re.compile(rb"mxmetrics-state (\d{1,9}) ([0-9a-f]{32})\r?\n")


def _checksum(body: bytes) -> str:
    return hashlib.md5(body, usedforsecurity=False).hexdigest()


def _encode(numbers: Any) -> str:
    # JSON has no NaN or infinity, and R's readers and writers of it do not keep every bit.
    return base64.b64encode(np.asarray(numbers, dtype="<f8").tobytes()).decode()


def decode(text: str, key: str) -> Vector:
    try:
        return np.frombuffer(base64.b64decode(text, validate=True), "<f8").astype(np.float64)
    except ValueError:
        raise StateError(f"the state is damaged: {key!r} is not base64 of float64") from None


def _encoded(state: Mapping[str, Any]) -> dict[str, Any]:
    if "members" in state:
        return {**state, "members": [_encoded(member) for member in state["members"]]}
    arguments = {
        name: value if value is None or isinstance(value, str | bool) else _encode(value)
        for name, value in state["arguments"].items()
    }
    vectors = {key: _encode(state[key]) for key in ("local", "earlier")}
    return {**state, "arguments": arguments, **vectors}


def write(path: str | os.PathLike[str], state: Mapping[str, Any]) -> None:
    body = (json.dumps(_encoded(state), indent=1, ensure_ascii=False) + "\n").encode()
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(f"mxmetrics-state {FORMAT} {_checksum(body)}\n".encode() + body)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Any:
    """The file's JSON. Numbers stay in base64: only the metric knows them from choices."""
    with open(path, "rb") as file:
        match = _FIRST_LINE.fullmatch(file.readline(64))
        if match is None:
            raise StateError("it is not a file of saved state, or its first line is damaged")
        if int(match[1]) != FORMAT:
            raise StateError(f"it has format {int(match[1])}, but this release reads {FORMAT}")
        body = file.read().replace(b"\r\n", b"\n")  # as git and editors leave it on Windows
    if _checksum(body) != match[2].decode():
        raise StateError("it is damaged: its checksum does not match")
    try:
        return json.loads(body.decode())
    except (ValueError, RecursionError):
        raise StateError("it is damaged: it does not hold JSON") from None
