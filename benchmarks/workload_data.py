"""The workloads and their seeded batches, for the benchmarks of the CPU and of the GPU."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from benchmarks import rivals
from benchmarks.worker import from_tests

Shape = tuple[int, ...]
Pair = tuple[Any, Any]

EXACT_RIVALS = ("scors", "rapidstats")


@dataclass(frozen=True)
class Workload:
    title: str
    metric: str
    #: Of the predictions.
    shape: Shape
    draw: Callable[[Generator, Shape], Pair]
    arguments: Mapping[str, Any] = field(default_factory=dict)
    #: Those to ask. Each takes part if it has the metric.
    rivals: Sequence[str] = rivals.NAMES

    def batch(self) -> tuple[Any, Any, float]:
        """Labels, predictions and their value."""
        drawn = self.draw(np.random.default_rng(0), self.shape)
        label, pred = (np.ascontiguousarray(array, np.float32) for array in drawn)
        flat = label, pred
        if label.ndim < pred.ndim:
            flat = label.ravel(), np.moveaxis(pred, 1, -1).reshape(label.size, -1)
        return (
            label,
            pred,
            float(from_tests("references").reference(self.metric, *flat, **self.arguments)),
        )


def _noise(rng: Generator, shape: Shape) -> Any:
    return rng.standard_normal(shape, np.float32)


def _logits(rng: Generator, shape: Shape) -> Pair:
    """The classes are on axis 1."""
    label, pred = rng.integers(shape[1], size=(shape[0], 1, *shape[2:])), 2 * _noise(rng, shape)
    np.put_along_axis(pred, label, 4 + 2 * _noise(rng, label.shape), axis=1)
    return label[:, 0], pred


def _rare(rng: Generator, shape: Shape, odds: float = -3) -> Pair:
    """Clicks or tags, with calibrated probabilities."""
    pred = special.expit(1.5 * _noise(rng, shape) + odds)
    return rng.random(shape, np.float32) < pred, pred


def _graded(rng: Generator, shape: Shape) -> Pair:
    pred = _noise(rng, shape)
    return np.clip(np.floor(pred + _noise(rng, shape) + 0.5), 0, 4), pred


def _embeddings(rng: Generator, shape: Shape) -> Pair:
    label = _noise(rng, shape)
    return label, label + _noise(rng, shape)


def _images(rng: Generator, shape: Shape) -> Pair:
    label = rng.random(shape, np.float32)
    return label, np.clip(label + 0.05 * _noise(rng, shape), 0, 1)


WORKLOADS = (
    Workload("language-model logits", "perplexity_with_logits", (512, 32_000), _logits),
    Workload("segmentation, NCHW", "mean_iou", (8, 21, 256, 256), _logits),
    Workload("multi-label", "multilabel_f1", (2048, 1000), _rare),
    Workload("ranking, short lists", "ndcg", (4096, 50), _graded),
    Workload("ranking, long lists", "ndcg", (256, 4096), _graded),
    Workload("ranking, very long lists", "recall_at_k", (32, 100_000), partial(_rare, odds=-7)),
    Workload("embeddings", "cosine_similarity", (1024, 768), _embeddings),
    Workload("click-through AUC", "auroc", (1_000_000,), _rare),
    Workload("images", "psnr", (16, 3, 256, 256), _images),
)
EXACT = Workload("exact AUROC", "auroc", (10_000_000,), _rare, {"exact": True}, EXACT_RIVALS)
