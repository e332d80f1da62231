"""The libraries that tests/gpu runs on: emulated ones or, if TEST_GPU is 1, those with a real GPU.

Importing this needs NumPy and pytest alone.
"""

import importlib.util
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

import mxmetrics
from benchmarks import gpu_libraries

IS_REAL = os.environ.get("TEST_GPU") == "1"
LIBRARIES = gpu_libraries.NAMES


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
    #: The arguments that have a metric score there.
    options: dict = field(default_factory=dict)

    def array(self, values, dtype=None):
        """Lists become float32, and arrays keep their type."""
        if values is None:
            return None
        return self.upload(np.asarray(values, dtype or getattr(values, "dtype", np.float32)))

    def create(self, metric, **arguments):
        return mxmetrics.create(metric, **{**self.options, **arguments})

    def score(self, metric, label, pred, weights=None, pad=0, **arguments):
        metric = self.create(metric, **arguments)
        metric.update(self.array(label), self.array(pred), self.array(weights), pad)
        return metric.get()[1]


def open_gpu(library, patch):
    with warnings.catch_warnings():
        # That the CPU kernels are not built is said once, and is no fault here.
        warnings.simplefilter("ignore")
        mxmetrics.create("accuracy")
    if IS_REAL:
        return Gpu(library, _real(library).upload)
    from support.cuda_emulator import libraries

    options = {"context": libraries.MXNET_DEVICE} if library == "mxnet" else {}
    return Gpu(library, getattr(libraries, library)(patch), options)
