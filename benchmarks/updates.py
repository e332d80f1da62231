"""Times one update of every contender in a cell."""

from __future__ import annotations

import dataclasses
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

import mxmetrics
from benchmarks import mxnet_side, r_side, torch_side
from benchmarks.cells import COMPOSITE, REAL_METRICS, WIDEST, Cell, expected, make_data
from benchmarks.timing import Contender, Effort, microseconds, race

LARGE_BYTES = 32_000_000

# The others add up in float32.
_THEIR_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Bench:
    effort: Effort
    threads: int
    folder: Path
    read: mxnet_side.PlainRead
    r: r_side.Worker | None
    torch_libraries: list[str]

    def cell(self, cell: Cell) -> dict[str, Any]:
        label, pred = make_data(cell)
        want = expected(cell.metric, label, pred)
        arrays = (
            mx.nd.array(label, mxnet_side.context(cell.label_context)),
            mx.nd.array(pred, mxnet_side.context(cell.pred_context)),
        )
        ours = {
            backend: mxnet_side.updates(mxnet_side.ours(cell.metric, backend=backend), *arrays)
            for backend in ("fused", "ndarray")
        }
        theirs = {"stock": mxnet_side.updates(mxnet_side.stock(cell.metric), *arrays)}
        contenders = {}
        if cell.on_host:
            both = cell.metric in REAL_METRICS
            for name, prefetch in (("read", False), ("prefetched", True)):
                contenders[name] = self.read.of(
                    arrays[not both :], (label, pred)[not both :], prefetch
                )
            for library in self.torch_libraries:
                if run := torch_side.updates(library, cell, label, pred, self.threads):
                    theirs[library] = run
        if cell.on_host and self.r:
            self.r.load(label, pred, self.folder)
            ours["r_fused"] = self.r.run("updates", "ours", cell.metric)
            if cell.metric in r_side.STOCK:
                theirs["r_stock"] = self.r.run("updates", "stock", r_side.STOCK[cell.metric])
        contenders |= {name: Contender(run, want) for name, run in ours.items()}
        contenders |= {name: Contender(run, want, _THEIR_TOLERANCE) for name, run in theirs.items()}
        record = dataclasses.asdict(cell)
        record["us"] = times = microseconds(race(contenders, self.effort))
        if cell.on_host:
            times["read"] = min(times["read"], times.pop("prefetched"))
        record["bytes"] = label.nbytes + pred.nbytes
        if cell.on_host and record["bytes"] >= LARGE_BYTES:
            record["reads"] = self._reads(contenders)
            record["extra_bytes"] = _extra_memory(cell)
        del contenders, ours, theirs, arrays
        mx.cpu().empty_cache()
        return record

    def _reads(self, contenders: dict[str, Contender]) -> float:
        """Our time in plain reads. Memory's speed drifts, so each round has its own ratio."""
        reads = ("read", "prefetched")
        close = {name: contenders[name] for name in ("fused", *reads)}
        times = race(close, Effort(5 * self.effort.rounds, self.effort.seconds))
        return max(float(np.median(np.divide(times["fused"], times[name]))) for name in reads)

    def composite(self) -> dict[str, float]:
        """The composite against its first member alone, on the widest input."""
        label, pred = make_data(Cell(COMPOSITE[0], *WIDEST))
        arrays = mx.nd.array(label), mx.nd.array(pred)
        contenders = {
            title: Contender(
                mxnet_side.updates(mxmetrics.create([*map(mxnet_side.ours, names)]), *arrays),
                sum(expected(name, label, pred) for name in names),
            )
            for title, names in (("alone", COMPOSITE[:1]), ("composite", COMPOSITE))
        }
        return microseconds(race(contenders, Effort(3 * self.effort.rounds, self.effort.seconds)))


def _extra_memory(cell: Cell) -> int:
    """In a new process, where no earlier cell has left buffers behind."""
    command = [sys.executable, "-m", "benchmarks.memory", "peak", cell.metric]
    command += [str(cell.batch), str(cell.classes)]
    # Freed blocks would otherwise be reused without the peak showing it.
    env = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536"}
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=env).stdout)
