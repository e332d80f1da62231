"""Counts past 2^32, the vector logarithm and exponential, and libraries that do not match."""

import mxnet as mx
import numpy as np
import pytest

import mxmetrics


def test_counts_stay_exact_past_two_to_the_32():
    size, updates = 2**24 + 1, 257
    label = mx.nd.zeros(size, dtype="uint8")
    pred = label.copy()
    pred[0] = 1
    metric = mxmetrics.MAE()
    for _ in range(updates):
        metric.update(label, pred)
    assert metric.num_inst == size * updates > 2**32
    assert metric.get()[1] == updates / (size * updates)


def test_one_more_sample_counts_after_two_to_the_40():
    metric, other = mxmetrics.ConfusionMatrix(), mxmetrics.ConfusionMatrix()
    metric.update([1], [[0, 1]])
    for _ in range(40):
        other.load_state_dict(metric.state_dict())
        metric.merge(other)
    metric.update([1], [[0, 1]])
    assert metric.get()[1].tolist() == [[0, 0], [0, 2**40 + 1]]


def test_logarithm_is_accurate_over_all_magnitudes():
    rng = np.random.default_rng(0)
    near_one = 1 - 10.0 ** rng.uniform(-15, 0, 300)
    for p in [5e-324, 1e-310, 1.0, *near_one, *10.0 ** rng.uniform(-307, 0, 300)]:
        metric = mxmetrics.CrossEntropy(eps=0)
        metric.update([0], np.array([[p, 1 - p]]))
        assert metric.get()[1] == pytest.approx(-np.log(p), rel=1e-15, abs=0)


def test_exponential_is_accurate_until_it_underflows():
    for x in [0, 800, np.inf, *np.random.default_rng(0).uniform(0, 3, 300)]:
        metric = mxmetrics.create("cross_entropy_with_logits")
        metric.update([0], np.array([[0, -x]]))
        assert metric.get()[1] == pytest.approx(np.log1p(np.exp(-x)), rel=1e-14, abs=0)
