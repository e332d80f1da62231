"""A value's curves and their areas, for printing and plotting."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .results import axis_names


class Plot(NamedTuple):
    """The `plot` of a spec."""

    kind: str
    x: str = ""
    y: str = ""
    x_label: str = ""
    y_label: str = ""
    diagonal: bool = False
    steps: bool = False
    area: str = ""


class Line(NamedTuple):
    #: Its class; empty for an only line.
    name: str
    x: Any
    y: Any
    #: Such as "AUROC 0.75"; empty if the plot has no area.
    area: str

    def labelled(self, *words: str) -> str:
        label = ", ".join(filter(None, [*words, self.name]))
        return f"{label} ({self.area})" if label and self.area else label or self.area


def lines(plot: Plot, outputs: Any, classes: Any, value: Any) -> list[Line]:
    """`outputs` is that of the metric's entry in the catalogue."""
    found = (axis_names(value[key], outputs[key], classes) for key in (plot.x, plot.y))
    names = next((names for axes in found if len(axes) == 2 for names in axes if names), [])
    xs, ys = np.broadcast_arrays(*(_rows(value[key], outputs[key]) for key in (plot.x, plot.y)))
    if len(names) != len(xs):
        names = [f"class {row}" for row in range(len(xs))] if len(xs) > 1 else [""]
    made = []
    for name, x, y in zip(names, xs, ys, strict=True):
        known = np.isfinite(x) & np.isfinite(y)  # an empty bin would break the line
        made.append(Line(name, x[known], y[known], _area(plot, x[known], y[known])))
    return made


def _area(plot: Plot, x: Any, y: Any) -> str:
    heights = y[:-1] if plot.steps else (y[:-1] + y[1:]) / 2
    return f"{plot.area} {abs(np.diff(x) @ heights):.4g}" if plot.area and len(x) else ""


def _rows(points: Any, cases: Any) -> Any:
    """A line runs along the samples, or else the last axis that is not `class`."""
    axes = next((case["axes"] for case in cases if len(case["axes"]) == np.ndim(points) > 1), None)
    if not axes:
        return np.atleast_2d(points)
    along = 0 if axes[0] == "sample" else -2 if axes[-1] == "class" else -1
    return np.moveaxis(points, along, -1).reshape(-1, points.shape[along])
