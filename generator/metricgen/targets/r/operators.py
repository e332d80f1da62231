"""The `ndarray` formula of a metric in R, and the operators that formulas call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from metricgen.frontend import nodes
from metricgen.ir import CLASS, INPUT_NAMES, REDUCTIONS, Metric, Node, Op, Slot, walk
from metricgen.operators import is_symbol
from metricgen.schedule.writes import Write, cell_count
from metricgen.targets.common import NOTICE
from metricgen.targets.ndarray import Fork, Plan, bounds, branches
from metricgen.targets.r import syntax
from metricgen.targets.r.syntax import Call, Code, call

_TAKEN = {"batch", "args", "label", "pred", *syntax.KEYWORDS}
#: Code, after what stands before it on its line.
_Statement = tuple[str, Code]


def wrappers() -> str:
    """The R file that defines each of MXNet's operators that a formula may call."""
    names = sorted(op.declared.r_nd for op in Op if op.declared.r_nd.startswith("mx.nd."))
    lines = (f'{name} <- nd_operator("{name.removeprefix("mx.nd.")}")\n' for name in names)
    return f"# {NOTICE}\n# The operators that formulas are written in.\n\n{''.join(lines)}"


class Formula:
    """A function from a batch to the cells of its slots, less the `per_batch` ones."""

    def __init__(self, metric: Metric) -> None:
        self._statements = branches(metric, lambda plan: _Printer(plan).statements())

    def text(self, name: str) -> str:
        return "\n".join([f"{name} <- function(batch, args) {{", *_lines(self._statements, 2), "}"])

    def functions(self) -> set[str]:
        """The functions of the runtime that it calls."""

        def heads(parts: Iterable[_Statement | Fork[_Statement]]) -> Iterator[str]:
            for part in parts:
                if isinstance(part, Fork):
                    yield from heads([*part.chosen, *part.otherwise])
                elif isinstance(part[1], Call):
                    yield part[1].head
                    yield from heads(part[1].arguments)

        found = heads(self._statements)
        return {head for head in found if head.startswith(("mx.nd.", "nd_", "state_"))}


def _lines(statements: list[_Statement | Fork[_Statement]], indent: int) -> Iterator[str]:
    margin = " " * indent
    for statement in statements:
        if not isinstance(statement, Fork):
            yield syntax.layout(statement[1], indent, statement[0])
            continue
        param = statement.param
        test = f' == "{param.selecting}"' * bool(param.choices)
        yield f"{margin}if (args${param.name}{test}) {{"
        yield from _lines(statement.chosen, indent + 2)
        yield from [f"{margin}}} else {{"] * bool(statement.otherwise)
        yield from _lines(statement.otherwise, indent + 2)
        yield f"{margin}}}"


class _Printer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._names = {
            node: name if syntax.is_name(name) else f"`{name}`"
            for node, name in plan.names(_TAKEN, "pred").items()
        }

    def statements(self) -> list[_Statement]:
        plan = self._plan
        read = {node.attr for node in walk(plan.roots) if node.op is Op.INPUT}
        cells = [(write.slot.name, self._write(write)) for write in plan.writes]
        return [
            *(("# ", line) for line in plan.comments()),
            *((f"{name} <- ", f"batch${name}") for name in INPUT_NAMES if name in read),
            *((f"{name} <- ", self._lower(node)) for node, name in self._names.items()),
            ("", syntax.named_list(cells or [(s.name, self._slot(s)) for s in plan.slots])),
        ]

    def _use(self, node: Node) -> Code:
        return self._names.get(node) or self._lower(node)

    def _array(self, node: Node) -> Code:
        code = self._use(node)
        return code if node in self._plan.arrays else call("nd_array", code)

    def _lower(self, node: Node) -> Code:
        if not node.args:
            return self._leaf(node)
        declared, arguments = node.op.declared, [self._use(arg) for arg in node.args]
        if node.op is Op.INDICATOR:
            return arguments[0]
        if node.is_elementwise:
            is_array = node in self._plan.arrays
            return call(declared.r_nd, *arguments) if is_array else _plain(declared.r, arguments)
        if self._plan.sums_steps(node):
            return call("nd_sum_steps", "batch", *arguments)
        options = {"axis": self._dimensions(node)}
        if declared.on_host:
            return call("nd_on_host", syntax.quote(declared.name), *arguments, **options)
        if node.op is Op.SLICE:
            arguments = arguments[:1]
            options = {name: self._use(bound) for name, bound in bounds(node).items()} | options
        options |= {"keepdims": "TRUE"} if node.op in REDUCTIONS else {}
        return call(declared.r_nd, *["batch"] * (node.op is Op.ARGMAX), *arguments, **options)

    def _dimensions(self, node: Node) -> Code:
        return syntax.vector(map(str, self._plan.dimensions(node)))

    def _leaf(self, node: Node) -> Code:
        size = f"batch$sizes[[{syntax.quote(node.attr)}]]"
        size = "batch$classes" if node.op is Op.NUM_CLASSES or node.attr == CLASS else size
        if node.op is Op.CONST:
            return syntax.logical(bool(node.value)) if node.boolean else syntax.number(node.value)
        if node.op is Op.IS_CHOICE:
            param = next(param for param in self._plan.metric.params if param.name == node.attr)
            choice = syntax.string(param.choices[int(node.value)])
            return call("identical", f"args${node.attr}", choice)
        if node.op is Op.ARANGE:
            return call("nd_arange", size, axis=str(self._plan.axes.index(node.attr)))
        if node.op is Op.PARAM and node.axes:
            return call("nd_parameter", f"args${node.attr}", axes=self._dimensions(node))
        leaves = {
            Op.PARAM: f"args${node.attr}",
            Op.PARAM_SIZE: f"length(args${node.attr})",
            Op.NUM_CLASSES: size,
            Op.SIZE: size,
            Op.INPUT: node.attr if node.attr in INPUT_NAMES else f"batch$inputs${node.attr}",
        }
        return leaves.get(node.op, f"batch${node.op.value}")

    def _write(self, write: Write) -> Code:
        arrays = [self._array(node) for node in write.nodes]
        if write.cell:
            return call("nd_scatter_add", *arrays, size=self._use(cell_count(write.slot)))
        return call("nd_fields", *arrays) if arrays[1:] else arrays[0]

    def _slot(self, slot: Slot) -> Code:
        terms = [self._use(term) for term in slot.terms]
        if not slot.index:
            return call(f"state_{slot.kind}", "batch", *terms)
        given = {CLASS: nodes.arange(CLASS), **dict(slot.index)}
        return call(
            "state_scatter",
            "batch",
            *terms,
            index=syntax.named_list((axis, self._use(given[axis])) for axis in slot.axes),
            sizes=syntax.vector(map(self._use, slot.lengths)),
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
