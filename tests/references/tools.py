"""What the references share."""

import importlib

import numpy as np


class LazyModule:
    """A module that is imported on first use."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        return getattr(importlib.import_module(self._name), attribute)


sk = LazyModule("sklearn.metrics")
special = LazyModule("scipy.special")
stats = LazyModule("scipy.stats")
distance = LazyModule("scipy.spatial.distance")


def mean(values, weight):
    return np.average(values, weights=weight)


def ones_unless(weight, like):
    return np.ones(len(like)) if weight is None else weight


def ratio(top, bottom):
    """top / bottom, and 0 where scikit-learn's zero_division would apply."""
    return np.where(bottom == 0, 0.0, top / bottom)


def picked(rows, label):
    return rows[np.arange(len(rows)), label.astype(int)]


def one_hot(label, pred):
    return np.eye(pred.shape[1])[label.astype(int)]


def places(rows):
    """Each column's place in its row, from 0 for the highest. Ties go to the lowest index."""
    return np.argsort(np.argsort(-rows, axis=1, kind="stable"), axis=1)


def combine(score, label, pred, weight, average):
    """Averages a binary `score` over the columns, as scikit-learn does."""
    weight = ones_unless(weight, label)
    if average == "micro":
        return score(label.ravel(), pred.ravel(), np.repeat(weight, label.shape[1]))
    each = np.array([score(y, p, weight) for y, p in zip(label.T, pred.T, strict=True)])
    if average == "weighted":
        support = weight @ label
        return mean(each[support > 0], support[support > 0]) if support.any() else 0.0
    return each.mean() if average == "macro" else each
