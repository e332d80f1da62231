"""Heatmaps and curves of a metric's value."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Plot(NamedTuple):
    """The `plot` of a spec."""

    kind: str
    x: str
    y: str
    x_label: str
    y_label: str
    diagonal: bool


# Beyond this many rows or columns, the numbers no longer fit in the cells.
_MAX_ANNOTATED = 12


def draw(plot: Plot, outputs: Any, name: str, value: Any, ax: Any) -> Any:
    """`outputs` is that of the metric's entry in the catalogue."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plot() needs matplotlib: run pip install 'metricgen[plot]'") from None
    arrays = [value[plot.x], value[plot.y]] if plot.kind == "curve" else [value]
    if any(np.isnan(array).all() for array in arrays):
        raise ValueError(f"{name} has nothing to plot: its value is NaN")
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    if plot.kind == "curve":
        _curve(ax, plot, *(_lines(value[key], outputs[key]) for key in (plot.x, plot.y)))
    else:
        _heatmap(ax, np.atleast_2d(value))
    # A dollar sign in a name is text, not the start of a formula.
    ax.set_title(name, parse_math=False)
    ax.set_xlabel(plot.x_label or plot.x, parse_math=False)
    ax.set_ylabel(plot.y_label or plot.y, parse_math=False)
    return ax


def _lines(points: Any, cases: Any) -> Any:
    """One in each row. A line runs along the samples, or else the last axis that is not `class`."""
    axes = next((case["axes"] for case in cases if len(case["axes"]) == np.ndim(points) > 1), None)
    if not axes:
        return np.atleast_2d(points)
    along = 0 if axes[0] == "sample" else -2 if axes[-1] == "class" else -1
    return np.moveaxis(points, along, -1).reshape(-1, points.shape[along])


def _curve(ax: Any, plot: Plot, *arrays: Any) -> None:
    x, y = np.broadcast_arrays(*arrays)
    for row, (xs, ys) in enumerate(zip(x, y, strict=True)):
        known = np.isfinite(xs) & np.isfinite(ys)  # an empty bin would break the line
        marker = "o" if len(xs) <= 30 else None
        ax.plot(xs[known], ys[known], marker=marker, label=f"class {row}" if len(x) > 1 else None)
    if 1 < len(x) <= _MAX_ANNOTATED:
        ax.legend()
    if plot.diagonal:
        ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, zorder=1)


def _heatmap(ax: Any, cells: Any) -> None:
    image = ax.imshow(cells, cmap="Blues")
    ax.figure.colorbar(image, ax=ax)
    if max(cells.shape) > _MAX_ANNOTATED:
        ax.locator_params(integer=True)
        return
    ax.set_yticks(range(cells.shape[0]))
    ax.set_xticks(range(cells.shape[1]))
    for (row, column), cell in np.ndenumerate(cells):
        text = f"{cell:.0f}" if float(cell).is_integer() else f"{cell:.3g}"
        colour = "white" if image.norm(cell) > 0.5 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
