"""Curves and calibration. scikit-learn scores each probability rounded down to its bin's edge."""

from functools import partial

import numpy as np

from references.tools import combine, mean, one_hot, ones_unless, sk


def edges(bins):
    """The lower edge of each bin, rising, then infinity."""
    steps = np.arange(bins) / bins
    return np.append(np.where(steps < 0.5, 2 * steps**2, 1 - 2 * (1 - steps) ** 2), np.inf)


def binned(pred, bins):
    return edges(bins)[np.searchsorted(edges(bins), pred, side="right") - 1]


def auroc(label, pred, weight, bins=4096):
    return sk.roc_auc_score(label, binned(pred, bins), sample_weight=weight)


def average_precision(label, pred, weight, bins=4096):
    return sk.average_precision_score(label, binned(pred, bins), sample_weight=weight)


def auroc_error_bound(label, pred, weight, bins=4096):
    """Half the distance between the areas with every tie won and with every tie lost."""
    place = np.searchsorted(edges(bins), pred, side="right")
    won, lost = (
        sk.roc_auc_score(label, place + nudge * label, sample_weight=weight)
        for nudge in (0.25, -0.25)
    )
    return (won - lost) / 2


def roc_curve(label, pred, weight, bins=4096):
    fpr, tpr, cuts = sk.roc_curve(
        label, binned(pred, bins), sample_weight=weight, drop_intermediate=False
    )
    thresholds = edges(bins)[::-1]
    point = np.searchsorted(-cuts, -thresholds, side="right") - 1
    return {"fpr": fpr[point], "tpr": tpr[point], "thresholds": thresholds}


def precision_recall_curve(label, pred, weight, bins=4096):
    precision, recall, cuts = sk.precision_recall_curve(
        label, binned(pred, bins), sample_weight=weight
    )
    point = np.searchsorted(cuts, edges(bins))
    recall = recall[point] if label.any() else np.ones(len(point))
    return {"precision": precision[point], "recall": recall, "thresholds": edges(bins)}


def ks_statistic(*data, **params):
    curve = roc_curve(*data, **params)
    return np.abs(curve["tpr"] - curve["fpr"]).max()


def multilabel(score, label, pred, weight, bins=1024, average="macro"):
    return combine(partial(score, bins=bins), label, pred, weight, average)


def multiclass(score, label, pred, weight, **params):
    return multilabel(score, one_hot(label, pred), pred, weight, **params)


def calibration_bins(label, pred, weight, bins):
    """Weight, mean probability and frequency of each bin, with scikit-learn's bin edges."""
    weight = ones_unless(weight, label)
    cell = np.searchsorted(np.arange(1, bins) / bins, pred)
    mass = np.bincount(cell, weight, bins)
    return mass, *(np.bincount(cell, weight * part, bins) / mass for part in (pred, label))


def calibration_curve(label, pred, weight, bins=15):
    _, confidence, frequency = calibration_bins(label, pred, weight, bins)
    return {"confidence": confidence, "frequency": frequency}


def calibration_error(label, pred, weight, bins=15, norm="l1"):
    mass, confidence, frequency = calibration_bins(label, pred, weight, bins)
    gap, mass = np.abs(confidence - frequency)[mass > 0], mass[mass > 0]
    return {"l1": mean(gap, mass), "l2": np.sqrt(mean(gap**2, mass)), "max": gap.max()}[norm]


def top_class(score, label, pred, weight, **params):
    return score((pred.argmax(1) == label).astype(float), pred.max(1), weight, **params)


def brier(label, pred, weight):
    classes = np.arange(pred.shape[1])
    return sk.brier_score_loss(label, pred, sample_weight=weight, labels=classes)


REFERENCES = {
    "auroc": auroc,
    "auroc_error_bound": auroc_error_bound,
    "average_precision": average_precision,
    "roc_curve": roc_curve,
    "precision_recall_curve": precision_recall_curve,
    "ks_statistic": ks_statistic,
    "multiclass_auroc": partial(multiclass, auroc),
    "multiclass_average_precision": partial(multiclass, average_precision),
    "multilabel_auroc": partial(multilabel, auroc),
    "multilabel_average_precision": partial(multilabel, average_precision),
    "calibration_error": partial(top_class, calibration_error),
    "calibration_curve": partial(top_class, calibration_curve),
    "binary_calibration_error": calibration_error,
    "binary_calibration_curve": calibration_curve,
    "brier": brier,
    "binary_brier": lambda y, p, w: sk.brier_score_loss(y, p, sample_weight=w, pos_label=1),
}
