"""Proves that a formula no longer depends on an entry once its rank or position is high enough.

A test such as `rank(pred) < top_k` has one outcome from some place on. With that outcome put in,
the formula is folded, and what is left shows whether the other entries matter.
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from metricgen.frontend import nodes
from metricgen.frontend.nodes import apply
from metricgen.ir import SAMPLE, Metric, Node, Op, walk
from metricgen.operators import IDENTITIES, REDUCTIONS

_Range = tuple[float, float]

#: The same comparison with its sides exchanged, and the one that holds where it fails.
_MIRRORED = {Op.LESS: Op.GREATER, Op.LESS_EQUAL: Op.GREATER_EQUAL}
_MIRRORED |= {b: a for a, b in _MIRRORED.items()} | {op: op for op in (Op.EQUAL, Op.NOT_EQUAL)}
_NEGATED = {Op.GREATER_EQUAL: Op.LESS, Op.GREATER: Op.LESS_EQUAL, Op.NOT_EQUAL: Op.EQUAL}
#: Their extremes lie at the ends of their arguments' ranges, unless one has a pole inside.
_MONOTONE = {Op.NEGATIVE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE, Op.POWER, Op.SQRT, Op.EXP}
_MONOTONE |= {Op.LOG, Op.LOG1P, Op.TANH, Op.FLOOR, Op.MAXIMUM, Op.MINIMUM, Op.INDICATOR}
#: More entries than any axis has.
_LONGEST = 2.0**53


@dataclass(frozen=True)
class Cutoff:
    """`test` is `outcome` for every entry whose `place` is not below `limit`."""

    #: The ranks of something, or the positions along an axis.
    place: Node
    limit: Node
    test: Node
    outcome: bool

    @property
    def axis(self) -> str:
        return self.place.along[0] if self.place.args else self.place.attr

    @property
    def count(self) -> Node:
        """How many places lie below the limit. It may exceed the axis."""
        rounded = apply(Op.NEGATIVE, apply(Op.FLOOR, apply(Op.NEGATIVE, self.limit)))
        return nodes.hinted("count", apply(Op.WHERE, apply(Op.GREATER, self.limit, 0), rounded, 0))


@dataclass(frozen=True)
class Selected:
    """A reduction that gives the same for the first `count` places as for all."""

    cutoff: Cutoff
    count: Node
    #: Whether it matters which of those entries has which place.
    is_ordered: bool


def on_entry(roots: Iterable[Node]) -> list[Node]:
    """What `roots` compute for one entry, and the arrays that they read for it, arguments first."""
    order: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in order:
            for arg in node.args if node.is_elementwise else ():
                visit(arg)
            order[node] = None

    for root in roots:
        visit(root)
    return list(order)


def is_zero(node: Node) -> bool:
    return node.op is Op.CONST and node.value == 0


def presence(key: Node) -> Node | None:
    """Which entries are there, if `key` ranks the missing ones below them all."""
    if key.op is not Op.WHERE or key.args[2] != nodes.const(-math.inf):
        return None
    is_above = (key.args[1].op, key.args[1].args[1:]) == (Op.MAXIMUM, (nodes.LOWEST,))
    return key.args[0] if is_above else None


def cutoffs(roots: Iterable[Node]) -> Iterator[Cutoff]:
    for test in (node for node in on_entry(roots) if node.op in _MIRRORED):
        for op, (side, bound) in ((test.op, test.args), (_MIRRORED[test.op], test.args[::-1])):
            place, offset = _shifted(side)
            if place.op not in (Op.RANKS, Op.ARANGE):
                continue
            limit = bound
            if _NEGATED.get(op, op) is not Op.LESS:
                limit = apply(Op.ADD, apply(Op.FLOOR, bound), 1)
            elif offset:
                limit = apply(Op.NEGATIVE, apply(Op.FLOOR, apply(Op.NEGATIVE, bound)))
            limit = apply(Op.SUBTRACT, limit, offset) if offset else limit
            if op in _NEGATED and bound.op is not Op.PARAM:
                # No place is at least NaN.
                limit = apply(Op.WHERE, apply(Op.EQUAL, bound, bound), limit, math.inf)
            found = Cutoff(place, limit, test, op in _NEGATED)
            if found.axis not in (SAMPLE, *bound.axes):
                yield found


def _shifted(node: Node) -> tuple[Node, float]:
    """`node` as a sum of something and a small whole number, as for ranks that start at 1."""
    for other, number in (node.args, node.args[::-1]) if node.op is Op.ADD else ():
        if number.op is Op.CONST and number.value.is_integer() and abs(number.value) < 2**31:
            return other, number.value
    return node, 0


class Prover:
    """For the formulas that one metric runs on samples."""

    def __init__(self, metric: Metric) -> None:
        #: An ignored entry of these reads as NaN, and the metric goes on.
        self._gappy = {
            x.node
            for x in metric.inputs
            if x.kind == "class_index" and x.name != "label" and x.axes[1:]
        }
        # The checks of a batch let no other value through, but for entries that formulas skip.
        self._ranges: dict[Node, _Range | None] = {
            x.node: (max(x.domain.low, -sys.float_info.max), min(x.domain.high, sys.float_info.max))
            for x in metric.inputs
            if not x.is_predicted and x.node not in self._gappy
        }

    def has_sure_ranks(self, key: Node) -> bool:
        """Whether a NaN in `key` makes the metric NaN, whatever the ranks."""
        return self._gappy.isdisjoint(walk([key])) and all(
            node.op in (Op.INPUT, Op.PRESENT, Op.WHERE, Op.MAXIMUM, Op.NEGATIVE)
            or (node.op is Op.CONST and not math.isnan(node.value))
            for node in walk([key])
        )

    def selected(self, node: Node) -> Selected | None:
        """None unless `node` is a reduction that needs only the first places."""
        for cutoff in cutoffs(node.args) if node.op in REDUCTIONS else ():
            (term,), nothing = node.args, nodes.const(IDENTITIES[node.op])
            rest = self.beyond(term, cutoff)
            present = presence(cutoff.place.args[0]) if cutoff.place.args else None
            if present and self.given(rest, present, False) == nothing:
                rest = self.given(rest, present, True)
            if cutoff.axis != node.attr or rest.op is not Op.CONST:
                continue
            if node.op is not Op.SUM:
                # The best of the others stands for them all.
                return Selected(cutoff, apply(Op.ADD, cutoff.count, 1), True)
            if is_zero(rest):
                inside = self.given(term, cutoff.test, not cutoff.outcome)
                is_step = cutoff.test.op not in (Op.EQUAL, Op.NOT_EQUAL)
                is_ordered = not is_step or cutoff.place in on_entry([inside])
                return Selected(cutoff, cutoff.count, is_ordered)
        return None

    def beyond(self, term: Node, cutoff: Cutoff) -> Node:
        return self.given(term, cutoff.test, cutoff.outcome)

    def given(self, term: Node, test: Node, outcome: bool) -> Node:
        """`term` for the entries at which `test` has that outcome. It may have lost axes."""
        new = {test: nodes.const(outcome, boolean=True)}
        for node in on_entry([term]):
            if node.is_elementwise and node != test and any(arg in new for arg in node.args):
                new[node] = self._folded(node.op, [new.get(x, x) for x in node.args])
        return new.get(term, term)

    def _folded(self, op: Op, args: list[Node]) -> Node:
        if op is Op.WHERE and (args[0].op is Op.CONST or args[1] == args[2]):
            return args[1] if args[0].value else args[2]
        for arg in args if op in (Op.AND, Op.OR) else ():
            if arg.op is Op.CONST and bool(arg.value) == (op is Op.OR):
                return arg
        node = apply(op, *args)
        # 0 times infinity is not 0.
        has_zero = op in (Op.MULTIPLY, Op.DIVIDE) and any(map(is_zero, args))
        return nodes.ZERO if has_zero and self.range(node) == (0, 0) else node

    def range(self, root: Node) -> _Range | None:
        """Bounds on its values. None if one of them may not be finite."""
        for node in (x for x in walk([root]) if x not in self._ranges):
            ends = self._ends(node, [self._ranges[arg] for arg in node.args])
            is_finite = ends and all(map(math.isfinite, ends))
            self._ranges[node] = (min(ends), max(ends)) if is_finite else None
        return self._ranges[root]

    def _ends(self, node: Node, args: list[_Range | None]) -> list[float]:
        op, fold = node.op, node.op.declared.fold
        if op is Op.CONST:
            return [node.value]
        if node.boolean:
            return [0, 1]
        if op is Op.ARANGE or (op is Op.RANKS and self.has_sure_ranks(node.args[0])):
            return [0, _LONGEST]
        if op is Op.ENTRY_WEIGHT:
            return [0, sys.float_info.max]
        if op is Op.PICK and node.args[1].op is Op.ORDER:
            return [*(args[0] or ())]
        known = [each for each in args if each]
        if len(known) < len(args):
            return []
        if op is Op.WHERE:
            return [*known[1], *known[2]]
        if op in (Op.SUM, Op.CUMSUM):
            return [0, *(end * _LONGEST for end in known[0])]
        has_pole = op is Op.DIVIDE and known[1][0] <= 0 <= known[1][1]
        if not fold or op not in _MONOTONE or has_pole or (op is Op.POWER and known[0][0] <= 0):
            return []
        return [fold(*map(float, corner)) for corner in itertools.product(*known)]
