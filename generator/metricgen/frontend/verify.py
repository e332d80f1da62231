"""The invariants of the IR that targets rely on, stated apart from the code that builds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from metricgen.frontend.scope import Place
from metricgen.ir import (
    CLASS,
    MOMENT_FIELDS,
    REDUCTIONS,
    SAMPLE,
    STEP,
    Layout,
    Metric,
    Node,
    Op,
    Slot,
    walk,
)
from metricgen.operators import ON_ROWS, SCANS

#: The operations that cannot stand just anywhere.
_PLACES = {
    **dict.fromkeys((Op.INPUT, *ON_ROWS), (Place.SLOT,)),
    **dict.fromkeys((Op.ARANGE, *REDUCTIONS), (Place.SLOT, Place.VALUE)),
    **dict.fromkeys(SCANS, (Place.VALUE,)),
    Op.STATE: (Place.VALUE, Place.PER_BATCH),
    Op.PARAM_SIZE: (Place.REQUIRE,),
}

_Rules = Iterator[tuple[bool, str]]


def violations(metric: Metric) -> list[str]:
    """The invariants that `metric` breaks. Any is a bug in the front end, not in the spec."""
    return [f"{metric.name}: {rule}" for holds, rule in _rules(metric) if not holds]


def _rules(metric: Metric) -> _Rules:
    cases = [case for output in metric.outputs for case in output.cases]
    values = [case.value for case in cases]
    tests = [case.condition for case in cases if case.condition]
    yield from _roots(metric, Place.VALUE, values)
    yield from _roots(metric, Place.REQUIRE, tests)
    yield from _roots(metric, Place.REQUIRE, [need.condition for need in metric.requirements])
    yield from _roots(metric, Place.SIZE, [axis.size for axis in metric.axes])
    yield all(n.op is not Op.NUM_CLASSES for n in walk(tests)), "cases depend on parameters alone"
    for output in metric.outputs:
        plain = [case.condition is None for case in output.cases]
        yield plain == [False] * (len(plain) - 1) + [True], "only the last case has no condition"
    for slot in metric.state:
        yield from _slot(metric, slot)
    read = walk([*values, *(node for slot in metric.state for node in slot.nodes)])
    live = {node.attr for node in read if node.op is Op.STATE}
    yield live == {slot.name for slot in metric.state}, "the slots are those that are read"
    checks = walk(need.condition for need in metric.requirements)
    sized = {node.attr for node in checks if node.op is Op.PARAM_SIZE}
    yield sized == {p.name for p in metric.params if p.axes}, "every array's size is required"


def _slot(metric: Metric, slot: Slot) -> _Rules:
    yield from _roots(
        metric, Place.PER_BATCH if slot.kind == "per_batch" else Place.SLOT, slot.nodes
    )
    indexed = [axis for axis, _ in slot.index]
    per_class = any(CLASS in node.axes for node in slot.nodes)
    forms = ((), (SAMPLE,), (SAMPLE, CLASS))
    yield len(slot.terms) == 1 + (slot.kind == "moments"), f"{slot.name} has its kind's terms"
    yield all(node.axes in forms for node in slot.nodes), f"{slot.name} reduces samples"
    yield list(slot.axes) == [CLASS] * per_class + indexed, f"{slot.name} has its indices' axes"
    yield slot.axes == _ordered(metric, slot.axes), f"{slot.name} has known axes, in order"
    yield slot.kind == "sum" or not slot.axes, f"{slot.name} has axes only as a sum"
    if metric.layout is Layout.SEQUENCES:
        yield CLASS not in slot.axes, f"{slot.name} of sequences has no class axis"


def _ordered(metric: Metric, axes: Iterable[str]) -> tuple[str, ...]:
    """The known ones among `axes`, in the IR's order, with at most one declared."""
    present = set(axes)
    declared = [axis.name for axis in metric.axes if axis.name in present]
    return (*(axis for axis in metric.pred.axes if axis in present), *declared[:1])


def _roots(metric: Metric, place: Place, roots: Iterable[Node]) -> _Rules:
    roots = list(roots)
    wanted = place is Place.REQUIRE
    yield all(root.boolean == wanted for root in roots), f"{place.value} has the right type"
    for node in walk(roots):
        for holds, rule in _node(metric, place, node):
            yield holds, f"{node!r} in {place.value} {rule}"


def _node(metric: Metric, place: Place, node: Node) -> _Rules:
    types = "".join("nb"[arg.boolean] for arg in node.args) + ">" + "nb"[node.boolean]
    yield node.op is Op.CONST or types == node.op.declared.types, "is well typed"
    yield place in _PLACES.get(node.op, (place,)), "may stand there"
    yield node.axes == _ordered(metric, node.axes), "has known axes, in order"
    yield set(node.axes) == _axes(metric, node), "has the axes that follow from its parts"
    if place is Place.SLOT:
        yield set(node.axes) <= {SAMPLE, STEP, CLASS}, "has no declared axis"
        yield node.op is not Op.PARAM or not node.axes, "is not an array parameter"
    elif place is not Place.VALUE:
        yield not node.axes, "is a single number"
    if node.op in ON_ROWS:
        inputs = [arg.attr for arg in node.args if arg.op is Op.INPUT]
        allowed = [["pred", "label"][: len(node.args)], ["label"] * (node.op is Op.RANKS)]
        yield bool(inputs) and inputs in allowed and CLASS in node.args[0].axes, "reads a row"
        indexed = metric.layout in (Layout.CLASSES, Layout.SEQUENCES)
        yield len(node.args) == 1 or indexed, "has a class index for a label"
    if node.op in REDUCTIONS or node.op in SCANS:
        yield node.attr != SAMPLE and node.attr in node.args[0].axes, "has its axis to work along"
    if node.op in REDUCTIONS and place is Place.SLOT:
        inner = [n for n in walk(node.args) if n.op in REDUCTIONS and n.attr == STEP]
        yield SAMPLE in node.axes and not inner, "reduces an input, with no step sum inside"
        yield node.attr != STEP or (node.op, node.axes) == (Op.SUM, (SAMPLE,)), "sums steps last"
    if node.op is Op.STATE:
        kind = next((slot.kind for slot in metric.state if slot.name == node.attr), None)
        yield node.value in range(len(MOMENT_FIELDS) if kind == "moments" else 1), "names a field"
        yield place is Place.VALUE or kind != "per_batch", "is not a per_batch slot"


def _axes(metric: Metric, node: Node) -> set[str] | None:
    """None for a leaf that names nothing."""
    named: dict[Op, dict[str, tuple[str, ...]]] = {
        Op.INPUT: {given.name: given.axes for given in metric.inputs},
        Op.PARAM: {param.name: param.axes for param in metric.params if param.type != "choice"},
        Op.IS_CHOICE: {p.name: () for p in metric.params if node.value < len(p.choices)},
        Op.STATE: {slot.name: slot.axes for slot in metric.state},
        Op.ARANGE: {axis: (axis,) for axis in (CLASS, *(axis.name for axis in metric.axes))},
    }
    if node.op in named:
        return set(named[node.op][node.attr]) if node.attr in named[node.op] else None
    axes = {axis for arg in node.args for axis in arg.axes}
    if node.op in (Op.ARGMAX, Op.PICK, Op.RANK):
        return axes - {CLASS}
    return axes - {node.attr} if node.op in REDUCTIONS else axes
