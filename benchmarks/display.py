"""Shows a run as Markdown tables and as a plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks import catalogue, grid, workloads
from benchmarks.session import Row, Table


def markdown(table: Table) -> str:
    """Padded, so that it reads in a terminal too."""
    widths = [max(3, *map(len, column)) for column in zip(table.heads, *table.rows, strict=True)]
    columns = [(width, number < table.words) for number, width in enumerate(widths)]
    rule = ["-" * (width - 1) + ("-" if is_words else ":") for width, is_words in columns]

    def line(cells: Sequence[str]) -> str:
        pairs = zip(cells, columns, strict=True)
        padded = (x.ljust(width) if is_words else x.rjust(width) for x, (width, is_words) in pairs)
        return f"| {' | '.join(padded)} |\n"

    return f"### {table.title}\n\n" + "".join(map(line, [table.heads, rule, *table.rows]))


def _plot_workloads(panel: Any, rows: Sequence[Row]) -> None:
    rivals = dict.fromkeys(name for row in rows for name in row["us"] if name != "ours")
    for rival, marker in zip(rivals, "os^Dv<>", strict=False):
        leads = [workloads.lead(row, [rival]) for row in rows]
        panel.plot(leads, range(len(rows)), marker, label=rival, markersize=5)
    panel.set_yticks(range(len(rows)), [row["title"] for row in rows])
    panel.invert_yaxis()
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlabel="times faster than the rival", title="Workloads")


def _plot_catalogue(panel: Any, rows: Sequence[Row]) -> None:
    for group, title in (("built in", "built in"), ("variant", "variants"), ("user", "users'")):
        if costs := list(catalogue.reads(rows, group).values()):
            panel.ecdf(costs, label=f"{title} ({len(costs)})")
    panel.axvline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", xlabel="time, in reads of the input", ylabel="share of metrics within")
    panel.set_title("The catalogue at 16 MB, one thread")


def _plot_grid(panel: Any, rows: Sequence[Row]) -> None:
    for rival, marker in zip(grid.RIVALS, "os^D", strict=True):
        if ratios := grid.speedups(rows, rival):
            sizes = [cell.batch * cell.classes for cell in ratios]
            panel.plot(sizes, list(ratios.values()), marker, label=rival, markersize=3, alpha=0.6)
    panel.axhline(1, color="black", linewidth=0.8)
    panel.set(xscale="log", yscale="log", xlabel="batch × classes", ylabel="times faster")
    panel.set_title("The grid")


def plot(rows: Mapping[str, Sequence[Row]], path: Path) -> None:
    """A panel for each of these parts that has rows."""
    from matplotlib.figure import Figure

    parts = {"workloads": _plot_workloads, "catalogue": _plot_catalogue, "grid": _plot_grid}
    shown = [name for name in parts if rows.get(name)]
    if not shown:
        return
    figure = Figure(figsize=(4.2 * len(shown) + 1, 4.6), layout="constrained")
    for name, panel in zip(shown, figure.subplots(1, len(shown), squeeze=False)[0], strict=True):
        parts[name](panel, rows[name])
        panel.grid(alpha=0.3)
        if panel.get_legend_handles_labels()[0]:
            below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "frameon": False}
            panel.legend(ncols=2, fontsize=9, **below)
    figure.savefig(path, dpi=100)
