"""States too large for the cache, whose values are worked out in blocks and read in place."""

import logging
import threading
from types import SimpleNamespace

import mxnet as mx
import numpy as np
import pytest
from sklearn import metrics

import mxmetrics

# No multiple of a block, so the last one is short.
CLASSES = 331


@pytest.fixture(scope="module")
def scored():
    """Every class occurs, and distinct scores are in distinct bins."""
    rng = np.random.default_rng(0)
    label = np.concatenate([np.arange(37), rng.integers(37, size=200)])
    truth = np.eye(37)[label]
    return label, truth, (rng.integers(1, 12, truth.shape) + 4 * truth) / 16


@pytest.mark.parametrize("average", ["none", "weighted", "micro"])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("multiclass_auroc", metrics.roc_auc_score),
        ("multiclass_average_precision", metrics.average_precision_score),
    ],
)
@pytest.mark.filterwarnings("ignore::mxmetrics.MisleadingWarning")
def test_areas(name, reference, average, scored):
    label, truth, pred = scored
    metric = mxmetrics.create(name, average=average, bins=2048)
    metric.update(label, pred)
    expected = reference(truth, pred, average=None if average == "none" else average)
    np.testing.assert_allclose(metric.get()[1], expected, rtol=1e-12)


def test_formulas_that_mix_the_axes(extra):
    rng = np.random.default_rng(1)
    label, pred = rng.integers(CLASSES, size=900), rng.random((900, CLASSES))
    cells = metrics.confusion_matrix(label, pred.argmax(1), labels=range(CLASSES))
    metric = extra.TableSums()
    metric.update(label, pred)
    value = metric.get()[1]
    np.testing.assert_array_equal(value["rows"], cells.cumsum(1).sum(1) * np.arange(CLASSES))
    np.testing.assert_array_equal(value["columns"], (cells.T / (1 + cells.sum(1))).max(1))
    np.testing.assert_array_equal(value["both"], cells.cumsum(0).sum(1))


def test_a_value_is_of_whole_batches_while_another_thread_updates():
    metric = mxmetrics.ConfusionMatrix(num_classes=CLASSES)
    batch = np.arange(CLASSES)
    metric.update(batch, batch)
    done, counts = threading.Event(), [1]

    def feed():
        while not done.is_set():
            metric.update(batch, batch)
            counts[0] += 1

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        for _ in range(60):
            assert np.ptp(metric.get()[1].diagonal()) == 0
    finally:
        done.set()
        feeder.join()
    assert set(metric.get()[1].diagonal()) == {counts[0]}


def test_speedometer_is_spared_a_huge_value_and_nobody_else(caplog):
    matrix = mxmetrics.ConfusionMatrix(num_classes=CLASSES)
    both = mxmetrics.create([matrix, "accuracy"])
    both.update([1, 3], [2, 3])
    pairs = matrix.get_name_value()
    assert len(pairs) == CLASSES**2
    assert [pair for pair in pairs if pair[1]] == [
        ("confusion_matrix[1,2]", 1),
        ("confusion_matrix[3,3]", 1),
    ]
    speedometer = mx.callback.Speedometer(2, frequent=1)
    with caplog.at_level(logging.INFO), pytest.warns(RuntimeWarning, match="109561 numbers"):
        for number in range(2):
            speedometer(SimpleNamespace(epoch=0, nbatch=number, eval_metric=both))
    assert caplog.messages[0].split("\t")[2:] == ["accuracy=0.500000"]
