"""The invariants of the IR that targets rely on, stated apart from the code that builds it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from metricgen.frontend.scope import Place
from metricgen.ir import MOMENT_FIELDS, SAMPLE, Metric, Node, Op, Slot, canonical, sized_by, walk
from metricgen.operators import RESIZING, SCANS

#: The operations that cannot stand just anywhere.
_PLACES = {
    **dict.fromkeys((Op.INPUT, Op.PRESENT, Op.ENTRY_WEIGHT), (Place.SLOT,)),
    **dict.fromkeys((Op.WEIGHT, Op.PREPEND, Op.RUN_SUMS, Op.RUN_KEYS), (Place.VALUE,)),
    Op.IGNORED: (Place.VALUE,),
    Op.INCOMPLETE: (Place.VALUE, Place.REQUIRE),
    Op.STATE: (Place.VALUE, Place.PER_BATCH),
}

_Rules = Iterator[tuple[bool, str]]


def violations(metric: Metric) -> list[str]:
    """The invariants that `metric` breaks. Any is a bug in the front end, not in the spec."""
    forms = (each for form in metric.forms for each in form.lowerings)
    return [f"{form.title}: {rule}" for form in forms for ok, rule in _rules(form) if not ok]


def _rules(metric: Metric) -> _Rules:
    cases = [case for output in metric.outputs for case in output.cases]
    values = [case.value for case in cases]
    tests = [case.condition for case in cases if case.condition]
    yield from _roots(metric, Place.VALUE, values)
    yield from _roots(metric, Place.REQUIRE, tests)
    yield from _roots(metric, Place.REQUIRE, [need.condition for need in metric.requirements])
    yield from _roots(metric, Place.SIZE, [axis.size for axis in metric.axes])
    yield not sized_by(tests), "cases depend on parameters alone"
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
    yield sized >= {p.name for p in metric.params if p.axes}, "every array's size is required"


def _slot(metric: Metric, slot: Slot) -> _Rules:
    parts = [*slot.terms, *(node for _, node in slot.index)]
    yield from _roots(metric, Place.PER_BATCH if slot.kind == "per_batch" else Place.SLOT, parts)
    axes = {axis for node in parts for axis in node.axes}.union(dict(slot.index)) - {SAMPLE}
    yield len(slot.terms) == 1 + (slot.kind == "moments"), f"{slot.name} has its kind's terms"
    yield set(slot.axes) == axes, f"{slot.name} has the axes of its terms and indices"
    yield slot.axes == metric.ordered(slot.axes), f"{slot.name} has its axes in order"
    yield len(slot.lengths) == len(slot.axes), f"{slot.name} has a length for each axis"
    yield not any(n.axes for n in slot.lengths), f"the lengths of {slot.name} are single numbers"
    if slot.present:
        fits = slot.present.boolean and set(slot.present.axes) <= {SAMPLE, *axes}
        yield fits, f"what counts in {slot.name} is a condition on its entries"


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
    yield node.axes == canonical(set(node.axes) & set(metric.order)), "has known axes, in order"
    yield set(node.axes) == _axes(metric, node), "has the axes that follow from its parts"
    if place not in (Place.SLOT, Place.VALUE):
        yield not node.axes, "is a single number"
    if node.along:
        yield node.along[0] in node.args[0].axes, "has its axis to work along"
        yield place is Place.VALUE or SAMPLE not in node.along, "sees one sample at a time"
    if node.op is Op.STATE:
        kind = next((slot.kind for slot in metric.state if slot.name == node.attr), None)
        yield node.value in range(len(MOMENT_FIELDS) if kind == "moments" else 1), "names a field"
        yield place is Place.VALUE or kind != "per_batch", "is not a per_batch slot"


def _axes(metric: Metric, node: Node) -> set[str] | None:
    """None for a leaf that names nothing."""
    named: dict[Op, dict[str, tuple[str, ...]]] = {
        Op.INPUT: {given.name: given.axes for given in metric.inputs},
        Op.PRESENT: {"": metric.label.axes} if metric.label else {},
        Op.ENTRY_WEIGHT: {"": metric.label.axes} if metric.label else {},
        Op.WEIGHT: {"": (SAMPLE,)} if metric.keeps_samples else {},
        Op.PARAM: {param.name: param.axes for param in metric.params if param.type != "choice"},
        Op.IS_CHOICE: {p.name: () for p in metric.params if node.value < len(p.choices)},
        Op.STATE: {s.name: (SAMPLE,) * (s.kind == "keep") + s.axes for s in metric.state},
        Op.ARANGE: {axis: (axis,) for axis in metric.order},
    }
    if node.op in named:
        return set(named[node.op][node.attr]) if node.attr in named[node.op] else None
    axes = {axis for arg in node.args for axis in arg.axes}
    if node.op in (Op.PICK, Op.QUANTILE):  # An index or a level may bring the axis back.
        return axes.difference(node.along).union(node.args[-1].axes)
    if node.op is Op.LENGTH:
        return set()
    if node.op is Op.FLATTEN:
        return axes.difference(node.along[1:])
    return axes.difference(node.along).union(node.along[-1:] if node.op in SCANS | RESIZING else ())
