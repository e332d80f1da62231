"""Prints the columns that a CPU computes from the first places of a row, for `reduce_selected`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from metricgen.ir import CLASS, SAMPLE, Node, Op
from metricgen.schedule.cutoffs import Prover, Selected, on_entry
from metricgen.schedule.fusion import SLOW
from metricgen.targets.common import environment
from metricgen.targets.native import cxx, formula
from metricgen.targets.native.lowering import Kernel


def of(kernel: Kernel) -> dict[int, Selected]:
    """By the number of the column."""
    prover, found = Prover(kernel.metric), {}
    for number, column in enumerate(kernel.columns):
        if column.node and (selected := prover.selected(column.node)):
            place = selected.cutoff.place
            # Where only positions are cut off, it pays if nothing has to be gathered.
            if place.op is Op.RANKS or _read(column.node) == [place]:
                found[number] = selected
    return found


def needs_all_ranks(kernel: Kernel, given: str) -> bool:
    served = of(kernel)
    read = on_entry(node for slot in kernel.slots for node in slot.nodes)
    for number, column in enumerate(kernel.columns):
        own = served[number].cutoff.place if number in served else None
        read += [x for x in _read(column.node) if x != own] if column.node else []
    return any(node.op is Op.RANKS and node.args[0].attr == given for node in read)


def name(kernel: Kernel, column: int) -> str:
    return f"{kernel.name}Column{column}"


def render(kernel: Kernel) -> str:
    template = environment("native").get_template("selection.h.j2")
    structs = (template.render(_struct(kernel, *each)) for each in of(kernel).items())
    return "".join(f"\n{cxx.fit(struct).rstrip()}" for struct in structs)


def _read(column: Node) -> list[Node]:
    """What its term takes of an entry."""
    return [x for x in on_entry(column.args) if CLASS in x.axes and not x.is_elementwise]


def _struct(kernel: Kernel, number: int, selected: Selected) -> dict[str, object]:
    column, place = kernel.columns[number], selected.cutoff.place
    assert column.node
    tabled, usual = _of_place_alone(column.node.args[0], place), formula.leaves(kernel)

    def of_place(node: Node) -> str | None:
        return "in.place()" if node == place else usual(node)

    def of_entry(node: Node) -> str | None:
        return f"tabled[{tabled.index(node)}]" if node in tabled else of_place(node)

    def body(roots: Sequence[Node], leaf: Callable[[Node], str | None]) -> dict[str, object]:
        show = cxx.Printer(roots, kernel.params, leaf, kernel.slots)
        return {"statements": show.statements, "results": [show(root) for root in roots]}

    is_shared = SAMPLE not in selected.count.axes
    return {
        "name": name(kernel, number),
        "kernel": kernel,
        "kind": column.kind.title(),
        "by": place.args[0].attr.title() if place.args else "Position",
        # One answer in order serves every member of a composite.
        "is_ordered": cxx.flag(selected.is_ordered or is_shared),
        "is_shared": cxx.flag(is_shared),
        "count": body([selected.count], usual),
        "table": body(tabled, of_place),
        "term": body(column.node.args, of_entry),
    }


def _of_place_alone(term: Node, place: Node) -> list[Node]:
    """The largest slow parts of `term` that are the same for all rows, as a discount is."""
    order, same, slow = on_entry([term]), {place}, set[Node]()
    for node in order:
        if not node.axes or (node.is_elementwise and same.issuperset(node.args)):
            same.add(node)
            slow.update([node] if node.op in SLOW or not slow.isdisjoint(node.args) else [])
    # A table holds numbers.
    slow = {node for node in slow if not node.boolean}
    read = {arg for node in order if node not in slow for arg in node.args}
    return [node for node in order if node in slow and node in (term, *read)]
