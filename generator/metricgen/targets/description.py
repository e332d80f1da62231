"""catalogue.json, from which the core learns all about a package's metrics but their kernels.

Formulas are `nodes`, which the core interprets. A node is its operator, its name or axes if it has
any, then its arguments' positions or, for a leaf, its number. A program's "loop" has the number of
a compiled loop before its operands. So has a "mask", a loop that the core may skip. Of a loop
with several results, a "sum" gives that of the first, and a "result" of that sum any other.
"""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from metricgen.ir import (
    CLASS,
    Case,
    Catalogue,
    Input,
    Layout,
    Metric,
    Node,
    Op,
    Param,
    sized_by,
    walk,
)
from metricgen.memo import once
from metricgen.schedule.fusion import Loop, is_sort, program, shared_loops
from metricgen.schedule.tallies import with_shared_sorts
from metricgen.targets.common import NOTICE, summary
from metricgen.targets.cuda import general
from metricgen.targets.native.lowering import kernels_by_metric

FILE = "catalogue.json"

_FORMAT = 1
_FLAGS = ("accepts_indices", "accepts_two_columns", "needs_classes", "fixes_classes")


@once
def render(catalogue: Catalogue) -> str:
    """JSON as Python writes it, with NaN and Infinity, and one line for each key of a metric."""
    kernels = kernels_by_metric(catalogue.metrics)
    numbers = list(dict.fromkeys(kernel.key for kernel in kernels.values()))
    entries: dict[str, dict[str, Any]] = {}
    loops = {loop: k for k, loop in enumerate(shared_loops(catalogue.forms))}
    sources = {key: k for k, key in enumerate(general.distinct(catalogue))}
    for metric in catalogue.metrics:
        for form in metric.forms:
            entry = _entry(form, metric)
            if form.has_fast_loops:
                kernel = kernels[form.title]
                entry |= {"kernel": numbers.index(kernel.key), "kernel_params": kernel.params}
            else:
                entry["program"] = _program(form, loops)
            if form.masked:
                entry["masked"] = _program(form.masked, loops)
            entry["cuda"] = general.entry(form, len(numbers) + sources[general.key(form)])
            plain = entries.setdefault(metric.name, entry)
            if form.flags:
                plain.setdefault("variants", {})[" ".join(form.flags)] = _changes(plain, entry)
    head = {"notice": NOTICE, "format": _FORMAT, "package": catalogue.package}
    return _lines(head | {"fingerprint": catalogue.fingerprint, "metrics": entries}) + "\n"


def _changes(plain: dict[str, Any], variant: dict[str, Any]) -> dict[str, Any]:
    """The keys in which they differ. The core fills in the others."""
    keys = (key for key in plain | variant if key != "variants")
    return {
        k: variant.get(k) for k in keys if json.dumps(variant.get(k)) != json.dumps(plain.get(k))
    }


def _lines(value: Any, depth: int = 0) -> str:
    if depth == 3 or not isinstance(value, dict):
        return json.dumps(value)
    margin = "\n" + "  " * depth
    entries = (f"{margin}  {json.dumps(k)}: {_lines(v, depth + 1)}" for k, v in value.items())
    return f"{{{','.join(entries)}{margin}}}"


def _entry(metric: Metric, plain: Metric) -> dict[str, Any]:
    """`metric` is `plain` or a variant of it."""
    flags = {flag: getattr(metric, flag) for flag in _FLAGS}
    flags["accepts_two_columns"] |= plain.accepts_two_columns
    flags["takes_max_kept"] = "max_kept" in plain.options
    for name in ("multioutput", "samplewise", "time_major"):
        flags[f"takes_{name}"] = name in plain.options
    flags["sized_by_data"] = bool(metric.data_axes)
    flags["refuses_weights"] = not metric.takes_weights
    flags["relates_samples"] = _relates_samples(metric)
    flags["accepts_vectors"] = plain.accepts_vectors
    flags["takes_entry_weights"] = metric.takes_entry_weights
    flags["gives_way"] = metric.gives_way
    flags["hidden"] = metric.hidden
    cut = {s.name: s.lengths for s in metric.state if any(n.op is Op.LENGTH for n in s.lengths)}
    per_batch = {slot.name: slot.terms[0] for slot in metric.state if slot.kind == "per_batch"}
    cases = [case for output in metric.outputs for case in output.cases]
    cases += [case for caution in metric.cautions for case in caution.cases]
    roots = [*(axis.size for axis in metric.axes), *(n.condition for n in metric.requirements)]
    roots += [*per_batch.values(), *(case.condition for case in cases if case.condition)]
    roots += [length for lengths in cut.values() for length in lengths]
    roots += [metric.variance] if metric.variance else []
    scheduled = {root: with_shared_sorts(root) for root in (*roots, *(c.value for c in cases))}
    steps = {node: k for k, node in enumerate(walk(scheduled.values()))}
    at = {root: steps[node] for root, node in scheduled.items()}
    warnings = [
        {"say": each.message, "when": _cases(metric, each.cases, at)} for each in metric.cautions
    ]
    return {
        "name": metric.name,
        "class_name": metric.class_name,
        "aliases": metric.aliases,
        "display_name": metric.display_name,
        "summary": summary(plain),
        "formula": metric.fingerprint,
        "direction": metric.direction,
        "range": metric.range,
        "plot": metric.plot and dataclasses.asdict(metric.plot),
        "inputs": {given.name: _input(given) for given in metric.inputs},
        "layout": metric.layout.value,
        "reads": _reads(metric),
        **{flag: True for flag, is_set in flags.items() if is_set},
        **({"takes_classes": _use_of_classes(plain)} if "classes" in plain.options else {}),
        "order": metric.order,
        "fixed_axes": metric.fixed_axes,
        "params": {param.name: _param(param) for param in metric.params},
        "axes": {axis.name: at[axis.size] for axis in metric.axes},
        "slots": {
            slot.name: {"kind": slot.kind, "axes": slot.axes}
            | ({"term": at[per_batch[slot.name]]} if slot.name in per_batch else {})
            | ({"lengths": [at[node] for node in cut[slot.name]]} if slot.name in cut else {})
            for slot in metric.state
        },
        "require": [
            {
                "that": at[need.condition],
                "else": need.message,
                "needs": metric.ordered(sized_by([need.condition])),
            }
            for need in metric.requirements
        ],
        "outputs": {output.name: _cases(metric, output.cases, at) for output in metric.outputs},
        **({"warn": warnings} if warnings else {}),
        **({"variance": at[metric.variance]} if metric.variance else {}),
        **({"single_row": dict(metric.single_row)} if metric.single_row else {}),
        "nodes": [_node(node, steps) for node in steps],
    }


