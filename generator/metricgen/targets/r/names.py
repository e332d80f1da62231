"""Names that R reserves, or that collide there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from metricgen.ir import CORE_PACKAGE, Catalogue, Metric, Span
from metricgen.targets.common import runtime_files
from metricgen.targets.r import syntax
from metricgen.targets.r.functions import function_name

# The mxnet package has these, and scripts still need them when ours is attached.
_STOCK = {"mx.metric.custom", "mx.metric.logger"}

# Specs are older than these functions, so a user's metric may mask one.
_MASKABLE = {function_name(name) for name in ("evaluate", "feed", "list", "load", "score")}

# R's own packages, and those that ours load.
_PACKAGES = frozenset(
    {"base", "compiler", "datasets", "graphics", "grDevices", "grid", "methods", "parallel"}
    | {"splines", "stats", "stats4", "tcltk", "tools", "utils", "mxnet", "Rcpp"}
)

# The longest path that R CMD build stores portably.
_MAX_PATH = 100


def package_name(catalogue: Catalogue) -> str:
    return catalogue.package.replace("_", ".")


def runtime_definitions() -> list[str]:
    """The names that the hand-written R files define."""
    texts = (text for path, text in runtime_files("r").items() if path.endswith(".R"))
    return [name for text in texts for name in re.findall(r"(?m)^`?([^\s`#]+)`? <- ", text)]


def _of_metric(metric: Metric, package: str, reserved: set[str]) -> Iterator[tuple[Span, str]]:
    if not syntax.is_name(function_name(metric.name)):
        yield metric.span, f"`{metric.name}` cannot be part of a name in R; use ASCII"
    for name in (metric.name, *metric.aliases):
        if function_name(name) in reserved:
            yield metric.span, f"R already has `{function_name(name)}`; choose another name"
    excess = len(f"{package}/man/{function_name(metric.name)}.Rd") - _MAX_PATH
    if excess > 0:
        yield metric.span, f"the name is too long for an R package; shorten it by {excess}"
    for given in metric.inputs:
        if not syntax.is_name(given.name):
            yield given.span, f"`{given.name}` cannot name an argument in R; choose another name"
    for param in metric.params:
        if not syntax.is_name(param.name):
            yield param.span, f"`{param.name}` cannot name an argument in R; choose another name"
        elif param.name == "monitor":
            yield param.span, "`monitor` is an argument of mx.metric.create; choose another name"


def conflicts(catalogue: Catalogue) -> Iterator[tuple[Span, str]]:
    package = package_name(catalogue)
    reserved = (_STOCK | set(runtime_definitions())) - (set() if catalogue.is_core else _MASKABLE)
    for metric in catalogue.metrics:
        yield from _of_metric(metric, package, reserved)
    valid = re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*[A-Za-z0-9]", package) and syntax.is_name(package)
    if catalogue.metrics and package != CORE_PACKAGE and (not valid or package in _PACKAGES):
        message = f"an R package cannot be called `{package}`; give another --package"
        yield catalogue.metrics[0].span, message
