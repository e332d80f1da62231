"""The functions of the language, each written in the IR's operations."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from metricgen.frontend import nodes
from metricgen.frontend.diagnostics import Mistake, Reported
from metricgen.frontend.nodes import apply, hinted, number
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import CLASS, SAMPLE, STEP, Layout, Node, Op, walk


@dataclass(frozen=True)
class Along:
    """The axes that a call works along, and the rules of the place where it stands."""

    scope: Scope
    place: Place
    axes: tuple[str, ...]

    def reduce(self, op: Op, x: Node) -> Node:
        x = number(x)
        for axis in reversed(self.axes):
            self.check(op, x, axis)
            x = Node(op, (x,), attr=axis, axes=tuple(a for a in x.axes if a != axis))
        return x

    def check(self, op: Op, x: Node, axis: str) -> None:
        if axis not in x.axes:
            has = f"its axes are [{', '.join(x.axes)}]" if x.axes else "it is a single number"
            raise Mistake(f"the argument has no `{axis}` axis", has)
        if self.place is not Place.SLOT:
            return
        if SAMPLE not in x.axes:
            hint = "work out what depends on parameters alone in `value`"
            raise Mistake("in a slot, a reduction must depend on `pred` or `label`", hint)
        if axis == STEP and op is not Op.SUM:
            raise Mistake("only `sum`, `mean`, `any` and `all` work along `step`")
        if axis == STEP and CLASS in x.axes:
            raise Mistake("reduce along `class` before reducing along `step`")
        if self.scope.layout is Layout.SEQUENCES and any(
            node.op is Op.SUM and node.attr == STEP for node in walk([x])
        ):
            raise Mistake("a reduction along `step` cannot be inside another reduction")

    def count(self) -> Node:
        """How many elements a reduction takes in."""
        if self.axes == (STEP,):
            # True of every step that is kept, and a sum skips the others.
            kept = apply(Op.GREATER_EQUAL, self.input("label"), 0)
            return hinted("steps", self.reduce(Op.SUM, kept))
        total = nodes.ONE
        for axis in self.axes:
            total = apply(Op.MULTIPLY, total, self.scope.size(axis))
        return total

    def input(self, name: str) -> Node:
        if self.scope.layout is None:
            raise Reported
        return Node(Op.INPUT, attr=name, axes=self.scope.inputs[name].axes)

    def is_class_label(self, x: Node) -> bool:
        is_label = x.op is Op.INPUT and x.attr == "label"
        return is_label and self.scope.inputs["label"].kind == "class_index" and self.has_rows

    @property
    def has_rows(self) -> bool:
        return self.scope.layout is not Layout.VALUES


@dataclass(frozen=True)
class Function:
    parameters: tuple[str, ...]
    #: Takes the arguments, after an `Along` unless `axis` is "none".
    build: Callable[..., Node]
    #: What a call without `axis=` works along: the class axis, all axes or its only axis.
    axis: Literal["none", "class", "all", "only"] = "none"
    #: How many of the last parameters may be left out.
    optional: int = 0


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
    return shifted, hinted("sum_exp", along.reduce(Op.SUM, apply(Op.EXP, shifted)))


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
    return apply(Op.DIVIDE, along.reduce(Op.SUM, x), along.count())


def _any(along: Along, x: Node) -> Node:
    return apply(Op.GREATER, along.reduce(Op.SUM, nodes.condition(x)), 0)


def _all(along: Along, x: Node) -> Node:
    return apply(Op.EQUAL, along.reduce(Op.SUM, apply(Op.NOT, x)), 0)


def _norm(along: Along, x: Node) -> Node:
    return apply(Op.SQRT, along.reduce(Op.SUM, apply(Op.SQUARE, x)))


def positions(axis: str, place: Place) -> Node:
    if axis == STEP:
        raise Mistake("only `sum`, `mean`, `any` and `all` work along `step`")
    if place is Place.SLOT and axis != CLASS:
        hint = f"send each sample to a cell with an index, as in `count({axis}=...)`"
        raise Mistake(f"inside a slot, nothing has the `{axis}` axis", hint)
    if place not in (Place.SLOT, Place.VALUE):
        raise Mistake(f"{place.value} is a single number, so it cannot use an axis")
    return nodes.arange(axis)


def _is_at(along: Along, index: Node) -> Node:
    (axis,) = along.axes
    if axis in index.axes:
        raise Mistake(f"the index cannot have the `{axis}` axis itself")
    if index.op is Op.CONST:
        size = along.scope.size(axis) if axis != STEP else nodes.NUM_CLASSES
        end = size.value if size.op is Op.CONST else math.inf
        if not (index.value.is_integer() and 0 <= index.value < end):
            message = f"{index.value:g} is not a position along `{axis}`"
            raise Mistake(message, "positions are whole numbers, counted from 0")
    return apply(Op.EQUAL, positions(axis, along.place), index)


def _pick(along: Along, x: Node, index: Node) -> Node:
    (axis,) = along.axes
    if axis == CLASS and CLASS in x.axes and along.is_class_label(index):
        # Work on the label's element alone, not on the whole row.
        pred = along.input("pred")
        at_label = {
            pred: Node(Op.PICK, (pred, index), axes=index.axes),
            Node(Op.RANKS, (pred,), axes=pred.axes): Node(Op.RANK, (pred, index), axes=index.axes),
            nodes.arange(CLASS): index,
        }
        return number(nodes.substitute(x, at_label))
    if axis not in x.axes:
        along.check(Op.SUM, x, axis)
    return along.reduce(Op.SUM, apply(Op.WHERE, _is_at(along, index), x, 0))


def _check_row(along: Along, x: Node, call: str, names: tuple[str, ...] = ("pred",)) -> None:
    if along.axes != (CLASS,):
        raise Mistake(f"`{call}` works along `class` only")
    if x.op is not Op.INPUT or x.attr not in names or CLASS not in x.axes:
        takes = " or ".join(f"`{name}`" for name in names)
        hint = "it works on an input's row of classes as it is given, in `state`"
        raise Mistake(f"`{call}` takes {takes} itself, with a class axis", hint)


def _argmax(along: Along, x: Node) -> Node:
    _check_row(along, x, "argmax")
    return Node(Op.ARGMAX, (x,), axes=x.axes[:-1])


def _rank(along: Along, x: Node, index: Node | None = None) -> Node:
    if index is None:
        _check_row(along, x, "rank", ("pred", "label"))
        return Node(Op.RANKS, (x,), axes=x.axes)
    _check_row(along, x, "rank")
    if not along.is_class_label(index):
        hint = "for any other index, write `pick(rank(pred), index)`"
        raise Mistake("the second argument of `rank` must be a `class_index` label", hint)
    return Node(Op.RANK, (x, index), axes=index.axes)


def _scan(op: Op, along: Along, x: Node) -> Node:
    if along.place is not Place.VALUE:
        raise Mistake(f"`{op.value}` can be used in `value` only")
    along.check(op, x, along.axes[0])
    return Node(op, (number(x),), attr=along.axes[0], axes=x.axes)


def _reduction(op: Op) -> Function:
    return Function(_X, lambda along, x: along.reduce(op, x), "all")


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
    "mean": Function(_X, _mean, "all"),
    "any": Function(_X, _any, "all"),
    "all": Function(_X, _all, "all"),
    "norm": Function(_X, _norm, "class"),
    "logsumexp": Function(_X, _logsumexp, "class"),
    "softmax": Function(_X, _softmax, "class"),
    "log_softmax": Function(_X, _log_softmax, "class"),
    "pick": Function(("x", "index"), _pick, "class"),
    "argmax": Function(("pred",), _argmax, "class"),
    "rank": Function(("pred", "label"), _rank, "class", optional=1),
    "cumsum": Function(_X, partial(_scan, Op.CUMSUM), "only"),
    "flip": Function(_X, partial(_scan, Op.FLIP), "only"),
}
