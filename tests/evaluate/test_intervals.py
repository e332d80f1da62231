"""Bootstrap intervals: against resamples made here, SciPy, and the truth of simulated data."""

import _thread
import threading

import numpy as np
import pytest
from scipy import stats

import mxmetrics
from mxmetrics import evaluate, score

GOLDEN, MASK = 0x9E3779B97F4A7C15, 2**64 - 1


def mix(x):
    x &= MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def resample(size, replicate, seed=0):
    """The rows of a replicate. A change to them would change users' published intervals."""
    key = mix(mix(seed + GOLDEN) + replicate * GOLDEN)
    firsts = [mix(key + i * GOLDEN) * size for i in range(size)]
    return np.sort([row for x in firsts for row in (x >> 64, (x & MASK) * size >> 64)][:size])


RNG = np.random.default_rng(0)
REAL, CLASS = RNG.normal(size=(2, 41, 3)).round(1), RNG.integers(0, 3, (41, 4))
SCORES = RNG.dirichlet([1, 1, 1], (41, 4)).round(2)
VECTORS, BINARY = REAL[..., 0], (CLASS[:, 0] > 0, SCORES[:, 0, 0])


@pytest.mark.parametrize("weights", [None, RNG.integers(0, 4, 41) / 2], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "data", "arguments"),
    [
        *((name, VECTORS, {}) for name in ("rmse", "r2", "max_error", "spearmanr", "kendall_tau")),
        ("median_absolute_error", REAL, {}),
        ("median_absolute_error", REAL, {"multioutput": "raw_values"}),
        ("pearsonr", REAL, {"multioutput": "uniform_average"}),
        ("rmse", REAL, {"samplewise": True}),
        ("auroc", BINARY, {}),
        ("average_precision", BINARY, {"exact": False}),
        ("multiclass_auroc_ovo", (CLASS[:, 0], SCORES[:, 0]), {}),
        ("confusion_matrix", (CLASS, SCORES), {"ignore_label": 1}),
        ("sequence_accuracy", (CLASS[:, :2], SCORES[:, :2]), {}),
        ("word_error_rate", (CLASS, CLASS[::-1]), {}),
        ("multilabel_auroc", (REAL[0] > 0, REAL[1]), {"average": "none"}),
    ],
)
def test_a_replicate_is_the_metric_of_its_rows(name, data, arguments, weights):
    values = []
    for rows in (resample(41, replicate, seed=7) for replicate in range(3)):
        own = None if weights is None else weights[rows]
        values.append(score(name, data[0][rows], data[1][rows], weights=own, **arguments))
    table = evaluate(name, *data, weights=weights, intervals=0.5, replicates=3, seed=7, **arguments)
    expected = np.quantile(values, [0.25, 0.75], axis=0).reshape(2, -1)
    np.testing.assert_allclose([table["low"], table["high"]], expected, rtol=1e-9, atol=1e-12)


def test_a_long_line_that_is_sorted_once_keeps_its_ties():
    label, pred = RNG.integers(0, 2, 1500), RNG.normal(size=1500).round(1)
    values = [auroc(label[rows], pred[rows]) for rows in (resample(1500, k) for k in range(2))]
    table = evaluate("auroc", label, pred, intervals=0.5, replicates=2)
    assert [*table["low"], *table["high"]] == pytest.approx(np.quantile(values, [0.25, 0.75]))


def test_queries_are_resampled_as_wholes_and_groups_apart():
    label, pred = np.array([[1, 0, 0, 1, 0, 0, 1] * 9, [1, 0, 1, 0, 3, 2, 1] * 9])
    query = np.repeat(np.arange(27), [2, 2, 3] * 9)
    table = evaluate("multilabel_mrr", label, pred, query=query, intervals=0.9)
    # Shorter queries come first.
    ranks = np.array([1, 1 / 2] * 9 + [1 / 3] * 9)
    expected = evaluate("mae", 0 * ranks, ranks, intervals=0.9)
    assert [*table["low"], *table["high"]] == pytest.approx([*expected["low"], *expected["high"]])
    group = CLASS[:, 1]
    table = evaluate("mae", *VECTORS, by=group, intervals=0.9)
    assert table["high"][2] == evaluate("mae", *VECTORS[:, group == 1], intervals=0.9)["high"]


