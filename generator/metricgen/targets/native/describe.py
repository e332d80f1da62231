"""Prepares the tables and the value functions from which the runtime learns a catalogue."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from metricgen.ir import CLASS, Domain, Layout, Metric, Node, Op, walk
from metricgen.targets.common import formula_lines, spec_name
from metricgen.targets.native import cxx, formula
from metricgen.targets.native.lowering import Kernel, stage_of


@dataclass(frozen=True)
class Block:
    """Statements that run if `condition` holds; an empty condition always does."""

    condition: str
    statements: Sequence[str]


def kernel_entry(kernel: Kernel) -> dict[str, object]:
    metric = kernel.metric
    stages = {name: bool(kernel.stage(name)) for name in ("element", "finish")}
    return {
        "name": kernel.name,
        "formula": formula.render(kernel).rstrip(),
        "layout": _enumerator("Layout", metric.layout.value),
        "label": formula.domain(metric.label.domain if metric.label else Domain()),
        "pred": formula.domain(metric.pred.domain),
        "has_label": cxx.flag(metric.label),
        "slots": [
            f"{{{_enumerator('SlotKind', slot.kind)}, {cxx.flag(CLASS in slot.axes)}, "
            f"{cxx.flag(slot.index and stage_of(slot) == 'sample')}}}"
            for slot in kernel.slots
        ],
        "columns": [
            f"{{{_enumerator('ColumnKind', column.kind)}, 0x{column.key or 0}u}}"
            for column in kernel.columns
        ],
        "checked_column": kernel.checked_column,
        "totals": len(kernel.totals),
        "reads_rows": cxx.flag(kernel.reads_rows),
        "label_ranks": cxx.flag(kernel.ranks("label")),
        "pred_ranks": cxx.flag(kernel.ranks("pred")),
        "reductions": [
            f"reduce_rows<{kernel.name}, {number}, {_enumerator('ColumnKind', column.kind)}>"
            if column.generated
            else "nullptr"
            for number, column in enumerate(kernel.columns)
        ],
        "direct": metric.layout is Layout.VALUES,
        **stages,
    }


def metric_entry(metric: Metric, kernel: Kernel, kernel_number: int) -> dict[str, object]:
    names = [param.name for param in metric.params]
    return {
        "name": metric.name,
        "comments": [cxx.comment(line) for line in (spec_name(metric), *_value_lines(metric))],
        "kernel": kernel_number,
        "param_count": len(names),
        "array_params": [n for n, param in enumerate(metric.params) if param.type == "array"],
        "kernel_params": [names.index(name) for name in kernel.params],
        "flags": ", ".join(
            cxx.flag(flag)
            for flag in (
                metric.accepts_indices,
                metric.accepts_two_columns,
                metric.needs_classes,
                metric.fixes_classes,
            )
        ),
        "requirements": _requirements(metric),
        "widths": _widths(metric),
        "outputs": [_output(metric, number) for number in range(len(metric.outputs))],
    }


def _enumerator(enum: str, name: str) -> str:
    return f"{enum}::k{name.title().replace('_', '')}"


def _value_lines(metric: Metric) -> list[str]:
    return formula_lines(metric)[-len(metric.outputs) :]


def _printer(metric: Metric, roots: Sequence[Node]) -> cxx.Printer:
    slots = [slot.name for slot in metric.state]
    names = [param.name for param in metric.params]
    arrays = [param.name for param in metric.params if param.type == "array"]

    def size(axis: str) -> str:
        if axis == CLASS:
            return "in.classes()"
        return _inline(metric, next(each.size for each in metric.axes if each.name == axis))

    def leaf(node: Node) -> str | None:
        if node.op is Op.STATE:
            return f"in.state({slots.index(node.attr)}, {int(node.value)} /* {node.attr} */)"
        if node.op is Op.ARANGE:
            return f"arange({size(node.attr)}, {cxx.dimension(node.attr)})"
        if node.op is Op.PARAM and node.axes:
            earlier = (
                f" + int64_t(p[{names.index(x)}])" for x in arrays[: arrays.index(node.attr)]
            )
            rows = size(CLASS) if CLASS in node.axes else "T(1.0)"
            cols = size(node.axes[-1]) if node.axes[-1] != CLASS else "T(1.0)"
            return f"T(p + {len(names)}{''.join(earlier)} /* {node.attr} */, {rows}, {cols})"
        return None

    return cxx.Printer(roots, names, leaf)


def _inline(metric: Metric, node: Node) -> str:
    """`node` as one expression, even if it needs variables."""
    show = _printer(metric, [node])
    if not show.statements:
        return show(node)
    return f"[&] {{ {' '.join(show.statements)} return {show(node)}; }}()"


def _requirements(metric: Metric) -> list[str]:
    lines = []
    for need in metric.requirements:
        waits = any(node.op is Op.NUM_CLASSES for node in walk([need.condition]))
        broken = f"{'reading.classes > 0 && ' * waits}!holds({_inline(metric, need.condition)})"
        lines.append(f"if ({broken}) return {cxx.string(need.message)};")
    return lines


def _widths(metric: Metric) -> list[str]:
    return [
        f"widths[{number}] = scalar({_inline(metric, axis.size)});  // {axis.name}"
        for axis in metric.axes
        for number, slot in enumerate(metric.state)
        if axis.name in slot.axes
    ]


def _output(metric: Metric, number: int) -> list[Block]:
    output = metric.outputs[number]
    blocks = []
    for case in output.cases:
        show = _printer(metric, [case.value])
        rank = len(case.value.axes)
        emit = f"in.emit({cxx.string(output.name)}, {rank}, {show(case.value)});"
        condition = f"holds({_inline(metric, case.condition)})" if case.condition else ""
        blocks.append(Block(condition, [*show.statements, emit]))
    return blocks
