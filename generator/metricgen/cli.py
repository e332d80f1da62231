"""The `metricgen` command. Each verb is a module of `commands` with a click `command`."""

from __future__ import annotations

import importlib
from typing import Any

import click

VERBS = (
    "build",
    "check",
    "explain",
    "generate",
    "init",
    "link-cuda",
    "list",
    "schema",
    "test",
)


class _Verbs(click.Group):
    """Imports only the verb that runs, and shows expected failures without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        module = importlib.import_module(f"metricgen.commands.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from metricgen.frontend import SpecError
        from metricgen.output import OutputError

        try:
            return super().invoke(ctx)
        except SpecError as error:
            click.echo(str(error), err=True)
        except OutputError as error:
            click.echo(f"error: {error}", err=True)
        raise click.exceptions.Exit(1)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Define a metric once, in YAML, and generate it for Python, R, CPU and GPU."""
