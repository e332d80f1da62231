"""A metric's formula on the `ndarray` back end, as the body of a method of its class."""

from __future__ import annotations

from metricgen.frontend import nodes
from metricgen.ir import CLASS, Metric, Slot
from metricgen.schedule.writes import Write, cell_count
from metricgen.targets.ndarray import Plan, branches
from metricgen.targets.python import text
from metricgen.targets.python.printer import Printer


def batch_state(metric: Metric) -> list[str]:
    lines = []
    for flags, body in branches(metric, _body):
        lines += [f"if {' and '.join(f'args.{flag}' for flag in flags)}:"] * bool(flags)
        lines += ["    " * bool(flags) + line for line in body]
    return lines


def _body(plan: Plan) -> list[str]:
    show = Printer(plan)
    entries = {write.slot.name: _write(write, show) for write in plan.writes}
    entries = entries or {slot.name: _reduction(slot, show) for slot in plan.slots}
    comments = [f"# {line}" for line in plan.comments()]
    return [*comments, *show.statements, f"return {_mapping(entries, one_a_line=True)}"]


def _mapping(entries: dict[str, str], one_a_line: bool = False) -> str:
    items = ", ".join(f"{name!r}: {value}" for name, value in entries.items())
    return f"{{{items}{',' if one_a_line and entries else ''}}}"


def _write(write: Write, show: Printer) -> str:
    arrays = [show.array(node) for node in write.nodes]
    if write.cell:
        return text.call("ops.scatter_add", *arrays, size=show(cell_count(write.slot)))
    return text.call("ops.fields", *arrays) if arrays[1:] else arrays[0]


def _reduction(slot: Slot, show: Printer) -> str:
    index = {axis: show.array(node) for axis, node in slot.index}
    if index and CLASS in slot.axes:
        index = {CLASS: show(nodes.arange(CLASS)), **index}
    cells = _mapping(index) if index else None
    if slot.kind == "sum" and slot.terms[0] == nodes.ONE:
        return text.call("batch.count", cells=cells)
    return text.call(f"batch.{slot.kind}", *map(show.array, slot.terms), cells=cells)
