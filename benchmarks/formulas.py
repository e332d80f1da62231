"""The metrics of ported.yaml as people write them in NumPy, each with data of a realistic shape."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

SPEC = Path(__file__).with_name("ported.yaml")

Array = Any
#: The labels and the outputs of a network, by name.
Batch = tuple[dict[str, Array], dict[str, Array]]


@dataclass(frozen=True)
class Ported:
    #: Takes the labels, then the outputs.
    formula: Callable[..., Array]
    draw: Callable[[Generator, int], Batch]
    #: The samples of a small batch, and of a large one.
    sizes: tuple[int, int]
    arguments: Mapping[str, object] = field(default_factory=dict)


def region_accuracy(_first_stage: Array, scores: Array, label: Array) -> Array:
    return (scores.argmax(axis=1) == label).mean()


def proposal_accuracy(label: Array, weight: Array, logit: Array) -> Array:
    return (((logit >= 0) == label) * weight).sum() / weight.sum()


def box_loss(label: Array, loss: Array) -> Array:
    return loss.sum() / (label >= 0).sum()


def scaled_error(label: Array, scale: Array, pred: Array) -> Array:
    return (np.abs(pred - label).mean(axis=1) / scale).mean()


def quantile_losses(label: Array, pred: Array) -> Array:
    columns = zip((0.1, 0.5, 0.9), pred.T, strict=True)
    losses = [np.abs((label - x) * (level - (label < x))).sum() for level, x in columns]
    return 2 * np.array(losses) / np.abs(label).sum()


def column_correlation(label: Array, pred: Array) -> Array:
    a, b = label - label.mean(axis=0), pred - pred.mean(axis=0)
    return ((a * b).sum(axis=0) / np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))).mean()


def candidate_accuracy(label: Array, pred: Array) -> Array:
    return (pred.argmax(axis=1) == label.argmax(axis=1)).mean()


def peak_accuracy(label: Array, pred: Array) -> Array:
    peaks = (maps.reshape(*maps.shape[:2], -1).argmax(axis=2) for maps in (label, pred))
    (y0, x0), (y1, x1) = (np.divmod(peak, label.shape[3]) for peak in peaks)
    return (np.sqrt((y0 - y1) ** 2 + (x0 - x1) ** 2) < 3).mean()


def age_error(label: Array, pred: Array) -> Array:
    return np.abs((pred[:, 3::2] > pred[:, 2::2]).sum(axis=1) - label).mean()


def decoding_error(label: Array, pred: Array) -> Array:
    rates = []
    for padded, best in zip(label, pred.argmax(axis=2), strict=True):
        truth = padded[padded >= 0]
        steps = row = np.arange(len(truth) + 1)
        for token in best[(best != 0) & (np.diff(best, prepend=0) != 0)]:
            row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (truth != token))]
            row = np.minimum.accumulate(row - steps) + steps
        rates.append(row[-1] / len(truth))
    return np.mean(rates)


def rank_auc(label: Array, pred: Array) -> Array:
    positives = np.count_nonzero(label)
    above = rankdata(pred)[label == 1].sum() - positives * (positives + 1) / 2
    return above / positives / (len(label) - positives)


def median_error(label: Array, pred: Array) -> Array:
    return np.median(np.abs(pred - label))


def rank_correlation(label: Array, pred: Array) -> Array:
    return np.corrcoef(rankdata(label), rankdata(pred))[0, 1]


def _regions(rng: Generator, n: int) -> Batch:
    outputs = {"scores": rng.random((n, 21)), "class": rng.integers(0, 21, n)}
    return {"first_stage": rng.integers(0, 2, n)}, outputs


def _proposals(rng: Generator, n: int) -> Batch:
    labels = {"label": rng.integers(0, 2, (n, 1024)), "sampled": rng.random((n, 1024)) < 0.25}
    return labels, {"logit": rng.normal(size=(n, 1024))}


def _boxes(rng: Generator, n: int) -> Batch:
    return {"label": rng.integers(-1, 3, (n, 1024))}, {"loss": rng.random((n, 4096))}


def _noisy(*shape: int, centre: float = 0, spread: float = 1) -> Callable[[Generator, int], Batch]:
    def draw(rng: Generator, n: int) -> Batch:
        label = rng.normal(centre, spread, (n, *shape))
        return {"label": label}, {"pred": label + rng.normal(0, spread / 2, label.shape)}

    return draw


def _series(rng: Generator, n: int) -> Batch:
    labels, outputs = _noisy(24)(rng, n)
    return labels | {"scale": rng.uniform(0.5, 2, n)}, outputs


def _beside(columns: int) -> Callable[[Generator, int], Batch]:
    return lambda rng, n: (
        {"label": rng.integers(1, 99, n)},
        {"pred": 99 * rng.random((n, columns))},
    )


def _transcripts(rng: Generator, n: int) -> Batch:
    label = np.where(np.arange(12) < rng.integers(1, 13, (n, 1)), rng.integers(1, 11, (n, 12)), -1)
    return {"label": label}, {"pred": rng.random((n, 40, 11))}


def _clicks(rng: Generator, n: int) -> Batch:
    pred = rng.random(n)
    return {"label": rng.random(n) < pred}, {"pred": pred}


_FROM_OUTPUTS = {"label_names": ["class_output"]}
PORTED = {
    each.formula.__name__: each
    for each in (
        Ported(region_accuracy, _regions, (512, 65_536), _FROM_OUTPUTS),
        Ported(proposal_accuracy, _proposals, (8, 1024), {"weight_names": ["sampled"]}),
        Ported(box_loss, _boxes, (8, 512)),
        Ported(scaled_error, _series, (256, 65_536)),
        Ported(quantile_losses, _beside(3), (1024, 262_144)),
        Ported(column_correlation, _noisy(321, centre=1e8, spread=1e6), (128, 4096)),
        Ported(candidate_accuracy, _noisy(6), (1024, 262_144)),
        Ported(peak_accuracy, _noisy(17, 64, 48), (2, 32)),
        Ported(age_error, _beside(202), (128, 8192)),
        Ported(decoding_error, _transcripts, (32, 512), {"ignore_label": -1}),
        Ported(rank_auc, _clicks, (4096, 1_000_000)),
        Ported(median_error, _noisy(), (4096, 1_000_000)),
        Ported(rank_correlation, _noisy(), (4096, 1_000_000)),
    )
}


def drawn(name: str, samples: int) -> Batch:
    """Seeded, in float32, as a network gives them."""
    labels, outputs = (
        {key: array.astype(np.float32) for key, array in arrays.items()}
        for arrays in PORTED[name].draw(np.random.default_rng(0), samples)
    )
    return labels, outputs


def expected(name: str, batch: Batch) -> Array:
    return PORTED[name].formula(*(x.astype(np.float64) for side in batch for x in side.values()))
