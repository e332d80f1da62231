"""One module for each verb. It defines a click `command`, and `cli.VERBS` lists it."""

from __future__ import annotations

from pathlib import Path

import click

from metricgen.ir import CORE_PACKAGE

specs_argument = click.argument(
    "specs", metavar="[SPEC]...", nargs=-1, type=click.Path(path_type=Path)
)
package_option = click.option(
    "--package",
    metavar="NAME",
    default=CORE_PACKAGE,
    show_default=True,
    help="The name of the Python and R packages.",
)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
