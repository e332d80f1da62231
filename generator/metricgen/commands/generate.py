"""`metricgen generate`."""

from __future__ import annotations

import re
from pathlib import Path

import click

from metricgen import output, pipeline
from metricgen.commands import counted, package_option, specs_argument
from metricgen.frontend import paths
from metricgen.ir import Catalogue
from metricgen.targets.common import spec_name

_PROBLEMS = {
    "missing": "is missing",
    "stale": "is out of date",
    "edited": "was edited by hand",
    "obsolete": "is no longer generated",
    "foreign": "is in the way, and metricgen did not write it",
}


@click.command("generate")
@specs_argument
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(path_type=Path),
    default="generated",
    show_default=True,
    help="The folder to write to.",
)
@package_option
@click.option("--check", is_flag=True, help="Write nothing; fail unless DIR is up to date.")
def command(specs: tuple[Path, ...], out: Path, package: str, check: bool) -> None:
    """Generate the Python package, the R package and the kernels.

    A SPEC is a YAML file or a folder of them. The default is ./spec if it holds any, and
    otherwise the built-in catalogue.
    """
    catalogue = pipeline.load(specs, package)
    plan = output.plan(out, pipeline.render(catalogue))
    metrics = counted(len(catalogue.metrics), "metric")
    if not plan.problems:
        click.echo(f"{out} is up to date ({metrics}).")
    elif check:
        listed = "".join(
            f"\n  {out / name} {_PROBLEMS[why]}" for name, why in plan.problems.items()
        )
        raise output.OutputError(f"{out} is not up to date:{listed}\nRun this without --check.")
    else:
        _keep_other_package(plan, package)
        output.apply(plan)
        for name, why in plan.problems.items():
            if why == "edited":
                click.echo(f"Restored {out / name}, which was edited by hand.")
        for name in plan.kept:
            click.echo(f"Kept {out / name}: it is no longer generated, but was edited by hand.")
        removed = f", {len(plan.delete)} removed" if plan.delete else ""
        click.echo(f"{metrics} in {out}: {counted(len(plan.write), 'file')} written{removed}.")
        if catalogue.is_core and not _has_built_in(catalogue):
            click.echo(
                f"Installing this would replace {package} and its built-in metrics. "
                "Add --package NAME for a package that lives beside it."
            )


def _keep_other_package(plan: output.Plan, package: str) -> None:
    """Leaving out --package must not replace the package that an earlier run named."""
    source = click.get_current_context().get_parameter_source("package")
    for name in plan.delete if source is click.core.ParameterSource.DEFAULT else ():
        if match := re.fullmatch(r"python/(\w+)/__init__\.py", name):
            raise output.OutputError(
                f"{plan.folder} holds the package {match[1]}. To update it, give its specs and "
                f"--package {match[1]}; to replace it, --package {package}."
            )


def _has_built_in(catalogue: Catalogue) -> bool:
    """Goes by file names, so that a checkout's spec/ counts when metricgen runs from a wheel."""
    read = {spec_name(metric) for metric in catalogue.metrics}
    return len(read & {path.name for path in paths.in_folder(paths.built_in())}) > 1
