"""`metricgen check`."""

from __future__ import annotations

from pathlib import Path

import click

from metricgen import pipeline
from metricgen.commands import counted, package_option, specs_argument


@click.command("check")
@specs_argument
@package_option
def command(specs: tuple[Path, ...], package: str) -> None:
    """Report every mistake in the specs, and write nothing."""
    catalogue = pipeline.load(specs, package)
    click.echo(f"{counted(len(catalogue.metrics), 'metric')}, no mistakes.")
