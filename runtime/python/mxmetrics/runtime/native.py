"""The native libraries, and the types of mxmetrics.h."""

from __future__ import annotations

import ctypes
import dataclasses
import importlib
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_void_p
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .errors import warn
from .mx import mxnet
from .settings import whole
from .shapes import Geometry

ABI_VERSION = 1
OK, REFUSED, BAD_BATCH, BUSY, WAIT, CONVERT, FAILED = range(7)
ON_PRED, ON_LABEL = -1, -2

_CORE = "mxmetrics"


class Options(ctypes.Structure):
    _fields_ = (
        ("ignore_label", c_double),
        ("num_classes", c_int64),
        ("sync", c_int64),
        ("has_ignore_label", c_int32),
        ("axis", c_int32),
        ("has_axis", c_int32),
        ("compute", c_int32),
        ("r_messages", c_int32),
    )


class Output(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", POINTER(c_double)),
        ("ndim", c_int64),
        ("shape", c_int64 * 2),
    )


class Outputs(ctypes.Structure):
    _fields_ = (
        ("outputs", POINTER(Output)),
        ("output_count", c_int64),
        ("samples", c_double),
        ("nans", c_double),
    )


class CDevice(ctypes.Structure):
    _fields_ = (("type", c_int32), ("id", c_int32))


class CGeometry(ctypes.Structure):
    _fields_ = tuple((field.name, c_int64) for field in dataclasses.fields(Geometry))


_P = c_void_p
# mxm_update_ndarrays is left out: ctypes is fastest on ready-made arguments that it does not check.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "mxm_last_error": (c_char_p,),
    "mxm_instruction_set": (c_char_p,),
    "mxm_attach_mxnet": (c_int, _P),
    "mxm_set_threads": (None, c_int),
    "mxm_create": (c_int, _P, c_char_p, c_char_p, _P, c_int64, _P, _P),
    "mxm_free": (None, _P),
    "mxm_update": (c_int, _P, c_int32, _P, _P, _P, c_int64),
    "mxm_wait": (c_int, _P, c_int),
    "mxm_take_fault": (c_int, _P),
    "mxm_reset": (c_int, _P),
    "mxm_reset_local": (c_int, _P),
    "mxm_value": (c_int, _P, c_int, _P),
    "mxm_read_state": (c_int, _P, c_int, _P),
    "mxm_add_state": (c_int, _P, c_int, _P, c_int64, c_int64),
    "mxm_classes": (c_int64, _P),
    "mxm_devices": (c_int32, _P, _P, c_int32),
    "mxm_begin_batch": (c_int, _P, _P, _P, _P, c_int64, _P),
    "mxm_add_batch": (c_int, _P, CDevice, _P, c_int64, c_int),
    "mxm_add_fault": (c_int, _P, _P, c_int, c_int64, c_double),
}


def _open(package: str, module: str) -> ctypes.CDLL | None:
    """The package's library; None, with a warning, if it has none that loads."""
    # An editable install spreads a package over several folders.
    folders = importlib.import_module(module).__path__
    paths = [Path(folder, f"lib{package}.so") for folder in folders]
    if package == _CORE and os.environ.get("MXMETRICS_LIBRARY"):
        paths = [Path(os.environ["MXMETRICS_LIBRARY"]).absolute()]
    path = next((path for path in paths if path.exists()), paths[0])
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        if mxnet is not None:
            warn(
                f"{package} has no native library ({error}), so its metrics use the slower "
                "ndarray back end; install it with pip and a C++ compiler to build one"
            )
        return None


def _note_fork() -> None:
    """The library takes no threads in a child, but sees only the forks after it was loaded."""
    global _is_forked
    _is_forked = True


_is_forked = False
os.register_at_fork(after_in_child=_note_fork)


@cache
def core() -> Any:
    """The library that exports mxmetrics.h, or None."""
    library = _open(_CORE, _CORE)
    if library is None:
        return None
    if library.mxm_abi_version() != ABI_VERSION:
        raise RuntimeError(f"{library._name} belongs to another release of {_CORE}; reinstall it")
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    if mxnet is not None and library.mxm_attach_mxnet(mxnet.base._LIB._handle) != OK:
        raise RuntimeError(library.mxm_last_error().decode(errors="replace"))
    if _is_forked:
        library.mxm_set_threads(1)
    return library


def last_error() -> str:
    return str(core().mxm_last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status != OK:
        raise (ValueError if status == REFUSED else RuntimeError)(last_error())


def set_num_threads(threads: int) -> None:
    """Sets the threads that score a large batch. 0, the default, takes as many as MXNet does."""
    threads = whole("threads", threads, 0, 4096)
    if core() is not None and not _is_forked:
        core().mxm_set_threads(threads)


class Library:
    """The kernels of one generated package, which is imported as `module`. Loaded at first use."""

    def __init__(self, package: str, fingerprint: str, module: str) -> None:
        self.package = package
        self.fingerprint = fingerprint
        self._module = module

    @cached_property
    def catalogue(self) -> int | None:
        """The address of its `mxm_catalogue`; None without a library."""
        library = core()
        if library is not None and self.package != _CORE:
            library = _open(self.package, self._module)
        if library is None:
            return None
        function = getattr(library, f"mxm_catalogue_{self.package}")
        function.restype = c_void_p
        return int(function())
