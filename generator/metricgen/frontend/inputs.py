"""The entries of `inputs` to kinds, domains and a layout."""

from __future__ import annotations

import math
import re
from typing import Any

from metricgen.frontend import limits, names, nodes
from metricgen.frontend.diagnostics import Mistake, Reported, closest, suggest
from metricgen.frontend.scope import Scope
from metricgen.frontend.source import Entry
from metricgen.ir import CLASS, INPUT_NAMES, SAMPLE, STEP, Domain, Input, Layout

_FORM = re.compile(r"\s*(\w+)\s*\[([^\]]*)\]\s*(?:(>=?)\s*(\S+)\s*)?")
_NUMBER = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")

_KINDS = {
    "class_index": Domain(low=0.0, whole=True, text="a class index"),
    "binary": Domain(low=0.0, high=1.0, whole=True, text="0 or 1"),
    # A float32 softmax can round to just above 1.
    "probabilities": Domain(low=0.0, high=1 + 2**-20, text="a probability between 0 and 1"),
    "scores": Domain(),
    "logits": Domain(),
    "real": Domain(),
}
#: By the axes of the label and of the prediction.
_LAYOUTS: dict[tuple[tuple[str, ...] | None, tuple[str, ...]], Layout] = {
    (None, (SAMPLE,)): Layout.VALUES,
    ((SAMPLE,), (SAMPLE,)): Layout.VALUES,
    ((SAMPLE,), (SAMPLE, CLASS)): Layout.CLASSES,
    ((SAMPLE, CLASS), (SAMPLE, CLASS)): Layout.ROWS,
    ((SAMPLE, STEP), (SAMPLE, STEP, CLASS)): Layout.SEQUENCES,
}


def declare_inputs(scope: Scope) -> None:
    draft, items = scope.draft, scope.draft.sections["inputs"]
    first = [name for name in INPUT_NAMES if name in items]
    for number, name in enumerate(dict.fromkeys([*first, *items])):
        entry = items[name].entry
        with scope.report.at(entry.span):
            if number >= limits.INPUTS:
                raise Mistake(f"a metric has at most {limits.INPUTS} inputs", span=entry.key_span)
            if name not in draft.broken_names:
                scope.inputs[name] = _input(name, entry, scope)
    if not draft.lacks("inputs") or len(scope.inputs) < len(items):
        return
    if "pred" not in items:
        hint = "add, for example, `pred: scores[sample, class]` under `inputs`"
        hint = f"rename `{meant}`" if (meant := closest("pred", items)) else hint
        message = f"`{draft.own.name}` does not say what `pred` is"
        scope.report.add(draft.own.entry.key_span, message, hint)
        return
    scope.layout = _layout(scope.inputs.get("label"), scope.inputs["pred"])


def _input(name: str, entry: Entry, scope: Scope) -> Input:
    match = _FORM.fullmatch(entry.text)
    if match is None:
        hint = "as in `scores[sample, class]` or `real[sample] > 0`"
        raise Mistake("an input is a kind and its axes", hint)
    kind: Any = match[1]
    at_kind = entry.within(*match.span(1))
    if kind not in _KINDS:
        raise Mistake(f"unknown kind `{kind}`", suggest(kind, _KINDS), at_kind)
    axes: list[str] = []
    for word in re.finditer(r"[^,\s]+", match[2]):
        span = entry.within(match.start(2) + word.start(), match.start(2) + word.end())
        if word[0] != CLASS and not names.check_local(word[0], span, scope.report, ["axis"]):
            raise Reported
        axes.append(word[0])
    if axes[:1] != [SAMPLE] or len(nodes.broadcast(axes)) < len(axes):
        hint = f"as in `{kind}[{', '.join(dict.fromkeys([SAMPLE, *axes]))}]`"
        raise Mistake("an input has the `sample` axis first, and each axis once", hint)
    domain = _KINDS[kind]
    if match[3]:
        span = entry.within(match.start(3), match.end(4))
        if domain != Domain():
            raise Mistake(f"`{kind}` has its own bounds", "only `real` needs one", span)
        if not _NUMBER.fullmatch(match[4]) or math.isinf(low := float(match[4])):
            raise Mistake("a bound must be a finite number", span=span)
        text = f"a number {'above' if match[3] == '>' else 'of at least'} {low:.15g}"
        domain = Domain(low=low, low_open=match[3] == ">", text=text)
    return Input(name, kind, tuple(axes), domain, " ".join(entry.text.split()), entry.span)


def _layout(label: Input | None, pred: Input) -> Layout:
    layout = _LAYOUTS.get((label.axes if label else None, pred.axes), Layout.AXES)
    indexed = layout in (Layout.CLASSES, Layout.SEQUENCES)
    fits = indexed == (label is not None and label.kind == "class_index")
    return layout if fits and not pred.domain.whole else Layout.AXES
