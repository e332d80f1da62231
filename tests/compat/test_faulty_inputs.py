"""Where stock answers a faulty input with a wrong number, compat is right or refuses."""

import math

import mxnet as mx
import pytest

import mxmetrics
from mxmetrics import compat
from support.engine import failing

TWO = [[0.25, 0.75], [0.25, 0.75], [0.75, 0.25]]


def update(metric, label, pred):
    metric.update([mx.nd.array(label)], [mx.nd.array(pred)])
    return metric


@pytest.mark.parametrize(
    ("name", "label", "pred", "right"),
    [
        ("f1", [[1], [1], [0]], TWO, 1),
        ("acc", [1, 0, 1], [[1], [0], [1]], 1),
        ("mae", [[[1, 2]], [[3, 4]]], [[1, 2], [3, 6]], 0.5),
    ],
)
def test_right(name, label, pred, right, backend):
    assert update(compat.create(name), label, pred).get()[1] == right
    assert update(mx.metric.create(name), label, pred).get()[1] != pytest.approx(right)


@pytest.mark.parametrize(
    ("name", "label", "pred", "cause"),
    [
        ("acc", [1, 0, 1], [[0.9], [0.2], [0.8]], "prediction 0.9 "),
        ("acc", [[0, 1], [0, 1], [0, 1]], TWO, "one-hot"),
        ("acc", [1, 2, 0], TWO, "label 2 "),
        ("ce", [1, -1, 0], TWO, "label -1 "),
        ("ce", [1, 0.5, 0], TWO, "label 0.5 "),
        ("f1", [1, 2, 0], TWO, "label 2 "),
        ("f1", [1, 2, 0], [[1, 2, 3]] * 3, "only two classes"),
        ("mcc", [1, 2, 0], [[1, 2, 3]] * 3, "only two classes"),
        ("pcc", [1, 16384], [1, 0], "label 16384 "),
        ("mse", [1, 2, 3], TWO, r"\(3, 2\)"),
    ],
)
def test_refused_once_and_left_out(name, label, pred, cause, backend):
    good = ([1, 0, 0], [1, 1, 0] if name == "mse" else TWO)
    metric = update(compat.create(name), *good)
    before = metric.get()
    with pytest.raises(ValueError, match=f"^{metric.name}: .*{cause}"):
        update(metric, label, pred).get()
    assert metric.get() == before
    assert update(metric, *good).get() == (before[0], pytest.approx(before[1]))


@pytest.mark.parametrize("name", ["acc", "f1", "pcc", "ce"])
def test_a_nan_prediction_shows(name, backend):
    metric = compat.create(name)
    labels = [mx.nd.array([0, 1]), mx.nd.array([1])]
    metric.update(labels, [mx.nd.array(TWO[:2]), mx.nd.full((1, 3), math.nan)])
    with pytest.warns(mxmetrics.NaNWarning):
        assert math.isnan(metric.get()[1])


def test_joined_outputs_cannot_make_up_for_each_others_shapes():
    metric = compat.F1()
    with pytest.raises(ValueError, match="shape"):
        metric.update([mx.nd.ones(2), mx.nd.ones(3)], [mx.nd.array(TWO), mx.nd.array(TWO[:2])])
    assert metric.num_inst == 0


def test_a_failed_operator_is_not_hidden_by_joining(backend):
    metric, label, pred = compat.F1(), mx.nd.ones(3), mx.nd.array(TWO)
    metric.update([label, label], [pred, failing(pred)])
    with pytest.raises(mxmetrics.BadBatchError, match="failed"):
        metric.get()
    assert metric.num_inst == 0


def test_a_composite_refuses_a_batch_whole_and_once():
    metric = update(compat.create(["acc", "ce"]), [1, 0, 0], TWO)
    before = metric.get()
    with pytest.raises(ValueError, match="^cross-entropy: labels of shape"):
        update(metric, [1, 0], [1, 1])
    with pytest.raises(mxmetrics.BadBatchError):
        update(metric, [1, 0, 5], TWO).get()
    assert metric.get() == before
