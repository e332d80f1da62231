"""Constructors of well-typed nodes: they broadcast, convert booleans and fold constants.

What they make is recorded in `Metric.fingerprint`, and so in saved state: a new simplification
would make users' saved files unreadable. Optimise in a target instead.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from decimal import Context, Decimal

from metricgen.frontend.diagnostics import Mistake
from metricgen.ir import CLASS, SAMPLE, STEP, Node, Op, walk

BUILT_IN_AXES = (SAMPLE, STEP, CLASS)
COMPARISONS = frozenset(
    {Op.LESS, Op.LESS_EQUAL, Op.GREATER, Op.GREATER_EQUAL, Op.EQUAL, Op.NOT_EQUAL}
)
LOGICAL = frozenset({Op.AND, Op.OR, Op.NOT})

# The C library's exp, log and pow differ between machines in the last bit. Decimal's do not.
_EXACT = Context(prec=40, traps=[])


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _power(x: float, y: float) -> float:
    if y == 0 or x == 1 or (x == -1 and math.isinf(y)):
        return 1.0
    if math.isinf(y) or (x == -math.inf and not y.is_integer()):
        x = abs(x)
    return float(_EXACT.power(Decimal(x), Decimal(y)))


def _log1p(x: float) -> float:
    return x if abs(x) < 1e-17 else float(_EXACT.ln(_EXACT.add(Decimal(x), 1)))


def _extreme(choose: Callable[[float, float], float]) -> Callable[[float, float], float]:
    return lambda x, y: math.nan if math.isnan(x) or math.isnan(y) else choose(x, y)


#: Every element-by-element operation, on constants.
FOLD: dict[Op, Callable[..., float]] = {
    Op.NEGATIVE: operator.neg,
    Op.ABS: abs,
    Op.SQUARE: lambda x: x * x,
    Op.SQRT: lambda x: math.sqrt(x) if x >= 0 else math.nan,
    Op.EXP: lambda x: float(_EXACT.exp(Decimal(x))),
    Op.LOG: lambda x: float(_EXACT.ln(Decimal(x))),
    Op.LOG1P: _log1p,
    Op.FLOOR: lambda x: math.floor(x) if math.isfinite(x) else x,
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: _divide,
    Op.POWER: _power,
    Op.MAXIMUM: _extreme(max),
    Op.MINIMUM: _extreme(min),
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.GREATER: operator.gt,
    Op.GREATER_EQUAL: operator.ge,
    Op.EQUAL: operator.eq,
    Op.NOT_EQUAL: operator.ne,
    Op.AND: lambda x, y: x and y,
    Op.OR: lambda x, y: x or y,
    Op.NOT: operator.not_,
    Op.INDICATOR: float,
    Op.WHERE: lambda condition, x, y: x if condition else y,
}


def const(value: float, boolean: bool = False) -> Node:
    return Node(Op.CONST, value=math.nan if math.isnan(value) else float(value), boolean=boolean)


ZERO, ONE, TWO = const(0), const(1), const(2)
NUM_CLASSES = Node(Op.NUM_CLASSES)


def arange(axis: str) -> Node:
    return Node(Op.ARANGE, attr=axis, axes=(axis,))


def number(node: Node) -> Node:
    return apply(Op.INDICATOR, node) if node.boolean else node


def condition(node: Node) -> Node:
    if node.boolean:
        return node
    return node.args[0] if node.op is Op.INDICATOR else apply(Op.NOT_EQUAL, node, ZERO)


def broadcast(axes: Iterable[str]) -> tuple[str, ...]:
    present = dict.fromkeys(axes)
    declared = [axis for axis in present if axis not in BUILT_IN_AXES]
    if len(declared) > 1:
        message = f"this combines the axes `{declared[0]}` and `{declared[1]}`"
        raise Mistake(message, "an array has at most one declared axis; reduce one of them first")
    return (*(axis for axis in BUILT_IN_AXES if axis in present), *declared)


def apply(op: Op, *operands: Node | float) -> Node:
    """An element-by-element operation."""
    conditions = len(operands) if op in LOGICAL else int(op in (Op.WHERE, Op.INDICATOR))
    given = (x if isinstance(x, Node) else const(x) for x in operands)
    args = tuple(condition(x) if i < conditions else number(x) for i, x in enumerate(given))
    boolean = op in COMPARISONS or op in LOGICAL
    if all(arg.op is Op.CONST for arg in args):
        return const(FOLD[op](*(arg.value for arg in args)), boolean)
    axes = broadcast(axis for arg in args for axis in arg.axes)
    simpler = _simplify(op, args)
    if simpler is not None and simpler.axes == axes:
        return simpler
    return Node(op, args, boolean=boolean, axes=axes)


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
        if node not in new and node.op in FOLD and any(arg in new for arg in node.args):
            new[node] = apply(node.op, *(new.get(arg, arg) for arg in node.args))
    return new.get(root, root)
