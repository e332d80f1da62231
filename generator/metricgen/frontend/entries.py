"""Rows of labels in which single entries are missing, or have weights of their own."""

from __future__ import annotations

from dataclasses import replace

from metricgen.frontend import nodes
from metricgen.frontend.scope import Scope
from metricgen.frontend.state import declare_slots
from metricgen.ir import CLASS, SAMPLE, Layout, Metric, Node, Op, walk


def with_masked(metric: Metric, scope: Scope) -> Metric:
    """`metric` with its slots lowered once more, this time skipping and weighing entries."""
    if metric.layout is not Layout.ROWS:
        return metric
    scope = replace(scope, masks_rows=True, slots={}, lets_of={}, spent=0)
    declare_slots(scope)
    state = tuple(scope.slots.get(slot.name, slot) for slot in metric.state)
    metric = replace(metric, masked_state=state)
    return replace(metric, takes_entry_weights=_takes_entry_weights(metric))


def _takes_entry_weights(metric: Metric) -> bool:
    """Kept entries' weights stand in for their samples', which the value must not be able to tell.

    So it may only add up along `sample`, with each entry still in its place.
    """
    kept = (slot for slot in metric.masked_state if slot.kind == "keep")
    in_place = all(slot.weight == nodes.ENTRY_WEIGHT and slot.axes == (CLASS,) for slot in kept)
    values = walk(case.value for output in metric.outputs for case in output.cases)
    return metric.takes_weights and in_place and all(map(_leaves_entries_apart, values))


def _leaves_entries_apart(node: Node) -> bool:
    if nodes.WEIGHT in node.args:
        return node.op is Op.MULTIPLY and CLASS in node.axes
    return node.along[:1] != (CLASS,) or SAMPLE not in node.args[0].axes
