"""Prepares the tables from which the core learns what each kernel reads and writes."""

from __future__ import annotations

from metricgen.ir import CLASS, Domain, Layout
from metricgen.targets.native import cxx, formula
from metricgen.targets.native.lowering import Kernel, stage_of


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


def _enumerator(enum: str, name: str) -> str:
    return f"{enum}::k{name.title().replace('_', '')}"
