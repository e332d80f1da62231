"""What the `ndarray` back end computes for one form of a metric, in whichever language."""

from __future__ import annotations

import operator
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Generic, TypeVar

from metricgen.frontend import nodes
from metricgen.frontend.logits import PROBABILITY
from metricgen.ir import CLASS, SAMPLE, STEP, Metric, Node, Op, Param, walk
from metricgen.schedule.writes import cell_count, writes
from metricgen.targets.naming import name_subexpressions, reachable

_Statement = TypeVar("_Statement")


class Plan:
    """A program spells its `writes` out. The slots of any other metric are one call of the runtime
    each, and it has no `writes`.
    """

    def __init__(self, metric: Metric) -> None:
        self.metric = metric = metric.lowerings[-1]
        #: The dimensions of every array.
        self.axes = (SAMPLE, STEP, CLASS) if metric.has_fast_loops else metric.batch_axes
        self.writes = () if metric.has_fast_loops else writes(metric, scatters=False)
        self.slots = [slot for slot in metric.state if slot.kind != "per_batch"]
        self._fed = [
            replace(write.slot, terms=write.nodes, index=(), present=None, weight=None)
            for write in self.writes
        ]
        self.roots = [node for slot in self._fed or self.slots for node in slot.nodes]
        #: Nodes whose value is an NDArray. The others are plain numbers.
        self.arrays: set[Node] = set()
        sizes = [cell_count(slot) for slot in self.slots]
        for node in walk([*self.roots, *sizes, nodes.arange(CLASS)]):
            if node.op is not Op.LENGTH and (node.axes or not self.arrays.isdisjoint(node.args)):
                self.arrays.add(node)

    def names(self, taken: Iterable[str], pred: str) -> dict[Node, str]:
        """`pred` is how the language spells the predictions."""
        return name_subexpressions(
            self.roots,
            taken,
            slots=self._fed or self.slots,
            fixed=dict.fromkeys(self._stand_in(), pred),
        )

    def _stand_in(self) -> list[Node]:
        """The probabilities, if the logits are read through them alone. They then take their place,
        and the rest of the formula reads as the plain one does.
        """
        pred = self.metric.pred.node
        found = [x for x in walk(self.roots) if x.hint == PROBABILITY and x.axes == pred.axes][:1]
        others = reachable(self.roots, lambda node: node in found or not node.args)
        return found if self.metric.is_derived and pred not in others else []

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


@dataclass(frozen=True)
class Fork(Generic[_Statement]):
    """What runs if `param` selects its variant, and what runs otherwise."""

    param: Param
    chosen: list[_Statement | Fork[_Statement]]
    otherwise: list[_Statement | Fork[_Statement]]


def branches(
    metric: Metric, body: Callable[[Plan], list[_Statement]]
) -> list[_Statement | Fork[_Statement]]:
    """The statements of all forms. Those that both sides of a fork start or end with stand once."""

    def merged(forms: Sequence[Metric], params: list[Param]) -> list[_Statement | Fork[_Statement]]:
        if len(forms) == 1:
            return list(body(Plan(forms[0])))
        param, *rest = params
        yes = merged([form for form in forms if param.flag in form.flags], rest)
        no = merged([form for form in forms if param.flag not in form.flags], rest)
        if yes == no:
            return no
        start = _shared(yes[:-1], no[:-1])
        end = _shared(yes[start + 1 :][::-1], no[start:][::-1])
        fork = Fork(param, yes[start : len(yes) - end], no[start : len(no) - end])
        return [*no[:start], fork, *no[len(no) - end :]]

    return merged(metric.forms, [param for param in metric.params if param.selects])


def _shared(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of their common start."""
    return sum(1 for _ in takewhile(bool, map(operator.eq, first, second)))
