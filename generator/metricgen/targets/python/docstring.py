"""The docstring of a metric's class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from metricgen.ir import Example, Metric, ParamValue
from metricgen.targets import common
from metricgen.targets.common import (
    formula_lines,
    further_inputs,
    further_values,
    spec_name,
    variant_lines,
)
from metricgen.targets.python import text
from metricgen.targets.python.arguments import Argument
from metricgen.targets.python.text import docstring_lines

_DIRECTIONS = {"maximize": "Higher is better. ", "minimize": "Lower is better. ", "none": ""}
_INDENT = "    "


def lines(metric: Metric, arguments: Sequence[Argument]) -> list[str]:
    """The escaped text, without its quotes or the class's indentation."""
    sections = [docstring_lines(paragraph) for paragraph in common.paragraphs(metric)]
    low, high = metric.range
    facts = (
        f"{_DIRECTIONS[metric.direction]}Its range is [{low:g}, {high:g}]. "
        f"Defined as `{metric.name}` in {spec_name(metric)}."
    )
    inputs = [f"{given.name}: {given.source}" for given in metric.inputs]
    if keywords := [f"{given.name}=..." for given in further_inputs(metric)]:
        labels = "labels" if metric.label else "None"
        inputs.append(f"Call {text.call('update', labels, 'preds', *keywords)}.")
    sections += [
        docstring_lines(facts),
        _section("Inputs", inputs),
        _section("Formula", formula_lines(metric)),
        *(_section(f"With {flag}", body) for flag, body in variant_lines(metric).items()),
        _section("Args", [f"{argument.name}: {argument.doc}" for argument in arguments]),
    ]
    if metric.example is not None:
        sections.append(["Example:", *_example(metric, metric.example)])
    return [line for section in sections if section for line in ("", *section)][1:]


def _section(title: str, entries: Sequence[str]) -> list[str]:
    body = (line for entry in entries for line in docstring_lines(entry, _INDENT, _INDENT * 2))
    return [f"{title}:", *body]


def _example(metric: Metric, example: Example) -> Iterator[str]:
    """A doctest."""
    params = {name: _literal(value) for name, value in example.params}
    label = "None" if example.label is None else _literal(example.label)
    yield from _prompt("import numpy as np")
    yield from _prompt(f"metric = {text.call(metric.class_name, **params)}")
    further = (f"{name}={_literal(value)}" for name, value in further_values(example).items())
    yield from _prompt(text.call("metric.update", label, _literal(example.pred), *further))
    for name, value in example.values:
        expected = _literal(value)
        result = f"metric.get()[1][{name!r}]" if name else "metric.get()[1]"
        equal_nan = "True" if "np.nan" in expected else None
        yield from _prompt(text.call("np.allclose", result, expected, equal_nan=equal_nan))
        yield f"{_INDENT}True"


def _prompt(code: str) -> list[str]:
    return docstring_lines(code, f"{_INDENT}>>> ", f"{_INDENT}...     ")


def _literal(value: ParamValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return text.literal(value, "np").removesuffix(".0")
    return text.literal(value)
