"""What launching a kernel takes, whichever library owns the GPU's memory and queue."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from ..mx import Device
from ..spec import Vector
from .program import Program


class Arguments:
    """The arguments of `mxm_update` in entry.cu. Each takes eight bytes."""

    def __init__(self, count: int) -> None:
        self.integers: Any = (ctypes.c_int64 * count)()
        #: The same memory.
        self.reals: Any = (ctypes.c_double * count).from_buffer(self.integers)
        start = ctypes.addressof(self.integers)
        self.addresses = (ctypes.c_void_p * count)(*range(start, start + 8 * count, 8))


class Launcher(Hashable, Protocol):
    """One queue on one GPU. Its arrays have a `dtype` and a `shape`."""

    device: Device
    #: Launchers with equal keys can run one another's functions.
    key: Hashable

    def load(self, program: Program) -> Any:
        """The program's function. Raises if it cannot be built."""

    def stage(self, array: Any) -> Any:
        """An input as a contiguous array on the device, copied only if it has to be."""

    def zeros(self, size: int) -> Any:
        """A float64 vector."""

    def launch(
        self, function: Any, blocks: int, arguments: Arguments, arrays: Sequence[Any]
    ) -> None:
        """Queues the function. `arrays`, some of them None, are its first arguments."""

    def marker(self, memory: Any) -> Any:
        """Something with `wait_to_read` for the launches so far; None if run-ahead is harmless."""

    def read(self, memory: Any, size: int) -> tuple[Vector, str]:
        """Waits for the first cells of a vector. The text says why launches were skipped."""
