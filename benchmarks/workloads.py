"""What people run, on all threads, against the fastest rival of each."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import mxnet as mx

import mxmetrics
from benchmarks import mxnet_side, r_side, rivals
from benchmarks.session import Row, Session, Step, Table, Verdict, figure
from benchmarks.timing import Contender, Effort, Run, microseconds, race, repeated
from benchmarks.workload_data import EXACT, EXACT_RIVALS, WORKLOADS, Workload


def _ours(workload: Workload, label: Any, pred: Any) -> Run:
    metric = mxmetrics.create(workload.metric, **workload.arguments)
    run = mxnet_side.updates(metric, mx.nd.array(label), mx.nd.array(pred))
    # Where samples are kept, most of the work is in `get`, so each batch has one.
    return repeated(lambda: run(1)[1]) if workload is EXACT else run


def _model_metrics(session: Session, stack: ExitStack, label: Any, pred: Any) -> Run:
    if reason := r_side.unavailable(["ModelMetrics"]):
        raise RuntimeError(reason)
    r = stack.enter_context(closing(r_side.Worker(["ModelMetrics"])))
    r.load_vectors(label, pred, session.folder)
    return r.run("model_metrics_auc")


def _measure(session: Session, workload: Workload) -> Row:
    label, pred, want = workload.batch()
    arrays = {"label": label, "pred": pred}
    run = partial(session.rivals.run, "benchmarks.rivals:updates", arrays)
    makers: dict[str, Callable[[], Run | None]] = {
        name: partial(run, name, workload.metric) for name in workload.rivals
    }
    with ExitStack() as stack:
        if workload.metric == "auroc":
            makers["ModelMetrics"] = partial(_model_metrics, session, stack, label, pred)
        contenders = {"ours": Contender(_ours(workload, label, pred), want)}
        contenders |= session.optional(workload.title, makers, want)
        times = microseconds(race(contenders, Effort(3 if session.quick else 7, 0.03)))
    return {"title": workload.title, "metric": workload.metric, "shape": pred.shape, "us": times}


def steps(session: Session) -> Iterator[Step]:
    for workload in (*WORKLOADS, EXACT):
        if session.wants(workload.metric):
            yield workload.title, partial(_measure, session, workload)


def lead(row: Row, among: Sequence[str] = ()) -> float | None:
    """How many times faster we are than the fastest rival."""
    times = [us for name, us in row["us"].items() if name != "ours" and name in (among or [name])]
    return min(times) / row["us"]["ours"] if times else None


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    goal = "the workloads, against the fastest rival of each", "ahead in each; geometric mean ≥ 2×"
    usual = [row for row in rows if row["title"] != EXACT.title]
    if leads := {row["title"]: ratio for row in usual if (ratio := lead(row))}:
        mean, worst = statistics.geometric_mean(leads.values()), min(leads, key=leads.__getitem__)
        ahead = sum(ratio > 1 for ratio in leads.values())
        measured = f"ahead in {ahead} of {len(leads)}; mean {mean:.2f}×; "
        measured += f"least {leads[worst]:.2f}× ({worst})"
        met = ahead == len(leads) and mean >= 2
        # A win counts only if the compilers took part.
        is_whole = all(name in row["us"] for row in usual for name in rivals.COMPILERS)
        yield Verdict(*goal, measured, met if is_whole or not met else None)
    else:
        yield Verdict(*goal)

    goal = "exact AUROC of ten million float32 scores", "≥ 4× the faster of scors and rapidstats"
    row = next((row for row in rows if row["title"] == EXACT.title), None)
    if row and set(EXACT_RIVALS) <= set(row["us"]) and (ratio := lead(row, EXACT_RIVALS)):
        yield Verdict(*goal, f"{ratio:.2f}×, in {row['us']['ours'] / 1e3:,.0f} ms", ratio >= 4)
    else:
        yield Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    names = list(dict.fromkeys(name for row in rows for name in row["us"]))
    lines = [
        [row["title"], row["metric"], " × ".join(f"{n:,}" for n in row["shape"])]
        + [figure(row["us"][name] / 1e3) if name in row["us"] else "" for name in names]
        + [f"{figure(ratio)}×" if (ratio := lead(row)) else ""]
        for row in rows
    ]
    heads = ["workload", "metric", "predictions", *names, "lead"]
    yield Table("Workloads, in milliseconds a batch", heads, lines, words=3)
