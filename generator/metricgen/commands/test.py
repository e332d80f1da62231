"""`metricgen test`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from metricgen import pipeline
from metricgen.commands import counted, specs_argument
from metricgen.frontend import paths
from metricgen.ir import CORE_PACKAGE, Catalogue, Metric
from metricgen.verify.engines import Engine
from metricgen.verify.judge import judge
from metricgen.verify.scenarios import all_scenarios, depends_on_batching
from metricgen.verify.setup import SetupError, prepared

_PACKAGE = "candidates"

# Metrics for each start of R: few enough to show progress, and enough to be worth the start.
_GROUP = 12


@click.command("test")
@specs_argument
@click.option("--metric", "names", metavar="NAME", multiple=True, help="Test only this metric.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Draw other samples.")
@click.option("--no-r", is_flag=True, help="Leave out R.")
def command(specs: tuple[Path, ...], names: tuple[str, ...], seed: int, no_r: bool) -> None:
    """Build the specs in a temporary folder and check each metric.

    A metric must give its worked example. On seeded samples, the back ends must agree within 1e-6,
    and Python and R to the bit. Splitting, reordering, weighting or leaving out samples, a refused
    batch and a NaN prediction must each have their documented effect.

    Without a SPEC, this tests ./spec if it holds any, and otherwise the installed catalogue.
    """
    built_in = not specs and paths.default().resolve() == paths.built_in().resolve()
    catalogue = _only(pipeline.load(specs, CORE_PACKAGE if built_in else _PACKAGE), names)
    metrics = catalogue.metrics
    if not built_in:
        click.echo(f"Building {counted(len(metrics), 'metric')}.")
    try:
        with prepared(catalogue, with_r=not no_r) as setup:
            groups = (metrics[start : start + _GROUP] for start in range(0, len(metrics), _GROUP))
            failed = sum(_report(group, setup.engines, seed) for group in groups)
    except SetupError as error:
        raise click.ClickException(str(error)) from None
    engines = ", ".join(engine.name for engine in setup.engines)
    click.echo(f"{len(metrics) - failed} of {counted(len(metrics), 'metric')} passed on {engines}.")
    for missing in setup.missing:
        click.echo(f"Not run: {missing}.")
    if failed:
        raise SystemExit(1)


def _only(catalogue: Catalogue, names: Sequence[str]) -> Catalogue:
    if unknown := set(names) - {metric.name for metric in catalogue.metrics}:
        raise click.BadParameter(f"the specs have no metric {min(unknown)}", param_hint="--metric")
    chosen = (metric for metric in catalogue.metrics if not names or metric.name in names)
    return Catalogue(catalogue.package, tuple(chosen))


def _report(metrics: Sequence[Metric], engines: Sequence[Engine], seed: int) -> int:
    """Tests `metrics`, prints a verdict on each, and returns how many failed."""
    scenarios = {metric.name: all_scenarios(metric, seed) for metric in metrics}
    failures = judge([each for group in scenarios.values() for each in group], engines)
    failed = 0
    for metric in metrics:
        # Engines that fail alike share a line.
        problems: dict[str, list[str]] = {}
        for failure in failures:
            if failure.metric == metric.name:
                where = problems.setdefault(f"{failure.scenario}: {failure.problem}", [])
                where.append(failure.engine)
        lines = [f"{problem} [{', '.join(where)}]" for problem, where in problems.items()]
        if not scenarios[metric.name]:
            lines.append("found no arguments that meet `require`; give some in an `example`")
        notes = [counted(len(scenarios[metric.name]), "check")]
        notes += [] if metric.example else ["no example, so its formula is not checked"]
        notes += ["not split, as it has per_batch state"] if depends_on_batching(metric) else []
        click.echo(f"{'FAIL' if lines else 'ok':4}  {metric.name} ({'; '.join(notes)})")
        for line in lines:
            click.echo(f"        {line}")
        failed += bool(lines)
    return failed
