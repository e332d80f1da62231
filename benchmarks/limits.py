"""The grid's metrics at the extremes: the largest batches, a composite, and very long runs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from unittest.mock import patch

import mxnet as mx

import mxmetrics
from benchmarks import cells, mxnet_side, r_side
from benchmarks.cells import COMPOSITE, REAL_METRICS, WIDEST, Cell
from benchmarks.plain_read import READS
from benchmarks.session import Row, Session, Step, Table, Verdict
from benchmarks.state import in_new_process
from benchmarks.timing import Contender, Effort, paired_ratio, race

_LARGE = ((1024, 8192), WIDEST)
_LONG_RUN = 10_000_000
_EFFORT = Effort(21, 0.03, shorten_slow=False)
#: For each figure: its title, its bound and its format.
_TARGETS = {
    "reads": ("32 MB and more: time, in reads", 1.2, ".2f"),
    "extra": ("32 MB and more: extra memory", 0.01, ".2%"),
    "composite": ("a composite of three, over accuracy alone", 1.25, ".2f"),
    "grown": ("bytes gained with no get", 1e6, ",.0f"),
}


def _large(session: Session, cell: Cell) -> Row:
    label, pred = cells.make_data(cell)
    arrays = mx.nd.array(label), mx.nd.array(pred)
    read = arrays if cell.metric in REAL_METRICS else arrays[1:]
    contenders = session.read.of([*map(mxnet_side.memory_of, read)], session.threads)
    ours = mxnet_side.updates(mxnet_side.ours(cell.metric), *arrays)
    contenders["ours"] = Contender(ours, cells.expected(cell.metric, label, pred))
    times = race(contenders, _EFFORT)
    # Freed blocks would otherwise be reused without the peak showing it.
    with patch.dict(os.environ, MALLOC_MMAP_THRESHOLD_="65536"):
        extra = in_new_process(session, "peak", cell) / (label.nbytes + pred.nbytes)
    reads = max(paired_ratio(times["ours"], times[name]) for name in READS)
    return {"what": str(cell), "reads": reads, "extra": extra}


def _composite() -> Row:
    label, pred = cells.make_data(Cell(COMPOSITE[0], *WIDEST))
    arrays = mx.nd.array(label), mx.nd.array(pred)
    contenders = {
        title: Contender(
            mxnet_side.updates(mxmetrics.create([*map(mxnet_side.ours, names)]), *arrays),
            sum(cells.expected(name, label, pred) for name in names),
        )
        for title, names in (("composite", COMPOSITE), ("alone", COMPOSITE[:1]))
    }
    return {"what": "1024x80000", "composite": paired_ratio(*race(contenders, _EFFORT).values())}


def _long_run(session: Session, language: str) -> Row:
    updates = _LONG_RUN // (100 if session.quick else 1)
    if language == "R":
        with closing(r_side.Worker()) as worker:
            grown = worker.call("growth", updates)[1]
    else:
        grown = in_new_process(session, "growth", Cell("accuracy", 16, 128), updates)
    return {"what": f"{updates:,} updates, {language}", "grown": grown}


def steps(session: Session) -> Iterator[Step]:
    names = [name for name in cells.METRICS if name != "f1" and session.wants(name)]
    for cell in cells.grid(names, _LARGE[: 1 if session.quick else 2], [cells.HOST]):
        yield str(cell), partial(_large, session, cell)
    if session.wants(COMPOSITE[0]):
        yield "a composite", _composite
        if no_r := r_side.unavailable():
            session.note("R", "a long run", no_r)
        for language in ("Python",) if no_r else ("Python", "R"):
            yield f"a long run in {language}", partial(_long_run, session, language)


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    for key, (title, bound, form) in _TARGETS.items():
        if found := [(row[key], row["what"]) for row in rows if key in row]:
            most, what = max(found)
            yield Verdict(title, f"≤ {bound:{form}}", f"most {most:{form}} ({what})", most <= bound)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    large = [row for row in rows if "reads" in row]
    lines = [[row["what"], f"{row['reads']:.2f}", f"{row['extra']:.2%}"] for row in large]
    yield Table("The largest batches", ["cell", "reads", "extra memory"], lines)
