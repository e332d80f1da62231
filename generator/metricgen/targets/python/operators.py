"""How Python writes the operator table's spellings. `{0}`, `{1}` and `{2}` are the arguments."""

from __future__ import annotations

from typing import NamedTuple

from metricgen.ir import REDUCTIONS, Node, Op
from metricgen.operators import is_symbol
from metricgen.targets.ndarray import Plan, bounds

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)

_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}


class Form(NamedTuple):
    template: str
    #: How tightly it binds. An infix form's arguments get parentheses if they bind less tightly.
    precedence: int = ATOM


def in_numpy(node: Node) -> Form:
    return _form(node.op.declared.numpy, node)


def on_ndarrays(node: Node, plan: Plan) -> Form:
    declared = node.op.declared
    if node.is_elementwise:
        return _form(declared.python_nd, node)
    if plan.sums_steps(node):
        return Form("batch.sum_steps({0})")
    arguments = [f"{{{position}}}" for position in range(len(node.args))]
    if node.op is Op.SLICE:
        arguments[1:] = (f"{name}={{{node.args.index(x)}}}" for name, x in bounds(node).items())
    first, *second = plan.dimensions(node)
    arguments.append(f"axis={(first, *second) if second else first}")
    arguments += ["keepdims=True"] * (node.op in REDUCTIONS)
    if declared.on_host:
        return Form(f"ops.on_host({declared.name!r}, {', '.join(arguments)})")
    return Form(f"{declared.python_nd}({', '.join(arguments)})")


def _form(spelling: str, node: Node) -> Form:
    if is_symbol(spelling):
        if len(node.args) == 1:
            return Form(f"{spelling}{{0}}", SIGN)
        return Form(f"{{0}} {spelling} {{1}}", _PRECEDENCE.get(spelling, COMPARISON))
    if "(" in spelling:
        return Form(spelling)
    arguments = [f"{{{position}}}" for position in range(len(node.args))]
    return Form(f"{spelling}({', '.join(arguments)})")
