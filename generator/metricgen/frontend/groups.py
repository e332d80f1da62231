"""What a spec says about `multioutput` and `samplewise`. Neither key is part of a fingerprint."""

from __future__ import annotations

from collections.abc import Iterator

from metricgen import ir
from metricgen.frontend import nodes, syntax
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.lower import Lowering, Undecided
from metricgen.frontend.scope import Place, Scope
from metricgen.ir import Node, Op


def variance(scope: Scope, state: tuple[ir.Slot, ...]) -> Node | None:
    """An output's weight for `variance_weighted`."""
    if item := scope.draft.keys.get("variance"):
        with scope.report.at(item.entry.span):
            try:
                weight = nodes.number(Lowering(scope, Place.VALUE).whole(syntax.parse(item.entry)))
            except Undecided:
                raise Mistake("`variance` has no cases", "use `where` in place of `if`") from None
            if weight.axes:
                raise Mistake(f"`variance` is one number, but this has the axis `{weight.axes[0]}`")
            read = {node.attr for node in ir.walk([weight]) if node.op is Op.STATE}
            if unread := read.difference(slot.name for slot in state):
                raise Mistake(f"`variance` cannot read `{min(unread)}`, as `value` does not")
            return weight
    return None


def single_row(scope: Scope, state: tuple[ir.Slot, ...]) -> Iterator[tuple[str, int]]:
    """Each parameter that is fixed for the value of a single row, and its choice's number."""
    item = scope.draft.keys.get("single_row")
    if item is None:
        return
    roots = [node for slot in state for node in (*slot.nodes, *slot.lengths)]
    roots += [axis.size for axis in scope.axes.values()]
    in_state = {node.attr for node in ir.walk(roots) if node.op is Op.IS_CHOICE}
    for name, word in item.value.items():
        choices = scope.params[name].choices if name in scope.params else ()
        if word in choices and name not in in_state:
            yield name, choices.index(word)
        elif item.part is scope.draft.own:  # A definition's parameter may have been replaced.
            message = f"`{name}` must be a parameter with the choice `{word}`"
            scope.report.add(item.entry[name].span, message, "no slot or axis may depend on it")
