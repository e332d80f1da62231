"""Valid arguments for a metric, each with sizes of its axes that suit them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from metricgen.ir import CLASS, Metric, Node, Op, Param, ParamValue
from metricgen.verify.model import Arguments, Sizes
from metricgen.verify.sizes import solve


@dataclass(frozen=True)
class Setting:
    arguments: Arguments
    sizes: Sizes

    @property
    def classes(self) -> int:
        return self.sizes[CLASS]

    def __str__(self) -> str:
        parts = [
            f"{name}={'[...]' if isinstance(value, tuple) else repr(value)}"
            for name, value in self.arguments.items()
        ]
        return ", ".join(parts) or "defaults"


def settings(metric: Metric) -> list[Setting]:
    """The defaults, every choice and flag, the edges of each number, and last, all changed at once.

    Each variant of the spec has them all, and those of the plain form come last. Those that no
    sizes allow are left out.
    """
    found: list[Setting] = []
    for form in reversed(metric.written_forms or metric.forms):
        for changes in _changes(form):
            setting = fit(metric, {**changes, **form.selection})
            if setting is not None:
                found = [*(other for other in found if other != setting), setting]
    return found


def fit(metric: Metric, changes: Arguments, sizes: Sizes | int | None = None) -> Setting | None:
    """`changes`, completed with the arguments that have no default; None if not allowed.

    `sizes` fixes some axes; a number is that of the classes.
    """
    example = dict(metric.example.params) if metric.example else {}
    missing = [p for p in metric.params if p.default is None and p.name not in changes]
    scalars = {p.name: example.get(p.name, _other(p)) for p in missing if p.type != "array"}
    defaults = {p.name: p.default for p in metric.params if p.default is not None}
    fixed = {CLASS: sizes} if isinstance(sizes, int) else sizes or {}
    found = solve(metric.form(changes), {**defaults, **changes, **scalars}, fixed)
    if found is None:
        return None
    arrays = {p.name: _table(p, found, example.get(p.name)) for p in missing if p.type == "array"}
    return Setting({**changes, **scalars, **arrays}, found)


def _changes(metric: Metric) -> Iterator[Arguments]:
    yield {}
    params = [param for param in metric.params if not param.selects]
    if metric.example and metric.requirements:
        yield {k: v for k, v in metric.example.params if any(p.name == k for p in params)}
    scalars = [param for param in params if param.type != "array"]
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


def _table(param: Param, sizes: Sizes, example: ParamValue | None) -> ParamValue:
    """Where the parameter has no bounds, the example's numbers are the best guess at valid ones."""
    rng, shape = np.random.default_rng(0), [sizes[axis] for axis in param.axes]
    low = param.minimum if param.minimum is not None else min(0.0, (param.maximum or 0.0) - 2)
    high = param.maximum if param.maximum is not None else low + 2
    if example is not None and param.minimum is None:
        table = rng.choice(np.ravel(np.array(example, float)), shape).tolist()
    else:
        table = rng.uniform(low, high, shape).tolist()
    return tuple(tuple(row) if isinstance(row, list) else row for row in table)
