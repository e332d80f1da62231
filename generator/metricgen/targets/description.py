"""catalogue.json, from which the core learns all about a package's metrics but their kernels.

Formulas that do not run on samples are `nodes`, which the core interprets. A node is its operator,
its name if it has one, then its arguments' positions or, for a leaf, its number.
"""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from metricgen.ir import Catalogue, Input, Layout, Metric, Node, Op, Param, walk
from metricgen.targets.common import NOTICE
from metricgen.targets.native.lowering import kernels_by_metric

FILE = "catalogue.json"

_FORMAT = 1
_FLAGS = ("accepts_indices", "accepts_two_columns", "needs_classes", "fixes_classes")


def render(catalogue: Catalogue) -> str:
    """JSON as Python writes it, with NaN and Infinity, and one line for each key of a metric."""
    kernels = kernels_by_metric(catalogue.metrics)
    numbers = list(dict.fromkeys(kernel.key for kernel in kernels.values()))
    entries = {}
    for metric in catalogue.metrics:
        kernel = kernels[metric.name]
        entries[metric.name] = _entry(metric) | {
            "kernel": numbers.index(kernel.key),
            "kernel_params": kernel.params,
        }
    head = {"notice": NOTICE, "format": _FORMAT, "package": catalogue.package}
    return _lines(head | {"fingerprint": catalogue.fingerprint, "metrics": entries}) + "\n"


def _lines(value: Any, depth: int = 0) -> str:
    if depth == 3 or not isinstance(value, dict):
        return json.dumps(value)
    margin = "\n" + "  " * depth
    entries = (f"{margin}  {json.dumps(k)}: {_lines(v, depth + 1)}" for k, v in value.items())
    return f"{{{','.join(entries)}{margin}}}"


def _entry(metric: Metric) -> dict[str, Any]:
    per_batch = {slot.name: slot.terms[0] for slot in metric.state if slot.kind == "per_batch"}
    cases = [case for output in metric.outputs for case in output.cases]
    roots = [*(axis.size for axis in metric.axes), *(n.condition for n in metric.requirements)]
    roots += [*per_batch.values(), *(case.condition for case in cases if case.condition)]
    at = {node: k for k, node in enumerate(walk([*roots, *(case.value for case in cases)]))}
    return {
        "name": metric.name,
        "class_name": metric.class_name,
        "aliases": metric.aliases,
        "display_name": metric.display_name,
        "formula": metric.fingerprint,
        "direction": metric.direction,
        "range": metric.range,
        "plot": metric.plot and dataclasses.asdict(metric.plot),
        "inputs": {given.name: _input(given) for given in metric.inputs},
        "layout": metric.layout.value,
        "reads": _reads(metric),
        **{flag: True for flag in _FLAGS if getattr(metric, flag)},
        "params": {param.name: _param(param) for param in metric.params},
        "axes": {axis.name: at[axis.size] for axis in metric.axes},
        "slots": {
            slot.name: {"kind": slot.kind, "axes": slot.axes}
            | ({"term": at[per_batch[slot.name]]} if slot.name in per_batch else {})
            for slot in metric.state
        },
        "require": [
            {
                "that": at[need.condition],
                "else": need.message,
                "needs_classes": any(n.op is Op.NUM_CLASSES for n in walk([need.condition])),
            }
            for need in metric.requirements
        ],
        "outputs": {
            output.name: [
                ({"if": at[case.condition]} if case.condition else {})
                | {"value": at[case.value], "axes": case.value.axes}
                for case in output.cases
            ]
            for output in metric.outputs
        },
        "nodes": [_node(node, at) for node in at],
    }


def _reads(metric: Metric) -> str | None:
    """What is read of a row of predictions, and so checked: all of it, or the label's element."""
    if metric.layout is Layout.VALUES or not metric.pred_readers:
        return None
    return "rows" if metric.reads_whole_rows else "label"


def _input(given: Input) -> dict[str, Any]:
    return {"kind": given.kind, "axes": given.axes, **dataclasses.asdict(given.domain)}


def _param(param: Param) -> dict[str, Any]:
    facts: dict[str, Any] = {"min": param.minimum, "max": param.maximum}
    facts |= {"choices": param.choices or None, "axes": param.axes or None}
    return {"type": param.type} | {key: fact for key, fact in facts.items() if fact is not None}


def _node(node: Node, at: dict[Node, int]) -> list[object]:
    number = [node.value] if node.op in (Op.CONST, Op.IS_CHOICE, Op.STATE) else []
    return [node.op.value, *filter(None, [node.attr]), *number, *(at[arg] for arg in node.args)]
