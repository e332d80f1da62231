"""Measures resident memory, on Linux. Each measurement needs a process of its own."""

from __future__ import annotations

import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

import mxmetrics
from benchmarks import mxnet_side
from benchmarks.cells import REAL_METRICS, Cell
from benchmarks.timing import clock


def _status(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024


def _inputs(cell: Cell) -> tuple[list[object], list[object]]:
    pred = mx.nd.full((cell.batch, cell.classes), 1 / cell.classes)
    label = pred + 1 if cell.metric in REAL_METRICS else mx.nd.zeros(cell.batch)
    mx.nd.waitall()
    return [label], [pred]


def peak(cell: Cell) -> int:
    """The bytes by which updates raise the peak above the inputs and the code."""
    small, large = _inputs(Cell(cell.metric, 4096, 128)), _inputs(cell)
    # A batch large enough to start the threads and to page in the code.
    warm = mxnet_side.ours(cell.metric)
    warm.update(*small)
    warm.get()
    metric = mxnet_side.ours(cell.metric)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    for _ in range(20):
        metric.update(*large)
    metric.get()
    return max(_status("VmHWM") - before, 0)


def growth(cell: Cell, updates: int) -> int:
    """The bytes gained between the first hundredth of a run with no `get` and its end."""
    inputs, metric = _inputs(cell), mxnet_side.ours(cell.metric)
    before = 0
    for number in range(updates):
        if number == updates // 100:
            before = _status("VmRSS")
        metric.update(*inputs)
    grown = _status("VmRSS") - before
    if metric.num_inst != updates * cell.batch:
        raise ValueError(f"{metric.num_inst} samples were counted, not {updates * cell.batch}")
    return grown


def _seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start = clock()
    result = work()
    return clock() - start, result


def scores(samples: int, classes: int) -> tuple[Any, Any]:
    """Every class occurs, and probabilities fall into all bins."""
    rng = np.random.default_rng(0)
    label = (np.arange(samples) % classes).astype(np.float32)
    return label, rng.random((samples, classes), dtype=np.float32)


def large_state(classes: int, bins: int) -> dict[str, float]:
    """What a histogram for each class costs, beyond the inputs and the code."""
    label, pred = scores(classes, classes)

    def updated(columns: int) -> Any:
        metric = mxmetrics.MulticlassAUROC(bins=bins)
        for start in range(0, classes, 250):
            rows = slice(start, start + 250)
            metric.update(label[rows] % columns, pred[rows, :columns])
        return metric

    updated(100).get()
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    metric = updated(classes)
    counting, count = _seconds(lambda: metric.num_inst)
    getting, (_, value) = _seconds(metric.get)
    found = {"state": 2 * 8 * classes * (bins + 1), "peak": _status("VmHWM") - before}
    metric = None
    gc.collect()
    found["left"] = _status("VmRSS") - before
    # A class has one positive, so its area is the share of the other scores below that one.
    # Bins move that by less than their width, up for some classes and down for others.
    area = (pred < pred.diagonal()).sum() / classes / (classes - 1)
    if count != classes or not abs(value - area) < 0.1 / bins:
        raise ValueError(f"{count} samples gave {value}, not {classes} and {area}")
    return {**found, "num_inst": counting, "get": getting}


def named_cells(classes: int) -> dict[str, float]:
    """`get_name_value` of a confusion matrix, which `Speedometer` calls."""
    label, pred = scores(4 * classes, classes)
    metric = mxmetrics.ConfusionMatrix()
    metric.update(label, pred)
    first, pairs = _seconds(metric.get_name_value)
    cells = np.bincount(label.astype(int) * classes + pred.argmax(axis=1), minlength=classes**2)
    if [value for _, value in pairs] != cells.tolist():
        raise ValueError("get_name_value does not give the confusion matrix")
    del pairs
    return {"first": first, "again": _seconds(metric.get_name_value)[0]}
