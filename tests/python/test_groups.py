"""What multioutput and samplewise mean for the rest of the protocol."""

import pickle

import numpy as np
import pytest

import mxmetrics

GROUPED = [{"multioutput": "raw_values"}, {"samplewise": True}]


@pytest.mark.parametrize("arguments", GROUPED, ids=str)
def test_pickles_and_configs_keep_the_argument_and_the_samples(arguments, backend):
    label, pred = np.random.default_rng(0).normal(size=(2, 5, 3))
    first = mxmetrics.RMSE(backend=backend, **arguments)
    first.update(label[:2], pred[:2])
    second = mxmetrics.create(first.get_config())
    second.update(label[2:], pred[2:])
    second.merge(pickle.loads(pickle.dumps(first)))
    squares = np.square(pred - label)
    by_row = "samplewise" in arguments
    expected = np.sqrt(squares.mean(1)).mean() if by_row else np.sqrt(squares.mean(0))
    np.testing.assert_allclose(second.get()[1], expected, rtol=1e-12)
    assert second.num_inst == label.size


def test_reset_frees_the_number_of_outputs():
    metric = mxmetrics.MAE(multioutput="raw_values")
    metric.update(np.zeros((1, 2)), np.ones((1, 2)))
    metric.reset()
    metric.update(np.zeros((1, 3)), np.array([[1.0, 2, 3]]))
    assert metric.get_name_value() == [("mae[0]", 1), ("mae[1]", 2), ("mae[2]", 3)]


def test_an_explicit_pooled_saves_what_the_default_does():
    explicit, default = mxmetrics.R2(multioutput="pooled"), mxmetrics.R2()
    np.testing.assert_equal(explicit.state_dict(), default.state_dict())
    assert [m.get_config()["multioutput"] for m in (explicit, default)] == ["pooled", None]


@pytest.mark.parametrize("arguments", GROUPED, ids=str)
def test_threads_change_no_bit(arguments):
    label, pred = np.random.default_rng(0).normal(size=(2, 20_000, 7))
    values = []
    try:
        for threads in (1, 3):
            mxmetrics.set_num_threads(threads)
            metric = mxmetrics.R2(**arguments)
            metric.update(label, pred)
            values.append(metric.get()[1])
    finally:
        mxmetrics.set_num_threads(0)
    np.testing.assert_array_equal(*values)
