"""Prints a kernel as a struct of formulas, which the CPU's and the GPU's loops both instantiate.

Each formula is `template <class T, ...> static ... name(const In& in, const double* p, ...)`,
where `p` holds `Kernel.params`:

- `term(Index<k>, in, p)` is what the generated column k reduces along the class axis;
- `element(in, p, out)`, `sample(in, p, out)` and `finish(in, p, out)` write slots;
- `step(in, p, out)` gives the terms of each sequence's totals as `out.sum(k, x)`.

`in` has `label()`, `pred()`, `column(k)`, `total(k)` and `classes()`; along a row also
`position()`, `label_at()`, `pred_at()`, `label_rank()` and `pred_rank()`; in `finish`,
`state(slot, field)`. `out` has `sum(slot, x)`, `max(slot, x)`, `min(slot, x)`,
`moments(slot, x, y)` and `bin(slot, cell, x)`, and applies the weights. In `element`, `sum` goes to
the class's cell. `cell_index(x, size)` floors x and clips it to the axis, and takes NaN to 0.
`product(a, b)` and `product(x)`, a square, are terms that may be multiplied and added at once, and
`one()` is that of a count.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from metricgen.ir import CLASS, MOMENT_FIELDS, Domain, Node, Op, Slot
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.native import cxx
from metricgen.targets.native.lowering import Kernel, is_column, is_total, stage_of


@dataclass(frozen=True)
class _Term:
    column: int
    statements: Sequence[str]
    result: str


def render(kernel: Kernel, param_type: str = "double") -> str:
    """The struct `kernel.name`. It needs MXM_FN, Index, kInf, kNaN and the operators of `cxx`."""
    metric = kernel.metric
    stages = {name: _stage(kernel, name) for name in ("element", "sample", "finish")}
    stages["step"] = _step(kernel)
    terms = []
    for number, column in enumerate(kernel.columns):
        if column.generated and column.node:
            show = _printer(kernel, column.node.args)
            terms.append(
                _Term(number, show.statements, _term(column.node.args[0], column.kind, show))
            )
    written = [slot for _, slot in kernel.stage("sample")]
    return cxx.fit(
        environment("native")
        .get_template("formula.h.j2")
        .render(
            kernel=kernel,
            comments=[
                *cxx.comment_lines(f"{metric.title}, from {spec_name(metric)}:"),
                *(part for line in formula_lines(metric) for part in cxx.comment_lines(line, "  ")),
            ],
            binned=cxx.flag(any(slot.index for slot in written)),
            bins_elements=cxx.flag(any(slot.index for _, slot in kernel.stage("element"))),
            moments=cxx.flag(any(slot.kind == "moments" for slot in written)),
            param_type=param_type,
            terms=terms,
            stages=stages,
        )
    )


def _term(term: Node, kind: str, show: cxx.Printer) -> str:
    if kind == "sum" and term.op in (Op.MULTIPLY, Op.SQUARE) and not show.has_named(term):
        return f"product({', '.join(map(show, term.args))})"
    return show(term)


def domain(bounds: Domain) -> str:
    """An initialiser of the runtime's `Domain`."""
    limits = f"{cxx.number(bounds.low)}, {cxx.number(bounds.high)}"
    flags = f"{cxx.flag(bounds.low_open)}, {cxx.flag(bounds.whole)}"
    return f"{{{limits}, {flags}, {cxx.string(bounds.text)}}}"


def _printer(kernel: Kernel, roots: Sequence[Node]) -> cxx.Printer:
    return cxx.Printer(roots, kernel.params, leaves(kernel), kernel.slots)


def leaves(kernel: Kernel) -> Callable[[Node], str | None]:
    """Spells what a formula reads from `in`."""
    columns = [column.node for column in kernel.columns]
    slots = [slot.name for slot in kernel.slots]

    def leaf(node: Node) -> str | None:
        if is_column(node):
            return f"in.column({columns.index(node)})"
        if is_total(node):
            return f"in.total({kernel.totals.index(node)})"
        if node.op is Op.INPUT:
            return f"in.{node.attr}_at()" if CLASS in node.axes else f"in.{node.attr}()"
        if node.op is Op.RANKS:
            return f"in.{node.args[0].attr}_rank()"
        if node.op is Op.STATE:
            slot, field = slots.index(node.attr), int(node.value)
            part = f".{MOMENT_FIELDS[field]}" * (kernel.slots[slot].kind == "moments")
            return f"in.state({slot}, {field} /* {node.attr}{part} */)"
        return "in.position()" if node.op is Op.ARANGE else None

    return leaf


def _stage(kernel: Kernel, name: str) -> list[str]:
    slots = kernel.stage(name)
    show = _printer(kernel, [node for _, slot in slots for node in kernel.slot_nodes(slot)])
    writes = []
    for number, slot in slots:
        call = slot.kind.replace("per_batch", "sum")
        arguments = [_term(x, "bin" if slot.index else slot.kind, show) for x in slot.terms]
        if name == "sample" and not slot.index and (call, arguments) == ("sum", ["T(1.0)"]):
            arguments = ["one()"]
        if slot.index:
            call, arguments = "bin", [_cell(kernel, slot, show), *arguments]
        writes.append(f"out.{call}({number}, {', '.join(arguments)});  // {slot.name}")
    return [*show.statements, *writes]


def _cell(kernel: Kernel, slot: Slot, show: cxx.Printer) -> str:
    """Where a sample goes in the slot's row-major cells."""
    index = {axis: show(node) for axis, node in slot.index}
    if stage_of(slot) == "element":
        index[CLASS] = "in.position()"
    row = f"cell_index({index[CLASS]}, in.classes())" if CLASS in index else ""
    width = kernel.width(slot)
    if width is None:
        return row
    column = f"cell_index({index[slot.axes[-1]]}, {show(width)})"
    return f"{row} * {show.operand(width)} + {column}" if row else column


def _step(kernel: Kernel) -> list[str]:
    terms = [total.args[0] for total in kernel.totals]
    show = _printer(kernel, terms)
    return [*show.statements, *(f"out.sum({k}, {show(term)});" for k, term in enumerate(terms))]
