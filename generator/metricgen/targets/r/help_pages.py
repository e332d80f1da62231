"""The help page of one metric."""

from __future__ import annotations

import math
import re
import textwrap

from metricgen.ir import Example, Metric, Param
from metricgen.targets import common
from metricgen.targets.common import (
    environment,
    formula_lines,
    further_inputs,
    further_values,
    spec_name,
    variant_lines,
)
from metricgen.targets.r import syntax
from metricgen.targets.r.functions import data, formals, function_names, literal, options
from metricgen.targets.r.syntax import Call, Code

# Rd has its own rules for these inside R strings, so there they are written as numbers.
_SPECIAL = "{}%\"'\\"

_OPTIONS = {
    "name": r"The name that \code{get} reports.",
    "axis": "The class axis, counted from 0 in the reverse of R's order, as MXNet does. "
    r"\code{NULL} finds it from the shapes.",
    "num_classes": r"The number of classes. \code{NULL} takes it from the predictions.",
    "ignore_label": r"Samples or entries with this label are left out. It may be \code{NA}.",
    "max_kept": "The most numbers that it keeps of the samples; a batch beyond that is refused. "
    r"\code{NULL} takes the default limit.",
    "multioutput": r'For the outputs along the first dimension: \code{"pooled"} (as \code{NULL}), '
    r'\code{"raw_values"} for the value of each, their \code{"uniform_average"} or, for shares of '
    r'variance, \code{"variance_weighted"}.',
    "samplewise": "Whether to average the own values of the entries along the last dimension.",
    "classes": "The labels' values, numbers or text, in the order of the scores; of two, the "
    "second is positive. For rows of labels, their names.",
    "time_major": r'The input whose last dimension is the step, \code{"label"} or \code{"pred"}, '
    r"or \code{TRUE} for both.",
    "context": r'Where a batch is scored: \code{"pred"}, \code{"label"}, \code{"cpu"} or a context '
    r"such as \code{mx.cpu(1)}.",
    "sync": r'When \code{update} waits: \code{"lazy"} only to bound its run-ahead, \code{"eager"} '
    "always, or after every so many updates.",
    "backend": r'\code{"fused"} for one native kernel, or \code{"ndarray"} for MXNet operators.',
}

_DIRECTIONS = {
    "maximize": "Higher is better.",
    "minimize": "Lower is better.",
    "none": "Neither higher nor lower is better.",
}


def escape(text: str) -> str:
    """`text` on one line, with no meaning to Rd."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub(r"[\\%{}]", r"\\\g<0>", " ".join(printable.split()))


def _wrap(escaped: str, indent: int) -> str:
    # The margin also keeps a "#ifdef" in the text from being a directive.
    margin = " " * indent
    return textwrap.fill(
        escaped,
        syntax.WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _argument(param: Param) -> str:
    facts = [param.doc]
    if param.choices:
        facts.append("One of " + ", ".join(f'"{choice}"' for choice in param.choices) + ".")
    elif param.type == "array":
        shape = "A vector" if len(param.axes) == 1 else "A matrix"
        facts.append(f"{shape}, indexed by {' and '.join(param.axes)}.")
    elif not param.doc:
        facts.append({"int": "A whole number.", "bool": "A flag."}.get(param.type, "A number."))
    for words, bound in (("At least", param.minimum), ("At most", param.maximum)):
        if bound is not None and math.isfinite(bound):
            facts.append(f"{words} {bound:g}.")
    return escape(" ".join(facts))


def _example(function: str, example: Example) -> str:
    params = tuple((name, literal(value, _SPECIAL)) for name, value in example.params)
    expected = [(name, literal(value)) for name, value in example.values]
    usual = (("", name) for name in ("label", "pred", "metric$init()"))
    further = ((name, data(value)) for name, value in further_values(example).items())
    assignments: dict[str, Code] = {
        "metric": Call(function, params) if params else function,
        "label": "NULL" if example.label is None else data(example.label),
        "pred": data(example.pred),
        "state": Call("metric$update", (*usual, *further)),
        "result": "metric$get(state)",
        "expected": syntax.named_list(expected) if expected[0][0] else expected[0][1],
    }
    lines = [syntax.layout(code, 0, f"{name} <- ") for name, code in assignments.items()]
    value = "result$value[names(expected)]" if expected[0][0] else "result$value"
    return "\n".join([*lines, f"stopifnot(all.equal({value}, expected, tolerance = 1e-6))"])


def render(metric: Metric, is_core: bool) -> str:
    names = function_names(metric)
    paragraphs = [escape(part) for part in common.paragraphs(metric)]
    signature = formals(metric, _SPECIAL)
    usage = "\n\n".join(f"{name}(\n{syntax.arguments_block(signature, 2)}\n)" for name in names)
    example = _example(names[0], metric.example) if metric.example else ""
    if example and metric.plot:
        example += "\nplot(result)"
    arguments = [(param.name, _argument(param)) for param in metric.params]
    arguments += [(name, _OPTIONS[name]) for name in options(metric)]
    return (
        environment("r")
        .get_template("metric.Rd.j2")
        .render(
            names=names,
            title=re.split(r"\. (?![a-z])", paragraphs[0])[0].rstrip(".") or metric.name,
            description="\n\n".join(_wrap(paragraph, 2) for paragraph in paragraphs),
            usage=usage.replace("\\", "\\\\"),
            arguments=[(name, _wrap(text, 4)) for name, text in arguments],
            spec=escape(spec_name(metric)),
            formula=[
                escape(line)
                for line in (
                    *(f"{given.name}: {given.source}" for given in metric.inputs),
                    *formula_lines(metric),
                )
            ],
            variants={
                flag: [escape(line) for line in body]
                for flag, body in variant_lines(metric, " = ", "TRUE").items()
            },
            keywords=", ".join(f"{given.name} = ..." for given in further_inputs(metric)),
            direction=_DIRECTIONS[metric.direction],
            low=syntax.number(metric.range[0]),
            high=syntax.number(metric.range[1]),
            link=r"\link{mx.metric}" if is_core else r"\link[mxmetrics]{mx.metric}",
            outputs=", ".join(escape(output.name) for output in metric.outputs),
            plotted=metric.plot is not None,
            example=example.replace("\\", "\\\\"),
        )
    )
