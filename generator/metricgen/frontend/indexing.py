"""Subscripts: `x[i]`, `x[2::2]` and `x[:, 0, :]`."""

from __future__ import annotations

import ast
from collections.abc import Callable

from metricgen.frontend import nodes
from metricgen.frontend.along import Along
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.scope import Place
from metricgen.ir import SAMPLE, Node, Op, walk


def subscript(along: Along, x: Node, tree: ast.expr, lower: Callable[[ast.expr], Node]) -> Node:
    """`along` has all the axes of `x`, in their order."""
    for axis, part in _paired(along, list(tree.elts) if isinstance(tree, ast.Tuple) else [tree]):
        bounds = (part.lower, part.upper, part.step) if isinstance(part, ast.Slice) else None
        if bounds and not any(bounds):
            continue
        if axis == SAMPLE and along.place is Place.SLOT:
            raise Mistake("a slot sees one sample at a time", "write `:` for the `sample` axis")
        if bounds:
            x = _slice(along.on(axis), x, *(lower(b) if b else nodes.NAN for b in bounds))
        else:
            x = _index(along.on(axis), x, nodes.number(lower(part)))
    return x


def _paired(along: Along, parts: list[ast.expr]) -> list[tuple[str, ast.expr]]:
    axes = along.axes
    if not axes:
        raise Mistake("this is a single number, so it takes no subscript")
    dots = [k for k, x in enumerate(parts) if isinstance(x, ast.Constant) and x.value is ...]
    if len(dots) == 1 and len(parts) <= len(axes) + 1:
        parts[dots[0] : dots[0] + 1] = [ast.Slice()] * (len(axes) + 1 - len(parts))
    elif len(parts) == 1 and axes[0] == SAMPLE and len(axes) == 2 and along.place is Place.SLOT:
        axes = axes[1:]
    if len(parts) != len(axes) or len(dots) > 1:
        hint = "write `:` for an axis that stays whole, or `...` for several"
        raise Mistake(f"this needs a subscript for each of [{', '.join(along.axes)}]", hint)
    # Slices first, as an index may bring an axis that a later subscript is meant for.
    return sorted(zip(axes, parts, strict=True), key=lambda p: not isinstance(p[1], ast.Slice))


def _slice(along: Along, x: Node, *bounds: Node) -> Node:
    bounds = tuple(map(nodes.number, bounds))
    if any(node.axes or node.op is Op.STATE for node in walk(bounds)):
        raise Mistake("the bounds of a slice depend on parameters and sizes alone")
    if any(b.op is Op.CONST and b != nodes.NAN and not b.value.is_integer() for b in bounds):
        raise Mistake("positions are whole numbers")
    if bounds[2].op is Op.CONST and bounds[2].value == 0:
        raise Mistake("the step of a slice cannot be 0")
    along.by_position()
    return along.raw(Op.SLICE, x, *bounds)


def _index(along: Along, x: Node, index: Node) -> Node:
    if index.op is not Op.CONST:
        return along.at(x, index)
    if not index.value.is_integer():
        raise Mistake("positions are whole numbers")
    # As a slice it can count from the end, and is refused if the axis is too short.
    end = nodes.const(index.value + 1) if index.value != -1 else nodes.NAN
    return along.raw(Op.PICK, _slice(along, x, index, end, nodes.NAN), nodes.ZERO)
