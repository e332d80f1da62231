"""The command behind `make bench-gpu`. It needs NumPy and a GPU."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import mxmetrics
from benchmarks import cells, gpu_libraries, r_side, rivals, torch_side
from benchmarks.cells import Floats
from benchmarks.gpu_libraries import Library
from benchmarks.session import THEIR_TOLERANCE, Row
from benchmarks.timing import Contender, Effort, Run, microseconds, race, repeated, timed
from benchmarks.worker import from_tests

if TYPE_CHECKING:
    from benchmarks.workload_data import Workload

#: The metrics that the target against torchmetrics names.
HEADLINE = ("accuracy", "top_k_accuracy", "cross_entropy", "mse")
#: Our contender and its rival.
PAIRS = (("torch", "torchmetrics"), ("mxnet", "stock"), ("r_fused", "r_stock"))
LEAD, SHARE = 5, 0.8

_COPIED_BYTES = 1 << 30
# Larger host arrays would only time the bus again.
_MOST_UPLOADED = 1 << 23


def effort(quick: bool) -> Effort:
    """Nothing here leaves threads spinning, so no contender has to settle."""
    return Effort(3 if quick else 7, 0.01, settle_seconds=0, warms_up=True)


def _updates(library: Library, metric: Any, label: Floats, pred: Floats) -> Run:
    labels, preds = [library.upload(label)], [library.upload(pred)]

    def work(count: int) -> float:
        metric.reset()
        for _ in range(count):
            metric.update(labels, preds)
        return float(metric.get()[1])

    library.synchronize()
    return timed(work)


@dataclass
class Bench:
    libraries: Sequence[Library]
    effort: Effort
    #: By the name of our contender: "r" has plain arrays, and "r_fused" MXNet's.
    r: Mapping[str, r_side.Worker] = field(default_factory=dict)
    #: Where torchmetrics runs, if it does.
    torch_device: str | None = None
    not_run: list[str] = field(default_factory=list)

    def cell(self, cell: cells.Cell) -> Row:
        label, pred = cells.make_data(cell)
        extra = {"top_k": cells.TOP_K} if cell.metric == "top_k_accuracy" else {}
        ours = self._ours(cell.metric, extra, label, pred)
        theirs: dict[str, Run | None] = {}
        if device := self.torch_device:
            theirs["torchmetrics"] = torch_side.updates(
                "torchmetrics", cell, 1, label, pred, device
            )
        for library in (each for each in self.libraries if each.name == "mxnet"):
            from benchmarks import mxnet_side

            theirs["stock"] = _updates(library, mxnet_side.stock(cell.metric), label, pred)
        with tempfile.TemporaryDirectory() as folder:
            if (r := self.r.get("r")) and pred.size <= _MOST_UPLOADED:
                r.load_vectors(label, pred, Path(folder))
                ours["r"] = r.run("updates", "uploading", cell.metric)
            if r := self.r.get("r_fused"):
                r.load(label, pred, Path(folder), on_gpu=True)
                ours["r_fused"] = r.run("updates", "ours", cell.metric)
                if cell.metric in r_side.STOCK:
                    theirs["r_stock"] = r.run("updates", "stock", r_side.STOCK[cell.metric])
        times = self.times(str(cell), ours, theirs, cells.expected(cell.metric, label, pred))
        size = label.nbytes + pred.nbytes
        return {
            "metric": cell.metric,
            "shape": [cell.batch, cell.classes],
            "bytes": size,
            "us": times,
        }

    def workload(self, workload: Workload) -> Row:
        label, pred, want = workload.batch()
        ours = self._ours(workload.metric, workload.arguments, label, pred)
        is_exact = bool(workload.arguments.get("exact"))
        if is_exact:
            # Where samples are kept, most of the work is in `get`, so each batch has one.
            ours = {name: repeated(partial(_value_of, run)) for name, run in ours.items()}
        theirs: dict[str, Run | None] = {}
        if device := self.torch_device:
            theirs["torchmetrics"] = rivals.torchmetrics(workload.metric, label, pred, device)
        times = self.times(workload.title, ours, theirs, want)
        return {"title": workload.title, "shape": pred.shape, "in_mean": not is_exact, "us": times}

    def _ours(
        self, name: str, arguments: Mapping[str, Any], label: Floats, pred: Floats
    ) -> dict[str, Run]:
        runs = {}
        for library in (x for x in self.libraries if x.copy or pred.size <= _MOST_UPLOADED):
            metric = mxmetrics.create(name, **arguments, **gpu_libraries.arguments(library.name))
            runs[library.name] = _updates(library, metric, label, pred)
        return runs

    def times(
        self, title: str, ours: Mapping[str, Run], theirs: Mapping[str, Run | None], want: float
    ) -> dict[str, float]:
        """Microseconds a batch. A wrong result of ours ends the run, and a rival's is noted."""

        def note(name: str, error: Exception) -> None:
            self.not_run.append(f"{name} on {title}: {error}")

        contenders = {name: Contender(run, want) for name, run in ours.items()}
        for name, run in theirs.items():
            if run:
                contenders[name] = Contender(run, want, THEIR_TOLERANCE, partial(note, name))
        with warnings.catch_warnings():
            # A fallback's time must not pass for a kernel's.
            warnings.filterwarnings("error", ".*CUDA kernel")
            times = microseconds(race(contenders, self.effort))
        print(f"{title:28}", *(f"{name} {us:,.1f} " for name, us in times.items()), flush=True)
        return times


