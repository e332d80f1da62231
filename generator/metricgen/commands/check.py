"""`metricgen check`."""

from __future__ import annotations

from pathlib import Path

import click

from metricgen import pipeline
from metricgen.commands import counted, package_option, specs_argument
from metricgen.frontend import paths


@click.command("check")
@specs_argument
@package_option
def command(specs: tuple[Path, ...], package: str) -> None:
    """Report every mistake in the specs, and write nothing."""
    catalogue = pipeline.load(specs, package)
    is_built_in = not specs and not paths.in_folder(Path("spec"))
    where = " in the built-in catalogue (no SPEC was given)" * is_built_in
    click.echo(f"{counted(len(catalogue.metrics), 'metric')}{where}, no mistakes.")
