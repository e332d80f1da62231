"""The references that are our own NumPy formulas, against a library that has the metric."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from metricgen.verify import data
from references import reference
from support.cross import metrics

pytestmark = pytest.mark.torch
torch = pytest.importorskip("torch", reason="PyTorch is not installed")
tm = pytest.importorskip("torchmetrics.functional", reason="torchmetrics is not installed")

CLASSES = 6


def per_query(function):
    return lambda p, y, **params: np.mean(
        [function(a.sigmoid(), b, **params) for a, b in zip(p, y, strict=True)]
    )


def with_task(function, task):
    sizes = {"multiclass": {"num_classes": CLASSES}, "multilabel": {"num_labels": CLASSES}}
    return lambda p, y, **params: function(p, y, task=task, **sizes.get(task, {}), **params)


AVERAGES = [{"average": average} for average in ("micro", "macro", "weighted", "none")]
NORMS = [{"norm": norm} for norm in ("l1", "l2", "max")]
TOP_3 = [{"top_k": 3}]

PAIRS = {
    "specificity": (with_task(tm.specificity, "multiclass"), AVERAGES),
    "binary_specificity": (with_task(tm.specificity, "binary"), [{}]),
    "multilabel_specificity": (with_task(tm.specificity, "multilabel"), AVERAGES),
    "negative_predictive_value": (with_task(tm.negative_predictive_value, "multiclass"), AVERAGES),
    "multilabel_accuracy": (with_task(tm.accuracy, "multilabel"), AVERAGES),
    "multilabel_hamming_loss": (with_task(tm.hamming_distance, "multilabel"), AVERAGES),
    "calibration_error": (with_task(tm.calibration_error, "multiclass"), NORMS),
    "binary_calibration_error": (with_task(tm.calibration_error, "binary"), NORMS),
    "smape": (tm.symmetric_mean_absolute_percentage_error, [{}]),
    "wmape": (tm.weighted_mean_absolute_percentage_error, [{}]),
    "log_cosh": (tm.log_cosh_error, [{}]),
    "psnr": (tm.image.peak_signal_noise_ratio, [{"data_range": 8.0}]),
    "cosine_similarity": (lambda p, y: tm.cosine_similarity(p, y, reduction="mean"), [{}]),
    "kl_divergence": (lambda p, y: tm.kl_divergence(y, p), [{}]),
    "precision_at_k": (per_query(tm.retrieval.retrieval_precision), [*TOP_3, {"top_k": 9}]),
    "map_at_k": (per_query(tm.retrieval.retrieval_average_precision), [*TOP_3, {"top_k": 9}]),
    "r_precision": (per_query(tm.retrieval.retrieval_r_precision), [{}]),
    "crps": (tm.regression.continuous_ranked_probability_score, [{}]),
    "hit_rate_at_k": (per_query(tm.retrieval.retrieval_hit_rate), TOP_3),
    "multilabel_mrr": (per_query(tm.retrieval.retrieval_reciprocal_rank), TOP_3),
    "cross_entropy_with_logits": (torch.nn.functional.cross_entropy, [{}]),
    "soft_cross_entropy_with_logits": (torch.nn.functional.cross_entropy, [{}]),
    "logloss_with_logits": (torch.nn.functional.binary_cross_entropy_with_logits, [{}]),
    "soft_logloss": (torch.nn.functional.binary_cross_entropy, [{}]),
    "huber": (torch.nn.functional.huber_loss, [{"delta": 0.7}]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_reference(name):
    metric = metrics()[name]
    function, settings = PAIRS[name]
    samples = data.samples(metric, 200, CLASSES)
    label, pred = torch.from_numpy(samples.label), torch.from_numpy(samples.pred)
    label = label.long() if metric.label.domain.whole else label
    for params in settings:
        ours = reference(name, samples.label, samples.pred, **params)
        # torchmetrics computes in float32.
        np.testing.assert_allclose(ours, np.asarray(function(pred, label, **params)), rtol=2e-5)


def test_concordance():
    """torchmetrics divides variances by n - 1 and Lin by n, which matters only with a bias."""
    samples = data.samples(metrics()["concordance"], 200_000, 0)
    label, pred = samples.label.astype(float), samples.pred.astype(float) + 1
    theirs = tm.concordance_corrcoef(torch.from_numpy(pred), torch.from_numpy(label))
    assert reference("concordance", label, pred) == pytest.approx(float(theirs), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "function", "outputs"),
    [
        ("multiclass_roc_curve", tm.roc, ["fpr", "tpr"]),
        ("multiclass_precision_recall_curve", tm.precision_recall_curve, ["precision", "recall"]),
    ],
)
def test_exact_class_curves(name, function, outputs):
    samples = data.samples(metrics()[name], 50, CLASSES)
    label, pred = torch.from_numpy(samples.label).long(), torch.from_numpy(samples.pred)
    ours = reference(name, samples.label, samples.pred, exact=True)
    for output, rows in zip(outputs, with_task(function, "multiclass")(pred, label), strict=False):
        np.testing.assert_allclose(ours[output], torch.stack(rows), rtol=2e-5)


def test_calibration_curve():
    samples = data.samples(metrics()["binary_calibration_curve"], 500, 0)
    pred = np.ceil(samples.pred.astype(float) * 16) / 16
    frequency, confidence = calibration_curve(samples.label, pred, n_bins=8)
    ours = reference("binary_calibration_curve", samples.label, pred, bins=8)
    np.testing.assert_allclose([ours["frequency"], ours["confidence"]], [frequency, confidence])
