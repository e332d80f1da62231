"""Seeded samples that are valid for a metric's inputs."""

from __future__ import annotations

import math

import numpy as np

from metricgen.ir import CLASS, STEP, Domain, Input, Layout, Metric
from metricgen.verify.model import Array, Batch

STEPS = 3


def samples(metric: Metric, count: int, classes: int, seed: int = 0, steps: int = STEPS) -> Batch:
    """Float32 labels, and predictions that are often but not always right, with classes last."""
    rng = np.random.default_rng(seed)
    sizes = {STEP: steps, CLASS: classes}
    shape = tuple(sizes.get(axis, count) for axis in metric.pred.axes)
    hidden = rng.normal(size=shape)
    # A whole sequence is right only if all its steps are, so they need less noise.
    noisy = hidden + rng.normal(size=shape) * (0.25 if STEP in metric.pred.axes else 1.1)
    exclusive = metric.layout is not Layout.VALUES and (
        metric.label is None or metric.label.kind != "binary"
    )
    pred = _values(metric.pred, noisy, exclusive)
    if metric.label is None:
        return Batch(None, pred)
    label = _values(metric.label, hidden, exclusive)
    return Batch(label, pred)


def weights(count: int, seed: int = 0) -> Array:
    """Positive weights that are not whole."""
    return np.random.default_rng(seed).uniform(0.1, 3, count).astype(np.float32)


def outside(domain: Domain) -> float | None:
    """A finite number that `domain` does not hold, if there is one."""
    if domain.low > -math.inf:
        return domain.low - 2
    return domain.high + 2 if domain.high < math.inf else None


def _values(source: Input, hidden: Array, exclusive: bool) -> Array:
    domain = source.domain
    if source.kind == "class_index":
        values = hidden.argmax(axis=-1)
    elif source.kind == "binary":
        values = hidden > 0.2
    elif source.kind == "probabilities":
        odds = np.exp(1.5 * hidden)
        values = odds / (odds.sum(axis=-1, keepdims=True) if exclusive else 1 + odds)
    elif domain.low > -math.inf:
        values = domain.low + np.exp(hidden)
        if not domain.low_open:
            values[hidden < -1] = domain.low
    else:
        values = 2 * hidden + 0.5
    return np.asarray(values, dtype=np.float32)
