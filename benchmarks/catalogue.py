"""Every metric, and users' specs, on one thread against a plain read of the same arrays."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from benchmarks import cases, formulas
from benchmarks.plain_read import with_faster_read
from benchmarks.session import Row, Session, Step, Table, Verdict, figure
from benchmarks.timing import Contender, Effort, Run, microseconds, race, repeated, timed
from mxmetrics import _calls

SMALL, LARGE = 1 << 17, 1 << 24
REPEATS = 8

_GROUPS = {
    "built in": "The catalogue",
    "variant": "Variants, one for each distinct state",
    "user": "Users' specs",
    "apart": "Metrics that sort all samples, with their get, or align sequences",
}


@contextmanager
def one_thread() -> Iterator[None]:
    _calls.set_threads(1)
    try:
        yield
    finally:
        _calls.set_threads(0)


def updates(metric: Any, batch: formulas.Batch, with_get: bool = False) -> Run:
    labels, outputs = cases.named(batch)

    def stream(count: int) -> float:
        for _ in range(count):
            metric.update_dict(labels, outputs)
        metric.wait()
        return 0

    def whole() -> float:
        metric.reset()
        metric.update_dict(labels, outputs)
        metric.get()
        return 0

    return repeated(whole) if with_get else timed(stream)


def _at_size(session: Session, case: cases.Case, size: int, repeats: int) -> Row:
    batch, expected = case.batch(size, repeats)
    arrays, metric = cases.arrays_of(batch), case.create()
    cases.check(metric, batch, expected)
    contenders = session.read.of(arrays, threads=1)
    contenders["ours"] = Contender(updates(metric, batch, case.form.keeps_samples))
    if isinstance(case, cases.PortedCase):
        formula = formulas.PORTED[case.metric.name].formula
        by_hand = repeated(lambda: float(np.sum(formula(*arrays))))
        makers = {"NumPy": lambda: by_hand}
        contenders |= session.optional(case.form.title, makers, float(np.sum(expected)))
    effort = Effort(3 if session.quick else 7, 0.002 if size == SMALL else 0.008, settle_seconds=0)
    times = with_faster_read(microseconds(race(contenders, effort)))
    return {"shape": arrays[-1].shape, "us": times, "reads": times["ours"] / times["read"]}


def _measure(session: Session, case: cases.Case) -> Row:
    group = "user" if case.spec else "variant" if case.form.flags else "built in"
    # Repeated samples would flatter a sort.
    large = (LARGE // REPEATS, 1) if case.is_apart else (LARGE, REPEATS)
    with one_thread():
        return {
            "metric": case.form.title,
            "group": "apart" if case.is_apart else group,
            "small": _at_size(session, case, SMALL, 1),
            "large": _at_size(session, case, *large),
        }


def steps(session: Session) -> Iterator[Step]:
    chosen = [*cases.built_in(), *cases.of_users(session.folder)]
    if session.quick and not session.metrics:
        chosen = [case for case in cases.built_in() if not case.form.flags][::8]
    for case in chosen:
        if session.wants(case.metric.name):
            yield case.form.title, partial(_measure, session, case)


def reads(rows: Sequence[Row], group: str) -> dict[str, float]:
    return {row["metric"]: row["large"]["reads"] for row in rows if row["group"] == group}


def _summary(costs: dict[str, float]) -> str:
    within, worst = sum(cost <= 4 for cost in costs.values()), max(costs, key=costs.__getitem__)
    return (
        f"{within} of {len(costs)} within 4 ({within / len(costs):.0%}); "
        f"median {statistics.median(costs.values()):.1f}; most {costs[worst]:.1f} ({worst})"
    )


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    goal = "the catalogue at 16 MB, one thread", "nine in ten within 4 reads; none over 15"
    if costs := reads(rows, "built in"):
        within = sum(cost <= 4 for cost in costs.values())
        met = 10 * within >= 9 * len(costs) and max(costs.values()) <= 15
        yield Verdict(*goal, _summary(costs), met)
    else:
        yield Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    for group, title in _GROUPS.items():
        chosen = [row for row in rows if row["group"] == group]
        if not chosen:
            continue
        size = "2 MB" if group == "apart" else "16 MB"
        heads = ["metric", f"shape at {size}", "128 kB, µs", "reads", f"{size}, µs", "reads"]
        has_numpy = any("NumPy" in row["large"]["us"] for row in chosen)
        lines = []
        for row in sorted(chosen, key=lambda row: -row["large"]["reads"]):
            sizes = row["small"], row["large"]
            line = [row["metric"], " × ".join(f"{n:,}" for n in row["large"]["shape"])]
            line += [figure(x) for at in sizes for x in (at["us"]["ours"], at["reads"])]
            leads = (at["us"]["NumPy"] / at["us"]["ours"] for at in sizes if "NumPy" in at["us"])
            lines.append(line + [" / ".join(f"{figure(lead)}×" for lead in leads)] * has_numpy)
        summary = "" if group == "apart" else f": {_summary(reads(rows, group))}"
        yield Table(title + summary, heads + ["against NumPy"] * has_numpy, lines, words=2)
