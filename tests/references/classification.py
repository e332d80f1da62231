"""Metrics of decisions: on class scores, on one probability, and on rows of probabilities."""

from functools import partial

import numpy as np

from references.tools import combine, mean, one_hot, picked, places, ratio, sk

OUTCOMES = ("true_negatives", "false_positives", "false_negatives", "true_positives")

AVERAGED = {
    "precision": "precision_score",
    "recall": "recall_score",
    "f1": "f1_score",
    "jaccard": "jaccard_score",
}

# Numerator and denominator of the rates that scikit-learn has no function for.
RATES = {
    "specificity": lambda tn, fp, fn, tp: (tn, tn + fp),
    "negative_predictive_value": lambda tn, fp, fn, tp: (tn, tn + fn),
    "false_positive_rate": lambda tn, fp, fn, tp: (fp, tn + fp),
    "false_negative_rate": lambda tn, fp, fn, tp: (fn, tp + fn),
}


def on_classes(function, label, pred, weight):
    return getattr(sk, function)(label, pred.argmax(1), sample_weight=weight)


def averaged(function, label, pred, weight, average="binary", **options):
    if average == "none":
        average, options["labels"] = None, np.arange(pred.shape[1])
    score = getattr(sk, function)
    return score(label, pred.argmax(1), sample_weight=weight, average=average, **options)


def rate(name, label, pred, weight, average="binary"):
    truth, calls = one_hot(label, pred), one_hot(pred.argmax(1), pred)
    if average == "binary":
        return binary_rate(name, truth[:, 1], calls[:, 1], weight)
    if average == "macro":
        present = (truth + calls).any(axis=0)
        truth, calls = truth[:, present], calls[:, present]
    return combine(partial(binary_rate, name), truth, calls, weight, average)


def top_k_accuracy(label, pred, weight, top_k=5):
    # scikit-learn gives a tie to the highest index, so it gets scores without ties.
    scores, labels = -places(pred), np.arange(pred.shape[1])
    if len(labels) == 2:
        return mean(picked(places(pred), label) < top_k, weight)
    return sk.top_k_accuracy_score(label, scores, k=top_k, sample_weight=weight, labels=labels)


def kappa(label, pred, weight, weighting):
    labels = np.arange(pred.shape[1])
    return sk.cohen_kappa_score(
        label, pred.argmax(1), labels=labels, weights=weighting, sample_weight=weight
    )


def confusion_matrix(label, pred, weight, normalize="none"):
    return sk.confusion_matrix(
        label,
        pred.argmax(1),
        labels=np.arange(pred.shape[1]),
        sample_weight=weight,
        normalize=None if normalize == "none" else normalize,
    )


def hinge(label, pred, weight):
    # A class that never wins keeps scikit-learn on its multi-class formula.
    wider = np.column_stack([pred, pred.min(1) - 1])
    return sk.hinge_loss(label, wider, labels=np.arange(wider.shape[1]), sample_weight=weight)


def binary_hinge(label, pred, weight):
    return hinge(label, np.column_stack([np.zeros_like(pred), pred]), weight)


def on_threshold(function, label, pred, weight, threshold=0.5, **options):
    decision = (pred > threshold).astype(float)
    return getattr(sk, function)(label, decision, sample_weight=weight, **options)


def outcomes(label, pred, weight, threshold=0.5):
    return on_threshold("confusion_matrix", label, pred, weight, threshold, labels=[0, 1]).ravel()


def binary_rate(name, label, pred, weight, threshold=0.5):
    return ratio(*RATES[name](*outcomes(label, pred, weight, threshold)))


def likelihood_ratio(which, *data, **params):
    return on_threshold("class_likelihood_ratios", *data, labels=[0, 1], **params)[which]


def multilabel(function, *data, average="macro", **params):
    return on_threshold(function, *data, average=None if average == "none" else average, **params)


def by_column(score, *data, average="macro", **params):
    return combine(partial(score, **params), *data, average)


def multilabel_confusion_matrix(*data, **params):
    cells = on_threshold("multilabel_confusion_matrix", *data, **params)
    return dict(zip(OUTCOMES, cells.reshape(-1, 4).T, strict=True))


def sequence_accuracy(label, pred, weight):
    return sk.accuracy_score(
        [str(row) for row in label.astype(int).tolist()],
        [str(row) for row in pred.argmax(2).tolist()],
        sample_weight=weight,
    )


BINARY = {
    "accuracy": partial(on_threshold, "accuracy_score"),
    "hamming_loss": partial(on_threshold, "hamming_loss"),
    "balanced_accuracy": partial(on_threshold, "balanced_accuracy_score"),
    "mcc": partial(on_threshold, "matthews_corrcoef"),
    "cohen_kappa": partial(on_threshold, "cohen_kappa_score"),
    "specificity": partial(binary_rate, "specificity"),
    "negative_predictive_value": partial(binary_rate, "negative_predictive_value"),
}

REFERENCES = {
    **{name: partial(averaged, function) for name, function in AVERAGED.items()},
    **{f"binary_{name}": partial(on_threshold, function) for name, function in AVERAGED.items()},
    **{f"multilabel_{name}": partial(multilabel, function) for name, function in AVERAGED.items()},
    **{name: partial(rate, name) for name in RATES},
    **{f"binary_{name}": score for name, score in BINARY.items()},
    **{f"multilabel_{name}": partial(by_column, score) for name, score in BINARY.items()},
    "accuracy": partial(on_classes, "accuracy_score"),
    "pixel_accuracy": partial(on_classes, "accuracy_score"),
    "token_accuracy": partial(on_classes, "accuracy_score"),
    "sequence_accuracy": sequence_accuracy,
    "top_k_accuracy": top_k_accuracy,
    "balanced_accuracy": partial(on_classes, "balanced_accuracy_score"),
    "hamming_loss": partial(on_classes, "hamming_loss"),
    "mcc": partial(on_classes, "matthews_corrcoef"),
    "pcc": partial(on_classes, "matthews_corrcoef"),
    "cohen_kappa": partial(kappa, weighting=None),
    "weighted_kappa": partial(kappa, weighting="quadratic"),
    "fbeta": partial(averaged, "fbeta_score", beta=1),
    "binary_fbeta": partial(on_threshold, "fbeta_score", beta=1),
    "multilabel_fbeta": partial(multilabel, "fbeta_score", beta=1),
    "confusion_matrix": confusion_matrix,
    "binary_confusion_matrix": lambda *data, **params: dict(
        zip(OUTCOMES, outcomes(*data, **params), strict=True)
    ),
    "multilabel_confusion_matrix": multilabel_confusion_matrix,
    "exact_match": partial(on_threshold, "accuracy_score"),
    "positive_likelihood_ratio": partial(likelihood_ratio, 0),
    "negative_likelihood_ratio": partial(likelihood_ratio, 1),
    "hinge": hinge,
    "binary_hinge": binary_hinge,
    "mean_iou": partial(averaged, "jaccard_score", average="macro"),
    "frequency_weighted_iou": partial(averaged, "jaccard_score", average="weighted"),
    "dice": partial(averaged, "f1_score", average="macro"),
}
