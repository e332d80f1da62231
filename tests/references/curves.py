"""Curves and calibration.

Without `exact`, scikit-learn scores each probability rounded down to its bin's edge.
"""

from functools import partial
from itertools import permutations

import numpy as np

from references.tools import combine, mean, one_hot, ones_unless, sk


def edges(bins):
    """The lower edge of each bin, rising, then infinity."""
    steps = np.arange(bins) / bins
    return np.append(np.where(steps < 0.5, 2 * steps**2, 1 - 2 * (1 - steps) ** 2), np.inf)


def binned(pred, bins, exact):
    return pred if exact else edges(bins)[np.searchsorted(edges(bins), pred, side="right") - 1]


def auroc(label, pred, weight, bins=4096, exact=False):
    return sk.roc_auc_score(label, binned(pred, bins, exact), sample_weight=weight)


def average_precision(label, pred, weight, bins=4096, exact=False):
    return sk.average_precision_score(label, binned(pred, bins, exact), sample_weight=weight)


def auroc_error_bound(label, pred, weight, bins=4096, exact=False):
    """Half the distance between the areas with every tie won and with every tie lost."""
    if exact:
        return 0 * auroc(label, pred, weight, exact=True)  # NaN where that is
    place = np.searchsorted(edges(bins), pred, side="right")
    won, lost = (
        sk.roc_auc_score(label, place + nudge * label, sample_weight=weight)
        for nudge in (0.25, -0.25)
    )
    return (won - lost) / 2


def roc_curve(label, pred, weight, bins=4096, exact=False):
    fpr, tpr, cuts = sk.roc_curve(
        label, binned(pred, bins, exact), sample_weight=weight, drop_intermediate=False
    )
    thresholds = cuts if exact else edges(bins)[::-1]
    point = np.searchsorted(-cuts, -thresholds, side="right") - 1
    return {"fpr": fpr[point], "tpr": tpr[point], "thresholds": thresholds}


def precision_recall_curve(label, pred, weight, bins=4096, exact=False):
    precision, recall, cuts = sk.precision_recall_curve(
        label, binned(pred, bins, exact), sample_weight=weight
    )
    thresholds = np.append(cuts, np.inf) if exact else edges(bins)
    point = np.searchsorted(cuts, thresholds)
    recall = recall[point] if label.any() else np.ones(len(point))
    return {"precision": precision[point], "recall": recall, "thresholds": thresholds}


def ks_statistic(*data, **params):
    curve = roc_curve(*data, **params)
    return np.abs(curve["tpr"] - curve["fpr"]).max()


def multilabel(score, label, pred, weight, bins=1024, average="macro", exact=False):
    return combine(partial(score, bins=bins, exact=exact), label, pred, weight, average)


def multiclass(score, label, pred, weight, **params):
    return multilabel(score, one_hot(label, pred), pred, weight, **params)


def one_against_one(label, pred, weight, bins=256, average="macro", exact=False):
    """Pair by pair, as scikit-learn's own takes neither weights nor scores that are not shares."""
    weight = ones_unless(weight, label)
    areas, sizes = [], []
    for one, other in permutations(np.unique(label).astype(int), 2):
        pair = np.isin(label, (one, other))
        areas.append(auroc(label[pair] == one, pred[pair, one], weight[pair], bins, exact))
        sizes.append(weight[pair].sum())
    return mean(areas, sizes if average == "weighted" else None) if areas else np.nan


def class_curves(curve, repeated, label, pred, weight, bins=1024, exact=False):
    """A shorter curve repeats its last point if `repeated` is (0, 1), and its first if (1, 0)."""
    columns = zip(one_hot(label, pred).T, pred.T, strict=True)
    each = [curve(y, p, weight, bins, exact) for y, p in columns]
    points = max(len(one["thresholds"]) for one in each)
    rows = {
        key: [
            np.pad(one[key], np.multiply(repeated, points - len(one[key])), "edge") for one in each
        ]
        for key in each[0]
    }
    return rows if exact else rows | {"thresholds": each[0]["thresholds"]}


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
    "multiclass_auroc_ovo": one_against_one,
    "multiclass_roc_curve": partial(class_curves, roc_curve, (0, 1)),
    "multiclass_precision_recall_curve": partial(class_curves, precision_recall_curve, (1, 0)),
    "multilabel_auroc": partial(multilabel, auroc),
    "multilabel_average_precision": partial(multilabel, average_precision),
    "calibration_error": partial(top_class, calibration_error),
    "calibration_curve": partial(top_class, calibration_curve),
    "binary_calibration_error": calibration_error,
    "binary_calibration_curve": calibration_curve,
    "brier": brier,
    "binary_brier": lambda y, p, w: sk.brier_score_loss(y, p, sample_weight=w, pos_label=1),
}
