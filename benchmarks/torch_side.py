"""torchmetrics and torcheval at their fastest: no validation, no autograd, the best thread count.

Neither has a likelihood of probabilities (their perplexities run a softmax over every class), so
those cells give their running mean the gathered log-probabilities, the least that a user can write.
"""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Callable
from typing import Any

from benchmarks.cells import REAL_METRICS, TOP_K, Cell, Floats
from benchmarks.timing import Run, timed

LIBRARIES = ("torchmetrics", "torcheval")
_LIKELIHOODS = ("perplexity", "cross_entropy", "nll_loss")


def installed() -> list[str]:
    return [name for name in LIBRARIES if importlib.util.find_spec(name)]


def _torchmetrics(cell: Cell) -> Any:
    import torchmetrics as tm

    if cell.metric in _LIKELIHOODS:
        return tm.MeanMetric(nan_strategy="disable")
    if cell.metric == "f1":
        return tm.classification.BinaryF1Score(validate_args=False)
    if cell.metric in REAL_METRICS:
        named = {"mae": tm.MeanAbsoluteError, "pearsonr": tm.PearsonCorrCoef}
        return named.get(cell.metric, tm.MeanSquaredError)()
    top_k = TOP_K if cell.metric == "top_k_accuracy" else 1
    return tm.classification.MulticlassAccuracy(cell.classes, top_k, "micro", validate_args=False)


def _torcheval(cell: Cell) -> Any:
    from torcheval import metrics

    if cell.metric in _LIKELIHOODS:
        return metrics.Mean()
    if cell.metric == "f1":
        return metrics.BinaryF1Score()
    if cell.metric in REAL_METRICS:
        return metrics.MeanSquaredError() if cell.metric in ("mse", "rmse") else None
    return metrics.MulticlassAccuracy(k=TOP_K if cell.metric == "top_k_accuracy" else 1)


def updates(
    library: str, cell: Cell, threads: int, label: Floats, pred: Floats, device: str = "cpu"
) -> Run | None:
    """None if the library lacks the metric."""
    import torch

    metric = (_torchmetrics if library == "torchmetrics" else _torcheval)(cell)
    if metric is None:
        return None
    metric.to(device)
    target, scores = torch.from_numpy(label).to(device), torch.from_numpy(pred).to(device)
    if cell.metric in REAL_METRICS:
        target, scores = target.ravel(), scores.ravel()
    else:
        target = target.long()
    if cell.metric == "f1":
        scores = scores[:, 1].contiguous()
    column = target[:, None]
    likelihood = cell.metric in _LIKELIHOODS
    endings: dict[str, Callable[[float], float]] = {"rmse": math.sqrt}
    endings |= {name: lambda mean: -mean for name in _LIKELIHOODS}
    endings["perplexity"] = lambda mean: math.exp(-mean)

    def work(count: int, team: int) -> float:
        torch.set_num_threads(team)
        with torch.inference_mode():
            metric.reset()
            for _ in range(count):
                if likelihood:
                    metric.update(scores.gather(1, column).log_())
                else:
                    metric.update(scores, target)
            value = float(metric.compute())
        torch.set_num_threads(threads)
        return endings.get(cell.metric, float)(value)

    def run_with(team: int) -> Run:
        return timed(lambda count: work(count, team))

    if pred.size > 1 << 22:
        return run_with(threads)
    run_with(threads)(1)
    trials = 1 if pred.size > 1 << 17 else 8
    return min(map(run_with, {1, threads}), key=lambda run: min(run(trials)[0] for _ in range(2)))
