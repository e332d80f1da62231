"""Measures resident memory, on Linux. Each measurement needs a process of its own."""

from __future__ import annotations

import re
import sys
from pathlib import Path

import mxnet as mx

from benchmarks import mxnet_side
from benchmarks.cells import REAL_METRICS, Cell

LONG_RUN = 10_000_000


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


if __name__ == "__main__":
    kind, name, *sizes = sys.argv[1:]
    chosen = Cell(name, int(sizes[0]), int(sizes[1]))
    print(peak(chosen) if kind == "peak" else growth(chosen, int(sizes[2])))
