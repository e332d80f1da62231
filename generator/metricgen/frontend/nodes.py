"""Constructors of well-typed nodes: they broadcast, convert booleans and fold constants.

What they make is recorded in `Metric.fingerprint`, and so in saved state: a new simplification
would make users' saved files unreadable. Optimise in a target instead.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace

from metricgen.frontend import limits
from metricgen.frontend.diagnostics import Mistake
from metricgen.ir import CLASS, SAMPLE, STEP, Node, Op, canonical, walk
from metricgen.operators import ON_ROWS, RESIZING, SCANS

BUILT_IN_AXES = (SAMPLE, STEP, CLASS)


def const(value: float, boolean: bool = False) -> Node:
    return Node(Op.CONST, value=math.nan if math.isnan(value) else float(value), boolean=boolean)


ZERO, ONE, TWO, NAN = const(0), const(1), const(2), const(math.nan)
LOWEST = const(-sys.float_info.max)
WEIGHT = Node(Op.WEIGHT, axes=(SAMPLE,))
ENTRY_WEIGHT = Node(Op.ENTRY_WEIGHT, axes=(SAMPLE, CLASS))
NUM_CLASSES = Node(Op.NUM_CLASSES)


def arange(axis: str) -> Node:
    return Node(Op.ARANGE, attr=axis, axes=(axis,))


def number(node: Node) -> Node:
    return apply(Op.INDICATOR, node) if node.boolean else node


def condition(node: Node) -> Node:
    if node.boolean:
        return node
    return node.args[0] if node.op is Op.INDICATOR else apply(Op.NOT_EQUAL, node, ZERO)


def hinted(hint: str, node: Node) -> Node:
    """`node` with a word for it. That is no part of its structure."""
    return replace(node, hint=hint) if node.args else node


def broadcast(axes: Iterable[str]) -> tuple[str, ...]:
    found = canonical(axes)
    if len(found) > limits.ARRAY_AXES:
        hint = f"an array has at most {limits.ARRAY_AXES}; reduce one of them first"
        raise Mistake(f"this has the axes [{', '.join(found)}]", hint)
    return found


def along(op: Op, axis: str, *operands: Node) -> Node:
    """An operation along an axis, or along two that `axis` names. It knows of no weights."""
    args, names = tuple(map(number, operands)), axis.split()
    axes = [set(arg.axes) for arg in args]
    # An index or a level keeps its axes, and each of two sequences has its own.
    consumed = {
        Op.PICK: [axis, ""],
        Op.QUANTILE: [axis, axis, ""],
        Op.EDIT_DISTANCE: names,
        Op.FLATTEN: names[1:],
    }.get(op, names[:1] * len(args))
    left = {name for own, gone in zip(axes, consumed, strict=True) for name in own - {gone}}
    left.update(names[-1:] if op in SCANS | RESIZING else ())
    attr = "" if op in ON_ROWS and axis == CLASS else axis
    return Node(op, args, attr=attr, axes=() if op is Op.LENGTH else broadcast(left))


def spread(x: Node, like: Node) -> Node:
    """`x` with the axes of `like` too."""
    has_all = set(like.axes) <= set(x.axes)
    return x if has_all else apply(Op.WHERE, apply(Op.EQUAL, like, like), x, x)


def apply(op: Op, *operands: Node | float) -> Node:
    """An element-by-element operation."""
    declared = op.declared
    given = (x if isinstance(x, Node) else const(x) for x in operands)
    args = tuple(
        condition(x) if is_condition else number(x)
        for x, is_condition in zip(given, declared.takes, strict=True)
    )
    if declared.fold and all(arg.op is Op.CONST for arg in args):
        return const(declared.fold(*(arg.value for arg in args)), declared.boolean)
    axes = broadcast(axis for arg in args for axis in arg.axes)
    simpler = _simplify(op, args)
    if simpler is not None and simpler.axes == axes:
        return simpler
    return Node(op, args, boolean=declared.boolean, axes=axes)


def _simplify(op: Op, args: tuple[Node, ...]) -> Node | None:
    """Only rewrites that keep every bit, NaN and infinities included."""
    if op is Op.WHERE and args[0].op is Op.CONST:
        return args[1] if args[0].value else args[2]
    if op in (Op.AND, Op.OR):
        for known, other in (args, args[::-1]):
            if known.op is Op.CONST:
                return other if bool(known.value) == (op is Op.AND) else known
    if op in (Op.MULTIPLY, Op.DIVIDE, Op.POWER) and args[1] == ONE:
        return args[0]
    if op is Op.MULTIPLY and args[0] == ONE:
        return args[1]
    if op is Op.POWER and args[1] == TWO:
        return apply(Op.SQUARE, args[0])
    return None


def substitute(root: Node, replacements: Mapping[Node, Node]) -> Node:
    """`root` with nodes replaced wherever only element-by-element operations lead to them."""
    new = dict(replacements)
    for node in walk([root]):
        if node not in new and node.op.declared.fold and any(arg in new for arg in node.args):
            changed = apply(node.op, *(new.get(arg, arg) for arg in node.args))
            new[node] = hinted(node.name or node.hint, changed)
    return new.get(root, root)
