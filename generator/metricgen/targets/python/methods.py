"""The formulas of a metric as the static methods of its class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from metricgen.ir import CLASS, Metric, Node, Op, Output, Slot, walk
from metricgen.targets.python import text
from metricgen.targets.python.printer import Printer


@dataclass(frozen=True)
class Method:
    signature: str
    lines: Sequence[str]


def methods(metric: Metric) -> Iterator[Method]:
    yield Method("_batch_state(batch: Batch, args: Args) -> dict[str, Any]", _batch_state(metric))
    per_batch = {slot.name: slot.terms[0] for slot in metric.state if slot.kind == "per_batch"}
    if per_batch:
        signature = "_per_batch(state: State, args: Args) -> dict[str, Any]"
        yield Method(signature, _by_name(metric, per_batch))
    if metric.axes:
        sizes = {axis.name: axis.size for axis in metric.axes}
        yield Method("_axis_sizes(args: Args) -> dict[str, Any]", _by_name(metric, sizes))
    if metric.requirements:
        yield Method(
            "_requirements(args: Args) -> Iterator[tuple[Any, str]]", _requirements(metric)
        )
    yield Method("_value(state: State, args: Args) -> Any", _value(metric))


def _mapping(entries: dict[str, str], one_a_line: bool = False) -> str:
    items = ", ".join(f"{name!r}: {value}" for name, value in entries.items())
    return f"{{{items}{',' if one_a_line and entries else ''}}}"


def _by_name(metric: Metric, nodes: dict[str, Node]) -> list[str]:
    show = Printer(metric, list(nodes.values()))
    return [*show.statements, f"return {_mapping({k: show(v) for k, v in nodes.items()})}"]


def _batch_state(metric: Metric) -> list[str]:
    slots = [slot for slot in metric.state if slot.kind != "per_batch"]
    show = Printer(metric, [node for slot in slots for node in slot.nodes], in_batch=True)
    entries = {slot.name: _reduction(slot, show) for slot in slots}
    return [*show.statements, f"return {_mapping(entries, one_a_line=True)}"]


def _reduction(slot: Slot, show: Printer) -> str:
    index = {axis: show.array(node) for axis, node in slot.index}
    if index and CLASS in slot.axes:
        index = {CLASS: "batch.arange()", **index}
    cells = _mapping(index) if index else None
    term = slot.terms[0]
    if slot.kind == "sum" and term.op is Op.CONST and term.value == 1:
        return text.call("batch.count", cells=cells)
    return text.call(f"batch.{slot.kind}", *map(show.array, slot.terms), cells=cells)


def _requirements(metric: Metric) -> list[str]:
    show = Printer(metric, [need.condition for need in metric.requirements])
    lines = list(show.statements)
    for need in metric.requirements:
        waits = any(node.op is Op.NUM_CLASSES for node in walk([need.condition]))
        lines += ["if args.num_classes:"] if waits else []
        check = f"yield ({show(need.condition)}, {text.string(need.message)})"
        lines.append(f"{'    ' if waits else ''}{check}")
    return lines


def _value(metric: Metric) -> list[str]:
    cases = [case for output in metric.outputs for case in output.cases]
    roots = [node for case in cases for node in (case.condition, case.value) if node is not None]
    show = Printer(metric, roots)
    lines = list(show.statements)
    if metric.outputs[0].name:
        entries = {output.name: _conditional(output, show) for output in metric.outputs}
        return [*lines, f"return {_mapping(entries, one_a_line=True)}"]
    for case in cases:
        if case.condition is not None:
            lines.append(f"if {show(case.condition)}:")
        lines.append(f"{'    ' if case.condition else ''}return {_result(case.value, show)}")
    return lines


def _conditional(output: Output, show: Printer) -> str:
    return " else ".join(
        _result(case.value, show) + (f" if {show(case.condition)}" if case.condition else "")
        for case in output.cases
    )


def _result(node: Node, show: Printer) -> str:
    """`node` with one dimension for each of its axes."""
    if len(node.axes) == 1:
        return f"np.ravel({show(node)})"
    has_dimensions = not node.axes and any(each.axes for each in walk([node]))
    return f"np.squeeze({show(node)})" if has_dimensions else show(node)
