"""A draft to a checked metric."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from metricgen import ir
from metricgen.frontend import (
    derived,
    groups,
    limits,
    names,
    nodes,
    operands,
    params,
    presentation,
    results,
    syntax,
)
from metricgen.frontend.diagnostics import Mistake, Report
from metricgen.frontend.entries import with_masked
from metricgen.frontend.functions import FUNCTIONS
from metricgen.frontend.inputs import declare_inputs
from metricgen.frontend.lower import AXIS_FUNCTIONS, SLOT_FUNCTIONS, Lowering
from metricgen.frontend.merge import Draft, Library, merge
from metricgen.frontend.parts import Part
from metricgen.frontend.scope import Let, Place, Scope
from metricgen.frontend.state import declare_slots
from metricgen.ir import Node, Op
from metricgen.schedule.layouts import recognised

_HEAD = re.compile(r"[^(]*\(([^()]*)\)\s*")


def check(part: Part, library: Library) -> ir.Metric | None:
    """None if the metric has a mistake, which is then in the report."""
    report, draft = library.report, merge(part, library)
    plain, flags = _form(draft, report), list(draft.variants)
    if len(flags) > limits.VARIANTS:
        report.add(part.entry.key_span, f"a metric has at most {limits.VARIANTS} variants")
        return None
    if plain is None:
        return None
    forms = [plain]
    for chosen in (some for count in range(len(flags)) for some in combinations(flags, count + 1)):
        variant = _form(merge(part, library, chosen), report)
        if variant is None:
            return None
        if _interface(variant.metric) != _interface(plain.metric):
            message = "a variant keeps the metric's parameters, inputs, their axes, and outputs"
            report.add(draft.variants[chosen[-1]][-1].entry.key_span, message)
            return None
        forms.append(variant)
    metric, *variants = (recognised(form.metric) for form in derived.with_derived(forms))
    return replace(metric, variants=tuple(variants))


def _interface(metric: ir.Metric) -> object:
    inputs = [(given.name, given.axes) for given in metric.inputs]
    return inputs, metric.layout, metric.params, [output.name for output in metric.outputs]


def _form(draft: Draft, report: Report) -> derived.Form | None:
    failures, own = report.failures, draft.own
    span = own.entry.key_span
    scope = Scope(draft, report)
    names.check_locals(draft, report)
    declare_inputs(scope)
    params.declare_params(scope)
    _declare_lets(scope)
    _declare_axes(scope)
    declare_slots(scope)
    lets: set[str] = set()
    requirements = tuple(_requirements(scope, lets))
    outputs = results.outputs_of(scope, lets)
    if not draft.variants:  # Another form may use a `let`, and have the slots and axes for it.
        _check_idle_lets(scope, lets.union(*scope.lets_of.values()))
    for key, hint in (("doc", "say what it measures"), ("value", "give its formula")):
        if not str(draft.get(key, "")).strip() and draft.lacks(key):
            report.add(span, f"`{own.name}` has no `{key}`", hint)
    if "axis" in draft.keys and scope.layout in (ir.Layout.VALUES, ir.Layout.AXES):
        message = "this metric's inputs have no `class` axis to look for"
        report.add(draft.keys["axis"].entry.key_span, message)
    display_name, value_range = presentation.display_name(scope), presentation.value_range(scope)
    example, plot = presentation.example(scope, outputs), presentation.plot(scope, outputs)
    if report.failures > failures or draft.broken_keys or draft.broken_names or not scope.layout:
        return None

    values = [case.value for output in outputs for case in output.cases]
    state = _live_slots(scope, values)
    cautions = tuple(results.cautions_of(scope, lets, state))
    used_axes = ir.sized_by([*values, *(node for slot in state for node in slot.nodes)])
    used_axes.update(
        scope.input_axes, ir.sized_by(c.value for each in cautions for c in each.cases)
    )
    used_axes.update(*(slot.axes for slot in state), *(p.axes for p in scope.params.values()))
    axes = tuple(axis for axis in scope.axes.values() if axis.name in used_axes)
    lets.update(*(scope.lets_of["state", slot.name] for slot in state))
    lets.update(*(scope.lets_of["axes", axis.name] for axis in axes))
    roots = [*values, *(node for slot in state for node in slot.nodes)]
    roots += [*(need.condition for need in requirements), *(axis.size for axis in axes)]
    with report.at(span):
        _check_size(scope, state, roots)
    if report.failures > failures:
        return None
    metric = ir.Metric(
        name=own.name,
        class_name=names.class_name(own),
        display_name=display_name,
        aliases=tuple(draft.get("aliases", ())),
        doc=draft.get("doc").strip(),
        inputs=tuple(scope.inputs.values()),
        layout=scope.layout,
        params=tuple(scope.params.values()),
        axes=axes,
        state=state,
        requirements=requirements,
        outputs=outputs,
        direction=draft.get("direction", "none"),
        range=value_range,
        policy=ir.Policy(**{key: item.value for key, item in draft.sections["context"].items()}),
        span=span,
        lets=tuple(
            (let.head, let.body.entry.text.strip())
            for name, let in scope.lets.items()
            if name in lets
        ),
        axis=draft.get("axis"),
        example=example,
        plot=plot,
        hidden=draft.get("hidden", False),
        gives_way=draft.get("gives_way", False),
        order=scope.order,
        takes_weights=scope.takes_weights,
        cautions=cautions,
        flags=tuple(scope.params[name].flag for name in draft.flags),
        variance=groups.variance(scope, state),
        single_row=tuple(groups.single_row(scope, state)),
    )
    if len(metric.batch_axes) > limits.BATCH_AXES:
        message = f"inputs and state have the axes [{', '.join(metric.batch_axes)}]"
        report.add(span, message, f"the most is {limits.BATCH_AXES}")
    elif metric.keeps_samples and "max_kept" in scope.params:
        message = "`max_kept` is already an argument of metrics that keep samples"
        report.add(scope.params["max_kept"].span, message, "choose another name")
    if report.failures == failures:
        metric = with_masked(metric, scope)
    return derived.Form(metric, scope) if report.failures == failures else None


def _declare_lets(scope: Scope) -> None:
    for name, item in scope.draft.sections["let"].items():
        span = item.entry.key_span
        head = (item.entry.key or item.entry).text
        with scope.report.at(span):
            parameters = None
            if "(" in head:
                if not (match := _HEAD.fullmatch(head)):
                    raise Mistake("a function is written as `name(a, b): expression`")
                parameters = tuple(map(str.strip, match[1].split(","))) if match[1].strip() else ()
                if len(set(parameters)) < len(parameters):
                    raise Mistake("the function's parameters must differ")
                if not all(names.check_local(p, span, scope.report, ()) for p in parameters):
                    continue
                head = f"{name}({', '.join(parameters)})"
            scope.lets[name] = Let(head, parameters, syntax.parse(item.entry))


def _check_idle_lets(scope: Scope, used: set[str]) -> None:
    """An unused `let` has no place to be typed in, but the metric's own must name what exists."""
    sections = scope.draft.sections
    known = {*operands.BUILT_IN_NAMES, *nodes.BUILT_IN_AXES, *scope.draft.names, *scope.order}
    known.update(FUNCTIONS, SLOT_FUNCTIONS, AXIS_FUNCTIONS, scope.params)
    for name, let in scope.lets.items():
        if name in used or sections["let"][name].part is not scope.draft.own:
            continue
        for tree in ast.walk(let.body.tree):
            if isinstance(tree, ast.Name):
                word = let.body.text(tree)
                is_known = word in known or word in (let.parameters or ())
                if not is_known and scope.draft.is_unknown(word):
                    mistake = operands.unknown_name(word, scope)
                    scope.report.add(let.body.span(tree), mistake.message, mistake.hint)


