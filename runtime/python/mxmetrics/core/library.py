"""Loads the core, and turns what its functions return into errors and warnings."""

from __future__ import annotations

import ctypes
import importlib
import os
from functools import cache
from pathlib import Path
from typing import Any

from .. import _abi as abi
from .errors import BadBatchError, MisleadingWarning, NaNWarning, StateError, warn
from .mx import mxnet
from .values import decode

CORE = "mxmetrics"

_WARNINGS = {"nan": NaNWarning, "misleading": MisleadingWarning}
_ERRORS: dict[int, type[Exception]] = {
    abi.REFUSED: ValueError,
    abi.WRONG_TYPE: TypeError,
    abi.BAD_BATCH: BadBatchError,
    abi.BAD_STATE: StateError,
    abi.FAILED: RuntimeError,
}

# The library takes no threads in a child, but sees only the forks after it was loaded.
_IMPORTED_IN = os.getpid()


def packaged(module: str, name: str) -> Path:
    """A file of a package, which an editable install spreads over several folders."""
    paths = [Path(folder, name) for folder in importlib.import_module(module).__path__]
    return next((path for path in paths if path.exists()), paths[0])


@cache
def core() -> Any:
    """The library that exports mxmetrics.h."""
    path = Path(os.environ.get("MXMETRICS_LIBRARY") or packaged(CORE, f"lib{CORE}.so")).absolute()
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise RuntimeError(
            f"{CORE} has no native library ({error}); install it with pip, which builds one, "
            "or run `make native` in a checkout"
        ) from None
    if library.mxm_abi_version() != abi.ABI_VERSION:
        raise RuntimeError(f"{path} belongs to another release of {CORE}; reinstall it")
    for name, (result, *arguments) in abi.SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    if mxnet is not None and library.mxm_attach_mxnet(mxnet.base._LIB._handle) != abi.OK:
        raise RuntimeError(library.mxm_last_error().decode(errors="replace"))
    if os.getpid() != _IMPORTED_IN:
        library.mxm_note_fork()
    return library


def checked(status: int) -> int:
    """Gives the warnings and raises the error that `status` stands for, or returns it."""
    if status <= abi.WAIT:
        return status
    library, code = core(), status & ~abi.WARNS
    message, number = library.mxm_last_error().decode(errors="replace"), library.mxm_last_errno()
    if status & abi.WARNS:
        out = ctypes.c_void_p()
        for each in answer(library.mxm_take_warnings(ctypes.byref(out)), out):
            warn(each["text"], _WARNINGS.get(each["kind"], RuntimeWarning))
    if code <= abi.WAIT:
        return code
    raise OSError(number, message) if code == abi.BAD_FILE else _ERRORS[code](message)


def answer(status: int, out: ctypes.c_void_p) -> Any:
    try:
        value = decode(out.value) if out.value else None
    finally:
        core().mxm_free_value(out)
    checked(status)
    return value
