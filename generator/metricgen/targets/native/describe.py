"""Prepares the tables from which the core learns what each kernel reads and writes."""

from __future__ import annotations

from metricgen.ir import CLASS, Domain, Layout, Op, walk
from metricgen.targets.native import cxx, formula, selections, sweeps
from metricgen.targets.native.lowering import Kernel, stage_of


def kernel_entry(kernel: Kernel) -> dict[str, object]:
    metric = kernel.metric
    loops = _row_loops(kernel)
    counts = sweeps.counts(kernel, [slot for _, slot in kernel.stage("sample")])
    return {
        "name": kernel.name,
        "formula": formula.render(kernel).rstrip() + selections.render(kernel),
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
        "label_ranks": cxx.flag(selections.needs_all_ranks(kernel, "label")),
        "pred_ranks": cxx.flag(selections.needs_all_ranks(kernel, "pred")),
        "reads_across": cxx.flag(not kernel.ranks("label") and not kernel.ranks("pred")),
        "reductions": [loops.get(number, "nullptr") for number in range(len(kernel.columns))],
        "direct": metric.layout is Layout.VALUES and ("count_floats" if counts else "add_floats"),
        "element": loops.get(None, "nullptr"),
        "finish": bool(kernel.stage("finish")),
    }


def _row_loops(kernel: Kernel) -> dict[int | None, str]:
    """The function that makes each generated column, and for None the one that adds elements."""
    served = selections.of(kernel)
    planned = sweeps.plan(kernel, served)
    longest = max(planned, key=lambda sweep: sweep.cost, default=None)
    nodes, rough = [column.node for column in kernel.columns], kernel.metric.rough_sum
    loops: dict[int | None, str] = {
        number: f"reduce_selected<{selections.name(kernel, number)}>" for number in served
    }
    for sweep in planned:
        arguments = [kernel.name, sweep.pace, cxx.flag(sweep is longest)]
        for number in sweep.columns:
            kind = _enumerator("ColumnKind", kernel.columns[number].kind)
            arguments.append(f"Reduction<{number}, {kind}>")
        loop = f"{'sweep' if sweep.columns else 'add_elements'}<{', '.join(arguments)}>"
        if rough and sweep.columns == (nodes.index(rough),):
            top = next(node for node in walk([rough]) if node.op is Op.MAX)
            loop = f"sum_exponentials<{nodes.index(top)}, {loop}>"
        loops |= dict.fromkeys(sweep.columns or [None], loop)
    return loops


def _enumerator(enum: str, name: str) -> str:
    return f"{enum}::{cxx.enumerator(name)}"
