"""The command behind `make bench-gpu`. It needs NumPy and a library that sees a GPU."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mxmetrics
from benchmarks import cells, gpu_libraries, r_side, torch_side
from benchmarks.gpu_libraries import Library
from benchmarks.session import THEIR_TOLERANCE
from benchmarks.timing import Contender, Effort, Run, microseconds, race, timed

#: The metrics that the target against torchmetrics names.
HEADLINE = ("accuracy", "top_k_accuracy", "cross_entropy", "mse")
#: Our contender and its rival.
PAIRS = (("torch", "torchmetrics"), ("mxnet", "stock"), ("r_fused", "r_stock"))

_COPIED_BYTES = 1 << 30


def _updates(library: Library, metric: Any, label: cells.Floats, pred: cells.Floats) -> Run:
    labels, preds = [library.upload(label)], [library.upload(pred)]

    def work(count: int) -> float:
        metric.reset()
        for _ in range(count):
            metric.update(labels, preds)
        return float(metric.get()[1])

    library.synchronize()
    return timed(work)


def measure(
    cell: cells.Cell, libraries: Sequence[Library], r: r_side.Worker | None, effort: Effort
) -> dict[str, Any]:
    label, pred = cells.make_data(cell)
    extra = {"top_k": cells.TOP_K} if cell.metric == "top_k_accuracy" else {}
    ours: dict[str, Run] = {}
    theirs: dict[str, Run | None] = {}
    for library in libraries:
        ours[library.name] = _updates(library, mxmetrics.create(cell.metric, **extra), label, pred)
        if library.name == "torch" and "torchmetrics" in torch_side.installed():
            theirs["torchmetrics"] = torch_side.updates(
                "torchmetrics", cell, 1, label, pred, "cuda"
            )
        if library.name == "mxnet":
            from benchmarks import mxnet_side

            theirs["stock"] = _updates(library, mxnet_side.stock(cell.metric), label, pred)
    if r:
        with tempfile.TemporaryDirectory() as folder:
            r.load(label, pred, Path(folder), on_gpu=True)
        ours["r_fused"] = r.run("updates", "ours", cell.metric)
        if cell.metric in r_side.STOCK:
            theirs["r_stock"] = r.run("updates", "stock", r_side.STOCK[cell.metric])
    want = cells.expected(cell.metric, label, pred)
    contenders = {name: Contender(run, want) for name, run in ours.items()}
    contenders |= {n: Contender(run, want, THEIR_TOLERANCE) for n, run in theirs.items() if run}
    with warnings.catch_warnings():
        # A fallback's time must not pass for a kernel's.
        warnings.filterwarnings("error", ".*CUDA kernel")
        times = microseconds(race(contenders, effort))
    size = label.nbytes + pred.nbytes
    return {"metric": cell.metric, "shape": [cell.batch, cell.classes], "bytes": size, "us": times}


def bandwidth(library: Library, size: int, effort: Effort) -> float:
    """Bytes a second, read and written, of a copy on the device."""
    source, target = (library.upload(np.zeros(size // 4, np.float32)) for _ in range(2))

    def work(count: int) -> float:
        for _ in range(count):
            library.copy(source, target)
        library.synchronize()
        return 0

    return 2 * size / min(race({"copy": Contender(timed(work))}, effort)["copy"])


def summary(rows: Sequence[dict[str, Any]], bytes_a_second: float) -> Iterator[str]:
    for ours, theirs in PAIRS:
        timed_rows = [row for row in rows if theirs in row["us"]]
        headline = [row for row in timed_rows if row["metric"] in HEADLINE]
        for title, chosen in (("all", timed_rows), (", ".join(HEADLINE), headline)):
            if ratios := [row["us"][theirs] / row["us"][ours] for row in chosen]:
                mean = statistics.geometric_mean(ratios)
                yield f"against {theirs} ({title}): {mean:.1f}x; least {min(ratios):.1f}x"
    yield f"a copy on the device moves {bytes_a_second / 1e9:.0f} GB/s"
    for row in rows:
        if (row["metric"], *row["shape"]) == ("accuracy", *cells.WIDEST):
            for name in gpu_libraries.NAMES:
                if name in row["us"]:
                    share = row["bytes"] / row["us"][name] * 1e6 / bytes_a_second
                    yield f"accuracy at 1024x80000 on {name} reads at {share:.0%} of that"


def main() -> None:
    parser = argparse.ArgumentParser(description="Times our metrics on GPU 0 beside their rivals.")
    parser.add_argument("--quick", action="store_true", help="fewer cells and rounds")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="for gpu.json")
    options = parser.parse_args()
    libraries, not_run = gpu_libraries.find()
    if not libraries:
        sys.exit("There is no GPU to measure: " + "; ".join(not_run))
    if "torchmetrics" not in torch_side.installed():
        not_run.append("torchmetrics is not installed")
    has_mxnet = any(library.name == "mxnet" for library in libraries)
    if no_r := r_side.unavailable() if has_mxnet else "MXNet has no GPU":
        not_run.append(f"R, because {no_r}")

    effort = Effort(3, 0.01) if options.quick else Effort(7, 0.03)
    shapes = (*cells.QUICK_SHAPES, (256, 10), cells.WIDEST) if options.quick else cells.SHAPES
    r = None if no_r else r_side.Worker()
    rows = []
    for cell in cells.grid(cells.METRICS, shapes, [cells.HOST]):
        rows.append(measure(cell, libraries, r, effort))
        times = "  ".join(f"{name} {us:,.1f}" for name, us in rows[-1]["us"].items())
        print(f"{cell!s:28}{times} us", flush=True)
    if r:
        r.close()
    speed = max(bandwidth(library, _COPIED_BYTES, effort) for library in libraries)
    print(*summary(rows, speed), *(f"Not run: {reason}" for reason in not_run), sep="\n")
    options.out.mkdir(parents=True, exist_ok=True)
    results = {"cells": rows, "bytes_a_second": speed, "not_run": not_run}
    (options.out / "gpu.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
