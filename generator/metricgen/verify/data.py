"""Seeded samples that are valid for a metric's inputs."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from metricgen.ir import CLASS, SAMPLE, STEP, Domain, Input, Metric, Op
from metricgen.verify.model import Array, Batch, Sizes
from metricgen.verify.sizes import usual


def samples(metric: Metric, count: int, sizes: Sizes | int, seed: int = 0) -> Batch:
    """Float32 inputs with their axes as declared, and predictions that are often right.

    A number for `sizes` is that of the classes.
    """
    rng = np.random.default_rng(seed)
    sizes = {
        **usual(metric),
        **({CLASS: sizes} if isinstance(sizes, int) else sizes),
        SAMPLE: count,
    }
    shapes = {given.name: _hidden_shape(metric, given, sizes) for given in metric.inputs}
    hidden = rng.normal(size=list(shapes["pred"].values()))
    inputs = {}
    for given in sorted(metric.inputs, key=lambda given: given.name != "pred"):
        source = rng.normal(size=list(shapes[given.name].values()))
        if given.name == "pred":
            # A whole sequence is right only if all its steps are, so they need less noise.
            source = hidden + source * (0.25 if STEP in given.axes else 1.1)
        elif given.name == "label":
            source = _like(hidden, list(shapes["pred"]), list(shapes["label"]), source)
        inputs[given.name] = _values(metric, given, source)
    return Batch.of(inputs)


def weights(count: int, seed: int = 0) -> Array:
    """Positive weights that are not whole."""
    return np.random.default_rng(seed).uniform(0.1, 3, count).astype(np.float32)


def ignoring(batch: Batch, label: int, seed: int = 0) -> Batch:
    """The batch with `label` for a fifth of its labels."""
    chosen = np.random.default_rng([seed, 1]).random(batch.inputs["label"].shape) < 0.2
    return replace(batch, label=np.where(chosen, np.float32(label), batch.inputs["label"]))


def outside(domain: Domain) -> float | None:
    """A finite number that `domain` does not hold, if there is one."""
    if domain.low > -math.inf:
        return domain.low - 2
    return domain.high + 2 if domain.high < math.inf else None


def indexed_axis(metric: Metric, given: Input) -> str | None:
    """The axis whose positions an input holds, if it holds any."""
    is_index = given.kind == "class_index"
    for node in metric.batch_nodes if given.domain.high == math.inf else ():
        if node.op is Op.PICK and node.args[1] == given.node:
            return node.along[0]
        positions = [arg.attr for arg in node.args if arg.op is Op.ARANGE]
        if is_index and node.op is Op.EQUAL and given.node in node.args and positions:
            return positions[0]
    return CLASS if is_index else None


def adds_up_to_one(metric: Metric, given: Input) -> bool:
    """Whether an input has the probabilities of classes that exclude one another."""
    several = metric.label is not None and metric.label.kind == "binary"
    return given.kind == "probabilities" and CLASS in given.axes and not several


def _hidden_shape(metric: Metric, given: Input, sizes: Sizes) -> dict[str, int]:
    """That of the numbers behind an input. An index is the place of the highest of a row."""
    shape = {axis: sizes[axis] for axis in given.axes}
    if axis := indexed_axis(metric, given):
        is_bounded = given.kind == "class_index" and CLASS in metric.input_axes
        choices = min(sizes[axis], sizes[CLASS]) if is_bounded else sizes[axis]
        shape["" if axis in shape else axis] = choices
    return shape


def _like(hidden: Array, axes: list[str], wanted: list[str], noise: Array) -> Array:
    """Numbers with the axes `wanted` and the shape of `noise`, which follow `hidden`."""
    spare = (axis for axis in wanted if axis not in axes)
    # An axis that one lacks stands for one that the other lacks, as two sequences' steps do.
    names = [axis if axis in wanted else next(spare, None) for axis in axes]
    dropped = tuple(place for place, axis in enumerate(names) if axis is None)
    result = hidden.sum(dropped) / math.sqrt(math.prod(hidden.shape[k] for k in dropped))
    kept = [axis for axis in names if axis is not None]
    added = [axis for axis in wanted if axis not in kept]
    result = result.reshape(result.shape + (1,) * len(added))
    result = result.transpose([(kept + added).index(axis) for axis in wanted])
    for place, size in enumerate(noise.shape[1:], 1):
        result = result.take(range(size), place, mode="wrap")
    return np.asarray((result + noise) / math.sqrt(2) if added else result)


def _values(metric: Metric, given: Input, hidden: Array) -> Array:
    domain = given.domain
    if hidden.ndim > len(given.axes):
        values = np.maximum(hidden.argmax(axis=-1), np.floor(domain.low) + domain.low_open)
    elif given.kind == "binary":
        values = hidden > 0.2
    elif given.kind == "probabilities":
        odds = np.exp(1.5 * hidden)
        if adds_up_to_one(metric, given):
            values = odds / odds.sum(axis=given.axes.index(CLASS), keepdims=True)
        else:
            values = odds / (1 + odds)
    elif domain.low > -math.inf:
        # In float32, a large bound would swallow the difference.
        values = domain.low + np.exp(hidden) * max(1, abs(domain.low))
        if not domain.low_open and float(np.float32(domain.low)) >= domain.low:
            values[hidden < -1] = domain.low
    else:
        values = 2 * hidden + 0.5
    return np.ascontiguousarray(values, dtype=np.float32)
