"""Plans a CPU kernel's loops over rows: which reductions share one, and what it is compiled for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from metricgen.ir import CLASS, Node, Op, Slot
from metricgen.schedule.fusion import SLOW
from metricgen.schedule.narrow import is_narrow, only_counts
from metricgen.targets.naming import reachable
from metricgen.targets.native.lowering import Kernel, is_column

#: A slow operation takes about as long as so many others.
_SLOW_COST = 12


@dataclass(frozen=True)
class Sweep:
    """It makes `columns` or, without any, adds the terms that keep the class axis."""

    columns: tuple[int, ...]
    pace: str
    cost: int


def plan(kernel: Kernel, served: Collection[int]) -> list[Sweep]:
    """The columns in `served` are made in another way."""
    found = []
    groups: dict[object, dict[int, Node]] = defaultdict(dict)
    for number, column in enumerate(kernel.columns):
        if column.generated and column.node and number not in served:
            is_rough = column.node == kernel.metric.rough_sum
            groups[kernel.levels[column.node], is_rough][number] = column.node
    for group in groups.values():
        terms = [node.args[0] for node in group.values()]
        found.append(_sweep(tuple(group), terms, is_narrow(kernel.metric, group.values())))
    if slots := [slot for _, slot in kernel.stage("element")]:
        roots = [node for slot in slots for node in slot.nodes]
        found.append(_sweep((), roots, counts(kernel, slots)))
    return found


def counts(kernel: Kernel, slots: Sequence[Slot]) -> bool:
    """Whether `slots` can be computed on floats."""
    are_plain = all(slot.kind == "sum" and not slot.index for slot in slots)
    return are_plain and only_counts(kernel.metric, (slot.terms[0] for slot in slots))


def _sweep(columns: tuple[int, ...], roots: Sequence[Node], is_counting: bool) -> Sweep:
    steps = reachable(roots, lambda node: is_column(node) or CLASS not in node.axes)
    slow = sum(node.op in SLOW and CLASS in node.axes for node in steps)
    is_slow = slow or any(node.op is Op.RANKS for node in steps)
    pace = "kCounting" if is_counting else "kSlow" if is_slow else "kCheap"
    return Sweep(columns, f"Pace::{pace}", len(steps) + _SLOW_COST * slow)
