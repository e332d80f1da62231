"""The command behind `make bench`."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import metadata
from pathlib import Path

import click
from rich.console import Console

from benchmarks import cells, display, r_side, report

_QUICK_LARGE = ("accuracy", "mse")


def _machine(threads: int, libraries: list[str]) -> report.Results:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {name: metadata.version(name) for name in ("numpy", *libraries)}
    return {
        "processor": model[1] if model else platform.machine(),
        "threads": threads,
        "python": platform.python_version(),
        **versions,
    }


def _choose_cells(
    quick: bool, metrics: tuple[str, ...], shapes: tuple[str, ...], contexts: list[str]
) -> list[cells.Cell]:
    if not all(re.fullmatch(r"[1-9]\d*x[1-9]\d*", shape) for shape in shapes):
        raise click.BadParameter("write a shape as BATCHxCLASSES, such as 256x1024")
    given = [(int(shape.split("x")[0]), int(shape.split("x")[1])) for shape in shapes]
    names = metrics or cells.METRICS
    chosen = cells.grid(names, given or (cells.QUICK_SHAPES if quick else cells.SHAPES), contexts)
    if quick and not given and not metrics:
        # The rivals need seconds for a large cell.
        chosen = [cell for cell in chosen if cell.classes <= 128 or cell.metric in _QUICK_LARGE]
    if not quick and not given:
        chosen += cells.grid(names, [(256, 1024)], [cells.HOST, "cpu(1)"])
    return list(dict.fromkeys(chosen))


def _read_results(path: Path) -> report.Results:
    try:
        results: report.Results = json.loads(path.read_text(encoding="utf-8-sig"))
        report.speedups(results, "stock Python")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise click.BadParameter(f"{path} is not a results.json of this command: {error}") from None
    return results


def _long_run(language: str, updates: int) -> report.Results:
    """In a new process, whose heap has no room left over from other work."""
    if language == "R":
        with closing(r_side.Worker()) as worker:
            grown = int(worker.call("growth", updates)[1])
        return {"language": language, "updates": updates, "grown_bytes": grown}
    command = [sys.executable, "-m", "benchmarks.memory", "growth", "accuracy", "16", "128"]
    done = subprocess.run([*command, str(updates)], check=True, stdout=subprocess.PIPE)
    return {"language": language, "updates": updates, "grown_bytes": int(done.stdout)}


@click.command()
@click.option("--quick", is_flag=True, help="Fewer cells and no training: about a minute.")
@click.option("--metric", "metrics", multiple=True, type=click.Choice(cells.METRICS))
@click.option("--shape", "shapes", multiple=True, metavar="BATCHxCLASSES")
@click.option("--context", "contexts", multiple=True, help="Default: cpu(0), and gpu(0) if any.")
@click.option("--threads", type=click.IntRange(1), help="For every contender. Default: all cores.")
@click.option("--out", type=click.Path(path_type=Path), default="build/bench", show_default=True)
@click.option(
    "--compare",
    type=click.Path(path_type=Path),
    help="An earlier results.json. Fails if a ratio fell.",
)
@click.option("--tolerance", default=0.2, show_default=True, help="How far a mean ratio may fall.")
def main(
    quick: bool,
    metrics: tuple[str, ...],
    shapes: tuple[str, ...],
    contexts: tuple[str, ...],
    threads: int | None,
    out: Path,
    compare: Path | None,
    tolerance: float,
) -> None:
    """Times our metrics beside their rivals, and writes results.json and speedup.png.

    With --metric or --shape it runs those cells alone.
    """
    earlier = _read_results(compare) if compare else None
    threads = threads or len(os.sched_getaffinity(0))
    # MXNet, here and in R, reads this as it loads.
    os.environ["OMP_NUM_THREADS"] = str(threads)
    # With every core in use, OpenMP's default spin can hold a rival's small operator up for
    # milliseconds, which would flatter us.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ["MXNET_SUBGRAPH_VERBOSE"] = "0"
    warnings.filterwarnings("ignore", "Parameters already initialized")
    import mxnet as mx

    from benchmarks import memory, mxnet_side, torch_side, training, updates
    from benchmarks.timing import Effort

    libraries = torch_side.installed()
    not_run = [f"{name} is not installed" for name in torch_side.LIBRARIES if name not in libraries]
    if no_r := r_side.unavailable():
        not_run.append(f"R, because {no_r}")
    places = list(contexts) or [cells.HOST, *["gpu(0)"][: mx.context.num_gpus()]]
    results: report.Results = {"machine": _machine(threads, libraries), "not_run": not_run}
    results |= {"cells": [], "training": [], "long_runs": []}
    console = Console(width=None if sys.stdout.isatty() else 130)

    r = None if no_r else r_side.Worker()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        effort = Effort(3, 0.01) if quick else Effort(7, 0.03)
        read = mxnet_side.PlainRead(folder, threads)
        bench = updates.Bench(effort, threads, folder, read, r, libraries)
        steps: list[tuple[str, str, Callable[[], object]]] = [
            ("cells", str(cell), partial(bench.cell, cell))
            for cell in _choose_cells(quick, metrics, shapes, places)
        ]
        if not metrics and not shapes:
            count = memory.LONG_RUN // (100 if quick else 1)
            steps.append(("composite", "composite", bench.composite))
            steps += [
                ("long_runs", f"{count:,} updates, {language}", partial(_long_run, language, count))
                for language in ("Python", "R")[: 1 + bool(r)]
            ]
            loops = ["Module.fit", "Module.score", *["mx.model.buckets"][: bool(r)]]
            steps += [
                ("training", f"{loop}, {net.name}", partial(training.measure, net, loop, r, folder))
                for net in (() if quick else training.NETWORKS)
                for loop in loops
            ]
        for number, (key, label, step) in enumerate(steps, 1):
            click.echo(f"[{number}/{len(steps)}] {label}", err=True)
            results[key] = [*results[key], step()] if key in results else step()
    if r:
        r.close()

    out.mkdir(parents=True, exist_ok=True)
    (out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    display.print_tables(results, console)
    display.plot(results, out / "speedup.png")
    click.echo(f"Wrote results.json and speedup.png to {out}")
    if earlier and (fallen := report.regressions(results, earlier, tolerance)):
        raise click.ClickException("\n".join(["slower than the earlier run:", *fallen]))


if __name__ == "__main__":
    main()
