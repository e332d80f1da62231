"""Which metrics take multioutput and samplewise, and the keys that speak of them."""

import pytest

from support.specs import CLASSES, ROWS, compile_metric, mistakes, spec_text

BOTH = {"multioutput", "samplewise"}
HOW = {"how": {"type": "choice", "choices": ["a", "b"], "default": "a"}}


@pytest.mark.parametrize(
    ("keys", "taken"),
    [
        ({}, BOTH),
        ({"inputs": ROWS, "value": "sum(s)"}, {"samplewise"}),
        ({"state": {"s": "keep(pred)"}, "value": "quantile(s, 0.5)"}, BOTH),
        ({"state": {"s": "keep(pred)"}, "value": "sort(s)"}, set()),
        ({"state": {"s": "keep(pred)"}, "value": "distinct(bin=s)"}, set()),
        ({"state": {"t": "sum(pred)", "s": "per_batch(t)"}}, set()),
        ({"params": {"multioutput": {"type": "int", "default": 1}}}, {"samplewise"}),
        ({"let": {"samplewise": "s"}, "value": "samplewise"}, {"multioutput"}),
    ],
)
def test_who_takes_them(keys, taken, tmp_path):
    assert BOTH.intersection(compile_metric(tmp_path, **keys).options) == taken


def test_the_keys_leave_the_fingerprint_alone(tmp_path):
    keys = {"params": HOW, "value": "s if how == 'a' else -s"}
    with_keys = compile_metric(tmp_path, variance="2 * s", single_row={"how": "b"}, **keys)
    assert with_keys.variance is not None
    assert with_keys.single_row == (("how", 1),)
    assert with_keys.fingerprint == compile_metric(tmp_path, **keys).fingerprint


def test_a_metric_may_replace_the_parameter_that_its_definition_fixes(tmp_path):
    params = {"average": {"type": "choice", "choices": ["mine"], "default": "mine"}}
    assert compile_metric(tmp_path, use=["label_average"], params=params).single_row == ()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"state": {"s": "sum(pred)", "t": "count()"}, "variance": "t"}, "cannot read `t`"),
        ({"inputs": CLASSES, "variance": "s"}, "has the axis `class`"),
        ({"params": HOW, "variance": "s if how == 'a' else 1"}, "has no cases"),
        ({"params": HOW, "single_row": {"how": "c"}}, "with the choice `c`"),
        (
            {"params": HOW, "single_row": {"how": "b"}, "state": {"s": "sum(how == 'a')"}},
            "with the choice `b`",
        ),
    ],
)
def test_mistakes(keys, message, tmp_path):
    [found] = mistakes(tmp_path, spec_text(**keys))
    assert message in found.message