def _cases(metric: Metric, cases: tuple[Case, ...], at: dict[Node, int]) -> list[dict[str, Any]]:
    of_classes = _class_axes(metric) if "classes" in metric.options else set()
    return [
        ({"if": at[case.condition]} if case.condition else {})
        | {"value": at[case.value], "axes": metric.ordered(case.value.axes)}
        | _class_dimensions(metric.ordered(case.value.axes), of_classes)
        for case in cases
    ]


def _use_of_classes(metric: Metric) -> str:
    """Whether `classes` are the label's values, or only the names of its columns."""
    label = metric.inputs[0]
    return "columns" if label.kind == "binary" and CLASS in label.axes else "values"


def _class_axes(metric: Metric) -> set[str]:
    """The axes with an entry for each class, in their order."""
    found = {CLASS, *(axis.name for axis in metric.axes if axis.size.op is Op.NUM_CLASSES)}
    values = (case.value for output in metric.outputs for case in output.cases)
    for node in walk([*values, *(term for slot in metric.state for term in slot.terms)]):
        if node.op in (Op.ORDER, Op.FLIP, Op.SLICE):
            found -= set(node.along)
    return found


def _class_dimensions(axes: tuple[str, ...], of_classes: set[str]) -> dict[str, list[int]]:
    found = [k for k, axis in enumerate(axes) if axis in of_classes]
    return {"classes": found} if found else {}


def _program(metric: Metric, loops: dict[Loop, int]) -> dict[str, Any]:
    plan = program(metric)
    at = {node: k for k, node in enumerate(plan.steps)}

    def step(node: Node) -> list[object]:
        operands = [at[operand] for operand in plan.operands(node)]
        if loop := plan.loops.get(node):
            return ["mask" if loop.only_masks else "loop", loops[loop], *operands]
        if node in plan.further_sums:
            return ["result", plan.further_sums[node][1], *operands]
        return ["sort", *node.along, *operands] if is_sort(node) else _node(node, at)

    writes = {
        write.slot.name: {"parts": [at[part] for part in write.parts]}
        | ({"cell": at[write.cell]} if write.cell else {})
        for write in plan.writes
    }
    return {
        "batch_axes": metric.batch_axes,
        "writes": [writes.get(slot.name, {}) for slot in metric.state],
        "slices": [k for node, k in at.items() if node.op is Op.SLICE],
        "any_layout": plan.takes_any_layout,
        "nodes": [step(node) for node in plan.steps],
    }


def _relates_samples(metric: Metric) -> bool:
    """Whether it measures samples against one another, which pooling several columns distorts."""
    values = walk(case.value for output in metric.outputs for case in output.cases)
    ranks = any(node.op in (Op.AVERAGE_RANKS, Op.CONCORDANCE) for node in values)
    return ranks or any(slot.kind == "moments" for slot in metric.state)


def _reads(metric: Metric) -> str | None:
    """What is read of a row of predictions, and so checked: all of it, or the label's element."""
    if metric.layout is Layout.VALUES or not metric.pred_readers:
        return None
    return "rows" if metric.reads_whole_rows else "label"


def _input(given: Input) -> dict[str, Any]:
    facts = {"kind": given.kind, "axes": given.axes, "predicted": given.is_predicted}
    return facts | dataclasses.asdict(given.domain)


def _param(param: Param) -> dict[str, Any]:
    facts: dict[str, Any] = {"min": param.minimum, "max": param.maximum}
    facts |= {"choices": param.choices or None, "axes": param.axes or None}
    facts["selects"] = param.selects or None
    return {"type": param.type} | {key: fact for key, fact in facts.items() if fact is not None}


def _node(node: Node, at: dict[Node, int]) -> list[object]:
    number = [node.value] if node.op in (Op.CONST, Op.IS_CHOICE, Op.STATE) else []
    return [
        node.op.value,
        *(node.along or node.attr.split()),
        *number,
        *(at[arg] for arg in node.args),
    ]
