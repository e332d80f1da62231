"""The Python target: a class for each metric, and the ctypes side of the C interface."""

from __future__ import annotations

import keyword
from collections.abc import Iterator

from metricgen.ir import Catalogue, Metric, Span
from metricgen.targets import description
from metricgen.targets.common import NOTICE, environment, runtime_files
from metricgen.targets.python import classes, modules

_RESERVED_CLASSES = frozenset(
    (
        *modules.CORE_EXPORTS,
        *modules.TYPING_NAMES,
        *modules.RUNTIME_NAMES,
        # The other names in a generated module or package.
        *("ArrayLike", "CLASSES", "LIBRARY", "Sequence", "annotations", "math", "np"),
        *("api", "compat", "load", "metrics", "runtime"),
        *("bool", "dict", "float", "int", "list", "staticmethod", "str", "super", "tuple"),
    )
)
# `metric` is the key of a config that names the class.
_RESERVED_PARAMS = frozenset({"self", "super", "metric"})


def emit(catalogue: Catalogue) -> dict[str, str]:
    package = {**modules.render(catalogue), "py.typed": f"# {NOTICE}\n"}
    package[description.FILE] = description.render(catalogue)
    files = {f"python/{catalogue.package}/{path}": text for path, text in package.items()}
    if not catalogue.is_core:
        template = environment("python").get_template("pyproject.toml.j2")
        files["pyproject.toml"] = template.render(catalogue=catalogue)
        for path, text in runtime_files("install").items():
            files[f"install/{path}"] = f"# {NOTICE}\n{text}"
    return files


def explain(metric: Metric) -> str:
    return modules.formatted({metric.name: classes.render(metric)})[metric.name]


def conflicts(catalogue: Catalogue) -> Iterator[tuple[Span, str]]:
    for metric in catalogue.metrics:
        name = metric.class_name
        if keyword.iskeyword(name) or name in _RESERVED_CLASSES:
            message = (
                f"the class name `{name}` is taken in Python; choose another with `class_name`"
            )
            yield metric.span, message
        if "composite" in map(str.lower, (metric.name, *metric.aliases)):
            yield metric.span, "`composite` is the name of a list of metrics; choose another"
        for param in metric.params:
            if keyword.iskeyword(param.name) or param.name in _RESERVED_PARAMS:
                yield param.span, f"`{param.name}` cannot name a parameter in Python"
        for given in metric.inputs:
            if keyword.iskeyword(given.name):
                yield given.span, f"`{given.name}` cannot name an input in Python"
