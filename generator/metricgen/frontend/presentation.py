"""The keys that describe a metric without changing its value: example, plot, name and range."""

from __future__ import annotations

import math
import re

from metricgen import ir
from metricgen.frontend import model, params
from metricgen.frontend.diagnostics import Mistake, closest, listing, suggest
from metricgen.frontend.scope import Scope


def display_name(scope: Scope) -> str:
    item = scope.draft.keys.get("display_name")
    if item is None:
        return scope.draft.own.name
    for match in re.finditer(r"\{(\w+)\}", item.entry.text):
        param, span = scope.params.get(match[1]), item.entry.within(*match.span(1))
        if param and param.type == "array":
            scope.report.add(span, "an array cannot be part of a name")
        # Other braces are plain text.
        elif not param and (meant := closest(match[1], scope.params)):
            scope.report.add(span, f"unknown parameter `{match[1]}`", f"did you mean `{meant}`?")
    return item.entry.text


def value_range(scope: Scope) -> tuple[float, float]:
    low, high = scope.draft.get("range", (-math.inf, math.inf))
    if low > high:
        scope.report.add(scope.draft.keys["range"].entry.span, "a range is [low, high]")
    return low, high


def example(scope: Scope, outputs: tuple[ir.Output, ...]) -> ir.Example | None:
    if "example" not in scope.draft.keys or scope.draft.flags:
        return None
    given: model.Example
    given, entry, _ = scope.draft.keys["example"]
    report, declared = scope.report, scope.draft.sections["params"]
    arguments, keys = [], [*scope.inputs, "params", "value"]
    for name, value in given.params.items():
        with report.at(entry["params"][name].span):
            if name in scope.params:
                arguments.append((name, params.argument(scope.params[name], value)))
            elif name not in declared and scope.draft.is_unknown(name):
                span = entry["params"][name].key_span
                raise Mistake(f"unknown parameter `{name}`", suggest(name, declared), span)
    required = [name for name, item in declared.items() if "default" not in item.entry.entries]
    if missing := [name for name in required if name not in given.params]:
        hint = "give a value under `params` in the example"
        report.add(entry.key_span, f"the example lacks {listing(missing)}", hint)
    arrays = {name: getattr(given, name) for name in ir.INPUT_NAMES} | (given.model_extra or {})
    for name in dict.fromkeys([*arrays, *scope.inputs]) if scope.layout else ():
        if name in scope.inputs and name not in entry.entries:
            report.add(entry.key_span, f"the example lacks `{name}`")
        elif name in entry.entries and name not in scope.inputs:
            report.add(entry[name].key_span, f"this metric has no `{name}`", suggest(name, keys))
        elif name in entry.entries and not entry[name].items:
            report.add(entry[name].span, f"`{name}` is a list, with an entry for each sample")
    if scope.layout and given.label is not None and not _lines_up(given, scope.layout):
        shapes = [list(model.shape_of(array)) for array in (given.label, given.pred)]
        message = f"labels of shape {shapes[0]} do not go with predictions of shape {shapes[1]}"
        report.add(entry["label"].span, message)
    values = given.value if isinstance(given.value, dict) else {"": given.value}
    names = [output.name for output in outputs]
    if outputs and set(values) != set(names):
        expected = "a number or a list" if names == [""] else f"a mapping of {listing(names)}"
        report.add(entry["value"].span, f"the example's value must be {expected}")
    ordered = tuple((name, values[name]) for name in names if name in values)
    inputs = tuple((name, arrays[name]) for name in scope.inputs if name in arrays)
    return ir.Example(tuple(arguments), inputs, ordered)


def _lines_up(given: model.Example, layout: ir.Layout) -> bool:
    """Goes by the sizes alone; the runtime has the full rules."""
    labels, preds = (math.prod(model.shape_of(array)) for array in (given.label, given.pred))
    if layout is ir.Layout.AXES:
        return True
    if layout is ir.Layout.VALUES:
        return preds in (labels, 2 * labels)
    return preds == labels if layout is ir.Layout.ROWS else preds % labels == 0


def plot(scope: Scope, outputs: tuple[ir.Output, ...]) -> ir.Plot | None:
    if "plot" not in scope.draft.keys or not outputs:
        return None
    given: model.Plot
    given, entry, _ = scope.draft.keys["plot"]
    axes = {output.name: {case.value.axes for case in output.cases} for output in outputs}
    with scope.report.at(entry.key_span):
        if given.kind == "heatmap":
            if len(outputs) > 1 or not any(len(form) == 2 for form in axes[outputs[0].name]):
                raise Mistake("a heatmap needs a single output with two axes")
        elif "" in axes or not (given.x and given.y):
            raise Mistake("a curve needs `x` and `y`, the names of two outputs of `value`")
        else:
            for key, name in (("x", given.x), ("y", given.y)):
                if name not in axes:
                    raise Mistake(f"unknown output `{name}`", suggest(name, axes), entry[key].span)
                if () in axes[name]:
                    raise Mistake("a curve needs an output with an axis", span=entry[key].span)
    return ir.Plot(**given.model_dump())
