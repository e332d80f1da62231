"""`metricgen list`."""

from __future__ import annotations

from pathlib import Path

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from metricgen.commands import specs_argument
from metricgen.frontend import compile_specs
from metricgen.targets.common import further_inputs, summary


@click.command("list")
@specs_argument
@click.option("--all", "everything", is_flag=True, help="Include hidden metrics.")
def command(specs: tuple[Path, ...], everything: bool) -> None:
    """List the metrics that the specs define."""
    table = Table(box=None, pad_edge=False)
    for heading in ("metric", "direction", "summary"):
        table.add_column(heading, no_wrap=heading != "summary")
    for metric in compile_specs(specs).metrics:
        if everything or not metric.hidden:
            also = f" Also: {', '.join(metric.aliases)}." if metric.aliases else ""
            further = ", ".join(given.name for given in further_inputs(metric))
            needs = f" Needs {further}." if further else ""
            table.add_row(metric.name, metric.direction, Text(summary(metric) + needs + also))
    # In a pipe, each metric keeps to one line.
    console = Console() if Console().is_terminal else Console(width=10_000)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))
