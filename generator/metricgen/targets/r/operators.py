"""The `ndarray` formula of a metric in R, and the operators that formulas call."""

from __future__ import annotations

from collections.abc import Iterator

from metricgen.ir import CLASS, REDUCTIONS, STEP, Metric, Node, Op, Slot
from metricgen.operators import is_symbol
from metricgen.targets.common import NOTICE
from metricgen.targets.naming import name_subexpressions, reachable
from metricgen.targets.r import syntax
from metricgen.targets.r.syntax import Call, Code, call

_NUM_CLASSES = "batch$classes"
_TAKEN = {"batch", "args", "label", "pred", *syntax.KEYWORDS}


def wrappers() -> str:
    """The R file that defines each of MXNet's operators that a formula may call."""
    names = sorted(op.declared.r_nd for op in Op if op.declared.r_nd.startswith("mx.nd."))
    lines = (f'{name} <- nd_operator("{name.removeprefix("mx.nd.")}")\n' for name in names)
    return f"# {NOTICE}\n# The operators that formulas are written in.\n\n{''.join(lines)}"


class Formula:
    """A function from a batch to the cells of its slots, less the `per_batch` ones."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._sizes = {axis.name: axis.size for axis in metric.axes}
        slots = [
            slot for slot in metric.state if slot.kind != "per_batch" and metric.has_fast_loops
        ]
        roots = [node for slot in slots for node in slot.nodes]
        roots += [self._sizes[axis] for slot in slots for axis in slot.axes if axis != CLASS]
        nodes = reachable(roots, lambda node: not node.args)
        self._inputs = sorted(node.attr for node in nodes if node.op is Op.INPUT)
        # Nodes whose value is an NDArray. The others are plain numbers.
        self._arrays: set[Node] = set()
        for node in nodes:
            along_steps = node.op is Op.SUM and node.attr == STEP
            if node.axes or along_steps or not self._arrays.isdisjoint(node.args):
                self._arrays.add(node)
        self._names = {
            node: name if syntax.is_name(name) else f"`{name}`"
            for node, name in name_subexpressions(roots, _TAKEN, slots=slots).items()
        }
        self.statements: list[tuple[str, Code]] = [(x, f"batch${x}") for x in self._inputs]
        self.statements += [(name, self._lower(node)) for node, name in self._names.items()]
        self.result = syntax.named_list((slot.name, self._slot(slot)) for slot in slots)

    def text(self, name: str) -> str:
        lines = [syntax.layout(code, 2, f"{target} <- ") for target, code in self.statements]
        lines.append(syntax.layout(self.result, 2))
        return "\n".join([f"{name} <- function(batch, args) {{", *lines, "}"])

    def functions(self) -> set[str]:
        """The functions of the runtime that it calls."""

        def heads(code: Code) -> Iterator[str]:
            if isinstance(code, Call):
                yield code.head
                for _, value in code.arguments:
                    yield from heads(value)

        found = (head for _, code in (*self.statements, ("", self.result)) for head in heads(code))
        return {head for head in found if head.startswith(("mx.nd.", "nd_", "state_"))}

    def _use(self, node: Node) -> Code:
        return self._names.get(node) or self._lower(node)

    def _lower(self, node: Node) -> Code:
        if not node.args:
            return self._leaf(node)
        arguments = [self._use(arg) for arg in node.args]
        if node.op is Op.INDICATOR:
            return arguments[0]
        if node.op is Op.ARGMAX:
            return call(node.op.declared.r_nd, "batch", *arguments)
        if node.op in REDUCTIONS:
            return self._reduce(node, arguments[0])
        return self._apply(node.op, node, arguments)

    def _apply(self, op: Op, node: Node, arguments: list[Code]) -> Code:
        if node in self._arrays:
            return call(op.declared.r_nd, *arguments)
        return _plain(op.declared.r, arguments)

    def _leaf(self, node: Node) -> Code:
        if node.op is Op.CONST:
            return syntax.logical(bool(node.value)) if node.boolean else syntax.number(node.value)
        if node.op is Op.PARAM:
            return f"args${node.attr}"
        if node.op is Op.PARAM_SIZE:
            return f"length(args${node.attr})"
        if node.op is Op.IS_CHOICE:
            param = next(param for param in self._metric.params if param.name == node.attr)
            choice = syntax.string(param.choices[int(node.value)])
            return call("identical", f"args${node.attr}", choice)
        if node.op is Op.ARANGE:
            if node.attr == STEP:
                return call("nd_arange_step", "batch")
            return call("nd_arange_class", _NUM_CLASSES)
        return {Op.NUM_CLASSES: _NUM_CLASSES, Op.INPUT: node.attr}[node.op]

    def _reduce(self, node: Node, operand: Code) -> Code:
        if node.attr == STEP:
            return call("nd_sum_steps", "batch", operand)
        if CLASS in node.args[0].axes:
            return call(node.op.declared.r_nd, operand, axis="2", keepdims="TRUE")
        if node.op is not Op.SUM:
            return operand
        return self._apply(Op.MULTIPLY, node, [operand, _NUM_CLASSES])

    def _slot(self, slot: Slot) -> Code:
        terms = [self._use(term) for term in slot.terms]
        if not slot.index and slot.axes == tuple(a for a in slot.terms[0].axes if a == CLASS):
            return call(f"state_{slot.kind}", "batch", *terms)
        given = {axis: self._use(node) for axis, node in slot.index}
        every_class = call("nd_arange_class", _NUM_CLASSES)
        sizes = (_NUM_CLASSES if a == CLASS else self._use(self._sizes[a]) for a in slot.axes)
        return call(
            "state_scatter",
            "batch",
            *terms,
            index=syntax.named_list((axis, given.get(axis, every_class)) for axis in slot.axes),
            sizes=syntax.vector(sizes),
        )


def _plain(form: str, arguments: list[Code]) -> Code:
    """An operation on plain numbers. `form` is a spelling of the operator table."""
    if is_symbol(form):
        form = f"{{}} {form} {{}}" if arguments[1:] else f"{form}{{}}"
    if "{}" not in form:
        return call(form, *arguments)
    operands = []
    for argument in arguments:
        text = syntax.flat(argument)
        bare = isinstance(argument, Call) or not any(mark in text for mark in " ^!")
        operands.append(text if bare and not text.startswith("-") else f"({text})")
    return form.format(*operands)
