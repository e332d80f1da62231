"""`metricgen build`."""

from __future__ import annotations

import os
from pathlib import Path

import click


@click.command("build")
@click.argument(
    "specs", metavar="SPEC...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
def command(specs: tuple[Path, ...]) -> None:
    """Build specs into the cache that mxmetrics.load and mx.metric.load use.

    It prints three lines: the folder of the generated packages, the library of their kernels, and
    the function that this exports.
    """
    from mxmetrics.api import building, loading  # The other commands work without this package.

    try:
        package, entry = loading.generated(specs)
        kernels = building.kernels(entry / "native", package, entry.parent)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
    except building.CompilerError as error:
        raise click.ClickException(f"{error}; install g++ or clang++, or name one in CXX") from None
    for line in (entry, kernels, building.ENTRY):
        click.echo(os.fsencode(line))
