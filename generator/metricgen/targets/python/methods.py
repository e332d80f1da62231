"""A metric's formula on the `ndarray` back end, as the body of a method of its class."""

from __future__ import annotations

from collections.abc import Iterator

from metricgen.frontend import nodes
from metricgen.ir import CLASS, Metric, Slot
from metricgen.schedule.writes import Write, cell_count
from metricgen.targets.ndarray import Fork, Plan, branches
from metricgen.targets.python import text
from metricgen.targets.python.printer import Printer


def batch_state(metric: Metric) -> list[str]:
    return list(_lines(branches(metric, _body)))


def _lines(statements: list[str | Fork[str]], is_last: bool = True) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, str):
            yield statement
            continue
        param, returns = statement.param, is_last and statement is statements[-1]
        yield f"if args.{param.name}{f' == {param.selecting!r}' * bool(param.choices)}:"
        yield from (f"    {line}" for line in _lines(statement.chosen, returns))
        rest = list(_lines(statement.otherwise, returns))
        yield from rest if returns or not rest else ["else:", *(f"    {line}" for line in rest)]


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
