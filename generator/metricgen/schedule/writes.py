"""What a tile of samples gives each slot, as nodes. Only samples that count are in a tile."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import reduce

from metricgen.frontend import nodes, weighting
from metricgen.frontend.nodes import WEIGHT, apply, hinted
from metricgen.ir import SAMPLE, Metric, Node, Op, Slot
from metricgen.operators import IDENTITIES


@dataclass(frozen=True)
class Write:
    """Without `cell`, `parts` are the slot's fields for the tile, and together have its axes; for
    `keep`, the sample axis too. With it, they are what each entry adds to that flat position in the
    slot: a weighted term, an extreme, or x, y and their weight.
    """

    slot: Slot
    parts: tuple[Node, ...]
    cell: Node | None = None

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (*self.parts, *filter(None, [self.cell]))


def writes(metric: Metric, scatters: bool = True) -> tuple[Write, ...]:
    """For all but the `per_batch` slots. Unless `scatters`, only a sum has a `cell`."""
    slots = (slot for slot in metric.state if slot.kind != "per_batch")
    return tuple(_write(slot if scatters or slot.kind == "sum" else _dense(slot)) for slot in slots)


def scattered(metric: Metric) -> tuple[Write, ...]:
    """The same with a `cell` for every slot, and so with nothing reduced over the samples."""
    return tuple(_scattered(slot) for slot in metric.state if slot.kind != "per_batch")


def cell_count(slot: Slot) -> Node:
    return reduce(lambda a, b: apply(Op.MULTIPLY, a, b), slot.lengths, nodes.ONE)


def _position(slot: Slot, axis: str) -> Node:
    length = slot.lengths[slot.axes.index(axis)]
    if index := dict(slot.index).get(axis):
        whole = apply(Op.FLOOR, index)
        clipped = apply(Op.MINIMUM, whole, apply(Op.SUBTRACT, length, 1))
        return hinted(f"{axis}_index", apply(Op.WHERE, apply(Op.GREATER, whole, 0), clipped, 0))
    return (
        weighting.positions(length.args[0], axis) if length.op is Op.LENGTH else nodes.arange(axis)
    )


def _dense(slot: Slot) -> Slot:
    """`slot` with every cell looking at every sample, in place of an index."""
    present = slot.present
    for axis, _ in slot.index:
        is_there = apply(Op.EQUAL, nodes.arange(axis), _position(slot, axis))
        present = apply(Op.AND, present, is_there) if present else is_there
    return replace(slot, index=(), present=present)


def _counted(slot: Slot, x: Node, otherwise: float) -> Node:
    return apply(Op.WHERE, slot.present, x, otherwise) if slot.present else x


def _weight(slot: Slot) -> Node:
    return hinted("copies", apply(Op.MULTIPLY, slot.weight, WEIGHT)) if slot.weight else WEIGHT


def _entries(slot: Slot) -> tuple[Node, ...]:
    term = slot.terms[0]
    if slot.kind == "keep":
        return (nodes.spread(_counted(slot, term, math.nan), WEIGHT),)
    if slot.kind == "moments":
        return (*slot.terms, _counted(slot, _weight(slot), 0))
    weighted = apply(Op.MULTIPLY, term, _weight(slot)) if slot.kind == "sum" else term
    return (_counted(slot, weighted, IDENTITIES[Op[slot.kind.upper()]]),)


def _scattered(slot: Slot) -> Write:
    cell = _position(slot, slot.axes[0]) if slot.axes else nodes.ZERO
    for axis, length in zip(slot.axes[1:], slot.lengths[1:], strict=True):
        cell = apply(Op.ADD, apply(Op.MULTIPLY, cell, length), _position(slot, axis))
    return Write(slot, _entries(slot), hinted(f"{slot.name}_cell", cell))


def _write(slot: Slot) -> Write:
    if slot.index:
        return _scattered(slot)
    if slot.kind in ("keep", "moments"):
        return Write(slot, _entries(slot) if slot.kind == "keep" else _moments(slot))
    return Write(slot, (_over_samples(Op[slot.kind.upper()], *_entries(slot)),))


def _over_samples(op: Op, x: Node) -> Node:
    return nodes.along(op, SAMPLE, x) if SAMPLE in x.axes else x


def _moments(slot: Slot) -> tuple[Node, ...]:
    def total(x: Node) -> Node:
        return _over_samples(Op.SUM, _counted(slot, apply(Op.MULTIPLY, x, _weight(slot)), 0))

    weight = hinted(f"{slot.name}_weight", total(nodes.ONE))
    first = nodes.along(Op.ARGMAX, SAMPLE, slot.present) if slot.present else nodes.ZERO
    means, centred = [], []
    for term in slot.terms:
        # Measured from one of the values, data far from zero loses no digits, and constant data has
        # no spread at all.
        origin = hinted(
            "origin", nodes.along(Op.PICK, SAMPLE, term, first) if SAMPLE in term.axes else term
        )
        shift = apply(Op.DIVIDE, total(apply(Op.SUBTRACT, term, origin)), weight)
        means.append(hinted("mean", apply(Op.ADD, origin, shift)))
        centred.append(hinted("centred", apply(Op.SUBTRACT, term, means[-1])))
    x, y = centred
    return (weight, *means, *(total(apply(Op.MULTIPLY, a, b)) for a, b in ((x, x), (y, y), (x, y))))
