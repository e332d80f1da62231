"""`metricgen test`."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from metricgen import pipeline
from metricgen.commands import counted, specs_argument
from metricgen.frontend import paths
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.params import argument
from metricgen.ir import CORE_PACKAGE, Catalogue, Metric, Param, ParamValue
from metricgen.verify import handwritten
from metricgen.verify.against import compare
from metricgen.verify.engines import Engine
from metricgen.verify.handwritten import PortError
from metricgen.verify.judge import judge
from metricgen.verify.scenarios import all_scenarios, depends_on_batching
from metricgen.verify.session import SetupError
from metricgen.verify.setup import prepared

_PACKAGE = "candidates"

# Metrics that are judged together: few enough to show progress.
_GROUP = 12


@click.command("test")
@specs_argument
@click.option("--metric", "names", metavar="NAME", multiple=True, help="Test only this metric.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Draw other samples.")
@click.option("--no-r", is_flag=True, help="Leave out R.")
@click.option(
    "--against",
    metavar="FILE:NAME",
    help="Also compare with this function, or EvalMetric class or instance, of a Python file.",
)
@click.option(
    "--param", "params", metavar="NAME=VALUE", multiple=True, help="An argument for --against."
)
@click.option("--output", metavar="NAME", help="Which value of --against, if it has several.")
def command(
    specs: tuple[Path, ...],
    names: tuple[str, ...],
    seed: int,
    no_r: bool,
    against: str | None,
    params: tuple[str, ...],
    output: str | None,
) -> None:
    """Build the specs and check each metric.

    A metric must give its worked example. On seeded samples, the back ends must agree within 1e-6,
    and Python and R to the bit. Splitting, reordering, weighting or leaving out samples, windows,
    merging, saving, a refused batch and a NaN prediction must each have their documented effect.

    Without a SPEC, this tests ./spec if it holds any, and otherwise the installed catalogue.
    """
    if against is None and (params or output):
        raise click.UsageError("--param and --output go with --against")
    built_in = not specs and paths.default().resolve() == paths.built_in().resolve()
    catalogue = _only(pipeline.load(specs, CORE_PACKAGE if built_in else _PACKAGE), names)
    try:
        if against is not None:
            catalogue = _only(catalogue, [_ported(catalogue, against)])
            arguments = dict(_argument(catalogue.metrics[0], text) for text in params)
            old = _handwritten(against)
        metrics = catalogue.metrics
        if not built_in:
            click.echo(f"Building {counted(len(metrics), 'metric')}.")
        with prepared(catalogue, with_r=not no_r) as setup:
            groups = (metrics[start : start + _GROUP] for start in range(0, len(metrics), _GROUP))
            failed = sum(_report(group, setup.engines, seed) for group in groups)
            passed = f"{len(metrics) - failed} of {counted(len(metrics), 'metric')} passed"
            click.echo(f"{passed} on {', '.join(engine.name for engine in setup.engines)}.")
            for missing in setup.missing:
                click.echo(f"Not run: {missing}.")
            if against is not None:
                found = compare(old, metrics[0], catalogue.package, arguments, output, seed)
                verdict = "ok" if found.agrees else "FAIL"
                click.echo(f"\n{verdict:4}  {metrics[0].name} against {against}")
                click.echo("\n".join(found.lines))
                failed += not found.agrees
    except (SetupError, PortError) as error:
        raise click.ClickException(str(error)) from None
    if failed:
        raise SystemExit(1)


def _split(against: str) -> tuple[Path, str]:
    match = re.fullmatch(r"(?s)(.+?):([^\W\d].*)", against)
    if match is None:
        raise click.BadParameter("write FILE:NAME, as in old.py:my_metric", param_hint="--against")
    if not Path(match[1]).is_file():
        raise click.BadParameter(f"there is no file {match[1]}", param_hint="--against")
    return Path(match[1]), match[2]


def _handwritten(against: str) -> object:
    try:
        return handwritten.find(*_split(against))
    except LookupError as error:
        raise click.BadParameter(str(error), param_hint="--against") from None


def _ported(catalogue: Catalogue, against: str) -> str:
    """The only metric, or the one that is named as the hand-written one is."""
    name = handwritten.key(_split(against)[1].partition("(")[0])
    names = [metric.name for metric in catalogue.metrics]
    namesakes = [other for other in names if len(names) == 1 or handwritten.key(other) == name]
    if len(namesakes) != 1:
        listed = ", ".join(names[:10]) + ", ..." * (len(names) > 10)
        raise click.UsageError(f"--against takes one metric; choose with --metric from {listed}")
    return namesakes[0]


def _argument(metric: Metric, text: str) -> tuple[str, ParamValue]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    name, _, written = text.partition("=")
    params = {param.name: param for param in metric.params}
    if "ignore_label" in metric.options:
        params["ignore_label"] = Param("ignore_label", "int", None, "", metric.span)
    if name not in params:
        problem = f"{metric.name} has no parameter `{name}`; it has {', '.join(params) or 'none'}"
        raise click.BadParameter(problem, param_hint="--param")
    try:
        value = written if params[name].type == "choice" else frozen(json.loads(written.lower()))
        return name, argument(params[name], value)
    except (Mistake, ValueError, TypeError) as error:
        problem = error.message if isinstance(error, Mistake) else f"cannot read `{written}`"
        raise click.BadParameter(f"{problem}, in {text}", param_hint="--param") from None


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
            lines.append("found no arguments and sizes that it takes; give some in an `example`")
        notes = [counted(len(scenarios[metric.name]), "check")]
        notes += [] if metric.example else ["no example, so its formula is not checked"]
        notes += ["not split, as it has per_batch state"] if depends_on_batching(metric) else []
        click.echo(f"{'FAIL' if lines else 'ok':4}  {metric.name} ({'; '.join(notes)})")
        for line in lines:
            click.echo(f"        {line}")
        failed += bool(lines)
    return failed
