"""A metric's worked example as code in each language."""

from __future__ import annotations

import json
import math

import numpy as np

from metricgen.ir import CORE_PACKAGE, INPUT_NAMES, Example, Metric, ParamValue
from metricgen.targets.common import further_values


def literal(value: ParamValue) -> str:
    """`value` as Python writes it, with arrays as lists and `inf` and `nan` bare."""
    if isinstance(value, tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return str(value).removesuffix(".0")


def python(metric: Metric, example: Example, package: str) -> list[str]:
    arguments = ", ".join(f"{name}={_python(value)}" for name, value in example.params)
    lines = ["import numpy as np", f"import {package}", ""]
    lines += [f"{name} = np.array({_python(value)})" for name, value in _usual(example)]
    further = "".join(f", {name}={_python(v)}" for name, v in further_values(example).items())
    label = "None" if example.label is None else "label"
    lines += [
        f"m = {package}.{metric.class_name}({arguments})",
        f"m.update({label}, pred{further})",
    ]
    for name, value in example.values:
        part = f'["{name}"]' if name else ""
        lines.append(f"m.get()[1]{part}  # {literal(value)}")
    return lines


def r(metric: Metric, example: Example, package: str) -> list[str]:
    arguments = ", ".join(f"{name} = {_r(value)}" for name, value in example.params)
    lines = [*(f"library({name})" for name in dict.fromkeys([CORE_PACKAGE, package])), ""]
    lines += [f"{name} <- {_r(value, reverse=True)}" for name, value in _usual(example)]
    further = "".join(f", {name} = {_r(v, True)}" for name, v in further_values(example).items())
    label = "NULL" if example.label is None else "label"
    lines += [f"m <- mx.metric.{metric.name}({arguments})"]
    lines += [f"state <- m$update({label}, pred, m$init(){further})"]
    for name, value in example.values:
        part = f'[["{name}"]]' if name else ""
        lines.append(f"m$get(state)$value{part}  # {_r(value)}")
    return lines


def _usual(example: Example) -> list[tuple[str, ParamValue]]:
    """The others get no variable, as one might be called `m`."""
    return [(name, value) for name, value in example.inputs if name in INPUT_NAMES]


def _python(value: ParamValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_python, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return literal(value).replace("inf", "np.inf").replace("nan", "np.nan")
    return literal(value)


def _r(value: ParamValue, reverse: bool = False) -> str:
    """`reverse` is for a batch, whose dimensions R sees reversed."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return literal(value)
    if not isinstance(value, tuple):
        return literal(value).replace("inf", "Inf").replace("nan", "NaN")
    array = np.array(value, float)
    numbers = f"c({', '.join(map(_r, array.ravel().tolist()))})"
    if array.ndim == 1:
        return numbers
    if reverse or array.ndim > 2:
        cells = f"array({numbers}, dim = {_r(array.shape[::-1])})"
        return cells if reverse else f"aperm({cells})"
    return f"rbind({', '.join(map(_r, value))})"
