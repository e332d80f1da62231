"""The functions of the language, each written in the IR's operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from metricgen.frontend import nodes, ordering
from metricgen.frontend.along import Along
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.nodes import apply, hinted, number
from metricgen.ir import CLASS, Node, Op


@dataclass(frozen=True)
class Function:
    parameters: tuple[str, ...]
    #: Takes the arguments, after an `Along` unless `axis` is "none".
    build: Callable[..., Node]
    #: What a call without `axis=` works along: the class axis if there is one, all axes, its only
    #: axis, or the only axis of each argument.
    axis: Literal["none", "class", "all", "only", "each"] = "none"
    #: How many of the last parameters may be left out.
    optional: int = 0
    #: Whether `axis` may be a list.
    several: bool = False
    #: Whether its last argument is a keyword, which names the axis that it makes.
    makes_axis: bool = False


def _decay(x: Node) -> Node:
    """exp(-|x|), which cannot overflow."""
    return hinted("decay", apply(Op.EXP, apply(Op.NEGATIVE, apply(Op.ABS, x))))


def _sigmoid(x: Node) -> Node:
    top = apply(Op.WHERE, apply(Op.GREATER_EQUAL, x, 0), 1, _decay(x))
    return apply(Op.DIVIDE, top, apply(Op.ADD, 1, _decay(x)))


def _softrelu(x: Node) -> Node:
    return apply(Op.ADD, apply(Op.MAXIMUM, x, 0), apply(Op.LOG1P, _decay(x)))


def _sign(x: Node) -> Node:
    rest = apply(Op.WHERE, apply(Op.LESS, x, 0), -1, x)  # keeps 0 and NaN
    return apply(Op.WHERE, apply(Op.GREATER, x, 0), 1, rest)


def _logarithm(base: float, x: Node) -> Node:
    return apply(Op.DIVIDE, apply(Op.LOG, x), apply(Op.LOG, base))


def _divide(x: Node, y: Node, if_zero: Node) -> Node:
    return apply(Op.WHERE, apply(Op.NOT_EQUAL, y, 0), apply(Op.DIVIDE, x, y), if_zero)


def _largest(along: Along, x: Node) -> Node:
    return hinted("row_max" if along.axes == (CLASS,) else "largest", along.reduce(Op.MAX, x))


def _shifted(along: Along, x: Node) -> tuple[Node, Node]:
    """x less its largest element, and the sum of the exponentials of that."""
    shifted = hinted("shifted", apply(Op.SUBTRACT, x, _largest(along, x)))
    return shifted, hinted("sum_exp", along.unweighted().reduce(Op.SUM, apply(Op.EXP, shifted)))


def _logsumexp(along: Along, x: Node) -> Node:
    top = _largest(along, x)
    finite = apply(Op.ADD, top, apply(Op.LOG, _shifted(along, x)[1]))
    # An infinite maximum is the answer, though shifting by it gives NaN.
    return apply(Op.WHERE, apply(Op.LESS, apply(Op.ABS, top), math.inf), finite, top)


def _softmax(along: Along, x: Node) -> Node:
    shifted, total = _shifted(along, x)
    return apply(Op.DIVIDE, apply(Op.EXP, shifted), total)


def _log_softmax(along: Along, x: Node) -> Node:
    shifted, total = _shifted(along, x)
    return apply(Op.SUBTRACT, shifted, apply(Op.LOG, total))


def _mean(along: Along, x: Node) -> Node:
    return apply(Op.DIVIDE, along.reduce(Op.SUM, x), along.count(x))


def _any(along: Along, x: Node) -> Node:
    return apply(Op.GREATER, along.reduce(Op.SUM, nodes.condition(x)), 0)


def _all(along: Along, x: Node) -> Node:
    return apply(Op.EQUAL, along.reduce(Op.SUM, apply(Op.NOT, x)), 0)


def _norm(along: Along, x: Node) -> Node:
    return apply(Op.SQRT, along.reduce(Op.SUM, apply(Op.SQUARE, x)))


def floor_divide(x: Node, y: Node) -> Node:
    return apply(Op.FLOOR, apply(Op.DIVIDE, x, y))


def remainder(x: Node, y: Node) -> Node:
    return apply(Op.SUBTRACT, x, apply(Op.MULTIPLY, y, floor_divide(x, y)))


def _is_at(along: Along, index: Node) -> Node:
    if along.axis in index.axes:
        raise Mistake(f"the index cannot have the `{along.axis}` axis itself")
    if index.op is Op.CONST:
        size = along.scope.size(along.axis)
        end = size.value if size.op is Op.CONST else math.inf
        if not (index.value.is_integer() and 0 <= index.value < end):
            message = f"{index.value:g} is not a position along `{along.axis}`"
            raise Mistake(message, "positions are whole numbers, counted from 0")
    return apply(Op.EQUAL, along.positions(), index)


def _pick(along: Along, x: Node, index: Node) -> Node:
    along.check(x)
    if along.is_class_label(index):
        return along.at(x, index)
    return along.raw(Op.SUM, apply(Op.WHERE, _is_at(along, index), x, 0))


def _scan(op: Op) -> Function:
    return Function(_X, lambda along, x: along.raw(op, along.prepared(op, x)), "only")


def _flip(along: Along, x: Node) -> Node:
    along.check(x)
    return along.raw(Op.FLIP, x)


def _prepend(along: Along, x: Node, first: Node) -> Node:
    along.only_in_value("prepend")
    along.check(x)
    along.by_position()
    if along.axis in first.axes:
        raise Mistake(f"the new entry cannot have the `{along.axis}` axis itself")
    return along.raw(Op.PREPEND, x, first)


def _length(along: Along, x: Node) -> Node:
    return along.unweighted().reduce(Op.SUM, apply(Op.EQUAL, x, x))


def left_out(along: Along, function: str) -> Node:
    """`ignored(class)` or `incomplete(class)`."""
    along.only_in_value(function)
    if along.axis != CLASS:
        raise Mistake(f"`{function}` is about the classes", f"write `{function}(class)`")
    if function == "incomplete":
        return Node(Op.INCOMPLETE, boolean=True)
    label = along.scope.inputs.get("label")
    index = Node(Op.IGNORED) if label and label.kind == "class_index" else nodes.NAN
    return apply(Op.EQUAL, along.positions(), index)


def _reduction(op: Op) -> Function:
    return Function(_X, lambda along, x: along.reduce(op, x), "all", several=True)


def _primitive(op: Op) -> Function:
    numbers = iter("xyz")
    names = ("condition" if boolean else next(numbers) for boolean in op.declared.takes)
    return Function(tuple(names), partial(apply, op))


_X = ("x",)

FUNCTIONS: dict[str, Function] = {
    **{op.value: _primitive(op) for op in Op if op.declared.offered},
    "log2": Function(_X, partial(_logarithm, 2)),
    "log10": Function(_X, partial(_logarithm, 10)),
    "ceil": Function(_X, lambda x: apply(Op.SUBTRACT, 0, apply(Op.FLOOR, apply(Op.NEGATIVE, x)))),
    "sign": Function(_X, _sign),
    "relu": Function(_X, lambda x: apply(Op.MAXIMUM, x, 0)),
    "sigmoid": Function(_X, _sigmoid),
    "softrelu": Function(_X, _softrelu),
    "clip": Function(
        ("x", "low", "high"),
        lambda x, low, high: apply(Op.MINIMUM, apply(Op.MAXIMUM, x, low), high),
    ),
    "divide": Function(("x", "y", "if_zero"), _divide),
    "one_hot": Function(("index",), lambda along, index: number(_is_at(along, index)), "class"),
    **{op.value: _reduction(op) for op in (Op.SUM, Op.MAX, Op.MIN)},
    "mean": Function(_X, _mean, "all", several=True),
    "any": Function(_X, _any, "all", several=True),
    "all": Function(_X, _all, "all", several=True),
    "length": Function(_X, _length, "only", several=True),
    "norm": Function(_X, _norm, "class", several=True),
    "logsumexp": Function(_X, _logsumexp, "class", several=True),
    "softmax": Function(_X, _softmax, "class", several=True),
    "log_softmax": Function(_X, _log_softmax, "class", several=True),
    "pick": Function(("x", "index"), _pick, "class"),
    "cumsum": _scan(Op.CUMSUM),
    "cummax": _scan(Op.CUMMAX),
    "flip": Function(_X, _flip, "only"),
    "prepend": Function(("x", "first"), _prepend, "only"),
    "argmax": Function(_X, ordering.argmax, "class", several=True),
    "argmin": Function(_X, ordering.argmin, "class", several=True),
    "rank": Function(("x", "index"), ordering.rank, "class", optional=1),
    "average_rank": Function(_X, ordering.average_rank, "only"),
    "tie_mean": Function(("x", "by"), ordering.tie_mean, "only"),
    "sort": Function(("x", "by"), ordering.sort, "only", optional=1),
    "quantile": Function(("x", "level"), ordering.quantile, "only", several=True),
    "concordance": Function(("x", "y"), ordering.concordance, "only"),
    "tally": Function(("x", "key"), ordering.tally, "only", several=True, makes_axis=True),
    "distinct": Function(("key",), ordering.distinct, "only", several=True, makes_axis=True),
    "collapse": Function(("x", "blank"), ordering.collapse, "only"),
    "edit_distance": Function(("x", "y"), ordering.edit_distance, "each", several=True),
}
