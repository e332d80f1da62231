"""Batches whose sizes are powers of two, so that a metric's counts tell which it has counted."""

from functools import cache

import mxnet as mx
import numpy as np

import mxmetrics
from mxmetrics.api.composite import leaves

METRICS = {"single": "confusion_matrix", "composite": ["accuracy", "confusion_matrix"]}


def batch(size, make=np.array):
    """A batch of right predictions of class 1."""
    return make(np.ones(size, "f4")), make(np.tile(np.float32([0.25, 0.75]), (size, 1)))


@cache
def _one_set_aside(kind):
    metric = mxmetrics.create(METRICS[kind])
    metric.update(*batch(1))
    metric.reset_local()
    return metric.state_dict()


def used(kind, backend, **arguments):
    """A metric with one sample set aside, and an update of two that `ndarray` has yet to score."""
    metric = mxmetrics.create(METRICS[kind], backend=backend, **arguments)
    metric.load_state_dict(_one_set_aside(kind))
    metric.update(*batch(2, mx.nd.array))
    return metric


def counts(metric):
    """For each member, its local and its global number of samples, which its values bear out."""
    found = []
    for member in leaves(metric):
        sizes = member.num_inst, member.global_num_inst
        for size, (name, value) in zip(sizes, (member.get(), member.get_global()), strict=True):
            expected = 1 if name == "accuracy" else [[0, 0], [0, size]]
            assert np.array_equal(value, expected) if size else np.isnan(value).all(), value
        found.append(sizes)
    return found


def assert_still_works(metric):
    metric.reset()
    metric.update(*batch(1))
    assert set(counts(metric)) == {(1, 1)}
