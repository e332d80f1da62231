"""Times the specs of ported.yaml beside their NumPy formulas: `python -m benchmarks.ported`."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from typing import Any

import click
import mxnet as mx
import numpy as np
from rich.console import Console
from rich.table import Table

import mxmetrics
from benchmarks import formulas
from benchmarks.timing import Contender, Effort, microseconds, race, timed


def _race(kind: Any, name: str, samples: int) -> dict[str, float]:
    ported, batch = formulas.PORTED[name], formulas.drawn(name, samples)
    labels = {key: mx.nd.array(x) for key, x in batch[0].items()}
    outputs = {f"{key}_output": mx.nd.array(x) for key, x in batch[1].items()}
    metric = kind(**ported.arguments)
    keeps = "max_kept" in metric.get_config()

    def ours(count: int) -> float:
        # Where samples are kept, most of the work is in `get`, so each batch has one.
        for _ in range(count if keeps else 1):
            metric.reset()
            for _ in range(1 if keeps else count):
                metric.update_dict(labels, outputs)
            result = metric.get()[1]
        return float(np.sum(result))

    def theirs(arrays: Callable[[], list[Any]]) -> Contender:
        def work(count: int) -> float:
            return float(np.sum([ported.formula(*arrays()) for _ in range(count)][-1]))

        # They work in float32.
        return Contender(timed(work), value, 1e-3)

    value = float(np.sum(formulas.expected(name, batch)))
    contenders = {
        "ours": Contender(timed(ours), value),
        "by hand": theirs(lambda: [x.asnumpy() for x in (*labels.values(), *outputs.values())]),
        "formula": theirs(lambda: [x for side in batch for x in side.values()]),
    }
    return microseconds(race(contenders, Effort(7, 0.03)))


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(formulas.PORTED)))
def main(names: tuple[str, ...]) -> None:
    """Times an update with NDArrays against the formula, with `asnumpy` and without."""
    package = mxmetrics.load(formulas.SPEC)
    rivals = {"by hand": "asnumpy and formula", "formula": "formula alone"}
    table = Table("metric", "samples", "ours, µs", *rivals.values(), box=None)
    ratios: dict[str, list[float]] = {rival: [] for rival in rivals}
    for name in names or formulas.PORTED:
        for samples in formulas.PORTED[name].sizes:
            times = _race(getattr(package, name.title().replace("_", "")), name, samples)
            for rival in rivals:
                ratios[rival].append(times[rival] / times["ours"])
            shown = (f"{each[-1]:.2f}×" for each in ratios.values())
            table.add_row(name, f"{samples:,}", f"{times['ours']:,.1f}", *shown)
    summaries: dict[str, Callable[[list[float]], float]] = {
        "geometric mean": statistics.geometric_mean,
        "least": min,
    }
    for title, summary in summaries.items():
        table.add_row(title, "", "", *(f"{summary(each):.2f}×" for each in ratios.values()))
    Console(width=100).print(table)


if __name__ == "__main__":
    main()
