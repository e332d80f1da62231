"""Lines of every length at which the sort takes another way, and data that crowds its buckets."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import mxmetrics
from mxmetrics import _calls as calls

LONG = 70_001
ODD = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -1e308]

KINDS = {
    "floats": lambda rng, n: rng.normal(size=n).astype("f4"),
    "doubles": lambda rng, n: rng.normal(size=n),
    "any bits": lambda rng, n: np.frombuffer(rng.bytes(8 * n)),
    "equal": lambda rng, n: np.full(n, 0.1),
    "two signs": lambda rng, n: rng.choice([-2.0, 2.0], n),
    "falling": lambda rng, n: -np.arange(n),
    "last bits": lambda rng, n: np.append(1e9 + rng.integers(0, n, n - 1) * 2.0**-23, -1),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.1),
    "odd": lambda rng, n: rng.choice(ODD, n),
}


@pytest.fixture(autouse=True)
def usual_threads_afterwards():
    yield
    mxmetrics.set_num_threads(0)


def value(name, label, pred, weights=None, **arguments):
    """From several batches. It is the same to the bit on one thread and on three."""
    metric = mxmetrics.create(name, **arguments)
    for rows in np.array_split(np.arange(len(pred)), 3):
        metric.update(label[rows], pred[rows], weights=None if weights is None else weights[rows])
    found = []
    for threads in (1, 3):
        mxmetrics.set_num_threads(threads)
        found.append(metric.get()[1])
    np.testing.assert_equal(*found)
    return found[0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_order_is_numpys_stable_one(kind):
    rng = np.random.default_rng(0)
    for lines, length in [(50, 2), (50, 24), (50, 25), (50, 257), (40, 4096), (1, LONG)]:
        x = np.array([KINDS[kind](rng, length) for _ in range(lines)], float).T
        np.testing.assert_array_equal(calls.apply("order", [x], [0]), x.argsort(0, "stable"))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["floats", "last bits", "mostly zero"])
def test_a_long_curve_is_scikit_learns(kind, weighted):
    rng = np.random.default_rng(1)
    pred, label = KINDS[kind](rng, LONG), rng.integers(0, 2, LONG)
    # The first are all 1, as if no sample had a weight.
    weights = np.append(np.ones(LONG - 99), rng.random(99)) if weighted else None
    curve = value("roc_curve", label, pred, weights, exact=True)
    fpr, tpr, thresholds = sk.roc_curve(label, pred, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([curve["fpr"], curve["tpr"]], [fpr, tpr], rtol=1e-9)
    np.testing.assert_array_equal(curve["thresholds"][1:], thresholds[1:])
    area = value("auroc", label, pred, weights, exact=True)
    assert area == pytest.approx(sk.auc(fpr, tpr), rel=1e-9)


@pytest.mark.parametrize("average", ["macro", "micro"])
def test_long_columns_with_ties_of_their_own(average):
    rng = np.random.default_rng(2)
    label = rng.integers(0, 2, (LONG, 3))
    pred = (rng.random((LONG, 3)) * [5, 500, 1e6]).round() + label
    found = value("multilabel_average_precision", label, pred, exact=True, average=average)
    assert found == pytest.approx(sk.average_precision_score(label, pred, average=average))


def test_long_lines_of_ranks():
    rng = np.random.default_rng(3)
    label = rng.normal(size=LONG).round(2)
    pred, times = label + rng.normal(size=LONG), rng.integers(0, 3, LONG)
    copies = label.repeat(times), pred.repeat(times)
    assert value("spearmanr", label, pred, times) == pytest.approx(stats.spearmanr(*copies)[0])
    assert value("kendall_tau", label, pred, times) == pytest.approx(stats.kendalltau(*copies)[0])


@pytest.mark.parametrize("levels", [3, 21], ids=["selected", "sorted"])
def test_long_lines_of_quantiles(levels):
    rng = np.random.default_rng(4)
    pred, times, levels = rng.random(LONG), rng.integers(0, 3, LONG), np.linspace(0, 1, levels) ** 3
    for weights, copies in [(None, pred), (times, pred.repeat(times))]:
        found = value("error_quantiles", 0 * pred, pred, weights, levels=levels)
        np.testing.assert_allclose(found, np.quantile(copies, levels), rtol=1e-9)


def test_entries_without_weight_are_left_out_of_a_long_line():
    rng = np.random.default_rng(5)
    x, counts = rng.normal(size=LONG).round(3), rng.random(LONG) < 0.5
    x[~counts] = rng.choice(ODD, (~counts).sum())
    expected = np.full(LONG, np.nan)
    expected[counts] = stats.rankdata(-x[counts]) - 1
    np.testing.assert_array_equal(calls.apply("average_ranks", [x, 1.0 * counts], [0]), expected)


def test_a_double_after_floats_keeps_all_its_bits():
    metric, scores = mxmetrics.create("roc_curve", exact=True), [0.5] * 20_000 + [0.25, 0.1]
    metric.update([1], np.float32([0.75]))
    metric.update([0], [0.2])
    metric.update(np.zeros(len(scores)), np.array(scores))
    assert list(metric.get()[1]["thresholds"][1:]) == [0.75, 0.5, 0.25, 0.2, 0.1]
