"""`metricgen schema`."""

from __future__ import annotations

import click

from metricgen.frontend.model import json_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a spec, for editors."""
    click.echo(json_schema(), nl=False)
