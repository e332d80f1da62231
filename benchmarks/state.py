"""Large state should cost what it holds."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from benchmarks.session import Row, Session, Step, Table, Verdict, figure
from benchmarks.worker import Worker

# What may stay behind, and what `num_inst` may take, as a share of the state and of `get`.
_NEGLIGIBLE = 0.05


def in_new_process(session: Session, function: str, *arguments: Any) -> Any:
    """A function of memory.py, on a heap that has no room left over from other work."""
    with closing(Worker(sys.executable, session.folder)) as worker:
        return worker.call(f"benchmarks.memory:{function}", *arguments)


def steps(session: Session) -> Iterator[Step]:
    if session.wants("multiclass_auroc"):
        yield "10,000 histograms", partial(in_new_process, session, "large_state", 10_000, 1024)
    if session.wants("confusion_matrix"):
        yield "a million named cells", partial(in_new_process, session, "named_cells", 1000)


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    goal = (
        "the state of MulticlassAUROC, 10,000 classes",
        "peak ≤ 3× the state, given back; num_inst does not compute the value",
    )
    if row := next((row for row in rows if "state" in row), None):
        peak, left = row["peak"] / row["state"], row["left"] / row["state"]
        counting = row["num_inst"] / row["get"]
        measured = f"peak {peak:.2f}×; {left:.1%} stays; num_inst takes {counting:.2%} of get"
        yield Verdict(*goal, measured, peak <= 3 and max(left, counting) <= _NEGLIGIBLE)
    else:
        yield Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    found = {key: value for row in rows for key, value in row.items()}
    sizes = {
        "state": "MulticlassAUROC, 10,000 classes: the state",
        "peak": "peak, over updates and get",
        "left": "left after the metric is gone",
    }
    times = {
        "get": "get",
        "num_inst": "num_inst",
        "first": "ConfusionMatrix, 1,000 classes: get_name_value",
        "again": "get_name_value again",
    }
    lines = [
        [title, f"{figure(found[key] * scale)} {unit}"]
        for titles, scale, unit in ((sizes, 2**-20, "MB"), (times, 1e3, "ms"))
        for key, title in titles.items()
        if key in found
    ]
    yield Table("Large state", ["", "measured"], lines)