def _declare_axes(scope: Scope) -> None:
    for name, item in scope.draft.sections["axes"].items():
        with scope.report.at(item.entry.span):
            lowering = Lowering(scope, Place.SIZE)
            size = nodes.number(lowering.whole(syntax.parse(item.entry)))
            usual = params.with_defaults(size, scope)
            if usual is not None and not (usual.is_integer() and 1 <= usual <= limits.STATE_CELLS):
                message = f"the size of an axis is a whole number from 1 to {limits.STATE_CELLS:,}"
                raise Mistake(message, f"this one comes to {usual:.15g}")
            scope.axes[name] = ir.Axis(name, size)
            scope.lets_of["axes", name] = lowering.lets_used


def _requirements(scope: Scope, lets: set[str]) -> Iterator[ir.Requirement]:
    for item in scope.draft.requirements:
        with scope.report.at(item.entry["that"].span):
            lowering = Lowering(scope, Place.REQUIRE)
            holds = nodes.condition(lowering.whole(syntax.parse(item.entry["that"])))
            if holds.op is not Op.CONST:
                lets.update(lowering.lets_used)
                yield ir.Requirement(holds, item.value.message.strip())
            elif not holds.value:
                raise Mistake("this requirement can never hold")
    with scope.report.at(None):
        yield from params.size_requirements(scope)


def _live_slots(scope: Scope, values: list[Node]) -> tuple[ir.Slot, ...]:
    def read(roots: list[Node]) -> set[str]:
        return {node.attr for node in ir.walk(roots) if node.op is Op.STATE}

    live = read(values)
    live |= read([term for name in live for term in scope.slots[name].terms])
    return tuple(scope.slots[name] for name in scope.draft.sections["state"] if name in live)


def _check_size(scope: Scope, state: tuple[ir.Slot, ...], roots: list[Node]) -> None:
    if not state:
        hint = "reduce the samples under `state`, and use those slots"
        raise Mistake("`value` reads no state", hint, scope.draft.keys["value"].entry.span)
    cells = sum(
        math.prod(params.with_defaults(length, scope) or 1 for length in slot.lengths)
        for slot in state
    )
    if cells > limits.STATE_CELLS:
        message = f"the state holds {cells:,.0f} numbers, and the limit is {limits.STATE_CELLS:,}"
        raise Mistake(message, "use smaller axes")
    depth: dict[Node, int] = {}
    for node in ir.walk(roots):
        depth[node] = 1 + max((depth[arg] for arg in node.args), default=0)
    if max(depth.values()) > limits.EXPRESSION_DEPTH:
        raise syntax.too_deep(None)
