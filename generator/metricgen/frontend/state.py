"""The entries of `state` to slots."""

from __future__ import annotations

import ast

from metricgen.frontend import nodes, syntax, weighting
from metricgen.frontend.diagnostics import Mistake, Reported, closest
from metricgen.frontend.lower import Frame, Lowering
from metricgen.frontend.scope import Place, Scope
from metricgen.frontend.syntax import Expression
from metricgen.ir import SAMPLE, Slot, SlotKind

#: For each function: the kind of slot, the numbers of terms that it takes, and its forms.
_FORMS: dict[str, tuple[SlotKind, tuple[int, ...], str]] = {
    "count": ("sum", (0,), "`count()`, or `sum(condition)` to count some of the samples"),
    "sum": ("sum", (1,), "`sum(x)`"),
    "max": ("max", (1,), "`max(x)`"),
    "min": ("min", (1,), "`min(x)`"),
    "moments": ("moments", (1, 2), "`moments(x)` or `moments(x, y)`"),
    "keep": ("keep", (1,), "`keep(x)`"),
    "per_batch": ("per_batch", (1,), "`per_batch(x)`"),
}


def declare_slots(scope: Scope) -> None:
    calls: dict[str, tuple[Expression, ast.Call, str]] = {}
    for name, item in scope.draft.sections["state"].items():
        with scope.report.at(item.entry.span):
            text = syntax.parse(item.entry)
            calls[name] = (text, *_outermost(text, scope))
    # A per_batch slot reads the others, wherever they are written.
    late = [name for name, (_, _, function) in calls.items() if function == "per_batch"]
    for name in late:
        scope.slots[name] = Slot(name, "per_batch", (), (), (), "", calls[name][0].entry.key_span)
    for name in [*(name for name in calls if name not in late), *late]:
        text, call, function = calls[name]
        with scope.report.at(text.span(call)):
            scope.slots[name] = _slot(name, text, call, function, scope)


def _outermost(text: Expression, scope: Scope) -> tuple[ast.Call, str]:
    call = text.tree
    function = text.text(call.func) if isinstance(call, ast.Call) else ""
    if isinstance(call, ast.Call) and function in _FORMS:
        if function in scope.lets and scope.lets[function].parameters is not None:
            message = f"a slot needs the built-in `{function}`, which a `let` function hides"
            raise Mistake(message, "give that function another name", text.span(call.func))
        return call, function
    hint = "do other arithmetic inside the call or in `value`"
    if function == "mean":
        hint = "keep `sum(x)` and `count()`, and divide them in `value`"
    elif match := closest(function, _FORMS):
        hint = f"did you mean `{match}`?"
    message = "a slot is one call of `sum`, `count`, `max`, `min`, `moments`, `keep` or `per_batch`"
    raise Mistake(message, hint, text.span(call))


def _slot(name: str, text: Expression, call: ast.Call, function: str, scope: Scope) -> Slot:
    kind, counts, forms = _FORMS[function]
    if len(call.args) not in counts:
        raise Mistake(f"wrong number of arguments for `{function}`", f"write {forms}")
    failures = scope.report.failures
    keywords = _index_keywords(text, call, function, scope)
    lowering = Lowering(scope, Place.PER_BATCH if kind == "per_batch" else Place.SLOT)
    trees = [*call.args, *keywords.values()]
    parts = [nodes.number(node) for node in lowering.nodes(trees, Frame(text))]
    for tree, node in zip(trees, parts, strict=True):
        for axis in (axis for axis in keywords if axis in node.axes):
            message = f"this has a `{axis}` axis, so it cannot be combined with `{axis}=`"
            hint = f"leave out `{axis}=` to keep a cell for each position, or reduce the axis"
            scope.report.add(text.span(tree), message, hint)
    if scope.report.failures > failures:
        raise Reported
    terms = tuple(parts[: len(call.args)]) or (nodes.ONE,)
    if kind == "moments":
        scope.pairs.update([name] if len(terms) == 2 else [])
        terms = (terms[0], terms[-1])
    index = tuple(zip(keywords, parts[len(call.args) :], strict=True))
    lengths = {axis: scope.size(axis) for axis in keywords}
    for node in parts:
        own = (axis for axis in node.axes if axis != SAMPLE and axis not in lengths)
        lengths |= {axis: weighting.length(scope, node, axis) for axis in own}
    axes = scope.ordered(nodes.broadcast([SAMPLE, *lengths]))[1:]
    scope.lets_of["state", name] = lowering.lets_used
    source = text.entry.text.strip(), text.entry.key_span
    present = weighting.presence(scope, *parts)
    weight = weighting.entry_weights(present) if present and scope.masks_rows else None
    sizes = tuple(map(lengths.pop, axes))
    return Slot(name, kind, terms, index, axes, *source, sizes, present, weight)


def _index_keywords(
    text: Expression, call: ast.Call, function: str, scope: Scope
) -> dict[str, ast.expr]:
    """The index of each axis, in the order of the axes."""
    found: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        axis = text.keyword(keyword)
        with scope.report.at(text.span(keyword)):
            if axis == "axis":
                hint = f"reduce the axis inside it: `sum({function}(x, axis=class))`"
                raise Mistake("the outermost call of a slot reduces over the samples", hint)
            if function in ("keep", "per_batch"):
                raise Mistake(f"`{function}` takes no index")
            if scope.check_axis(axis) in found:
                raise Mistake(f"`{axis}=` is given twice")
            found[axis] = keyword.value
    return {axis: found[axis] for axis in scope.ordered(found)}
