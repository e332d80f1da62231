"""The functions of the language that depend on the order of an array's entries."""

from __future__ import annotations

import math

from metricgen.frontend import nodes, weighting
from metricgen.frontend.along import Along
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.nodes import apply, hinted
from metricgen.frontend.scope import Place
from metricgen.ir import Node, Op


def argmax(along: Along, x: Node) -> Node:
    """Along several axes, the position in their row-major product."""
    along.by_position()
    x = along.prepared(Op.ARGMAX, x)
    return along.raw(Op.ARGMAX, _pooled(along, x, x))


def argmin(along: Along, x: Node) -> Node:
    return argmax(along, apply(Op.NEGATIVE, x))


def rank(along: Along, x: Node, index: Node | None = None) -> Node:
    along.by_position()
    ranks = along.raw(Op.RANKS, along.prepared(Op.RANKS, x))
    return along.at(ranks, index) if index else ranks


def average_rank(along: Along, x: Node) -> Node:
    return along.raw(Op.AVERAGE_RANKS, x, along.weight(x) or nodes.ONE)


def tie_mean(along: Along, x: Node, by: Node) -> Node:
    return along.raw(Op.TIE_MEANS, by, x, along.weight(x, by) or nodes.ONE)


def sort(along: Along, x: Node, by: Node | None = None) -> Node:
    along.weight(x, by or x)
    return along.raw(Op.PICK, x, along.raw(Op.ORDER, along.masked(by or x, math.nan)))


def concordance(along: Along, x: Node, y: Node) -> Node:
    return along.raw(Op.CONCORDANCE, x, y, along.weight(x, y) or nodes.ONE)


def _pooled(along: Along, x: Node, like: Node) -> Node:
    """`x` with the call's axes merged into the first."""
    for axis in along.axes[1:]:
        x = nodes.along(Op.FLATTEN, f"{along.axis} {axis}", nodes.spread(x, like))
        like = nodes.along(Op.FLATTEN, f"{along.axis} {axis}", like)
    return x


def quantile(along: Along, x: Node, level: Node) -> Node:
    if level.op is Op.CONST and not 0 <= level.value <= 1:
        raise Mistake("the level of a quantile lies between 0 and 1", "the median is at 0.5")
    if not set(along.axes).isdisjoint(level.axes):
        raise Mistake("the level cannot have an axis that the quantile is taken along")
    weight = along.weight(x)
    weight = _pooled(along, weight, x) if weight else nodes.ONE
    return along.raw(Op.QUANTILE, _pooled(along, x, x), weight, level)


def _by_key(op: Op, along: Along, made: str, *parts: Node) -> Node:
    """`op` of `parts`, in falling order of the last."""
    if any(made in part.axes for part in parts):
        raise Mistake(f"the arguments have the `{made}` axis already", "choose another name")
    pooled = [_pooled(along, part, parts[-1]) for part in parts]
    order = along.raw(Op.ORDER, apply(Op.NEGATIVE, pooled[-1]))
    return nodes.along(op, f"{along.axis} {made}", *(along.raw(Op.PICK, x, order) for x in pooled))


def tally(along: Along, made: str, x: Node, key: Node) -> Node:
    along.only_in_value("tally")
    along.check(key)
    spans = set(along.axes) <= set(x.axes)
    x = x if spans else nodes.spread(x, key)
    along.weight(x, key)
    return _by_key(Op.RUN_SUMS, along, made, along.weighted(x), key)


def distinct(along: Along, made: str, key: Node) -> Node:
    along.only_in_value("distinct")
    along.check(key)
    return _by_key(Op.RUN_KEYS, along, made, key)


def collapse(along: Along, x: Node, blank: Node) -> Node:
    present = along.weight(x) if along.place is Place.SLOT else None
    x = along.masked(x, math.nan)
    positions = weighting.positions_in(along.scope, x, along.axis)
    before = apply(Op.SUBTRACT, positions, 1)
    if present:
        latest = along.raw(Op.CUMMAX, apply(Op.WHERE, present, positions, -1))
        before = along.raw(Op.PICK, latest, before)
    is_new = apply(Op.NOT_EQUAL, x, hinted("previous", along.at(x, before)))
    return apply(Op.WHERE, apply(Op.AND, is_new, apply(Op.NOT_EQUAL, x, blank)), x, math.nan)


def edit_distance(along: Along, x: Node, y: Node) -> Node:
    if len(along.axes) > 2:
        raise Mistake("`edit_distance` works along one axis of each sequence")
    first, second = along.axes[0], along.axes[-1]
    along.by_position()
    along.on(first).check(x)
    along.on(second).check(y)
    if first != second and (second in x.axes or first in y.axes):
        raise Mistake("neither sequence can have the other's axis too")
    return nodes.along(Op.EDIT_DISTANCE, f"{first} {second}", x, y)
