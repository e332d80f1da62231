"""Shows a run as tables and as a plot."""

from __future__ import annotations

from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks.report import RIVALS, SPEEDUP_TARGETS, Results, on_host, speedup, title, verdicts

_COLUMNS = ("fused", "read", "stock", "ndarray", "torchmetrics", "torcheval", "r_fused", "r_stock")


def print_tables(results: Results, console: Console) -> None:
    cells = Table("cell", *_COLUMNS, title="Microseconds an update", box=None)
    for column in cells.columns[1:]:
        column.justify = "right"
    for cell in results["cells"]:
        times = (f"{cell['us'][name]:,.1f}" if name in cell["us"] else "" for name in _COLUMNS)
        cells.add_row(title(cell), *times)
    console.print(cells)

    if rows := results.get("training"):
        choices = list(rows[0]["added"])
        heads = [choice if choice == "stock" else f"sync={choice}" for choice in choices]
        epochs = Table("loop", "network", "no metric", *heads, "noise", title="Epochs", box=None)
        for row in rows:
            bare = row["seconds"]
            extra = (f"{row['added'][choice]:+.1%}" for choice in choices)
            epochs.add_row(
                row["loop"], row["network"], f"{bare:.3f} s", *extra, f"{row['noise']:.1%}"
            )
        console.print(epochs)

    title_of_targets = "Targets" if rows else "Targets, which are set for a full run"
    targets = Table("", "target", "measured", "", title=title_of_targets, box=None)
    for each in verdicts(results):
        targets.add_row(each.what, each.target, each.measured, "met" if each.met else "[red]MISSED")
    console.print(targets)
    for reason in results["not_run"]:
        console.print(f"Not run: {reason}", markup=False)


def plot(results: Results, path: Path) -> None:
    """Our speed-up in each cell, against the size of the predictions."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    cells = [cell for cell in results["cells"] if on_host(cell)]
    rivals = [name for name in SPEEDUP_TARGETS if any(speedup(cell, name) for cell in cells)]
    metrics = list(dict.fromkeys(cell["metric"] for cell in cells))
    figure = Figure(figsize=(4 * len(rivals) + 1.6, 4), layout="constrained")
    panels = figure.subplots(1, len(rivals), sharex=True, sharey=True, squeeze=False)[0]
    for panel, rival in zip(panels, rivals, strict=True):
        for number, metric in enumerate(metrics):
            points = [
                (cell["batch"] * cell["classes"], ratio)
                for cell in cells
                if cell["metric"] == metric and (ratio := speedup(cell, rival))
            ]
            style = {"color": colormaps["tab10"](number), "marker": "os^Dv"[number % 5], "s": 22}
            panel.scatter([x for x, _ in points], [y for _, y in points], label=metric, **style)
        panel.axhline(1, color="black", linewidth=0.8)
        language = "R" if RIVALS[rival][0].startswith("r_") else "Python"
        panel.set(xscale="log", yscale="log", xlabel="batch × classes")
        panel.set_title(f"From {language}, against {rival}", fontsize=10)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("times faster")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
