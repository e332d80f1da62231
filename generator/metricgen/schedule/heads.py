"""Cuts the arrays of a program's reductions down to the places that `cutoffs` proves to matter."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from metricgen.frontend import nodes
from metricgen.frontend.nodes import ONE, ZERO, apply, hinted
from metricgen.ir import CLASS, Metric, Node, Op, canonical, rewritten, walk
from metricgen.schedule.cutoffs import Prover, cutoffs, is_zero, on_entry, presence
from metricgen.schedule.writes import Write


def shortened(metric: Metric, writes: Sequence[Write]) -> tuple[Write, ...]:
    ops = {node.op for node in metric.batch_nodes}
    # Arrays of unequal lengths must still meet, and be refused.
    if ops.isdisjoint((Op.RANKS, Op.ARANGE)) or not ops.isdisjoint((Op.SLICE, Op.FLATTEN)):
        return tuple(writes)
    prover = Prover(metric)
    binary = {given.node for given in metric.inputs if given.kind == "binary"}

    def rule(node: Node) -> Node:
        term = _head_of_term(node, prover) or _head_of_ties(node, prover, binary)
        is_whole = term and set(term.axes) == set(node.args[0].axes)
        return replace(node, args=(term,)) if term and is_whole else node

    cut = with_rule(writes, rule)
    every = walk(node for write in cut for node in write.nodes)
    uses = Counter(arg for node in every for arg in node.args if arg.op is Op.BEST)

    def picking(node: Node) -> Node:
        """Positions that serve one array need not be stored."""
        if node.op is not Op.PICK or uses[node.args[1]] != 1 or node.args[1].along != node.along:
            return node
        key, count = node.args[1].args
        return _made(Op.BEST_OF, node.along[0], key, node.args[0], count)

    return with_rule(cut, picking)


def with_rule(writes: Sequence[Write], rule: Callable[[Node], Node]) -> tuple[Write, ...]:
    return tuple(
        replace(
            write,
            parts=tuple(rewritten(part, rule) for part in write.parts),
            cell=write.cell and rewritten(write.cell, rule),
        )
        for write in writes
    )


def _head_of_term(reduction: Node, prover: Prover) -> Node | None:
    found = prover.selected(reduction)
    if found is None:
        return None
    term, place, axis = reduction.args[0], found.cutoff.place, found.cutoff.axis
    if place.op is Op.ARANGE:
        return _start(term, _count(found.count, place, axis)) if axis == CLASS else None
    (key,) = place.args
    count = _count(found.count, key, axis)
    best, places = _made(Op.BEST, axis, key, count), _made(Op.PLACES, axis, count)
    if not prover.has_sure_ranks(key):
        # One NaN makes every rank NaN. Those are beyond the limit only if a test fails there.
        if found.cutoff.outcome:
            return None
        highest = nodes.along(Op.MAX, axis, key)
        places = apply(Op.WHERE, apply(Op.EQUAL, highest, highest), places, math.nan)
    read = (x for x in on_entry([term]) if axis in x.axes and not x.is_elementwise)
    return _with(term, {x: nodes.along(Op.PICK, axis, x, best) for x in read} | {place: places})


def _head_of_ties(reduction: Node, prover: Prover, binary: set[Node]) -> Node | None:
    """A sum of gains times the mean worth of their ties' places.

    It is that of each place's worth times the mean gain of its ties, and few places have any.
    """
    axis, read = reduction.attr, on_entry(reduction.args) if reduction.op is Op.SUM else []
    for means in (x for x in read if x.op is Op.TIE_MEANS and x.along == (axis,)):
        (term,), (key, worth, _) = reduction.args, means.args
        ranks, gain = nodes.along(Op.RANKS, axis, key), _factor(term, means)
        inputs = [x for x in on_entry([worth]) if axis in x.axes and not x.is_elementwise]
        if gain is None or inputs != [ranks] or not prover.has_sure_ranks(key):
            continue
        vanishes = prover.range(nodes.substitute(term, {means: ZERO})) == (0, 0)
        if not (vanishes and prover.range(worth) and _is_even(means, gain, prover)):
            continue
        for cutoff in cutoffs([worth]):
            if cutoff.place == ranks and is_zero(prover.beyond(worth, cutoff)):
                count = _count(cutoff.count, key, axis)
                gain = next((x for x in binary if gain == nodes.number(nodes.condition(x))), gain)
                worth = _with(worth, {ranks: _made(Op.PLACES, axis, count)})
                return apply(Op.MULTIPLY, _made(Op.BEST_MEANS, axis, key, gain, count), worth)
    return None


def _factor(term: Node, x: Node) -> Node | None:
    """What `x` is multiplied by to give `term`, if it is."""
    if term == x:
        return ONE
    holders = [k for k, arg in enumerate(term.args) if x in on_entry([arg])]
    is_linear = (term.op, holders) in ((Op.MULTIPLY, [0]), (Op.MULTIPLY, [1]), (Op.DIVIDE, [0]))
    if not is_linear and (term.op, holders, term.args[2:]) != (Op.WHERE, [1], (ZERO,)):
        return None
    if not (inner := _factor(term.args[holders[0]], x)):
        return None
    if term.op is Op.WHERE and inner == ONE:
        return nodes.number(term.args[0])
    return apply(term.op, *(inner if k in holders else arg for k, arg in enumerate(term.args)))


def _is_even(means: Node, gain: Node, prover: Prover) -> bool:
    """Whether ties weigh the same: all do, but missing entries, which rank apart and gain 0."""
    key, _, weight = means.args
    if (present := presence(key)) and weight == nodes.number(present):
        return is_zero(prover.given(gain, present, False))
    return weight == ONE


def _count(wanted: Node, line: Node, axis: str) -> Node:
    """One number for a whole tile, from 1 to the length of `line`."""
    length = nodes.NUM_CLASSES if axis == CLASS else nodes.along(Op.LENGTH, axis, line)
    for other in reversed(wanted.axes):
        wanted = nodes.along(Op.MAX, other, wanted)
    return apply(Op.MINIMUM, apply(Op.MAXIMUM, wanted, 1), length)


def _made(op: Op, axis: str, *args: Node) -> Node:
    axes = canonical([axis, *(name for arg in args for name in arg.axes)])
    return Node(op, args, attr=axis, axes=axes)


def _with(term: Node, new: dict[Node, Node]) -> Node:
    return nodes.number(nodes.substitute(term, new))


def _start(root: Node, count: Node) -> Node:
    """The first `count` classes of `root`, with as little as possible computed of the others."""

    def head(node: Node) -> Node:
        if node.op is Op.ARANGE:
            return _made(Op.PLACES, CLASS, count)
        if node.along == (CLASS,) and node.op in (Op.CUMSUM, Op.CUMMAX):
            return nodes.along(node.op, CLASS, _start(node.args[0], count))
        if node.along == (CLASS,) and node.op is Op.PICK:
            return nodes.along(Op.PICK, CLASS, node.args[0], _start(node.args[1], count))
        if node.along == (CLASS,) and node.op is Op.ORDER:
            (x,) = node.args
            key = x.args[0] if x.op is Op.NEGATIVE else apply(Op.NEGATIVE, x)
            return _made(Op.BEST, CLASS, key, count)
        return hinted("first", nodes.along(Op.SLICE, CLASS, node, ZERO, count, ONE))

    read = (x for x in on_entry([root]) if CLASS in x.axes and not x.is_elementwise)
    return _with(root, {x: head(x) for x in read})
