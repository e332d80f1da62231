"""`ties="average"`: each slot's expected value over all orders of tied scores.

A sum's expected value is the sum of its terms', and an entry is as likely to be in one place of its
group of ties as in another. So a term of one rank becomes its mean over those places.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from metricgen.frontend import limits, nodes
from metricgen.frontend.along import Along
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.nodes import ONE, ZERO, apply, hinted, number
from metricgen.frontend.ordering import tie_mean
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import Axis, Metric, Node, Op, Param, Slot, walk
from metricgen.operators import MOVING

_DOC = "Whether tied scores rank by index, or the result is the mean over all their orders."
#: They break ties by index.
_BREAKING = (Op.RANK, Op.RANKS, Op.ARGMAX, Op.ORDER)
#: The arguments in which an operation is linear, all at once.
_LINEAR = {
    **dict.fromkeys((Op.NEGATIVE, Op.DIVIDE, Op.SUM, Op.CUMSUM, *MOVING), [{0}]),
    **dict.fromkeys((Op.ADD, Op.SUBTRACT), [{0, 1}]),
    Op.MULTIPLY: [{0}, {1}],
    Op.WHERE: [{1, 2}],
}


class _NotLinear(Exception):
    """The expected value does not follow from those of single ranks."""


def parameter(metric: Metric) -> Param | None:
    """None if the metric has no use for it."""
    if not any(node.op in (Op.RANK, Op.RANKS) for node in _tie_breaks(metric)):
        return None
    choices = ("first", "average")
    return Param(
        "ties", "choice", "first", _DOC, metric.span, choices=choices, selects=True, derived=True
    )


def derive(metric: Metric, scope: Scope) -> Metric | None:
    expected = _Expectation(metric, scope)
    try:
        state = tuple(map(expected.slot, metric.state))
    except (_NotLinear, Mistake):
        return None
    axes, order = (*metric.axes, *expected.axes.values()), (*metric.order, *expected.axes)
    derived = replace(metric, state=state, axes=axes, order=order)
    return derived if len(derived.batch_axes) <= limits.BATCH_AXES else None


def _tie_breaks(metric: Metric) -> list[Node]:
    pred = metric.pred.node
    return [x for x in metric.batch_nodes if x.op in _BREAKING and pred in walk(x.args[:1])]


def _entry(rank: Node, varying: Container[Node] = ()) -> tuple[Node, Node] | None:
    """For the rank of one entry: the row, and the entry's score."""
    if rank.op is Op.RANK:
        return rank.args[0], replace(rank, op=Op.PICK, name="")
    moves, node = [], rank
    while node.op in MOVING and node.along == rank.along:
        moves.append(node)
        node = node.args[0]
    if node.op is not Op.RANKS or node.along != rank.along or node.along[0] in rank.axes:
        return None
    row = own = node.args[0]
    if row in varying or any(arg in varying for move in moves for arg in move.args[1:]):
        return None
    for move in reversed(moves):
        own = replace(move, args=(own, *move.args[1:]), name="")
    return row, own


def _times(x: Node, y: Node) -> Node:
    """A condition selects, so that what it rules out may be NaN."""
    if ONE in (x, y):
        return y if x == ONE else x
    if x.boolean and y.boolean:
        return apply(Op.AND, x, y)
    test, other = (y, x) if y.boolean else (x, y)
    return apply(Op.WHERE, test, other, 0) if test.boolean else apply(Op.MULTIPLY, x, y)


