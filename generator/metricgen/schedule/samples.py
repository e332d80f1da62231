"""A metric's work for one sample at a time, as the GPU's general kernel does it.

It suits every form and every batch. Each slot gets entries and their cells, as samples that are
scored at once meet only there.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

from metricgen.frontend import nodes
from metricgen.frontend.nodes import ONE, apply
from metricgen.ir import REDUCTIONS, SAMPLE, STEP, Input, Layout, Metric, Node, Op, canonical, walk
from metricgen.memo import once
from metricgen.schedule.heads import shortened, with_rule
from metricgen.schedule.writes import Write, scattered

#: The most arrays that an operator stores, each as large as all its arguments and its result.
_COPIES = {
    **dict.fromkeys((Op.CUMSUM, Op.CUMMAX), 1),
    **dict.fromkeys((Op.ORDER, Op.RANKS, Op.TIE_MEANS, Op.BEST), 3),
    **dict.fromkeys((Op.AVERAGE_RANKS, Op.QUANTILE, Op.EDIT_DISTANCE), 7),
}
#: These store their result alone.
_FOLDS = (*REDUCTIONS, Op.ARGMAX, Op.RANK, Op.CONCORDANCE)


@dataclass(frozen=True)
class Check:
    input: Input
    #: 0 where all the labels that an entry goes with are missing.
    is_read: Node
    #: Whether only the label's entry of a row is read.
    is_picked: bool


@dataclass(frozen=True)
class Samples:
    metric: Metric
    checks: tuple[Check, ...]
    writes: tuple[Write, ...]

    @cached_property
    def roots(self) -> tuple[Node, ...]:
        checked = (check.is_read for check in self.checks)
        return (*checked, *(node for write in self.writes for node in write.nodes))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(walk(self.roots))

    @cached_property
    def steps(self) -> tuple[Node, ...]:
        """The nodes that become arrays. The others are parts of formulas on elements."""
        found = set(self.roots)
        for node in self.nodes:
            if not node.is_elementwise:
                found.update(node.args, [node] if node.args or own_axes(node) else [])
            elif own_axes(node):
                # What is the same for all entries is worked out once.
                found.update(arg for arg in node.args if arg.args and not own_axes(arg))
        return tuple(node for node in self.nodes if node in found)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """Those of its arrays, then any others whose sizes it needs."""
        used = (axis for node in self.nodes for axis in (*node.axes, *node.along))
        ordered = self.metric.ordered([SAMPLE, *self.metric.input_axes, *used])
        return tuple(dict.fromkeys([*ordered, *(x.attr for x in self.nodes if x.op is Op.SIZE)]))

    @cached_property
    def room(self) -> list[tuple[int, list[int]]]:
        """A bound on the numbers that a sample stores: a sum of so many times these axes' sizes."""
        spans: dict[tuple[Node, str], Counter[str]] = {}
        terms = Counter[tuple[int, ...]]()
        for node in self.nodes:
            own: dict[str, Counter[str]] = {}
            for arg in node.args:
                for axis in own_axes(arg):
                    own[axis] = own.get(axis, Counter()) | spans[arg, axis]
            if node.op is Op.FLATTEN:
                own[node.along[0]] = sum((own.get(a, Counter()) for a in node.along), Counter())
            for axis in own_axes(node):
                spans[node, axis] = own.setdefault(axis, Counter([axis]))
            stored = own if node.op in _COPIES else own_axes(node) * (node.op in _FOLDS)
            if stored or node.op in _COPIES:
                sizes = sorted(self.axes.index(x) for axis in stored for x in own[axis].elements())
                terms[tuple(sizes)] += _COPIES.get(node.op, 1)
        return [(copies, list(sizes)) for sizes, copies in terms.items()]


def own_axes(node: Node) -> tuple[str, ...]:
    return tuple(axis for axis in node.axes if axis != SAMPLE)


@once
def by_sample(form: Metric) -> Samples:
    metric = form.lowerings[-1]
    present = metric.label and Node(Op.PRESENT, boolean=True, axes=canonical(metric.label.axes))

    def rule(node: Node) -> Node:
        if metric.has_fast_loops and present and (node.op, node.attr) == (Op.SUM, STEP):
            return replace(node, args=(apply(Op.WHERE, present, node.args[0], 0),))
        if node.op not in (Op.BEST_OF, Op.BEST_MEANS):
            return node
        (axis,), (key, x, count) = node.along, node.args
        if node.op is Op.BEST_MEANS:
            x = nodes.along(Op.TIE_MEANS, axis, key, x, ONE)
        best = Node(Op.BEST, (key, count), attr=axis, axes=canonical([axis, *key.axes]))
        return nodes.along(Op.PICK, axis, x, best)

    checks = []
    for given in metric.inputs:
        is_read = present if present and {*present.axes} & {*given.axes[1:]} else ONE
        for axis in (axis for axis in is_read.axes if axis not in given.axes):
            is_read = nodes.along(Op.MAX, axis, is_read)
        is_row = given.name == "pred" and metric.layout not in (Layout.VALUES, Layout.AXES)
        if not is_row or metric.pred_readers or metric.accepts_indices:
            is_picked = is_row and metric.pred_readers == {Op.PICK}
            checks.append(Check(given, is_read, is_picked))
    return Samples(metric, tuple(checks), with_rule(shortened(metric, scattered(metric)), rule))
