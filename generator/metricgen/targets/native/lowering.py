"""Splits a metric's batch formula into the stages that CPU and CUDA kernels run.

A kernel reads each row of the inputs to make *columns*, one number a sample. The `element` stage
adds terms that keep the class axis, the `step` stage makes each sequence's totals, the `sample`
stage adds everything else, and `finish` turns one batch's state into its `per_batch` slots.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from metricgen.frontend.nodes import apply, hinted
from metricgen.ir import CLASS, REDUCTIONS, STEP, Layout, Metric, Node, Op, Slot, digest, walk
from metricgen.memo import once

_PRIMITIVES = frozenset({Op.ARGMAX, Op.RANK, Op.PICK})


@dataclass(frozen=True)
class Column:
    """One number a sample, from its row. `screen` finds a value that is NaN or out of range."""

    kind: Literal["argmax", "rank", "pick", "screen", "sum", "max", "min"]
    node: Node | None
    #: Kernels in a composite compute equal keys once. Empty if it depends on a parameter.
    key: str

    @property
    def generated(self) -> bool:
        return self.kind in ("sum", "max", "min")


@dataclass(frozen=True)
class Kernel:
    """The work of one update. Metrics whose state is the same share one."""

    #: The first metric that uses it, which also lends it its name.
    metric: Metric
    slots: tuple[Slot, ...]

    @property
    def name(self) -> str:
        return f"{struct_name(self.metric)}Kernel"

    @cached_property
    def key(self) -> str:
        metric = self.metric
        parts: list[object] = [metric.layout, metric.pred.kind]
        parts += ["rough"] * bool(metric.rough_sum)
        parts += [(given.name, given.domain) for given in metric.inputs]
        for slot in self.slots:
            parts += [slot.kind, *slot.axes, *(node.key for node in self.slot_nodes(slot))]
            # per_batch terms read other slots by name.
            parts.append(slot.name if self.stage("finish") else "")
        return digest(*parts)

    def width(self, slot: Slot) -> Node | None:
        """The size of the slot's declared axis, if it has one."""
        return next((axis.size for axis in self.metric.axes if axis.name in slot.axes), None)

    def slot_nodes(self, slot: Slot) -> tuple[Node, ...]:
        width = self.width(slot)
        return (*slot.nodes, width) if width else slot.nodes

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(walk(node for slot in self.slots for node in self.slot_nodes(slot)))

    @cached_property
    def params(self) -> tuple[str, ...]:
        """The parameters that it reads, in the order of its array `p`."""
        return _params(self.nodes)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """In the order in which they are made: the built-in ones, then level by level."""
        columns = []
        if self._needs_screen:
            columns.append(Column("screen", None, digest("screen", self.metric.pred.domain)))
        for node in self.nodes:
            if is_column(node):
                key = "" if _params(walk([node])) else node.key
                if any(x == self.metric.rough_sum for x in walk([node])):
                    key = key and digest("rough", key)
                columns.append(Column(node.op.value, node, key))
        return tuple(sorted(columns, key=lambda column: self.levels.get(column.node, -1)))

    @cached_property
    def levels(self) -> dict[Node | None, int]:
        """For each generated column, how many sweeps along the row must come before its own."""
        levels: dict[Node | None, int] = {}
        for node in (x for x in self.nodes if is_column(x) and x.op in REDUCTIONS):
            # The label's own prediction is fetched before any sweep.
            needed = (x for x in walk(node.args) if is_column(x) and x.op is not Op.PICK)
            levels[node] = max((levels.get(x, 0) + 1 for x in needed), default=0)
        return levels

    @cached_property
    def totals(self) -> tuple[Node, ...]:
        """The sums along the step axis."""
        return tuple(node for node in self.nodes if is_total(node))

    @property
    def checked_column(self) -> int:
        """The column whose values must lie in the domain of `pred`, or -1."""
        kinds = [column.kind for column in self.columns]
        return next((kinds.index(kind) for kind in ("screen", "pick") if kind in kinds), -1)

    @property
    def reads_rows(self) -> bool:
        """Whether generated code reads the rows, rather than the built-in columns alone."""
        generated = (node for node in self.nodes if is_column(node) and node.op in REDUCTIONS)
        return any(generated) or bool(self.stage("element"))

    def ranks(self, name: str) -> bool:
        """Whether it needs the rank of every class of the input `name`."""
        return any(node.op is Op.RANKS and node.args[0].attr == name for node in self.nodes)

    def stage(self, name: str) -> list[tuple[int, Slot]]:
        """The slots that the stage `name` writes, with their numbers."""
        return [(number, slot) for number, slot in enumerate(self.slots) if stage_of(slot) == name]

    @property
    def _needs_screen(self) -> bool:
        metric = self.metric
        if metric.layout is Layout.VALUES or not metric.reads_whole_rows:
            return False
        domain = metric.pred.domain
        bounded = domain.low > -float("inf") or domain.high < float("inf")
        # The built-in columns report NaN themselves.
        return bounded or not metric.pred_readers <= _PRIMITIVES


