"""The R file of one metric: its formula, and the function that makes it."""

from __future__ import annotations

import numpy as np

from metricgen.ir import Metric, ParamValue
from metricgen.targets.common import environment, formula_lines, spec_name
from metricgen.targets.r import syntax
from metricgen.targets.r.operators import Formula
from metricgen.targets.r.syntax import Code, call, logical, named_list, number, string

_FIRST_OPTIONS = ("axis", "num_classes", "ignore_label")


def function_name(name: str) -> str:
    return f"mx.metric.{name}"


def function_names(metric: Metric) -> list[str]:
    """Its own and its aliases'. An alias that is no R name is left to mx.metric.create."""
    names = (function_name(name) for name in (metric.name, *metric.aliases))
    return [name for name in names if syntax.is_name(name)]


def literal(value: ParamValue, also: str = "") -> Code:
    """An argument. An array is indexed as in Python, so a matrix has its rows bound."""
    if isinstance(value, bool):
        return logical(value)
    if isinstance(value, str):
        return string(value, also)
    if not isinstance(value, tuple):
        return number(value)
    if np.ndim(value) > 2:
        return call("aperm", data(value))
    items = [literal(item) for item in value]
    return call("rbind", *items) if isinstance(value[0], tuple) else syntax.vector(items)


def data(value: ParamValue) -> Code:
    """An input, with its dimensions reversed."""
    cells = np.array(value, float)
    if isinstance(value, tuple) and cells.ndim == 2:
        return call("cbind", *map(literal, value))
    values = syntax.vector(map(number, cells.ravel().tolist()))
    if cells.ndim < 2:
        return values
    return call("array", values, dim=syntax.vector(map(str, reversed(cells.shape))))


def options(metric: Metric) -> dict[str, Code]:
    """The arguments after the spec's own, with their defaults."""
    found: dict[str, Code] = dict.fromkeys(("name", *metric.options), "NULL")
    if metric.axis is not None:
        found["axis"] = str(metric.axis)
    if "samplewise" in metric.options:
        found["samplewise"] = "FALSE"
    sync = {0: '"lazy"', 1: '"eager"'}.get(metric.policy.sync, str(metric.policy.sync))
    return found | {"context": string(metric.policy.compute), "sync": sync, "backend": '"fused"'}


def formals(metric: Metric, also: str = "") -> list[tuple[str, Code]]:
    own = [
        ("", param.name) if param.default is None else (param.name, literal(param.default, also))
        for param in metric.params
    ]
    # R matches arguments by position too, so a metric that gains a variant must move none.
    late = [param.name for param in metric.params if param.selects]
    late += [option for option in metric.options if option not in _FIRST_OPTIONS]
    return sorted([*own, *options(metric).items()], key=lambda formal: formal[0] in late)


def _definition(metric: Metric, package: str) -> Code:
    """The rest is in catalogue.json."""
    names = {"package": string(package), "name": string(metric.name)}
    return call("list", **names, ndarray=f"ndarray.{metric.name}")


def render(metric: Metric, formula: Formula, package: str) -> str:
    function, *aliases = function_names(metric)
    header = [syntax.comment(f"{metric.name}, from {spec_name(metric)}. {metric.doc}"), "#"]
    header += [syntax.comment(line, indent=2) for line in formula_lines(metric)]
    definition = _definition(metric, package)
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
            definition=syntax.layout(definition, 0, f"definition.{metric.name} <- "),
            function=function,
            formals=syntax.arguments_block(formals(metric), 2),
            body=syntax.layout(body, 2),
            aliases=[]
            if metric.hidden
            else [syntax.layout(function, 0, f"{a} <- ") for a in aliases],
        )
    )
