"""The error bounds that the curve metrics state, against scikit-learn without bins."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics as sk

import mxmetrics
from references.curves import edges

# The mean logit of each class, and the share of positives.
MODELS = {
    "ordinary": (-0.5, 0.5, 0.5),
    "confident": (7, 9, 0.9),
    "rare event": (-9, -7.5, 0.01),
    "inverted": (1, -1, 0.3),
}


def draw(model, count=20_000):
    negative, positive, share = MODELS[model]
    rng = np.random.default_rng(0)
    label = (rng.random(count) < share).astype(float)
    pred = special.expit(np.where(label, positive, negative) + rng.normal(size=count))
    return label, pred, rng.uniform(0.1, 2, count)


def score(name, label, pred, weight=None, **params):
    metric = mxmetrics.create(name, **params)
    metric.update(label, pred, weights=weight)
    return metric.get()[1]


def histograms(label, pred, weight, bins):
    """The weight of positives and of negatives in each bin, from the highest down."""
    cell = bins - np.searchsorted(edges(bins), pred, side="right")
    return (np.bincount(cell, weight * part, bins) for part in (label, 1 - label))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("bins", [2, 7, 64, 4096])
def test_stated_bounds_hold(model, bins):
    label, pred, weight = samples = draw(model)
    good, bad = histograms(*samples, bins)

    bound = score("auroc_error_bound", *samples, bins=bins)
    assert bound == pytest.approx((good * bad).sum() / good.sum() / bad.sum() / 2)
    exact = sk.roc_auc_score(label, pred, sample_weight=weight)
    assert abs(score("auroc", *samples, bins=bins) - exact) <= bound

    crowding = (good + bad) / np.maximum(np.cumsum(good + bad), 1e-300)
    exact = sk.average_precision_score(label, pred, sample_weight=weight)
    error = abs(score("average_precision", *samples, bins=bins) - exact)
    assert error <= np.average(crowding, weights=good)

    good, bad = histograms(label, pred, 1, bins)
    exact = stats.ks_2samp(pred[label == 1], pred[label == 0], method="asymp").statistic
    shortfall = exact - score("ks_statistic", label, pred, bins=bins)
    assert -1e-12 <= shortfall <= max(good.max() / good.sum(), bad.max() / bad.sum())


def test_the_bound_on_the_area_is_reached():
    label, pred = np.array([0.0, 0, 1, 1]), np.array([0.1, 0.6, 0.2, 0.7])
    error = sk.roc_auc_score(label, pred) - score("auroc", label, pred, bins=2)
    assert error == score("auroc_error_bound", label, pred, bins=2) == 0.25


@pytest.mark.parametrize("model", MODELS)
def test_default_bins_resolve_probabilities_near_0_and_1(model):
    label, pred, _ = draw(model)
    assert score("auroc", label, pred) == pytest.approx(sk.roc_auc_score(label, pred), abs=1e-3)


def test_each_point_of_a_curve_is_exact_at_its_threshold():
    label, pred, weight = samples = draw("ordinary", 500)
    pred[:16] = edges(16)[:-1]
    roc = score("roc_curve", *samples, bins=16)
    curve = score("precision_recall_curve", *samples, bins=16)
    for k, threshold in enumerate(roc["thresholds"]):
        called = pred >= threshold
        recall = sk.recall_score(label, called, sample_weight=weight)
        specificity = sk.recall_score(label, called, pos_label=0, sample_weight=weight)
        precision = sk.precision_score(label, called, sample_weight=weight, zero_division=1)
        assert (roc["fpr"][k], roc["tpr"][k]) == pytest.approx((1 - specificity, recall))
        point = [curve[part][-1 - k] for part in ("thresholds", "precision", "recall")]
        assert point == pytest.approx([threshold, precision, recall])
