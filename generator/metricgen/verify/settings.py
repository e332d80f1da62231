"""Valid arguments for a metric, each with a number of classes that suits them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricgen.ir import CLASS, Metric, Node, Op, Param, ParamValue, walk
from metricgen.verify.model import Arguments

# Tried in order, until one meets the metric's requirements.
_CLASS_COUNTS = (7, 2, 3, 4, 5, 6, *range(8, 33), 64, 100, 1000)

# The operations that NumPy spells differently.
_FUNCTIONS: dict[Op, Callable[..., Any]] = {
    Op.AND: np.logical_and,
    Op.OR: np.logical_or,
    Op.NOT: np.logical_not,
    Op.INDICATOR: np.float64,
}


@dataclass(frozen=True)
class Setting:
    arguments: Arguments
    classes: int

    def __str__(self) -> str:
        parts = [
            f"{name}={'[...]' if isinstance(value, tuple) else repr(value)}"
            for name, value in self.arguments.items()
        ]
        return ", ".join(parts) or "defaults"


def settings(metric: Metric) -> list[Setting]:
    """The defaults, every choice and flag, the edges of each number, and last, all changed at once.

    Those that no number of classes allows are left out.
    """
    found: list[Setting] = []
    for changes in _changes(metric):
        setting = fit(metric, changes)
        if setting is not None:
            found = [*(other for other in found if other != setting), setting]
    return found


def fit(metric: Metric, changes: Arguments, classes: int | None = None) -> Setting | None:
    """`changes`, completed with the arguments that have no default; None if not allowed."""
    example = dict(metric.example.params) if metric.example else {}
    counts = _CLASS_COUNTS + (np.shape(metric.example.pred) if metric.example else ())
    for count in counts if classes is None else (classes,):
        arguments = dict(changes)
        values: dict[str, ParamValue] = {}
        # Arrays come last, since their shapes may depend on the other parameters.
        for param in sorted(metric.params, key=lambda param: param.type == "array"):
            if param.default is None and param.name not in arguments:
                arguments[param.name] = (
                    _table(param, _shape(metric, param, values, count))
                    if param.type == "array"
                    else example.get(param.name, _other(param))
                )
            value = arguments.get(param.name, param.default)
            assert value is not None
            values[param.name] = value
        arrays = (param for param in metric.params if param.type == "array")
        if all(
            np.shape(values[p.name]) == _shape(metric, p, values, count) for p in arrays
        ) and all(_evaluate(metric, need.condition, values, count) for need in metric.requirements):
            return Setting(arguments, count)
    return None


def _changes(metric: Metric) -> Iterator[Arguments]:
    yield {}
    if metric.example and metric.requirements:
        yield dict(metric.example.params)
    scalars = [param for param in metric.params if param.type != "array"]
    for param in scalars:
        yield from (
            {param.name: value} for value in _edges(metric, param) if value != param.default
        )
    yield {param.name: _other(param) for param in scalars}


def _edges(metric: Metric, param: Param) -> list[ParamValue]:
    """Every choice or flag; for a number, its minimum and what the formula tests it against."""
    if param.type == "choice":
        return list(param.choices)
    if param.type == "bool":
        return [False, True]
    itself = Node(Op.PARAM, attr=param.name)
    tests = (node for node in metric.batch_nodes if node.op is Op.EQUAL and itself in node.args)
    numbers = [arg.value for node in tests for arg in node.args if arg.op is Op.CONST]
    numbers += [] if param.minimum is None else [param.minimum]
    return [_clamp(param, number) for number in numbers]


def _other(param: Param) -> ParamValue:
    """A valid value, other than the default where there is room."""
    if param.type == "choice":
        return ([c for c in param.choices if c != param.default] or param.choices)[-1]
    if param.type == "bool":
        return not param.default
    default = param.default if isinstance(param.default, int | float) else 3
    if param.type == "int":
        return _clamp(param, default // 2 if default > 3 else default + 1)
    if param.minimum is not None and param.maximum is not None and param.maximum <= 1:
        return param.minimum + 0.3 * (param.maximum - param.minimum)
    return _clamp(param, round(1.1 * default + 0.2, 3))


def _clamp(param: Param, number: float) -> float:
    number = number if param.minimum is None else max(number, param.minimum)
    number = number if param.maximum is None else min(number, param.maximum)
    return int(number) if param.type == "int" else float(number)


def _shape(metric: Metric, param: Param, values: Arguments, classes: int) -> tuple[int, ...]:
    sizes = {axis.name: axis.size for axis in metric.axes}
    return tuple(
        classes if axis == CLASS else int(_evaluate(metric, sizes[axis], values, classes))
        for axis in param.axes
    )


def _table(param: Param, shape: tuple[int, ...]) -> ParamValue:
    low = param.minimum if param.minimum is not None else min(0.0, (param.maximum or 0.0) - 2)
    high = param.maximum if param.maximum is not None else low + 2
    table = np.random.default_rng(0).uniform(low, high, shape).tolist()
    return tuple(tuple(row) if isinstance(row, list) else row for row in table)


def _evaluate(metric: Metric, root: Node, values: Arguments, classes: int) -> float:
    """The value of a formula of scalar parameters and num_classes."""
    choices = {param.name: param.choices for param in metric.params}
    known: dict[Node, Any] = {}
    for node in walk([root]):
        if node.op is Op.CONST:
            value: Any = node.value
        elif node.op is Op.NUM_CLASSES:
            value = classes
        elif node.op is Op.PARAM:
            value = values[node.attr]
        elif node.op is Op.PARAM_SIZE:
            value = np.size(values[node.attr])
        elif node.op is Op.IS_CHOICE:
            value = values[node.attr] == choices[node.attr][int(node.value)]
        else:
            function = _FUNCTIONS.get(node.op) or getattr(np, node.op.value)
            with np.errstate(all="ignore"):
                value = function(*(known[arg] for arg in node.args))
        known[node] = np.float64(value)
    return float(known[root])