def struct_name(metric: Metric) -> str:
    return "_with_".join([metric.class_name, *metric.flags]).replace("=", "_")


def stage_of(slot: Slot) -> Literal["element", "sample", "finish"]:
    if slot.kind == "per_batch":
        return "finish"
    return "element" if any(CLASS in node.axes for node in slot.nodes) else "sample"


def is_column(node: Node) -> bool:
    return node.op in _PRIMITIVES or (node.op in REDUCTIONS and node.attr == CLASS)


def is_total(node: Node) -> bool:
    return node.op is Op.SUM and node.attr == STEP


@once
def lower(metric: Metric) -> Kernel:
    by_rank = not _needs_argmax(metric)

    def rule(node: Node) -> Node:
        return (by_rank and _rank_test(node)) or _gap_first(node) or node

    return Kernel(metric, tuple(slot.rewritten(rule) for slot in metric.state))


def kernels_by_metric(metrics: Iterable[Metric]) -> dict[str, Kernel]:
    """The kernel of each form that has fast loops, by its title. Equal kernels are one object."""
    distinct: dict[str, Kernel] = {}
    forms = (form for metric in metrics for form in metric.forms if form.has_fast_loops)
    lowered = {form.title: lower(form) for form in forms}
    return {name: distinct.setdefault(kernel.key, kernel) for name, kernel in lowered.items()}


def _params(nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.attr for node in nodes if node.op in (Op.PARAM, Op.IS_CHOICE)))


def _rank_test(node: Node) -> Node | None:
    """`argmax(pred) == label` as `rank(pred, label) == 0`.

    Counting needs no search for the winner, and composites share the count with every other
    user of the rank.
    """
    if node.op not in (Op.EQUAL, Op.NOT_EQUAL):
        return None
    for best, label in (node.args, node.args[::-1]):
        if best.op is Op.ARGMAX and label == Node(Op.INPUT, attr="label", axes=best.axes):
            rank = Node(Op.RANK, (best.args[0], label), axes=best.axes)
            return replace(node, args=(rank, Node(Op.CONST)))
    return None


def _gap_first(node: Node) -> Node | None:
    """`logsumexp(x) - y` as `(max(x) - y) + log(...)`, so that large logits cost it no digits."""
    if node.op is not Op.SUBTRACT or node.args[0].op is not Op.WHERE:
        return None
    is_finite, level, top = node.args[0].args
    if top.op is not Op.MAX or level.op is not Op.ADD or level.args[0] != top:
        return None
    gap = hinted("gap", apply(Op.SUBTRACT, top, node.args[1]))
    return apply(Op.WHERE, is_finite, apply(Op.ADD, gap, level.args[1]), gap)


def _needs_argmax(metric: Metric) -> bool:
    """Whether the winner is used for more than a comparison with the label."""
    users = [node.args for node in metric.batch_nodes if _rank_test(node) is None]
    users += [slot.nodes for slot in metric.state]
    return any(node.op is Op.ARGMAX for nodes in users for node in nodes)
