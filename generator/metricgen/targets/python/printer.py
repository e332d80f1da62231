"""Expressions as Python: `mx.nd` calls where they depend on the batch, and NumPy elsewhere."""

from __future__ import annotations

import keyword
from collections.abc import Sequence

from metricgen.ir import Metric, Node, Op, walk
from metricgen.targets.naming import name_subexpressions
from metricgen.targets.python import operators, text
from metricgen.targets.python.operators import ATOM, COMPARISON, SIGN, Form

# What the methods use, and the names that linters find hard to read.
_TAKEN = ("args", "batch", "state", "math", "nd", "np", "ops", "I", "O", "l")


class Printer:
    """Prints `roots`. `statements` define the variables that they use."""

    def __init__(self, metric: Metric, roots: Sequence[Node]) -> None:
        self._metric = metric
        self._on_device: set[Node] = set()
        for node in walk(roots):
            if node.op in (Op.INPUT, Op.ARANGE) or not self._on_device.isdisjoint(node.args):
                self._on_device.add(node)
        self._names: dict[Node, str] = {}
        self.statements: list[str] = []
        named = name_subexpressions(roots, (*_TAKEN, *keyword.kwlist), slots=metric.state)
        for node, name in named.items():
            self.statements.append(f"{name} = {self(node)}")
            self._names[node] = name

    def __call__(self, node: Node) -> str:
        return self._form(node).template

    def array(self, node: Node) -> str:
        """`node` as an NDArray, even if it is the same for every batch."""
        return self._array(node).template

    def _array(self, node: Node) -> Form:
        form = self._form(node)
        return form if node in self._on_device else Form(f"batch.constant({form.template})")

    def _form(self, node: Node) -> Form:
        if node in self._names:
            return Form(self._names[node])
        if node not in self._on_device:
            if not node.args:
                return self._leaf(node)
            form, args = operators.in_numpy(node), [self._form(arg) for arg in node.args]
        elif node.op is Op.INPUT:
            return Form(f"batch.{node.attr}")
        elif node.op is Op.ARANGE:
            return Form("batch.arange()")
        elif node.op is Op.INDICATOR:
            return self._form(node.args[0])
        else:
            form = operators.on_ndarrays(node)
            args = [self._array(arg) for arg in node.args]
        texts = [_operand(arg, form, position) for position, arg in enumerate(args)]
        return Form(form.template.format(*texts), form.precedence)

    def _leaf(self, node: Node) -> Form:
        if node.op is Op.CONST:
            number = text.literal(bool(node.value) if node.boolean else node.value)
            return Form(number, SIGN if number.startswith("-") else ATOM)
        if node.op is Op.IS_CHOICE:
            param = next(param for param in self._metric.params if param.name == node.attr)
            choice = text.string(param.choices[int(node.value)])
            return Form(f"args.{node.attr} == {choice}", COMPARISON)
        leaves = {
            Op.PARAM: f"args.{node.attr}",
            Op.PARAM_SIZE: f"args.{node.attr}.size",
            Op.NUM_CLASSES: "args.num_classes",
        }
        return Form(leaves[node.op])


def _operand(arg: Form, outer: Form, position: int) -> str:
    if outer.precedence == ATOM:
        return arg.template
    # Floating-point operations do not associate, so `a + (b + c)` keeps its parentheses.
    strict = position > 0 or outer.precedence in (COMPARISON, SIGN)
    fits = arg.precedence >= outer.precedence + strict
    return arg.template if fits else f"({arg.template})"
