"""The entries of `inputs` to kinds, domains and a layout."""

from __future__ import annotations

import math
import re
from typing import Any

from metricgen.frontend.diagnostics import Mistake, suggest
from metricgen.frontend.scope import Scope
from metricgen.frontend.source import Entry
from metricgen.ir import CLASS, SAMPLE, STEP, Domain, Input, Layout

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
    for name, item in items.items():
        with scope.report.at(item.entry.span):
            scope.inputs[name] = _input(name, item.entry)
    if not draft.lacks("inputs") or len(scope.inputs) < len(items):
        return
    if "pred" not in items:
        hint = "add, for example, `pred: scores[sample, class]` under `inputs`"
        message = f"`{draft.own.name}` does not say what `pred` is"
        scope.report.add(draft.own.entry.key_span, message, hint)
        return
    label, pred = scope.inputs.get("label"), scope.inputs["pred"]
    with scope.report.at((label or pred).span):
        scope.layout = _layout(label, pred)


def _input(name: str, entry: Entry) -> Input:
    match = _FORM.fullmatch(entry.text)
    if match is None:
        hint = "as in `scores[sample, class]` or `real[sample] > 0`"
        raise Mistake("an input is a kind and its axes", hint)
    kind: Any = match[1]
    at_kind = entry.within(*match.span(1))
    if kind not in _KINDS:
        raise Mistake(f"unknown kind `{kind}`", suggest(kind, _KINDS), at_kind)
    if name == "pred" and _KINDS[kind].whole:
        hint = "use `scores` or `probabilities`; `argmax(pred)` also accepts class indices"
        raise Mistake(f"only labels can be `{kind}`", hint, at_kind)
    axes = []
    for word in re.finditer(r"[^,\s]+", match[2]):
        if word[0] not in (SAMPLE, STEP, CLASS):
            span = entry.within(match.start(2) + word.start(), match.start(2) + word.end())
            hint = suggest(word[0], (SAMPLE, STEP, CLASS))
            raise Mistake(f"an input cannot have the axis `{word[0]}`", hint, span)
        axes.append(word[0])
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
    partners = [labels for labels, preds in _LAYOUTS if preds == pred.axes]
    if not partners:
        hint = "use [sample], [sample, class] or [sample, step, class], whatever the arrays' order"
        raise Mistake("`pred` cannot have these axes", hint, pred.span)
    layout = _LAYOUTS.get((label.axes if label else None, pred.axes))
    if layout is None:
        forms = " or ".join(f"[{', '.join(axes)}]" for axes in partners if axes)
        raise Mistake(f"with `pred: {pred.source}`, `label` needs the axes {forms}")
    indexed = layout in (Layout.CLASSES, Layout.SEQUENCES)
    if label and indexed and label.kind != "class_index":
        raise Mistake("one label for a row of classes must be a `class_index`")
    if label and not indexed and label.kind == "class_index":
        hint = "use `binary` or `real`, or give `pred` a class axis that `label` lacks"
        raise Mistake("a `class_index` label picks from a row of predictions", hint)
    return layout
