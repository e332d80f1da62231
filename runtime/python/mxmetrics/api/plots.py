"""Heatmaps and curves of a metric's value."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .results import axis_names


class Plot(NamedTuple):
    """The `plot` of a spec."""

    kind: str
    x: str
    y: str
    x_label: str
    y_label: str
    diagonal: bool
    steps: bool = False
    area: str = ""


# Beyond this many rows or columns, the numbers no longer fit in the cells.
_MAX_ANNOTATED = 12
# About as many names fit beside an axis, or letters below it.
_MAX_NAMED = 30


def draw(plot: Plot, outputs: Any, classes: Any, name: str, value: Any, ax: Any) -> Any:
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
        found = (axis_names(value[key], outputs[key], classes) for key in (plot.x, plot.y))
        names = next((names for axes in found if len(axes) == 2 for names in axes if names), None)
        _curve(ax, plot, names, *(_lines(value[key], outputs[key]) for key in (plot.x, plot.y)))
    else:
        _heatmap(
            ax, np.atleast_2d(value), *[None, None, *axis_names(value, outputs[""], classes)][-2:]
        )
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


def _curve(ax: Any, plot: Plot, names: list[str] | None, *arrays: Any) -> None:
    x, y = np.broadcast_arrays(*arrays)
    if names is None or len(names) != len(x):
        names = [f"class {row}" for row in range(len(x))]
    lines = []
    for name, xs, ys in zip(names, x, y, strict=True):
        known = np.isfinite(xs) & np.isfinite(ys)  # an empty bin would break the line
        marker = "o" if len(xs) <= 30 else None
        lines += ax.plot(xs[known], ys[known], marker=marker, label=name if len(x) > 1 else None)
    if 1 < len(x) <= _MAX_ANNOTATED:
        # Matplotlib would drop a name that starts with "_", and read "$" as a formula.
        others = [
            pair
            for pair in zip(*ax.get_legend_handles_labels(), strict=True)
            if pair[0] not in lines
        ]
        handles, labels = zip(*others, *zip(lines, names, strict=True), strict=True)
        for text, label in zip(
            ax.legend(handles, [" "] * len(labels)).get_texts(), labels, strict=True
        ):
            text.set(text=label, parse_math=False)
    if plot.diagonal:
        ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, zorder=1)


def _heatmap(ax: Any, cells: Any, rows: list[str] | None, columns: list[str] | None) -> None:
    image = ax.imshow(cells, cmap="Blues")
    ax.figure.colorbar(image, ax=ax)
    for axis, size, names in zip((ax.yaxis, ax.xaxis), cells.shape, (rows, columns), strict=True):
        if names:
            step = -(-size // _MAX_NAMED)
            axis.set_ticks(range(0, size, step), names[::step], parse_math=False)
        elif max(cells.shape) > _MAX_ANNOTATED:
            axis.get_major_locator().set_params(integer=True)
        else:
            axis.set_ticks(range(size))
    if columns and len(columns) * max(map(len, columns)) > _MAX_NAMED:
        ax.tick_params(axis="x", labelrotation=90)
    if max(cells.shape) > _MAX_ANNOTATED:
        return
    for (row, column), cell in np.ndenumerate(cells):
        text = f"{cell:.0f}" if float(cell).is_integer() else f"{cell:.3g}"
        colour = "white" if image.norm(cell) > 0.5 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
