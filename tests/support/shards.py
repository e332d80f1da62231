"""Seeded samples and a composite with every kind of state, for tests that split them up."""

import threading
from concurrent.futures import ThreadPoolExecutor

import mxnet as mx
import numpy as np

import mxmetrics

SAMPLES, CLASSES = 3000, 40

_rng = np.random.default_rng(7)
LABEL = _rng.integers(0, CLASSES, SAMPLES)
_odds = np.exp(_rng.normal(size=(SAMPLES, CLASSES)) + 2 * np.eye(CLASSES)[LABEL])
PRED = _odds / _odds.sum(axis=1, keepdims=True)
WEIGHT = _rng.random(SAMPLES)


def composite(**arguments):
    names = ["accuracy", "f1", "cross_entropy", "confusion_matrix"]
    return mxmetrics.create(names, average="macro", **arguments)


def fed(metric, start, stop):
    if stop > start:
        arrays = (mx.nd.array(a[start:stop], dtype="float64") for a in (LABEL, PRED, WEIGHT))
        metric.update(*arrays)
    return metric


def assert_is_of_first(count, values):
    """`values` are those of `composite` on the first `count` samples."""
    from sklearn import metrics as reference  # slow to import, and workers do not need it

    label, pred, weight = LABEL[:count], PRED[:count], {"sample_weight": WEIGHT[:count]}
    decision, classes = pred.argmax(axis=1), np.arange(CLASSES)
    expected = [
        reference.accuracy_score(label, decision, **weight),
        reference.f1_score(label, decision, average="macro", **weight),
        reference.log_loss(label, pred, labels=classes, **weight),
        reference.confusion_matrix(label, decision, labels=classes, **weight),
    ]
    for value, wanted in zip(values, expected, strict=True):
        np.testing.assert_allclose(value, wanted, rtol=1e-12)


# Scores with ties and beyond [0, 1], for state that keeps its samples.
IS_POSITIVE = LABEL % 2
SCORE = np.round(_rng.normal(size=SAMPLES) + IS_POSITIVE, 2)


def exact_auroc(*ranges, **arguments):
    """It has seen a batch for each range of the samples."""
    metric = mxmetrics.create("auroc", exact=True, **arguments)
    for start, stop in ranges:
        arrays = (IS_POSITIVE, SCORE, WEIGHT)
        metric.update(*(mx.nd.array(a[start:stop], dtype="float64") for a in arrays))
    return metric


def assert_is_auroc_of(start, stop, value):
    from sklearn.metrics import roc_auc_score

    label, score, weight = (a[start:stop] for a in (IS_POSITIVE, SCORE, WEIGHT))
    np.testing.assert_allclose(value, roc_auc_score(label, score, sample_weight=weight), 1e-12)


def gather_all(metrics):
    """Each worker's result, as a future."""
    barrier, messages = threading.Barrier(len(metrics), timeout=60), [None] * len(metrics)

    def work(rank):
        def all_gather(message):
            messages[rank] = message
            barrier.wait()
            return messages

        return mxmetrics.gather(metrics[rank], all_gather)

    with ThreadPoolExecutor(len(metrics)) as pool:
        return [pool.submit(work, rank) for rank in range(len(metrics))]
