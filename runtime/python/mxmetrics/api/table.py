"""What `evaluate` gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: The group of all rows.
ALL = "(all)"

# A longer table prints only its ends.
_MOST_ROWS = 60
# More rows than this cannot be told apart in a plot.
_MOST_PLOTTED = 200


class Table(dict[str, NDArray[Any]]):
    """The columns metric, group, value, low, high and samples. `pandas.DataFrame` takes it."""

    #: For each row, the replicates that had no value.
    undefined: NDArray[np.int64]

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> Table:
        kinds: dict[str, Any] = {"metric": object, "group": object}
        kinds |= {"value": float, "low": float, "high": float, "samples": np.int64}
        table = cls({name: np.asarray(columns[name], kind) for name, kind in kinds.items()})
        table.undefined = np.asarray(columns["undefined"], np.int64)
        return table

    def __repr__(self) -> str:
        count = len(self["value"])
        ends = [*range(_MOST_ROWS // 2), *range(count - _MOST_ROWS // 2, count)]
        rows = ends if count > _MOST_ROWS else list(range(count))
        shown = {name: [str(each) for each in self[name][rows]] for name in ("metric", "group")}
        if set(self["group"]) == {ALL}:
            del shown["group"]
        texts = len(shown)
        has_intervals = not np.isnan(self["low"]).all()
        for name in ("value", "low", "high") if has_intervals else ("value",):
            shown[name] = [_number(each) for each in self[name][rows]]
        shown["samples"] = [str(each) for each in self["samples"][rows]]
        if self.undefined.any():
            shown["undefined"] = [str(each) for each in self.undefined[rows]]
        padded = []
        for at, (name, cells) in enumerate(shown.items()):
            width, pad = max(map(len, [name, *cells])), str.ljust if at < texts else str.rjust
            padded.append([pad(cell, width) for cell in (name, *cells)])
        lines = ["  ".join(line) for line in zip(*padded, strict=True)]
        if count > _MOST_ROWS:
            lines.insert(1 + _MOST_ROWS // 2, f"... {count - _MOST_ROWS} more rows")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draws the values and their intervals on matplotlib axes, new by default. Returns them."""
        if len(self["value"]) > _MOST_PLOTTED:
            raise ValueError(f"{len(self['value'])} rows are too many to plot; take fewer groups")
        has_groups = set(self["group"]) != {ALL}
        # With groups, each has a line and each metric a colour. Without, each metric has a line.
        lines = self["group" if has_groups else "metric"]
        colours = self["metric"] if has_groups else np.full(len(lines), "value")
        places = {line: at for at, line in enumerate(dict.fromkeys(lines))}
        series = list(dict.fromkeys(colours))
        if ax is None:
            from matplotlib import pyplot

            height = 1.2 + len(places) * (0.2 + 0.1 * len(series))
            ax = pyplot.subplots(figsize=(6.4, height), layout="constrained")[1]
        points = []
        for at, name in enumerate(series):
            rows = np.flatnonzero(colours == name)
            shift = (at - (len(series) - 1) / 2) * 0.6 / len(series)
            y = [places[line] + shift for line in lines[rows]]
            points += ax.plot(self["value"][rows], y, "o")
            colour = points[-1].get_color()
            ax.hlines(y, self["low"][rows], self["high"][rows], color=colour)
            if has_groups and lines[rows[0]] == ALL:
                ax.axvline(self["value"][rows[0]], color=colour, linestyle=":", linewidth=1)
        if all(name.endswith(" - baseline") for name in self["metric"]):
            ax.axvline(0, color="grey", linewidth=1)
        # A dollar sign in a name is text, not the start of a formula.
        ax.set_yticks(range(len(places)), list(places), parse_math=False)
        ax.set_ylim(len(places) - 0.5, -0.5)
        ax.set_xlabel(series[0] if len(series) == 1 else "value", parse_math=False)
        if len(series) > 1:
            legend = ax.legend(points, [" "] * len(series), loc="upper left", bbox_to_anchor=(1, 1))
            for text, name in zip(legend.get_texts(), series, strict=True):
                text.set(text=name, parse_math=False)
        return ax


def _number(x: float) -> str:
    return f"{x:.4f}" if x == 0 or 1e-3 <= abs(x) < 1e6 else f"{x:.3e}"
