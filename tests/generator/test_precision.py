"""What may be computed in float32, and which branches are skipped."""

import pytest

from metricgen.schedule.narrow import is_narrow
from metricgen.targets.native import explain
from support.specs import CLASSES, ROWS, compile_metric

LOSS = "logsumexp(pred) - pick(pred, label)"


@pytest.mark.parametrize(
    ("term", "value", "is_rough"),
    [
        (LOSS, "s / n", True),
        (LOSS, "exp(s / n)", True),
        (f"minimum({LOSS}, 5) * label", "s / n * 100", True),
        ("pick(log_softmax(pred), label)", "-s", True),
        # These multiply an absolute error, cancel digits or jump.
        (LOSS, "exp(100 * s / n)", False),
        (f"100 * ({LOSS})", "exp(s / n)", False),
        (LOSS, "s / n - 1", False),
        (LOSS, "log(s / n)", False),
        (f"{LOSS} - 1", "s", False),
        (f"({LOSS}) * (label - 1)", "s", False),
        (f"{LOSS} > 1", "s", False),
        ("logsumexp(pred)", "s", False),
        ("1 - pick(softmax(pred), label)", "s", False),
    ],
)
def test_exponentials_are_rough_only_if_the_value_tolerates_it(tmp_path, term, value, is_rough):
    state = {"s": f"sum({term})", "n": "count()"}
    metric = compile_metric(tmp_path, inputs=CLASSES, state=state, value=f"({value}) * (n > 0)")
    assert metric.has_fast_loops
    assert bool(metric.rough_sum) == is_rough


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("sum(pred > 0.1 and label <= pred, axis=class)", True),
        ("max(where(label > 0, abs(pred), 0.5), axis=class)", True),
        ("max(where(label > 0, abs(pred), 0.1), axis=class)", False),
        ("sum(pred - label > 0, axis=class)", False),
        ("sum(pred, axis=class)", False),
    ],
)
def test_only_exact_steps_are_narrow(tmp_path, column, expected):
    metric = compile_metric(tmp_path, inputs=ROWS, state={"s": f"sum({column})"})
    assert is_narrow(metric, metric.state[0].terms) == expected


@pytest.mark.parametrize(
    ("term", "tests"),
    [
        ("where(label > 0, exp(pred), log(pred))", 2),
        ("where(label > 0, 2 * exp(pred), 0) + exp(pred)", 0),
        ("divide(pred, label, 0)", 0),
    ],
)
def test_a_slow_branch_is_skipped_unless_its_work_is_needed_anyway(tmp_path, term, tests):
    assert explain(compile_metric(tmp_path, state={"s": f"sum({term})"})).count("if (any(") == tests
