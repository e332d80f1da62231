"""Makes batches as small and as plain as they can be while something still holds of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from metricgen.ir import CLASS, Input, Metric
from metricgen.verify import data
from metricgen.verify.model import Array, Batch

Case = tuple[Batch, ...]

# Plainest first. Probabilities stay clear of 0 and 1, where formulas differ in their guards alone.
_NUMBERS = (0, 1, 2, -1, 3, -2, 4, 0.5, -0.5, 1.5, 0.25)
_PROBABILITIES = (0.5, 0.25, 0.75, 0.125, 0.875)

_ATTEMPTS = 5000


def smallest(metric: Metric, case: Case, holds: Callable[[Case], bool]) -> Case:
    """Takes each step that keeps `holds` true, until none does or the attempts run out."""
    attempts = _ATTEMPTS

    def accept(candidate: Case) -> bool:
        nonlocal attempts, case
        attempts -= 1
        if is_kept := attempts >= 0 and holds(candidate):
            case = candidate
        return is_kept

    before = None
    while before is not case:
        before = case
        while any(map(accept, _smaller(metric, case))):
            pass
        for number, batch in enumerate(case):
            for given in metric.inputs:
                for place in _places(metric, given, batch.inputs[given.name]):
                    plainer = _plainer(metric, given, case[number], place)
                    any(accept((*case[:number], new, *case[number + 1 :])) for new in plainer)
    return case


def coarse(metric: Metric, batch: Batch) -> Batch:
    """The batch on a grid, so that values tie with one another and with round thresholds."""
    grids = {"probabilities": 8}
    inputs = {given.name: given for given in metric.inputs}
    return batch.map(lambda n, x: _rounded(metric, inputs[n], x, grids.get(inputs[n].kind, 2)))


def _rounded(metric: Metric, given: Input, array: Array, parts: int) -> Array:
    """To multiples of 1 / `parts`, where those are valid."""
    steps = np.round(array.astype(np.float64) * parts)
    if data.adds_up_to_one(metric, given):
        axis = given.axes.index(CLASS) if array.ndim == len(given.axes) else 0
        steps = np.maximum(steps, 1)
        return np.asarray(steps / steps.sum(axis, keepdims=True), np.float32)
    rounded = (steps / parts + 0.0).astype(np.float32)
    return np.where(_is_valid(given, rounded), rounded, array)


def _is_valid(given: Input, x: Array) -> Array:
    domain = given.domain
    if given.kind == "probabilities":
        return np.asarray((x > 0) & (x < 1))
    above = x > domain.low if domain.low_open else x >= domain.low
    return np.asarray(above & (x <= domain.high) & ((x % 1 == 0) | (not domain.whole)))


def _smaller(metric: Metric, case: Case) -> Iterator[Case]:
    for number, batch in enumerate(case):
        before, after = case[:number], case[number + 1 :]
        if len(case) > 1:
            yield (*before, *after)
        if after:
            yield (*before, _joined(batch, after[0]), *after[1:])
        yield from ((*before, batch.rows(kept), *after) for kept in _subsets(len(batch), 1))
    for axis in metric.input_axes:
        holder = next(given for given in metric.inputs if axis in given.axes)
        size = case[0].inputs[holder.name].shape[holder.axes.index(axis)]
        for kept in _subsets(size, 2 if axis == CLASS else 1):
            yield tuple(batch.map(partial(_cut, metric, axis, size, kept)) for batch in case)


def _joined(first: Batch, second: Batch) -> Batch:
    return first.map(lambda name, array: np.concatenate([array, second.inputs[name]]))


def _subsets(size: int, least: int) -> Iterator[Array]:
    """Positions to keep: all the few of a short line, and otherwise all but a run."""
    if size <= 6:
        counts = range(least, size)
        yield from (np.array(kept) for n in counts for kept in combinations(range(size), n))
        return
    for run in dict.fromkeys([*(size >> shift for shift in range(1, size.bit_length())), 2]):
        yield from (np.delete(np.arange(size), slice(k, k + run)) for k in range(0, size, run))


def _cut(metric: Metric, axis: str, size: int, kept: Array, name: str, array: Array) -> Array:
    """An input with only the positions `kept` of an axis."""
    given = next(given for given in metric.inputs if given.name == name)
    if data.indexed_axis(metric, given) == axis:
        moved = np.minimum(np.searchsorted(kept, array), len(kept) - 1).astype(array.dtype)
        array = np.where((array >= 0) & (array < size), moved, array)  # An ignored label stays.
    if axis in given.axes:
        array = array.take(kept, given.axes.index(axis))
    if axis == CLASS and data.adds_up_to_one(metric, given):
        array = array / array.sum(given.axes.index(CLASS), keepdims=True)
    return array


def _places(metric: Metric, given: Input, array: Array) -> Iterator[tuple[int | slice, ...]]:
    """What can change alone: an entry, or a row of probabilities."""
    whole = [axis == CLASS and data.adds_up_to_one(metric, given) for axis in given.axes]
    for index in np.ndindex(*np.where(whole, 1, array.shape)):
        yield tuple(
            slice(None) if is_whole else k for k, is_whole in zip(index, whole, strict=True)
        )


def _plainer(
    metric: Metric, given: Input, batch: Batch, place: tuple[int | slice, ...]
) -> Iterator[Batch]:
    plain = _PROBABILITIES if given.kind == "probabilities" else _NUMBERS
    ranks = {float(number): rank for rank, number in enumerate(plain)}

    def cost(values: Array) -> int:
        return sum(ranks.get(float(x), len(ranks) + len(str(x))) for x in values.flat)

    now = np.asarray(batch.inputs[given.name][place])
    options = [_rounded(metric, given, now, parts) for parts in (1, 2, 4, 8, 10, 16, 100, 1000)]
    if not now.ndim:
        options += [np.asarray(number, np.float32) for number in plain]
    better = (x for x in options if cost(x) < cost(now) and _is_valid(given, x).all())
    for option in sorted({x.tobytes(): x for x in better}.values(), key=cost):
        array = batch.inputs[given.name].copy()
        array[place] = option
        yield Batch.of(batch.inputs | {given.name: array})
