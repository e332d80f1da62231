"""One update of the stock metrics' ten, on NDArrays: ours, stock, PyTorch's and a release's."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import mxnet as mx

from benchmarks import cells, mxnet_side, r_side, torch_side
from benchmarks.cells import REAL_METRICS, Cell
from benchmarks.plain_read import with_faster_read
from benchmarks.session import THEIR_TOLERANCE, Row, Session, Step, Table, Verdict, figure
from benchmarks.timing import Contender, Effort, Run, microseconds, race

#: Each rival's title, our contender, and its own; the faster of several counts.
RIVALS = {
    "stock Python": ("fused", ("stock",)),
    "stock R": ("r_fused", ("r_stock",)),
    "torchmetrics or torcheval": ("fused", torch_side.LIBRARIES),
    "the release": ("beside_release", ("release",)),
}
_COLUMNS: tuple[str, ...] = ("fused", "read", "stock", *torch_side.LIBRARIES, "r_fused", "r_stock")
_COLUMNS += ("beside_release", "release")
_QUICK_LARGE = ("accuracy", "mse")
# Two timings of the same code differ by about this much.
_AS_FAST = 0.9


def _chosen(session: Session) -> list[Cell]:
    names = [name for name in cells.METRICS if session.wants(name)]
    contexts = session.contexts or [cells.HOST, *["gpu(0)"][: mx.context.num_gpus()]]
    shapes = session.shapes or (cells.QUICK_SHAPES if session.quick else cells.SHAPES)
    chosen = cells.grid(names, shapes, contexts)
    if session.quick and not session.shapes and not session.metrics:
        # The rivals need seconds for a large cell.
        chosen = [cell for cell in chosen if cell.classes <= 128 or cell.metric in _QUICK_LARGE]
    if not session.quick and not session.shapes:
        chosen += cells.grid(names, [(256, 1024)], [cells.HOST, "cpu(1)"])
    return sorted(dict.fromkeys(chosen), key=lambda cell: (cell.batch, cell.classes))


@lru_cache(maxsize=1)
def _data(is_real: bool, batch: int, classes: int) -> dict[str, Any]:
    """Neighbouring cells share it, so that workers load it once."""
    label, pred = cells.make_data(Cell("mse" if is_real else "accuracy", batch, classes))
    return {"label": label, "pred": pred}


def _measure(session: Session, r: r_side.Worker | None, cell: Cell) -> Row:
    is_real = cell.metric in REAL_METRICS
    data = _data(is_real, cell.batch, cell.classes)
    want = cells.expected(cell.metric, **data)
    label = mx.nd.array(data["label"], mxnet_side.context(cell.label_context))
    pred = mx.nd.array(data["pred"], mxnet_side.context(cell.pred_context))
    stock = mxnet_side.updates(mxnet_side.stock(cell.metric), label, pred)
    contenders = {
        "fused": Contender(mxnet_side.updates(mxnet_side.ours(cell.metric), label, pred), want),
        "stock": Contender(stock, want, THEIR_TOLERANCE),
    }
    makers: dict[str, Callable[[], Run | None]] = {}
    if cell.on_host:
        read = [label, pred] if is_real else [pred]
        contenders |= session.read.of([*map(mxnet_side.memory_of, read)], session.threads)
        for name in torch_side.LIBRARIES:
            function = "benchmarks.torch_side:updates"
            makers[name] = partial(session.rivals.run, function, data, name, cell, session.threads)
    if cell.on_host and session.release:
        function = "benchmarks.mxnet_side:our_updates"
        makers["release"] = partial(session.release.run, function, data, cell.metric)
    if cell.on_host and r:
        r.load(data["label"], data["pred"], session.folder)
        contenders["r_fused"] = Contender(r.run("updates", "ours", cell.metric), want)
        if cell.metric in r_side.STOCK:
            makers["r_stock"] = partial(r.run, "updates", "stock", r_side.STOCK[cell.metric])
    contenders |= session.optional(str(cell), makers, want)
    release = contenders.pop("release", None)
    effort = Effort(3 if session.quick else 5, 0.01, settle_seconds=0.002)
    times = race(contenders, effort)
    if release:
        # These two are close, so they need more rounds than the others.
        close = {"beside_release": contenders["fused"], "release": release}
        times |= race(close, dataclasses.replace(effort, rounds=2 * effort.rounds))
    best = with_faster_read(microseconds(times)) if cell.on_host else microseconds(times)
    mx.cpu().empty_cache()
    return dataclasses.asdict(cell) | {"us": best}


def steps(session: Session) -> Iterator[Step]:
    if not (chosen := _chosen(session)):
        return
    if session.release:
        found = session.release.call("benchmarks.mxnet_side:location")
        if Path(found).resolve() == Path(mxnet_side.location()).resolve():
            raise ValueError(f"--release gives the package under test, {found}")
    if no_r := r_side.unavailable():
        session.note("R", "the grid", no_r)
    with nullcontext() if no_r else closing(r_side.Worker()) as r:
        for cell in chosen:
            yield str(cell), partial(_measure, session, r, cell)
    _data.cache_clear()


def _cell(row: Row) -> Cell:
    return Cell(*(row[field.name] for field in dataclasses.fields(Cell)))


def speedups(rows: Sequence[Row], rival: str) -> dict[Cell, float]:
    """For inputs on cpu(0)."""
    ours, theirs = RIVALS[rival]
    return {
        _cell(row): min(times) / row["us"][ours]
        for row in rows
        if _cell(row).on_host
        and ours in row["us"]
        and (times := [row["us"][x] for x in theirs if x in row["us"]])
    }


def _summary(ratios: dict[Cell, float]) -> tuple[float, float, str]:
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    text = f"{len(ratios)} cells; mean {figure(mean)}×; least {figure(ratios[worst])}× ({worst})"
    return mean, ratios[worst], text


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    for rival, of_mean, of_each in (("stock Python", 25, 4), ("the release", 1, _AS_FAST)):
        goal = f"the grid, against {rival}", f"geometric mean ≥ {of_mean}×; each ≥ {of_each}×"
        if ratios := speedups(rows, rival):
            mean, least, text = _summary(ratios)
            yield Verdict(*goal, text, mean >= of_mean and least >= of_each)
        else:
            yield Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    names = [name for name in _COLUMNS if any(name in row["us"] for row in rows)]
    lines = [[str(_cell(row)), *(figure(row["us"].get(name)) for name in names)] for row in rows]
    yield Table("The grid, in microseconds an update", ["cell", *names], lines)
    lines = [[rival, _summary(ratios)[2]] for rival in RIVALS if (ratios := speedups(rows, rival))]
    yield Table("The grid's speed-ups", ["against", "measured"], lines, words=2)


def regressions(rows: Sequence[Row], earlier: Sequence[Row], tolerance: float) -> list[str]:
    """Ratios that fell. One cell is noisier than a mean of many, so it may fall thrice over."""
    found, compared = [], 0
    for rival in RIVALS:
        new, old = speedups(rows, rival), speedups(earlier, rival)
        changes = {cell: new[cell] / old[cell] for cell in new if cell in old}
        compared += len(changes)
        found += [
            f"{cell} against {rival}: {old[cell]:.1f}x fell to {new[cell]:.1f}x"
            for cell, change in changes.items()
            if change < (1 - tolerance) ** 3
        ]
        if changes and (mean := statistics.geometric_mean(changes.values())) < 1 - tolerance:
            found.append(f"the geometric mean against {rival} fell by {1 - mean:.0%}")
    return found if compared else ["the two runs have no cell in common"]
