"""What the `ndarray` back end computes for one form of a metric, in whichever language."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from metricgen.frontend import nodes
from metricgen.ir import CLASS, SAMPLE, STEP, Metric, Node, Op, walk
from metricgen.schedule.writes import cell_count, writes
from metricgen.targets.naming import name_subexpressions

_Body = TypeVar("_Body")


class Plan:
    """A program spells its `writes` out. The slots of any other metric are one call of the runtime
    each, and it has no `writes`.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        #: The dimensions of every array.
        self.axes = (SAMPLE, STEP, CLASS) if metric.has_fast_loops else metric.batch_axes
        self.writes = () if metric.has_fast_loops else writes(metric, scatters=False)
        self.slots = [slot for slot in metric.state if slot.kind != "per_batch"]
        self._fed = [replace(w.slot, terms=w.nodes, index=(), present=None) for w in self.writes]
        self.roots = [node for slot in self._fed or self.slots for node in slot.nodes]
        #: Nodes whose value is an NDArray. The others are plain numbers.
        self.arrays: set[Node] = set()
        sizes = [cell_count(slot) for slot in self.slots]
        for node in walk([*self.roots, *sizes, nodes.arange(CLASS)]):
            if node.op is not Op.LENGTH and (node.axes or not self.arrays.isdisjoint(node.args)):
                self.arrays.add(node)

    def names(self, taken: Iterable[str]) -> dict[Node, str]:
        return name_subexpressions(self.roots, taken, slots=self._fed or self.slots)

    def comments(self) -> list[str]:
        text = f"The dimensions, from axis 0 on: {', '.join(self.axes)}."
        return textwrap.wrap(text, 86) if self.writes and self.axes[1:] else []

    def dimensions(self, node: Node) -> list[int]:
        """Those that `node` works along or, for a leaf, has."""
        axes = node.along if node.args else self.metric.ordered(node.axes)
        return [self.axes.index(axis) for axis in axes]

    def sums_steps(self, node: Node) -> bool:
        """Whether it is a sum that has to skip ignored steps by itself."""
        return self.metric.has_fast_loops and node.along == (STEP,)


def bounds(part: Node) -> dict[str, Node]:
    """Those that a slice has."""
    given = zip(("start", "stop", "step"), part.args[1:], strict=True)
    return {name: node for name, node in given if node != nodes.NAN}


def branches(metric: Metric, body: Callable[[Plan], _Body]) -> list[tuple[tuple[str, ...], _Body]]:
    """Each form's flags and `body`. The first whose flags are all set applies."""
    forms = sorted(metric.forms, key=lambda form: -len(form.flags))
    found = [(form.flags, body(Plan(form))) for form in forms]
    return found[-1:] if all(each == found[-1][1] for _, each in found) else found
