"""Recognises the formulas that the four layouts have fast loops for, on CPUs and on GPUs."""

from __future__ import annotations

from dataclasses import replace

from metricgen.frontend import nodes
from metricgen.ir import CLASS, SAMPLE, STEP, Layout, Metric, Node, Op, Slot, sized_by, walk
from metricgen.operators import ON_ROWS, REDUCTIONS
from metricgen.schedule.precision import rough_sum

_LEAVES = (Op.CONST, Op.IS_CHOICE, Op.NUM_CLASSES, Op.INPUT, Op.STATE)


def recognised(metric: Metric) -> Metric:
    """`metric` in the form that those loops take, or marked as having none."""
    fast = replace(metric, state=tuple(slot.rewritten(_step_sum) for slot in metric.state))
    if not _fits(fast):
        return replace(metric, has_fast_loops=False)
    return replace(fast, rough_sum=rough_sum(fast))


def _step_sum(node: Node) -> Node:
    """Those loops skip ignored steps by themselves."""
    if node.op is not Op.SUM or node.attr != STEP or node.axes != (SAMPLE,):
        return node
    (term,) = node.args
    if term.op not in (Op.WHERE, Op.INDICATOR) or term.args[0].op is not Op.PRESENT:
        return node
    label = Node(Op.INPUT, attr="label", axes=term.axes)
    every = nodes.number(nodes.apply(Op.GREATER_EQUAL, label, 0))
    return replace(node, args=(term.args[1] if term.op is Op.WHERE else every,))


def _fits(metric: Metric) -> bool:
    if metric.layout is Layout.AXES or len(metric.inputs) > 1 + bool(metric.label):
        return False
    sizes = [*(axis.size for axis in metric.axes), *(n.condition for n in metric.requirements)]
    widths = [length for slot in metric.state for length in slot.lengths]
    return (
        STEP not in {*metric.fixed_axes, *sized_by(sizes)}
        and all(_slot_fits(metric, slot) for slot in metric.state)
        and all(map(_node_fits, walk([*widths, *(n for s in metric.state for n in s.nodes)])))
    )


def _slot_fits(metric: Metric, slot: Slot) -> bool:
    declared = [axis for axis in slot.axes if axis != CLASS]
    return (
        slot.kind != "keep"
        and (slot.kind == "sum" or not slot.axes)
        and len(declared) <= 1
        and all(node.axes in ((), (SAMPLE,), (SAMPLE, CLASS)) for node in slot.nodes)
        and not (metric.layout is Layout.SEQUENCES and CLASS in slot.axes)
    )


def _node_fits(node: Node) -> bool:
    if node.op in ON_ROWS:
        inputs = [arg.attr if arg.op is Op.INPUT else None for arg in node.args]
        reads = (["pred", "label"][: len(inputs)], ["label"] * (node.op is Op.RANKS))
        by_index = all(CLASS not in arg.axes for arg in node.args[1:])
        return node.along == (CLASS,) and inputs in reads and by_index
    if node.op in REDUCTIONS:
        is_last = not any(x.op in REDUCTIONS and x.attr == STEP for x in walk(node.args))
        sums_steps = (node.op, node.attr, node.axes) == (Op.SUM, STEP, (SAMPLE,))
        return is_last and SAMPLE in node.axes and (node.attr == CLASS or sums_steps)
    if node.op in (Op.ARANGE, Op.PARAM):
        return node.axes == ((CLASS,) if node.op is Op.ARANGE else ())
    return node.is_elementwise or node.op in _LEAVES