class _Expectation:
    def __init__(self, metric: Metric, scope: Scope) -> None:
        self._metric, self._scope = metric, scope
        #: Those that the result needs, to pair each entry with every other.
        self.axes: dict[str, Axis] = {}
        #: What depends on how ties are broken, with the one rank that it is a function of, if so.
        self._ranks: dict[Node, Node | None] = {}
        self._known: dict[Node, Node] = {}
        breaks = _tie_breaks(metric)
        for node in metric.batch_nodes:
            found = {self._ranks[arg] for arg in node.args if arg in self._ranks}
            if node in breaks:
                self._ranks[node] = node if node.op in (Op.RANK, Op.RANKS) and not found else None
            elif found:
                is_local = node.is_elementwise and len(found) == 1
                own = node if _entry(node, self._ranks) else None
                self._ranks[node] = found.pop() if is_local else own

    def slot(self, slot: Slot) -> Slot:
        others = slot.nodes[1:] if slot.kind == "sum" else slot.nodes
        if slot.kind == "keep" or any(node in self._ranks for node in others):
            raise _NotLinear
        return replace(slot, terms=tuple(map(self._of, slot.terms)))

    def _of(self, node: Node) -> Node:
        if node in self._ranks and node not in self._known:
            self._known[node] = replace(self._expected(node), name=node.name)
        return self._known.get(node, node)

    def _expected(self, node: Node) -> Node:
        rank = self._ranks[node]
        if node.op is Op.WHERE and node.args[0] not in self._ranks:
            rank = None  # A mask stays outside, as what it hides may be NaN.
        if rank and rank.along[0] not in node.axes and (entry := _entry(rank)):
            return self._of_one(node, rank, *entry)
        if rank and rank.op is Op.RANKS and self._is_of_place(node, rank):
            return self._group_mean(node, rank)
        varying = {k for k, arg in enumerate(node.args) if arg in self._ranks}
        if varying and any(varying <= linear for linear in _LINEAR.get(node.op, ())):
            return replace(node, args=tuple(map(self._of, node.args)))
        if rank is None or rank.op is not Op.RANKS:
            raise _NotLinear
        if factors := self._factors(node, rank):
            return _times(factors[0], self._group_mean(factors[1], rank))
        return self._of_pairs(node, rank)

    def _along(self, axis: str) -> Along:
        return Along(self._scope, Place.SLOT, (axis,), weighs=False)

    def _of_one(self, node: Node, rank: Node, row: Node, own: Node) -> Node:
        """Counting finds one entry's group, so this needs no sort and stays in a layout's loops."""
        along = self._along(rank.along[0])
        above = hinted("above", along.reduce(Op.SUM, apply(Op.GREATER, row, own)))
        tied = hinted("tied", along.reduce(Op.SUM, apply(Op.EQUAL, row, own)))
        place = nodes.arange(along.axis)
        offset = hinted("offset", apply(Op.SUBTRACT, place, above))
        inside = apply(Op.AND, apply(Op.GREATER_EQUAL, offset, 0), apply(Op.LESS, offset, tied))
        term = _times(hinted("in_group", inside), nodes.substitute(node, {rank: place}))
        return apply(Op.DIVIDE, along.raw(Op.SUM, term), tied)

    def _is_of_place(self, node: Node, rank: Node) -> bool:
        """Whether the rank is all that it takes of an entry."""
        if node not in self._ranks:
            return rank.along[0] not in node.axes
        steps = (x for x in walk([node]) if x in self._ranks and x != rank)
        fixed = (arg for step in steps for arg in step.args if arg not in self._ranks)
        return all(rank.along[0] not in arg.axes for arg in fixed)

    def _group_mean(self, node: Node, rank: Node) -> Node:
        """The members of a group hold its places between them."""
        return hinted("group_mean", tie_mean(self._along(rank.along[0]), node, rank.args[0]))

    def _factors(self, node: Node, rank: Node) -> tuple[Node, Node] | None:
        """`node` as a product of what belongs to an entry and what belongs to its place."""
        if self._is_of_place(node, rank):
            return ONE, node
        if node not in self._ranks:
            return node, ONE
        if node.op is Op.INDICATOR:
            return self._factors(node.args[0], rank)
        is_guarded = node.op is Op.WHERE and node.args[2] == ZERO
        if not is_guarded and node.op not in (Op.MULTIPLY, Op.AND, Op.DIVIDE):
            return None
        left, right = (self._factors(arg, rank) for arg in node.args[:2])
        if left is None or right is None:
            return None
        if node.op is Op.DIVIDE:
            return apply(Op.DIVIDE, left[0], right[0]), apply(Op.DIVIDE, left[1], right[1])
        return _times(left[0], right[0]), _times(left[1], right[1])

    def _of_pairs(self, node: Node, rank: Node) -> Node:
        """Tries each entry in the place of every other, which takes the square of the row."""
        along, key = self._along(rank.along[0]), rank.args[0]
        other = f"other_{along.axis}"
        if other in self._metric.order:
            raise _NotLinear
        self.axes[other] = Axis(other, self._scope.size(along.axis))
        their_key, their_rank = (along.raw(Op.PICK, x, nodes.arange(other)) for x in (key, rank))
        is_tied = hinted("is_tied", apply(Op.EQUAL, key, their_key))
        term = _times(is_tied, number(nodes.substitute(node, {rank: their_rank})))
        return apply(Op.DIVIDE, *(along.on(other).reduce(Op.SUM, x) for x in (term, is_tied)))
