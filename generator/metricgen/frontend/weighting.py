"""What goes with an array's entries through the operations on it: their number, whether their
label is missing and, for kept samples, their weight."""

from __future__ import annotations

from functools import reduce

from metricgen.frontend import nodes
from metricgen.frontend.nodes import apply
from metricgen.frontend.scope import Scope
from metricgen.ir import SAMPLE, Layout, Node, Op, walk
from metricgen.operators import MOVING, RESIZING, SCANS


def _line(scope: Scope, x: Node, axis: str) -> Node:
    """The simplest array that is as long as `x` along `axis`."""
    while x.args and not (x.op in RESIZING and axis == x.along[-1]):
        # An index or a level decides, even where it shares its axis with what it is applied to.
        args = x.args[::-1] if x.op in (Op.PICK, Op.QUANTILE) else x.args
        x = next(arg for arg in args if axis in arg.axes)
    if x.op is Op.SLICE:
        return nodes.along(Op.SLICE, axis, _line(scope, x.args[0], axis), *x.args[1:])
    if x.op is Op.STATE and axis != SAMPLE:
        slot = scope.slots[x.attr]
        stored = slot.lengths[slot.axes.index(axis)]
        return stored.args[0] if stored.op is Op.LENGTH else nodes.arange(axis)
    return x if x.args else nodes.arange(axis)


def length(scope: Scope, x: Node, axis: str) -> Node:
    line = _line(scope, x, axis)
    return nodes.along(Op.LENGTH, axis, line) if line.args else scope.size(axis)


def positions(line: Node, axis: str) -> Node:
    """0, 1, 2, ... for the entries of `line`."""
    if line.op is Op.ARANGE:
        return line
    return apply(Op.SUBTRACT, nodes.along(Op.CUMSUM, axis, nodes.spread(nodes.ONE, line)), 1)


def positions_in(scope: Scope, x: Node, axis: str) -> Node:
    return positions(_line(scope, x, axis), axis)


def _any(present: Node, axis: str) -> Node | None:
    """None if that leaves the sample axis alone: a sample without a label is left out."""
    found = apply(Op.GREATER, nodes.along(Op.MAX, axis, present), 0)
    return nodes.hinted(f"any_{axis}_present", found) if found.axes != (SAMPLE,) else None


def presence(scope: Scope, *roots: Node) -> Node | None:
    """Which entries of `roots` have their label. None if all of them always do."""
    label = scope.inputs.get("label")
    has_whole_rows = scope.layout is Layout.ROWS and not scope.masks_rows
    if label is None or has_whole_rows or len(label.axes) == 1:
        return None
    found: dict[Node, Node | None] = {}

    def of_all(parts: tuple[Node, ...]) -> Node | None:
        masks = dict.fromkeys(filter(None, map(found.get, parts)))
        return reduce(lambda a, b: apply(Op.AND, a, b), masks) if masks else None

    for node in walk(roots):
        mask = of_all(node.args)
        if node.op is Op.INPUT:
            mask = Node(Op.PRESENT, boolean=True, axes=label.node.axes)
        elif node.op in MOVING and (own := found[node.args[0]]) and node.along[0] in own.axes:
            moved = nodes.along(node.op, node.along[0], own, *node.args[1:])
            mask = nodes.condition(moved)
        elif node.op is Op.ORDER or node.op is Op.LENGTH:
            mask = None
        for axis in mask.axes if mask else ():
            if mask and axis not in node.axes:
                mask = _any(mask, axis)
        found[node] = mask if mask and mask.axes != (SAMPLE,) else None
    return of_all(roots)


def entry_weights(mask: Node) -> Node:
    """The weights of the entries of a row that `mask`, a result of `presence`, is about."""
    if mask.op is Op.PRESENT:
        return nodes.ENTRY_WEIGHT
    if mask.op is Op.AND:
        return apply(Op.MINIMUM, *map(entry_weights, mask.args))
    if (moved := mask.args[0]).op in MOVING:
        own = entry_weights(nodes.condition(moved.args[0]))
        found = nodes.along(moved.op, moved.along[0], own, *moved.args[1:])
        if moved.op is Op.PICK and moved.args[1].op is not Op.ORDER:
            # What is picked from no position is NaN, and has no weight of its own.
            found = apply(Op.WHERE, apply(Op.EQUAL, found, found), found, 1)
        return nodes.hinted("moved_weight", found)
    return nodes.number(mask)


def sample_weights(scope: Scope, *roots: Node) -> Node | None:
    """The weights of kept samples, in the order that `roots` have them in.

    None if they are in no one order. The metric then takes no weights.
    """
    found: dict[Node, Node | None] = {}

    def of_all(parts: tuple[Node, ...]) -> Node | None:
        weights = {found[part] for part in parts if part in found}
        return weights.pop() if len(weights) == 1 else None

    for node in (node for node in walk(roots) if SAMPLE in node.axes):
        weight = of_all(node.args) if node.args else nodes.WEIGHT
        if node.along[:1] == (SAMPLE,) and node.op not in SCANS - MOVING:
            sorts = node.op is Op.FLIP or (node.op is Op.PICK and node.args[1].op is Op.ORDER)
            own = found.get(node.args[0]) if sorts else None
            weight = own and nodes.along(node.op, SAMPLE, own, *node.args[1:])
        elif weight and set(node.along) & set(weight.axes[1:]):
            weight = None  # It goes across lines that were each sorted into an order of their own.
        found[node] = weight if weight and set(weight.axes) <= set(node.axes) else None
    weight = of_all(roots)
    scope.takes_weights &= weight is not None
    return weight
