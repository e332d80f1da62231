"""The R file of one metric: its formula, its description and the function that makes it."""

from __future__ import annotations

import math
import re

from metricgen.ir import CLASS, Input, Layout, Metric, Param, ParamValue
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.r import syntax
from metricgen.targets.r.operators import Formula
from metricgen.targets.r.syntax import Code, call, logical, named_list, number, string


def function_name(name: str) -> str:
    return f"mx.metric.{name}"


def function_names(metric: Metric) -> list[str]:
    """Its own and its aliases'. An alias that is no R name is left to mx.metric.create."""
    names = (function_name(name) for name in (metric.name, *metric.aliases))
    return [name for name in names if syntax.is_name(name)]


def literal(value: ParamValue, also: str = "") -> Code:
    """An argument. A matrix is indexed as in Python, so its rows are bound."""
    if isinstance(value, bool):
        return logical(value)
    if isinstance(value, str):
        return string(value, also)
    if not isinstance(value, tuple):
        return number(value)
    items = [literal(item) for item in value]
    return call("rbind", *items) if isinstance(value[0], tuple) else syntax.vector(items)


def options(metric: Metric) -> dict[str, Code]:
    """The arguments after the spec's own, with their defaults."""
    found: dict[str, Code] = {"name": "NULL"}
    if metric.layout is not Layout.VALUES:
        found |= {"axis": "NULL" if metric.axis is None else str(metric.axis)}
        found |= {"num_classes": "NULL"}
    if metric.label:
        found["ignore_label"] = "NULL"
    sync = {0: '"lazy"', 1: '"eager"'}.get(metric.policy.sync, str(metric.policy.sync))
    return found | {"context": string(metric.policy.compute), "sync": sync, "backend": '"fused"'}


def formals(metric: Metric, also: str = "") -> list[tuple[str, Code]]:
    own = [
        ("", param.name) if param.default is None else (param.name, literal(param.default, also))
        for param in metric.params
    ]
    return [*own, *options(metric).items()]


def _param(param: Param) -> Code:
    fields: dict[str, Code] = {"type": string(param.type)}
    for key, bound in (("min", param.minimum), ("max", param.maximum)):
        if bound is not None and math.isfinite(bound):
            fields[key] = number(bound)
    if param.choices:
        fields["choices"] = syntax.vector(map(string, param.choices))
    if param.axes:
        fields["rank"] = str(len(param.axes))
    return call("list", **fields)


def _input(given: Input, **more: bool) -> Code:
    domain = given.domain
    flags = {"low_open": domain.low_open, "whole": domain.whole, **more}
    return call(
        "list",
        kind=string(given.kind),
        low=number(domain.low),
        high=number(domain.high),
        **{key: logical(flag) for key, flag in flags.items()},
    )


def _display_name(metric: Metric) -> Code:
    """Text and the names of parameters, in turn."""
    names = "|".join(re.escape(param.name) for param in metric.params) or "(?!)"
    pieces = re.split(rf"\{{({names})\}}", metric.display_name)
    return syntax.vector(map(string, pieces if pieces[-1] or len(pieces) == 1 else pieces[:-1]))


def _definition(metric: Metric) -> Code:
    label, plot = metric.label, metric.plot
    picked = metric.layout is not Layout.VALUES and not metric.reads_whole_rows
    fields: dict[str, Code] = {
        "name": string(metric.name),
        "display_name": _display_name(metric),
        "catalogue": "catalogue",
        "formula": string(metric.fingerprint),
        "ndarray": f"ndarray.{metric.name}",
        "params": named_list((param.name, _param(param)) for param in metric.params),
        "label": _input(label, rows=CLASS in label.axes) if label else "NULL",
        "pred": _input(metric.pred, picked=picked and metric.layout is not Layout.ROWS),
        "accepts_indices": logical(metric.accepts_indices),
        "needs_classes": logical(metric.needs_classes),
        "direction": string(metric.direction),
        "range": syntax.vector(map(number, metric.range)),
    }
    if metric.outputs[0].name:
        fields["outputs"] = syntax.vector(string(output.name) for output in metric.outputs)
    if plot:
        texts = {"kind": plot.kind, "x": plot.x, "y": plot.y}
        texts |= {"x_label": plot.x_label or plot.x, "y_label": plot.y_label or plot.y}
        strings = {key: string(text) for key, text in texts.items()}
        fields["plot"] = call("list", **strings, diagonal=logical(plot.diagonal))
    return call("list", **fields)


def render(metric: Metric, formula: Formula) -> str:
    function, *aliases = function_names(metric)
    header = [syntax.comment(f"{metric.name}, from {spec_name(metric)}. {metric.doc}"), "#"]
    header += [syntax.comment(line, indent=2) for line in formula_lines(metric)]
    body = call(
        "mxm_metric",
        f"definition.{metric.name}",
        params=named_list((param.name, param.name) for param in metric.params),
        options=named_list((name, name) for name in options(metric)),
    )
    return (
        environment("r")
        .get_template("metric.R.j2")
        .render(
            header="\n".join(header),
            formula=formula.text(f"ndarray.{metric.name}"),
            definition=syntax.layout(_definition(metric), 0, f"definition.{metric.name} <- "),
            function=function,
            formals=syntax.arguments_block(formals(metric), 2),
            body=syntax.layout(body, 2),
            aliases=[]
            if metric.hidden
            else [syntax.layout(function, 0, f"{a} <- ") for a in aliases],
        )
    )
