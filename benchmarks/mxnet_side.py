"""The contenders that run on NDArrays: ours and the stock metrics."""

from __future__ import annotations

import ctypes
from typing import Any

import mxnet as mx
import numpy as np

import mxmetrics
from benchmarks.cells import TOP_K, Floats
from benchmarks.timing import Run, timed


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


def our_updates(name: str, label: Floats, pred: Floats) -> Run:
    """For the worker of another release."""
    return updates(ours(name), mx.nd.array(label), mx.nd.array(pred))


def location() -> str:
    """Of the package under test."""
    return str(mxmetrics.__file__)


def memory_of(array: Any) -> Floats:
    """A float32 NDArray's own memory, not a copy."""
    address = ctypes.POINTER(ctypes.c_float)()
    array.wait_to_read()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(array.handle, ctypes.byref(address)))
    return np.ctypeslib.as_array(address, array.shape)
