"""The grid of the CPU benchmark: its cells, their seeded data and the values to expect."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CLASS_METRICS = ("accuracy", "top_k_accuracy", "f1", "perplexity", "cross_entropy", "nll_loss")
REAL_METRICS = ("mae", "mse", "rmse", "pearsonr")
METRICS = CLASS_METRICS + REAL_METRICS
COMPOSITE = ("accuracy", "top_k_accuracy", "cross_entropy")
TOP_K = 5
HOST = "cpu(0)"

WIDEST = (1024, 80_000)
SHAPES = (*itertools.product((16, 64, 256, 1024), (128, 1024, 8192)), WIDEST, (256, 10))
QUICK_SHAPES = ((16, 128), (1024, 128), (1024, 8192))


@dataclass(frozen=True)
class Cell:
    metric: str
    batch: int
    classes: int
    pred_context: str = HOST
    label_context: str = HOST

    @property
    def on_host(self) -> bool:
        return self.pred_context == self.label_context == HOST

    def __str__(self) -> str:
        where = "" if self.on_host else f" pred {self.pred_context} label {self.label_context}"
        return f"{self.metric} {self.batch}x{self.classes}{where}"


def grid(
    metrics: Sequence[str], shapes: Sequence[tuple[int, int]], contexts: Sequence[str]
) -> list[Cell]:
    """Stock F1 takes two classes only, so it has one cell for each batch size."""
    cells = (
        Cell(metric, batch, 2 if metric == "f1" else classes, *pair)
        for batch, classes in shapes
        for metric in metrics
        for pair in itertools.product(contexts, repeat=2)
    )
    return list(dict.fromkeys(cells))


def make_data(cell: Cell) -> tuple[Floats, Floats]:
    """Labels and predictions. About half of the labels have the highest score."""
    rng = np.random.default_rng([cell.batch, cell.classes])
    pred = rng.random((cell.batch, cell.classes), dtype=np.float32)
    if cell.metric in REAL_METRICS:
        return pred + rng.random(pred.shape, dtype=np.float32), pred
    label = rng.integers(cell.classes, size=cell.batch)
    pred[np.arange(cell.batch), label] += rng.integers(2, size=cell.batch)
    pred /= pred.sum(axis=1, keepdims=True)
    return label.astype(np.float32), pred


def expected(metric: str, label: Floats, pred: Floats) -> float:
    """The value by NumPy, in float64."""
    if metric == "pearsonr":
        return float(np.corrcoef(label.ravel(), pred.ravel())[0, 1])
    if metric in REAL_METRICS:
        error = np.abs(np.subtract(label, pred, dtype=np.float64))
        mean = float((error if metric == "mae" else np.square(error, out=error)).mean())
        return float(np.sqrt(mean)) if metric == "rmse" else mean
    picked = pred[np.arange(len(label)), label.astype(int)]
    if metric == "top_k_accuracy":
        return float(((pred > picked[:, None]).sum(axis=1) < TOP_K).mean())
    if metric == "accuracy":
        return float((pred.argmax(axis=1) == label).mean())
    if metric == "f1":
        called = pred.argmax(axis=1)
        return float(
            2 * (called * label).sum(dtype=float) / (called.sum() + label.sum(dtype=float))
        )
    loss = float(-np.log(picked.astype(np.float64)).mean())
    return float(np.exp(loss)) if metric == "perplexity" else loss
