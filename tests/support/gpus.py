"""The libraries that tests/gpu runs on: emulated ones or, if TEST_GPU is 1, those with a real GPU.

Importing this needs NumPy and pytest alone.
"""

import importlib.util
import os
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

import mxmetrics
from benchmarks import gpu_libraries

IS_REAL = os.environ.get("TEST_GPU") == "1"
LIBRARIES = gpu_libraries.NAMES
#: Each program takes a second or more to build, so by default the emulator gets a covering few.
IS_FULL = IS_REAL or os.environ.get("TEST_ALL_KERNELS") == "1"


@cache
def _real(library):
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

    def score(self, metric, label, pred, weights=None, pad=0, **arguments):
        metric = mxmetrics.create(metric, **arguments)
        metric.update(self.array(label), self.array(pred), self.array(weights), pad)
        return metric.get()[1]


@contextmanager
def open_gpu(library, number=0):
    if IS_REAL:
        yield Gpu(library, _real(library).upload)
        return
    from support.cuda_emulator import libraries

    with pytest.MonkeyPatch.context() as patch, libraries.opened(library, patch, number) as upload:
        yield Gpu(library, upload)
