"""The contenders that run in this process on NDArrays: ours, stock, and a plain read."""

from __future__ import annotations

import ctypes
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

import mxmetrics
from benchmarks.cells import TOP_K, Floats
from benchmarks.timing import Contender, Run, timed


def context(name: str) -> Any:
    kind, _, number = name.rstrip(")").partition("(")
    return mx.Context(kind, int(number or 0))


def ours(name: str, **options: Any) -> Any:
    extra = {"top_k": TOP_K} if name == "top_k_accuracy" else {}
    return mxmetrics.create(name, **extra, **options)


def stock(name: str) -> Any:
    if name == "top_k_accuracy":
        return mx.metric.TopKAccuracy(TOP_K)
    if name == "perplexity":
        return mx.metric.Perplexity(ignore_label=None)
    return mx.metric.create("ce" if name == "cross_entropy" else name)


def updates(metric: Any, label: Any, pred: Any) -> Run:
    def work(count: int) -> float:
        labels, preds = [label], [pred]
        metric.reset()
        for _ in range(count):
            metric.update(labels, preds)
        value = metric.get()[1]
        mx.nd.waitall()
        return float(np.sum(value))

    return timed(work)


class PlainRead:
    """Compiled for this very processor, so it may use wider vectors than our kernels do."""

    def __init__(self, folder: Path, threads: int) -> None:
        library = folder / "plain_read.so"
        source = Path(__file__).with_name("plain_read.c")
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        self._read = ctypes.CDLL(str(library)).plain_read
        self._read.argtypes = [ctypes.c_void_p, ctypes.c_int64, ctypes.c_int, ctypes.c_int]
        self._read.restype = ctypes.c_uint32
        self._threads = threads

    def of(self, arrays: Sequence[Any], values: Sequence[Floats], prefetch: bool) -> Contender:
        """Reads the NDArrays' own memory. `values` are their contents."""
        places = []
        for array in arrays:
            address = ctypes.c_void_p()
            array.wait_to_read()
            mx.base.check_call(mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(address)))
            places.append((address, array.size))

        def work(count: int) -> float:
            for _ in range(count):
                total = 0
                for address, size in places:
                    total += self._read(address, size, 1024 * prefetch, self._threads)
            return total

        folded = sum(int(np.bitwise_xor.reduce(each.ravel().view(np.uint32))) for each in values)
        return Contender(timed(work), folded, tolerance=0)