def _value_of(run: Run) -> float:
    return run(1)[1]


def bandwidth(library: Library, size: int, effort: Effort) -> float:
    """Bytes a second, read and written, of a copy on the device."""
    source, target = (library.upload(np.zeros(size // 4, np.float32)) for _ in range(2))

    def work(count: int) -> float:
        assert library.copy
        for _ in range(count):
            library.copy(source, target)
        library.synchronize()
        return 0

    return 2 * size / min(race({"copy": Contender(timed(work))}, effort)["copy"])


def _leads(rows: Sequence[Row], ours: str, theirs: str) -> list[float]:
    return [row["us"][theirs] / row["us"][ours] for row in rows if {ours, theirs} <= set(row["us"])]


def _mean(leads: Sequence[float]) -> str:
    return f"{statistics.geometric_mean(leads):.1f}x; least {min(leads):.1f}x"


def summary(rows: Sequence[Row], workloads: Sequence[Row], speed: float | None) -> Iterator[str]:
    headline = [row for row in rows if row["metric"] in HEADLINE]
    for ours, theirs in PAIRS:
        for title, chosen in (("all", rows), (", ".join(HEADLINE), headline)):
            if leads := _leads(chosen, ours, theirs):
                yield f"against {theirs} ({title}): {_mean(leads)}"
    usual = [row for row in workloads if row["in_mean"]]
    if leads := _leads(usual, *PAIRS[0]):
        verdict = "met" if statistics.geometric_mean(leads) >= LEAD else "missed"
        verdict = verdict if len(leads) == len(usual) else "not judged"
        yield f"{len(leads)} workloads against torchmetrics: {_mean(leads)}; {LEAD}x is {verdict}"
    if not speed:
        return
    yield f"a copy on the device moves {speed / 1e9:.0f} GB/s"
    for row in (x for x in rows if (x["metric"], *x["shape"]) == ("accuracy", *cells.WIDEST)):
        for name in (name for name in gpu_libraries.NAMES if name in row["us"]):
            share = row["bytes"] / row["us"][name] * 1e6 / speed
            verdict = f"{SHARE:.0%} is {'met' if share >= SHARE else 'missed'}"
            yield f"accuracy at 1024x80000 on {name} reads at {share:.0%} of that; {verdict}"


def _open_r(bench: Bench, stack: ExitStack) -> dict[str, r_side.Worker]:
    if shutil.which("Rscript"):
        installed = from_tests("support.r").r_library()
        os.environ["R_LIBS"] = os.pathsep.join([str(installed), os.environ.get("R_LIBS", "")])
    workers, names = {}, [library.name for library in bench.libraries]
    for name, twin, packages in (
        ("r", "numpy", ("mxmetrics",)),
        ("r_fused", "mxnet", r_side.MXNET),
    ):
        if reason := r_side.unavailable(packages) if twin in names else f"{twin} has no GPU":
            bench.not_run.append(f"{name}, because {reason}")
        else:
            workers[name] = stack.enter_context(closing(r_side.Worker(packages)))
    return workers


def _workloads(bench: Bench) -> Sequence[Workload]:
    if not importlib.util.find_spec("sklearn"):
        bench.not_run.append("the workloads, whose references need scikit-learn")
        return ()
    from benchmarks.workload_data import EXACT, WORKLOADS

    return (*WORKLOADS, EXACT)


def _options() -> argparse.Namespace:
    def shape(text: str) -> tuple[int, ...]:
        return tuple(map(int, text.split("x")))

    parser = argparse.ArgumentParser(description="Times our metrics on GPU 0 beside their rivals.")
    parser.add_argument("--quick", action="store_true", help="fewer cells and rounds")
    parser.add_argument("--metric", action="append", help="this metric alone; may be repeated")
    parser.add_argument("--shape", action="append", type=shape, help="of the cells, as in 16x128")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for gpu.json")
    return parser.parse_args()


def main() -> None:
    options = _options()
    libraries, not_run = gpu_libraries.find()
    if not libraries:
        sys.exit("There is no GPU to measure: " + "; ".join(not_run))
    bench = Bench(libraries, effort(options.quick), not_run=not_run)
    if "torchmetrics" not in torch_side.installed():
        not_run.append("torchmetrics is not installed")
    elif any(library.name == "torch" for library in libraries):
        bench.torch_device = "cuda"

    shapes = (*cells.QUICK_SHAPES, (256, 10), cells.WIDEST) if options.quick else cells.SHAPES
    metrics = [name for name in cells.METRICS if name in (options.metric or [name])]
    print("Microseconds a batch. Those of numpy and r include the upload.")
    with ExitStack() as stack:
        bench.r = _open_r(bench, stack)
        rows = [*map(bench.cell, cells.grid(metrics, options.shape or shapes, [cells.HOST]))]
    wanted = (x for x in _workloads(bench) if x.metric in (options.metric or [x.metric]))
    workloads = [*map(bench.workload, wanted)]
    speeds = (bandwidth(each, _COPIED_BYTES, bench.effort) for each in libraries if each.copy)
    speed = max(speeds, default=None)
    if not speed:
        not_run.append("the bandwidth, which needs a library with arrays on the GPU")
    print(*summary(rows, workloads, speed), *(f"Not run: {x}" for x in not_run), sep="\n")
    options.out.mkdir(parents=True, exist_ok=True)
    results = {"cells": rows, "workloads": workloads, "bytes_a_second": speed, "not_run": not_run}
    (options.out / "gpu.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