def auroc(label, pred, axis=-1):
    positives = label.sum(axis)
    above = (stats.rankdata(pred, axis=axis) * label).sum(axis) - positives * (positives + 1) / 2
    return above / positives / (1 - label).sum(axis)


def simulated(name, rng, size):
    """Labels, predictions, the true value and its estimator."""
    label, noise = rng.integers(0, 2, size), rng.normal(size=size)
    if name == "rmse":
        return label, label + noise, 1, lambda y, p, axis: np.sqrt(np.mean((y - p) ** 2, axis))
    if name == "auroc":
        return label, label + noise, stats.norm.cdf(0.5**0.5), auroc
    return label, label ^ (noise > 0.5), stats.norm.cdf(0.5), lambda y, p, axis: (y == p).mean(axis)


@pytest.mark.parametrize("name", ["accuracy", "rmse", "auroc"])
def test_intervals_cover_the_truth_and_agree_with_scipy(name):
    rng = np.random.default_rng(1)
    label, pred, truth, statistic = simulated(name, rng, 500 * 200)
    studies = np.arange(label.size) // 200
    table = evaluate(name, label, pred, by=studies, intervals=0.95, replicates=250, progress=False)
    assert 0.93 <= np.mean((table["low"][1:] <= truth) & (truth <= table["high"][1:])) <= 0.97

    data = label[:300], pred[:300]
    table = evaluate(name, *data, intervals=0.95, replicates=3000)
    options = {"paired": True, "method": "percentile", "n_resamples": 3000, "random_state": rng}
    low, high = stats.bootstrap(data, statistic, **options).confidence_interval
    assert [*table["low"], *table["high"]] == pytest.approx([low, high], abs=0.06 * (high - low))


def test_a_baseline_is_paired():
    label, pred = VECTORS
    table = evaluate("mae", label, pred, baseline=pred + 0.1, intervals=0.95)
    gaps = abs(pred - label) - abs(pred + 0.1 - label)
    expected = evaluate("mean_error", 0 * gaps, gaps, intervals=0.95)
    assert list(table["metric"]) == ["mae - baseline"]
    for column in ("value", "low", "high"):
        assert table[column] == pytest.approx(expected[column])


def test_replicates_without_a_value_are_counted():
    lacking = sum(0 not in resample(10, replicate) for replicate in range(50))
    with pytest.warns(mxmetrics.MisleadingWarning, match=f"{lacking} of 50 replicates had no"):
        table = evaluate("auroc", [1] + [0] * 9, [9, *range(9)], intervals=0.9, replicates=50)
    assert [*table.undefined, *table["low"]] == pytest.approx([lacking, 1])


def test_python_and_r_agree_to_the_bit_on_any_number_of_threads(r_session):
    rng = np.random.default_rng(0)
    label, site = rng.choice(["no", "Yes"], 3000), rng.choice(["b", "a"], 3000)
    pred = rng.random(3000)
    names, found = ["accuracy", "auroc", "logloss"], []
    try:
        for threads in (1, 3):
            mxmetrics.set_num_threads(threads)
            table = evaluate(names, label, pred, by=site, intervals=0.9, replicates=400, seed=5)
            found.append([list(column) for column in table.values()])
    finally:
        mxmetrics.set_num_threads(0)
    in_r = r_session("""function(...) with(lapply(list(...), unlist), as.list(mx.metric.evaluate(
      names, label, pred, by = site, intervals = 0.9, replicates = 400, seed = 5
    )))""")(names=names, label=label.tolist(), pred=pred.tolist(), site=site.tolist())
    assert found[0] == found[1] == [list(column) for column in in_r]


def test_a_long_run_shows_progress_and_takes_an_interrupt(monkeypatch, capsys):
    monkeypatch.setattr("mxmetrics.api.evaluating._QUIET_SECONDS", 0)
    interrupt = threading.Timer(0.1, _thread.interrupt_main)
    monkeypatch.setattr("sys.stderr.flush", lambda: interrupt.ident or interrupt.start())
    with pytest.raises(KeyboardInterrupt):
        evaluate("mae", *np.ones((2, 50_000)), intervals=0.95, replicates=1_000_000)
    assert "Evaluating:   0 %" in capsys.readouterr().err
