"""The least that a metric of all its input can cost."""

from __future__ import annotations

import ctypes
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Contender, timed

#: Its contenders, without and with prefetching. The faster counts.
READS = ("read", "prefetched")


class PlainRead:
    """Compiled for this very processor, so it may use wider vectors than our kernels do."""

    def __init__(self, folder: Path) -> None:
        library = folder / "plain_read.so"
        source = Path(__file__).with_suffix(".c")
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        self._read = ctypes.CDLL(str(library)).plain_read
        self._read.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_int, ctypes.c_int]
        self._read.restype = ctypes.c_uint32

    def of(self, arrays: Sequence[Any], threads: int) -> dict[str, Contender]:
        """Reads the memory of NumPy arrays of float32, which the caller keeps alive."""
        places = [(array.ctypes.data, array.size) for array in arrays]
        folded = sum(int(np.bitwise_xor.reduce(each.ravel().view(np.uint32))) for each in arrays)

        def contender(ahead: int) -> Contender:
            def work(count: int) -> float:
                for _ in range(count):
                    total = 0
                    for address, size in places:
                        total += self._read(address, size, ahead, threads)
                return total

            return Contender(timed(work), folded, tolerance=0)

        return dict(zip(READS, map(contender, (0, 1024)), strict=True))


def with_faster_read(times: dict[str, float]) -> dict[str, float]:
    """The times, with one for both reads."""
    others = {name: time for name, time in times.items() if name not in READS}
    return others | {"read": min(times[name] for name in READS)}
