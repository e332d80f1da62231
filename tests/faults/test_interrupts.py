"""Ctrl-C at every line of ours that a call runs, and in R at every function."""

import json
import sys
from collections import Counter
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest

import mxmetrics
from faults.ledger import batch, counts, used
from support import r


def traced(action, target=None):
    """How often `action` ran each line; None if it got to `target`, a line and one of its runs."""
    runs = Counter()

    def trace(frame, event, _):
        if frame.f_globals.get("__name__", "").partition(".")[0] != "mxmetrics":
            return None
        if event == "line":
            line = frame.f_code.co_filename, frame.f_lineno
            runs[line] += 1
            if (line, runs[line]) == target:
                raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return None
    finally:
        sys.settrace(before)
    return runs


def interrupted(make, action):
    """For the first and the last run of each line, a metric whose `action` stopped there."""

    def run(target=None):
        metric = make()
        mx.nd.waitall()  # So that each run takes the same path.
        return metric, traced(lambda: action(metric), target)

    run()  # The first use also loads the library.
    runs = run()[1]
    targets = {(line, count) for line in runs for count in (1, runs[line])}
    struck = 0
    for target in sorted(targets):
        metric, finished = run(target)
        struck += finished is None
        yield metric, target
    assert struck > 0.9 * len(targets) > 5


def outcomes(make, action, allowed):
    """The counts that interrupts leave, which are `allowed` and the same for every member."""
    found = set()
    for metric, target in interrupted(make, action):
        sizes = set(counts(metric))
        assert len(sizes) == 1 and sizes <= allowed, target
        found |= sizes
    return found


SUBJECTS = [("single", "fused"), ("composite", "fused"), ("composite", "ndarray")]


@pytest.mark.parametrize(("kind", "backend"), SUBJECTS)
def test_get(kind, backend):
    assert outcomes(lambda: used(kind, backend), lambda it: it.get(), {(2, 3)})


@pytest.mark.parametrize(("kind", "backend"), SUBJECTS)
def test_reset_local(kind, backend):
    allowed = {(2, 3), (0, 3)}
    assert outcomes(lambda: used(kind, backend), lambda it: it.reset_local(), allowed) == allowed


@pytest.mark.parametrize(
    ("kind", "backend", "make"),
    [
        ("composite", "fused", mx.nd.array),
        ("composite", "fused", np.array),
        ("single", "ndarray", np.array),
    ],
)
def test_an_update_that_waits(kind, backend, make):
    allowed, inputs = {(2, 3), (6, 7)}, batch(4, make)
    found = outcomes(lambda: used(kind, backend, sync=2), lambda it: it.update(*inputs), allowed)
    assert found == allowed


def test_the_error_for_a_bad_batch_is_raised_then_or_later():
    def make():
        metric = mxmetrics.Accuracy()
        metric.update([7], [[0, 1]])
        metric.told = False
        return metric

    def get(metric):
        try:
            metric.get()
        except mxmetrics.BadBatchError:
            metric.told = True
        except KeyboardInterrupt as interrupt:
            # Its traceback shows the error that it struck.
            metric.told = isinstance(interrupt.__context__, mxmetrics.BadBatchError)
            raise

    for metric, target in interrupted(make, get):
        if not metric.told:
            get(metric)
        assert metric.told, target


def test_r():
    script = json.dumps(str(Path(__file__).with_name("interrupts.R")))
    assert r.rscript(f"source({script})").split() == ["interrupt", "error", "done"]
