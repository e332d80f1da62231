"""How Python writes the operator table's spellings. `{0}`, `{1}` and `{2}` are the arguments."""

from __future__ import annotations

from typing import NamedTuple

from metricgen.ir import REDUCTIONS, STEP, Node
from metricgen.operators import is_symbol

COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(5)

_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT}


class Form(NamedTuple):
    template: str
    #: How tightly it binds. An infix form's arguments get parentheses if they bind less tightly.
    precedence: int = ATOM


def in_numpy(node: Node) -> Form:
    return _form(node.op.declared.numpy, node)


def on_ndarrays(node: Node) -> Form:
    """Arrays have three dimensions: sample, step and class."""
    if node.attr == STEP:
        return Form("batch.sum_steps({0})")  # It skips ignored steps.
    return _form(node.op.declared.python_nd, node)


def _form(spelling: str, node: Node) -> Form:
    if is_symbol(spelling):
        if len(node.args) == 1:
            return Form(f"{spelling}{{0}}", SIGN)
        return Form(f"{{0}} {spelling} {{1}}", _PRECEDENCE.get(spelling, COMPARISON))
    if "(" in spelling:
        return Form(spelling)
    arguments = [f"{{{position}}}" for position in range(len(node.args))]
    arguments += ["axis=2", "keepdims=True"] * (node.op in REDUCTIONS)
    return Form(f"{spelling}({', '.join(arguments)})")
