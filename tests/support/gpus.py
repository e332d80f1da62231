"""The libraries that tests/gpu runs on: emulated ones or, if TEST_GPU is 1, those with a real GPU.

Importing this needs NumPy and pytest alone.
"""

import ctypes
import importlib.util
import os
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import mxmetrics
from benchmarks import gpu_libraries
from support.cuda_emulator import compiler

IS_REAL = os.environ.get("TEST_GPU") == "1"
LIBRARIES = gpu_libraries.NAMES
#: Each program takes a second or more to build, so by default the emulator gets a covering few.
IS_FULL = IS_REAL or os.environ.get("TEST_ALL_KERNELS") == "1"
#: `make test-gpu` can be pointed at the emulator too, which real sizes would keep for hours.
IS_LARGE = IS_REAL and "EMULATOR_COMPILER" not in os.environ
DRIVER = os.environ.get("MXMETRICS_CUDA_DRIVER", "libcuda.so.1")


def counting(driver):
    """A driver that counts the launches of another."""
    ctypes.CDLL(driver)
    loaded = (line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    path = driver if "/" in driver else next(x for x in loaded if "/libcuda.so" in x)
    source = Path(__file__).with_name("gpu_counter.cc")
    arguments = [source, "-Wl,--no-as-needed", path, "-ldl"]
    return str(compiler.build(source.read_bytes() + path.encode(), arguments))


@cache
def _counter():
    """The core opens its driver once, so this comes before any launch."""
    os.environ["MXMETRICS_CUDA_DRIVER"] = counting(DRIVER)
    return ctypes.CDLL(os.environ["MXMETRICS_CUDA_DRIVER"])


@cache
def _real(library):
    with suppress(OSError):  # There is no driver, as each library will say.
        _counter()
    return gpu_libraries.attempt(library)


def why_not(library):
    """What keeps the suite from running on `library`; None if nothing does."""
    if IS_REAL:
        return _real(library) if isinstance(_real(library), str) else None
    is_missing = library == "torch" and not importlib.util.find_spec(library)
    return "PyTorch is not installed" if is_missing else None


@dataclass(frozen=True)
class Gpu:
    library: str
    upload: Callable

    def array(self, values, dtype=None):
        """Lists become float32, and arrays keep their type."""
        if values is None:
            return None
        return self.upload(np.asarray(values, dtype or getattr(values, "dtype", np.float32)))

    def create(self, metric, **arguments):
        return mxmetrics.create(metric, **gpu_libraries.arguments(self.library) | arguments)

    def score(self, metric, label, pred, weights=None, pad=0, **arguments):
        metric = self.create(metric, **arguments)
        metric.update(self.array(label), self.array(pred), self.array(weights), pad)
        return metric.get()[1]

    def launches(self):
        """How many there have been. None for MXNet on a real GPU, which calls the driver itself."""
        if not IS_REAL:
            from support.cuda_emulator import libraries

            return libraries.launches()
        count = ctypes.c_int()
        _counter().count_launches(ctypes.byref(count))
        return None if self.library == "mxnet" else count.value


@contextmanager
def open_gpu(library, number=0):
    if IS_REAL:
        yield Gpu(library, _real(library).upload)
        return
    from support.cuda_emulator import libraries

    with pytest.MonkeyPatch.context() as patch:
        if library == "numpy":
            for name, value in libraries.environment().items():
                patch.setenv(name, value)
            yield Gpu(library, np.array)
        else:
            with libraries.opened(library, patch, number) as upload:
                yield Gpu(library, upload)
