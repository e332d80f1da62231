"""Two ways to the same formula: `from_logits=True` or a user's spec, and the built-in metric."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from benchmarks import cases, catalogue
from benchmarks.session import Row, Session, Step, Table, Verdict, figure
from benchmarks.timing import Contender, Effort, microseconds, paired_ratio, race

_SUFFIX = "_with_logits"
_SIZES = {"128 kB": (catalogue.SMALL, 1), "16 MB": (catalogue.LARGE, catalogue.REPEATS)}


def _measure(session: Session, case: cases.Case, twin: cases.Case) -> Row:
    row: Row = {"metric": case.form.title, "twin": twin.form.title}
    for title, size in _SIZES.items():
        batch, expected = case.batch(*size)
        contenders = {}
        with catalogue.one_thread():
            for name, metric in (("ours", case.create()), ("twin", twin.create())):
                cases.check(metric, batch, expected)
                contenders[name] = Contender(catalogue.updates(metric, batch))
            times = race(contenders, Effort(5 if session.quick else 15, 0.008, False, 0))
        row[title] = {"us": microseconds(times), "ratio": paired_ratio(*times.values())}
    return row


def steps(session: Session) -> Iterator[Step]:
    plain = {case.metric.name: case for case in cases.built_in() if not case.form.flags}
    pairs = []
    for name, twin in plain.items():
        if name.endswith(_SUFFIX):
            metric = plain[name.removesuffix(_SUFFIX)].metric
            pairs.append((cases.Case(metric, metric.form({"from_logits": True})), twin))
    for case in () if session.quick else cases.of_spec(cases.COPIES):
        pairs.append((case, plain[case.metric.name.removeprefix(cases.COPY_PREFIX)]))
    for case, twin in pairs:
        if session.wants(case.metric.name, twin.metric.name):
            yield case.form.title, partial(_measure, session, case, twin)


def verdicts(rows: Sequence[Row]) -> Iterator[Verdict]:
    goal = "from_logits=True; a user's spec of a built-in formula", "within 1.2× of the built-in"
    if ratios := [(row[size]["ratio"], row["metric"], size) for row in rows for size in _SIZES]:
        worst, name, size = max(ratios)
        measured = f"{len(rows)} pairs; most {worst:.2f}× ({name}, {size})"
        yield Verdict(*goal, measured, worst <= 1.2)
    else:
        yield Verdict(*goal)


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    lines = [
        [row["metric"], row["twin"], *(f"{figure(row[size]['ratio'])}×" for size in _SIZES)]
        for row in rows
    ]
    yield Table("Time over that of the built-in metric", ["metric", "built in", *_SIZES], lines, 2)
