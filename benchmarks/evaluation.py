"""Intervals and groups, beside the libraries that people use for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.session import Row, Session, Step, Table, Verdict, figure
from benchmarks.timing import Contender, Effort, Run, microseconds, race, repeated

_TARGETS = {"rapidstats": 5, "fairlearn": 50}
_GROUPS = 100


def rapidstats_width(replicates: int, label: Any, pred: Any) -> Run:
    import rapidstats

    def width() -> float:
        low, _, high = rapidstats.Bootstrap(iterations=replicates, seed=0).roc_auc(label, pred)
        return float(high - low)

    return repeated(width)


def fairlearn_worst(label: Any, pred: Any, group: Any) -> Run:
    from fairlearn.metrics import MetricFrame
    from sklearn.metrics import accuracy_score

    make = partial(MetricFrame, metrics=accuracy_score, y_true=label, y_pred=pred)
    return repeated(lambda: float(make(sensitive_features=group).by_group.min()))


def _race(
    session: Session, title: str, ours: Contender, rival: str, make: Callable[[], Run | None]
) -> Row:
    theirs = session.optional(title, {rival: make}, ours.expected, ours.tolerance)
    times = race({"ours": ours, **theirs}, Effort(rounds=3, seconds=0.2))
    return {"title": title, "rival": rival, "us": microseconds(times)}


def _intervals(session: Session, title: str, samples: int, replicates: int) -> Row:
    from scipy.stats import rankdata

    import mxmetrics

    rng = np.random.default_rng(0)
    label = rng.random(samples) < 0.3
    pred = 1 / (1 + np.exp(-rng.normal(label)))

    def width() -> float:
        table = mxmetrics.evaluate(
            "auroc", label, pred, intervals=0.95, replicates=replicates, progress=False
        )
        return float(table["high"][0] - table["low"][0])

    # DeLong's variance says how wide the interval should be.
    ranks = rankdata(pred)
    shares = [(ranks[own] - rankdata(pred[own])) / np.sum(~own) for own in (label, ~label)]
    expected = 2 * 1.96 * float(np.sqrt(sum(each.var() / each.size for each in shares)))
    function, arrays = f"{__name__}:rapidstats_width", {"label": label, "pred": pred}
    make = partial(session.rivals.run, function, arrays, replicates)
    ours = Contender(repeated(width), expected, 4 / replicates**0.5)
    return _race(session, title, ours, "rapidstats", make)


def _groups(session: Session, title: str, samples: int) -> Row:
    import mxmetrics

    rng = np.random.default_rng(0)
    label, guess, group = (rng.integers(0, count, samples) for count in (10, 10, _GROUPS))
    pred = np.where(rng.random(samples) < 0.8, label, guess)

    def worst() -> float:
        return float(mxmetrics.evaluate("accuracy", label, pred, by=group)["value"].min())

    expected = float(np.min(np.bincount(group, label == pred) / np.bincount(group)))
    arrays = {"label": label, "pred": pred, "group": group}
    make = partial(session.rivals.run, f"{__name__}:fairlearn_worst", arrays)
    return _race(session, title, Contender(repeated(worst), expected), "fairlearn", make)


def steps(session: Session) -> Iterator[Step]:
    replicates, samples = (100, 100_000) if session.quick else (1000, 1_000_000)
    if session.wants("auroc"):
        title = f"{replicates:,} replicates of AUROC on 100,000 samples"
        yield title, partial(_intervals, session, title, 100_000, replicates)
    if session.wants("accuracy"):
        title = f"accuracy in {_GROUPS} groups of {samples:,} samples"
        yield title, partial(_groups, session, title, samples)


def _lead(row: Row) -> float | None:
    theirs = row["us"].get(row["rival"])
    return theirs and float(theirs / row["us"]["ours"])


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    for row in rows:
        target, lead = _TARGETS[row["rival"]], _lead(row)
        goal = row["title"], f"≥ {target}× {row['rival']}"
        yield Verdict(*goal, f"{figure(lead)}×", lead >= target) if lead else Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    lines = []
    for row in rows:
        times = (row["us"].get(name) for name in ("ours", row["rival"]))
        shown = (figure(each and each / 1e3) for each in times)
        lines.append([row["title"], row["rival"], *shown, figure(_lead(row))])
    yield Table("Evaluation", ["", "rival", "ours, ms", "theirs, ms", "times faster"], lines, 2)
