"""Sizes of a metric's axes that suit its arguments, its requirements and its subscripts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from metricgen.ir import CLASS, SAMPLE, STEP, Metric, Node, Op, walk
from metricgen.operators import RESIZING
from metricgen.verify.model import Arguments, Sizes

_SIZES = (*range(2, 33), 1, 64, 100, 1000)


def usual(metric: Metric) -> dict[str, int]:
    """Small sizes that differ, so that one axis cannot pass for another."""
    others = [axis for axis in metric.order if axis not in (SAMPLE, CLASS, STEP)]
    return {CLASS: 7, STEP: 3} | {axis: 4 + number % 3 for number, axis in enumerate(others)}


def of_example(metric: Metric) -> dict[str, int]:
    """Those that the worked example shows."""
    given = dict(metric.example.inputs + metric.example.params) if metric.example else {}
    axes = {p.name: p.axes for p in metric.params} | {i.name: i.axes for i in metric.inputs}
    shapes = {axes[name]: np.shape(array) for name, array in given.items()}
    pairs = (zip(*pair, strict=True) for pair in shapes.items() if len(pair[0]) == len(pair[1]))
    return {axis: size for each in pairs for axis, size in each if axis != SAMPLE}


def solve(metric: Metric, values: Arguments, fixed: Sizes) -> Sizes | None:
    """Sizes that suit `values`, which may lack arrays. None if the search finds none.

    It changes one axis at a time, for as long as that leaves fewer conditions unmet.
    """
    sized = {*metric.input_axes, *(axis for param in metric.params for axis in param.axes)}
    free = [axis for axis in metric.ordered(sized) if axis not in fixed]
    starts = [usual(metric), usual(metric) | of_example(metric)]
    starts += [dict.fromkeys(starts[0], size) for size in (2, 3, 4, 12)]
    tried = list(dict.fromkeys([*_SIZES, *_named_sizes(metric, values)]))
    for start in starts:
        best = _Fit(metric, values, {**start, **fixed})
        while best.unmet:
            moves = (_Fit(metric, values, best.sizes | {a: n}) for a in free for n in tried)
            better = min(moves, key=lambda fit: fit.unmet, default=best)
            if better.unmet >= best.unmet:
                break
            best = better
        if not best.unmet and fixed.items() <= best.sizes.items():
            return best.sizes
    return None


def _named_sizes(metric: Metric, values: Arguments) -> Iterator[int]:
    """Those near the numbers that the example, the arguments and the conditions hold."""
    bounds = [arg for node in _array_nodes(metric) if node.op is Op.SLICE for arg in node.args[1:]]
    nodes = walk([*bounds, *(need.condition for need in metric.requirements)])
    numbers = [*of_example(metric).values(), *(node.value for node in nodes)]
    for value in values.values():
        numbers += [value] if isinstance(value, int | float) else np.shape(value)
    for number in (abs(number) for number in numbers if 1 <= abs(number) <= 2**16):
        yield from range(int(number), int(number) + 3)


def _array_nodes(metric: Metric) -> tuple[Node, ...]:
    values = (case.value for output in metric.outputs for case in output.cases)
    return (*metric.batch_nodes, *walk(values))


class _Fit:
    """How many conditions some sizes fail, once the declared axes have followed them."""

    def __init__(self, metric: Metric, values: Arguments, sizes: Sizes) -> None:
        self.metric, self.values, self.sizes = metric, values, dict(sizes)
        self.params = {param.name: param for param in metric.params}
        self.unmet = 0
        for axis in metric.axes:
            size = self.number(axis.size)
            if size.is_integer() and size >= 1:
                self.sizes[axis.name] = int(size)
            else:
                self.unmet += 1
        self.unmet += sum(not self.number(need.condition) for need in metric.requirements)
        for param in (param for param in metric.params if param.name in values):
            shape = zip(param.axes, np.shape(values[param.name]), strict=True)
            self.unmet += sum(self.sizes[axis] != size for axis, size in shape)
        nodes = () if metric.has_fast_loops else _array_nodes(metric)
        self.unmet += self._misfits(nodes) if any(node.op is Op.SLICE for node in nodes) else 0

    def number(self, root: Node) -> float:
        """The value of a formula of scalar parameters and sizes; NaN for any other."""
        known: dict[Node, float] = {}
        for node in walk([root]):
            fold = node.op.declared.fold
            known[node] = float(fold(*map(known.get, node.args)) if fold else self._leaf(node))
        return known[root]

    def _leaf(self, node: Node) -> float:
        if node.op in (Op.NUM_CLASSES, Op.SIZE):
            return self.sizes[node.attr or CLASS]
        if node.op is Op.PARAM_SIZE:
            value = self.values.get(node.attr)
            axes = self.params[node.attr].axes
            return math.prod(self.sizes[a] for a in axes) if value is None else np.size(value)
        if node.op is Op.IS_CHOICE:
            return self.values[node.attr] == self.params[node.attr].choices[int(node.value)]
        if node.op is Op.PARAM and isinstance(value := self.values.get(node.attr), int | float):
            return value
        return node.value if node.op is Op.CONST else math.nan

    def _misfits(self, nodes: tuple[Node, ...]) -> int:
        """How many slices are empty, and how many operands differ in the length of an axis."""
        count = 0
        slots = {slot.name: slot.nodes for slot in self.metric.state}
        lengths: dict[Node, Mapping[str, int]] = {}
        for node in nodes:
            lengths[node] = own = {}
            args = slots[node.attr] if node.op is Op.STATE else node.args
            picked = node.along if node.op in (Op.PICK, Op.QUANTILE) else ()
            for axis in {*node.axes, *node.along} - {SAMPLE}:
                # An index may have the axis that it picks from, with a length of its own.
                sources = args[-1:] if axis in picked else args
                found = {lengths[x].get(axis) for x in sources if x in lengths and axis in x.axes}
                known = {size for size in found or [self.sizes.get(axis)] if size is not None}
                count += len(known) > 1
                if known and axis in node.axes:
                    own[axis] = min(known)
            if node.op in RESIZING and (size := own.pop(node.along[-1], 0)) and node.op is Op.SLICE:
                numbers = map(self.number, node.args[1:])
                with suppress(ValueError, OverflowError):  # a step of 0, or an infinite bound
                    part = slice(*(None if math.isnan(x) else int(x) for x in numbers))
                    own[node.along[-1]] = len(range(size)[part])
                count += not own.get(node.along[-1])
        return count
