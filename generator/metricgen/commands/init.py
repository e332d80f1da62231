"""`metricgen init`."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from metricgen.frontend.model import json_schema
from metricgen.frontend.paths import SUFFIXES
from metricgen.output import OutputError
from metricgen.pipeline import SCHEMA_FILE


@click.command("init")
@click.argument("file", type=click.Path(path_type=Path), default="spec/metrics.yaml")
def command(file: Path) -> None:
    """Start a spec from a worked example.

    FILE defaults to spec/metrics.yaml. The JSON Schema goes beside it, for editors.
    """
    if os.path.isdir(file):
        file /= "metrics.yaml"
    if file.suffix.lower() not in SUFFIXES:
        raise OutputError(f"{file} does not end in .yaml or .yml")
    if os.path.lexists(file):
        raise OutputError(f"{file} exists already; name another file")
    starter = Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8")
    schema = file.with_name(SCHEMA_FILE)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        _create(file, f"# yaml-language-server: $schema={SCHEMA_FILE}\n{starter}")
        click.echo(f"Wrote {file}.")
        if os.path.lexists(schema):
            click.echo(f"Kept {schema}; `metricgen schema` prints the current one.")
        else:
            _create(schema, json_schema())
            click.echo(f"Wrote {schema}.")
    except OSError as error:
        raise OutputError(f"cannot write {error.filename or file}: {error.strerror}") from None
    spec = shlex.quote(str(file))
    click.echo(f"Edit it, then run:\n  metricgen check {spec}")
    click.echo(f"  metricgen generate {spec} --out generated --package mymetrics")


def _create(path: Path, text: str) -> None:
    with path.open("xb") as file:
        file.write(text.encode())
