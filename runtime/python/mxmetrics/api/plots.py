"""Curves, bars and heatmaps of a metric's value."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import curves
from .curves import Plot
from .results import axis_names

# Beyond this many rows or columns, the numbers no longer fit in the cells, or lines in a legend.
_MAX_ANNOTATED = 12
# About as many names fit beside an axis, or letters below it.
_MAX_NAMED = 30
# Marks what we drew, so that a later plot on the same axes can make room.
_OURS = "mxmetrics"


def draw(
    plot: Plot | None, outputs: Any, classes: Any, name: str, value: Any, ax: Any, label: str | None
) -> Any:
    """`outputs` is that of the metric's entry in the catalogue."""
    if plot is None:
        if np.ndim(value) not in (1, 2):
            raise TypeError(f"{name} has no plot")
        axes = next(case["axes"] for case in outputs[""] if len(case["axes"]) == value.ndim)
        rows, columns = ["", *axes][-2:]
        plot = Plot("heatmap" if rows else "bars", x_label=columns, y_label=rows)
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plot() needs matplotlib: run pip install 'metricgen[plot]'") from None
    arrays = [value[plot.x], value[plot.y]] if plot.kind == "curve" else [value]
    if any(np.isnan(array).all() for array in arrays):
        raise ValueError(f"{name} has nothing to plot: its value is NaN")
    if ax is None:
        ax = pyplot.subplots(layout="constrained")[1]
    is_shared = any(each.get_gid() == _OURS for each in ax.get_children())
    if plot.kind == "curve":
        _curves(ax, plot, curves.lines(plot, outputs, classes, value), label, name)
    elif plot.kind == "bars":
        _bars(ax, value, axis_names(value, outputs[""], classes)[0], label or name)
    else:
        _heatmap(
            ax, np.atleast_2d(value), *[None, None, *axis_names(value, outputs[""], classes)][-2:]
        )
    titles = [*ax.get_title().split(", ") * is_shared, name]
    # A dollar sign in a name is text, not the start of a formula.
    ax.set_title(", ".join(dict.fromkeys(titles)), parse_math=False)
    ax.set_xlabel(plot.x_label or plot.x, parse_math=False)
    ax.set_ylabel(plot.y_label or plot.y, parse_math=False)
    return ax


def _curves(ax: Any, plot: Plot, lines: list[curves.Line], label: str | None, name: str) -> None:
    for line in lines:
        marker = "o" if len(line.x) <= 30 else None
        style = {"marker": marker, "drawstyle": "steps-post" if plot.steps else "default"}
        text = line.labelled(label or name * (len(lines) == 1))
        ax.plot(line.x, line.y, label=text, gid=_OURS, **style)
    if plot.diagonal:
        ax.plot([0, 1], [0, 1], color="grey", linestyle="--", linewidth=1, zorder=1)
    _legend(ax, [line for line in ax.lines if line.get_gid() == _OURS])


def _bars(ax: Any, heights: Any, names: list[str] | None, label: str) -> None:
    # A container would replace a label that starts with "_".
    ax.bar(range(len(heights)), heights, gid=_OURS).set_label(label)
    sets = [bars for bars in ax.containers if bars[0].get_gid() == _OURS]
    width = 0.8 / len(sets)
    for number, bars in enumerate(sets):
        for place, bar in enumerate(bars):
            bar.set(x=place - 0.4 + number * width, width=width)
    _ticks(ax.xaxis, len(heights), names, len(heights) > _MAX_NAMED)
    if len(sets) > 1:
        _legend(ax, sets, loc="upper left", bbox_to_anchor=(1, 1))


def _legend(ax: Any, ours: list[Any], **place: Any) -> None:
    handles = [each for each in ax.get_legend_handles_labels()[0] if each not in ours] + ours
    if len(ours) <= _MAX_ANNOTATED:
        # Matplotlib would drop a name that starts with "_", and read "$" as a formula.
        texts = ax.legend(handles, [" "] * len(handles), **place).get_texts()
        for text, handle in zip(texts, handles, strict=True):
            text.set(text=handle.get_label(), parse_math=False)


def _ticks(axis: Any, size: int, names: list[str] | None, is_crowded: bool) -> None:
    if names:
        step = -(-size // _MAX_NAMED)
        axis.set_ticks(range(0, size, step), names[::step], parse_math=False)
        if axis.axis_name == "x" and size * max(map(len, names)) > _MAX_NAMED:
            axis.set_tick_params(labelrotation=90)
    elif is_crowded:
        axis.get_major_locator().set_params(integer=True)
    else:
        axis.set_ticks(range(size))


def _heatmap(ax: Any, cells: Any, rows: list[str] | None, columns: list[str] | None) -> None:
    image = ax.imshow(cells, cmap="Blues")
    ax.figure.colorbar(image, ax=ax)
    for axis, size, names in zip((ax.yaxis, ax.xaxis), cells.shape, (rows, columns), strict=True):
        _ticks(axis, size, names, max(cells.shape) > _MAX_ANNOTATED)
    if max(cells.shape) > _MAX_ANNOTATED:
        return
    for (row, column), cell in np.ndenumerate(cells):
        text = f"{cell:.0f}" if float(cell).is_integer() else f"{cell:.3g}"
        colour = "white" if image.norm(cell) > 0.5 else "black"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
