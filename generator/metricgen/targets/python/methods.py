"""A metric's formula on the `ndarray` back end, as the body of a method of its class."""

from __future__ import annotations

from metricgen.ir import CLASS, Metric, Op, Slot
from metricgen.targets.python import text
from metricgen.targets.python.printer import Printer


def _mapping(entries: dict[str, str], one_a_line: bool = False) -> str:
    items = ", ".join(f"{name!r}: {value}" for name, value in entries.items())
    return f"{{{items}{',' if one_a_line and entries else ''}}}"


def batch_state(metric: Metric) -> list[str]:
    if not metric.has_fast_loops:
        return ["raise NotImplementedError"]
    slots = [slot for slot in metric.state if slot.kind != "per_batch"]
    show = Printer(metric, [node for slot in slots for node in slot.nodes])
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
