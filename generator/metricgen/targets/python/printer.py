"""Expressions as Python: `mx.nd` calls where they depend on the batch, and NumPy elsewhere."""

from __future__ import annotations

import keyword

from metricgen.ir import INPUT_NAMES, Node, Op
from metricgen.targets.ndarray import Plan
from metricgen.targets.python import operators, text
from metricgen.targets.python.operators import ATOM, COMPARISON, SIGN, Form

# What the methods use, and the names that linters find hard to read.
_TAKEN = ("args", "batch", "state", "math", "nd", "np", "ops", "I", "O", "l")


class Printer:
    """Prints the nodes of `plan`. `statements` define the variables that they use."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._names: dict[Node, str] = {}
        self.statements: list[str] = []
        for node, name in plan.names((*_TAKEN, *keyword.kwlist), "batch.pred").items():
            self.statements.append(f"{name} = {self(node)}")
            self._names[node] = name

    def __call__(self, node: Node) -> str:
        return self._form(node).template

    def array(self, node: Node) -> str:
        """`node` as an NDArray, even if it is the same for every batch."""
        return self._array(node).template

    def _array(self, node: Node) -> Form:
        form = self._form(node)
        return form if node in self._plan.arrays else Form(f"batch.constant({form.template})")

    def _form(self, node: Node) -> Form:
        if node in self._names:
            return Form(self._names[node])
        if not node.args:
            return Form(self._array_leaf(node)) if node.axes else self._leaf(node)
        if node.is_elementwise and node not in self._plan.arrays:
            form, args = operators.in_numpy(node), [self._form(arg) for arg in node.args]
        elif node.op is Op.INDICATOR:
            return self._form(node.args[0])
        else:
            form = operators.on_ndarrays(node, self._plan)
            args = list(map(self._form if node.op is Op.SLICE else self._array, node.args))
        texts = [_operand(arg, form, position) for position, arg in enumerate(args)]
        return Form(form.template.format(*texts), form.precedence)

    def _array_leaf(self, node: Node) -> str:
        if node.op is Op.INPUT and node.attr not in INPUT_NAMES:
            return f"batch.inputs[{node.attr!r}]"
        if node.op is Op.ARANGE:
            return f"batch.arange({node.attr!r}, axis={self._plan.axes.index(node.attr)})"
        if node.op is Op.PARAM:
            return f"batch.constant(args.{node.attr}, axes={self._plan.dimensions(node)})"
        return f"batch.{node.attr or node.op.value}"

    def _leaf(self, node: Node) -> Form:
        if node.op is Op.CONST:
            number = text.literal(bool(node.value) if node.boolean else node.value)
            return Form(number, SIGN if number.startswith("-") else ATOM)
        if node.op is Op.IS_CHOICE:
            param = next(param for param in self._plan.metric.params if param.name == node.attr)
            choice = text.string(param.choices[int(node.value)])
            return Form(f"args.{node.attr} == {choice}", COMPARISON)
        leaves = {
            Op.PARAM: f"args.{node.attr}",
            Op.PARAM_SIZE: f"np.float64(args.{node.attr}.size)",
            Op.SIZE: f"batch.sizes[{node.attr!r}]",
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
