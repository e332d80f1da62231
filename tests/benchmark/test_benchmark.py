"""The benchmark's checks, verdicts and handling of failures. Nothing here depends on a time."""

import json
import sys
from contextlib import closing

import numpy as np
import pytest

from benchmarks import cases, catalogue, state
from benchmarks.report import Report
from benchmarks.session import Session
from benchmarks.timing import Contender, Effort, race
from benchmarks.worker import Worker
from support.cross import metrics

ONCE = Effort(1, 0, settle_seconds=0)


@pytest.fixture
def session(tmp_path):
    return Session(False, 1, (), (), (), tmp_path, read=None, rivals=None, release=None)


def test_a_rival_that_fails_is_noted_and_we_may_not_fail(session):
    makers = {
        "right": lambda: lambda count: (1, 0.5),
        "wrong": lambda: lambda count: (1, 0.6),
        "broken": lambda: 1 / 0,
        "without the metric": lambda: None,
    }
    assert list(race(session.optional("a step", makers, 0.5), ONCE)) == ["right"]
    assert list(session.not_run) == ["broken: division by zero", "wrong: wrong gave 0.6, not 0.5"]
    with pytest.raises(ValueError, match="ours gave 0.6"):
        race({"ours": Contender(lambda count: (1, 0.6), 0.5)}, ONCE)


def test_a_worker_reports_errors_and_starts_again_after_a_crash(tmp_path):
    with closing(Worker(sys.executable, tmp_path)) as worker:
        with pytest.raises(RuntimeError, match="died"):
            worker.call("os:_exit", 1)
        with pytest.raises(RuntimeError, match="ValueError: math domain"):
            worker.call("math:sqrt", -1)
        assert worker.call("builtins:print", "no reply") is None
        assert worker.call("math:sqrt", 9) == 3


def test_a_failed_step_ends_nothing_and_meets_no_target(session, monkeypatch, tmp_path):
    row = {"state": 100, "peak": 200, "left": 0, "num_inst": 0, "get": 1}
    steps = [("good", lambda: row)]
    monkeypatch.setattr(state, "steps", lambda _: steps)
    for met in (True, None):
        Report(session, {}, tmp_path).measure("state")
        results = json.loads((tmp_path / "results.json").read_text())
        assert results["state"] == [row] and results["targets"][0]["met"] is met
        steps.insert(0, ("bad", lambda: 1 / 0))
    assert "Failed: state, bad: ZeroDivisionError" in (tmp_path / "tables.md").read_text()


@pytest.mark.parametrize(
    ("costs", "met"), [([4] * 9 + [15], True), ([4] * 8 + [5] * 2, False), ([1] * 9 + [16], False)]
)
def test_the_catalogues_target(costs, met):
    groups = [*(("built in", cost) for cost in costs), ("apart", 100)]
    rows = [
        {"metric": str(number), "group": group, "large": {"reads": cost}}
        for number, (group, cost) in enumerate(groups)
    ]
    assert [verdict.met for verdict in catalogue.verdicts(rows)] == [met]


def test_sorting_all_samples_and_aligning_are_apart():
    def is_apart(name, **arguments):
        return cases.Case(metrics()[name], metrics()[name].form(arguments)).is_apart

    assert is_apart("auroc", exact=True) and is_apart("spearmanr") and is_apart("word_error_rate")
    assert not (is_apart("auroc") or is_apart("ndcg") or is_apart("crps"))


def test_a_batch_of_repeated_samples_is_held_to_its_reference():
    case = cases.Case(*[metrics()["binary_confusion_matrix"]] * 2)
    batch, expected = case.batch(8000, repeats=8)
    assert np.sum([*expected.values()]) == 1000
    cases.check(case.create(), batch, expected)
    expected["true_positives"] += 1
    with pytest.raises(AssertionError):
        cases.check(case.create(), batch, expected)
