"""The command behind `make bench`."""

from __future__ import annotations

import json
import os
import platform
import re
import sys
import sysconfig
import tempfile
import warnings
from contextlib import ExitStack, closing
from importlib import metadata
from pathlib import Path

import click

from benchmarks.plain_read import PlainRead
from benchmarks.session import Row, Session
from benchmarks.timing import CLOCK
from benchmarks.worker import ROOT, Worker

#: Modules of this package; session.py says what they hold.
_USUAL = ("workloads", "catalogue", "twins", "grid", "state", "evaluation")
_PARTS = (*_USUAL, "limits", "training")
_NOT_QUICK = ("workloads",)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _machine(session: Session) -> Row:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "threads": session.threads,
        "clock": os.environ[CLOCK],
        "python": platform.python_version(),
        "numpy": metadata.version("numpy"),
        **session.rivals.call("benchmarks.rivals:versions"),
    }


def _shape(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)):
        raise click.BadParameter("write a shape as BATCHxCLASSES, such as 256x1024")
    return int(found[1]), int(found[2])


def _earlier_cells(path: Path) -> list[Row]:
    from benchmarks import grid

    try:
        rows: list[Row] = json.loads(path.read_text(encoding="utf-8-sig"))["cells"]
        grid.speedups(rows, "stock Python")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise click.BadParameter(f"{path} is not a results.json of this command: {error}") from None
    return rows


def _within(folder: Path, path: str, option: str) -> Path:
    if not (folder / path).exists():
        raise click.BadParameter(f"{folder} has no {path}", param_hint=option)
    return folder.absolute() / path


@click.command()
@click.option("--part", "parts", multiple=True, type=click.Choice(_PARTS))
@click.option("--quick", is_flag=True, help="A sample of the measurements: about a minute.")
@click.option("--metric", "metrics", multiple=True, help="Only what measures this metric.")
@click.option("--shape", "shapes", multiple=True, metavar="BATCHxCLASSES", help="Of the grid.")
@click.option("--context", "contexts", multiple=True, help="Default: cpu(0), and gpu(0) if any.")
@click.option("--threads", type=click.IntRange(1), help="For every contender. Default: all cores.")
@click.option(
    "--clock",
    type=click.Choice(["wall", "cpu"]),
    default="wall",
    help="CPU time suits a busy machine, and implies one thread.",
)
@click.option("--rivals", type=_FOLDER, help="Their virtual environment. Default: build/rivals.")
@click.option("--release", type=_FOLDER, help="A built checkout, which joins the grid.")
@click.option("--out", type=click.Path(path_type=Path), default="build/bench", show_default=True)
@click.option(
    "--compare",
    type=click.Path(path_type=Path),
    help="An earlier results.json. Fails if a ratio of the grid fell.",
)
@click.option("--tolerance", default=0.2, show_default=True, help="How far a mean ratio may fall.")
def main(
    parts: tuple[str, ...],
    quick: bool,
    metrics: tuple[str, ...],
    shapes: tuple[str, ...],
    contexts: tuple[str, ...],
    threads: int | None,
    clock: str,
    rivals: Path | None,
    release: Path | None,
    out: Path,
    compare: Path | None,
    tolerance: float,
) -> None:
    """Times our metrics beside their rivals, and writes results.json, tables.md and speedup.png.

    Without --part it runs all but limits and training, or with --shape the grid alone.
    """
    sizes = [*map(_shape, shapes)]
    usual = tuple(name for name in _USUAL if not (quick and name in _NOT_QUICK))
    parts = parts or (("grid",) if shapes else usual)
    if rivals is None and (ROOT / "build" / "rivals").exists():
        rivals = ROOT / "build" / "rivals"
    python = _within(rivals, "bin/python", "--rivals") if rivals else sys.executable
    released = release and _within(release, "generated/python/mxmetrics", "--release").parent
    cores = sorted(os.sched_getaffinity(0))
    threads = threads or (1 if clock == "cpu" else len(cores))
    if clock == "wall":
        # XLA and Polars take a thread for each core that they may use.
        os.sched_setaffinity(0, cores[:threads])
    # MXNet, here and in R, reads this as it loads.
    os.environ |= {"OMP_NUM_THREADS": str(threads), "MXNET_SUBGRAPH_VERBOSE": "0", CLOCK: clock}
    # With every core in use, OpenMP's default spin can hold a rival's small operator up for
    # milliseconds, which would flatter us.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # A pool of compilers would start up in the background, during the timings.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    warnings.filterwarnings("ignore", "Parameters already initialized")
    warnings.filterwarnings("ignore", ".*several columns were pooled")
    from benchmarks import display, grid
    from benchmarks.report import Report

    earlier = _earlier_cells(compare) if compare else None
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        theirs, earlier_release = stack.enter_context(closing(Worker(python, folder))), None
        if released:
            path = (
                released,
                released.parents[1] / "runtime/python",
                Path(sysconfig.get_path("platlib")),
            )
            earlier_release = stack.enter_context(closing(Worker(sys.executable, folder, path)))
        workers = theirs, earlier_release
        read = PlainRead(folder)
        session = Session(quick, threads, metrics, sizes, contexts, folder, read, *workers)
        report = Report(session, _machine(session), out)
        for name in dict.fromkeys(parts):
            report.measure(name)
            for worker in filter(None, workers):
                worker.close()  # It holds the part's last arrays.

    if not any(report.rows.values()) and not report.failures:
        raise click.UsageError(f"nothing in {', '.join(parts)} measures {', '.join(metrics)}")
    click.echo(report.markdown())
    display.plot(report.rows, out / "speedup.png")
    click.echo(f"The results are in {out}")
    if earlier is not None and (
        fallen := grid.regressions(report.rows.get("grid", []), earlier, tolerance)
    ):
        raise click.ClickException("\n".join(["slower than the earlier run:", *fallen]))
    if report.failures:
        raise click.ClickException(f"steps of {', '.join(report.failures)} failed")


if __name__ == "__main__":
    main()
