"""Log losses and divergences."""

import numpy as np

from references.tools import mean, picked, sk, special

EPSILON = np.finfo(np.float64).eps


def cross_entropy(label, pred, weight, eps=1e-12):
    if eps < EPSILON:  # scikit-learn has a floor of its own.
        return mean(-np.log(np.maximum(picked(pred, label), eps)), weight)
    classes = np.arange(pred.shape[1])
    return sk.log_loss(label, np.maximum(pred, eps), sample_weight=weight, labels=classes)


def cross_entropy_with_logits(label, pred, weight):
    return mean(-picked(special.log_softmax(pred, axis=1), label), weight)


def soft_cross_entropy(label, pred, weight, eps=1e-12):
    return mean(-special.xlogy(label, np.maximum(pred, eps)).sum(1), weight)


def soft_cross_entropy_with_logits(label, pred, weight):
    terms = np.where(label == 0, 0, -label * special.log_softmax(pred, axis=1))
    return mean(terms.sum(1), weight)


def kl_divergence(label, pred, weight):
    return mean(special.rel_entr(label, pred).sum(1), weight)


def js_divergence(label, pred, weight):
    middle = (label + pred) / 2
    return (kl_divergence(label, middle, weight) + kl_divergence(pred, middle, weight)) / 2


def two_columns(values):
    return np.column_stack([1 - values, values])


def logloss_with_logits(label, pred, weight):
    logits = np.column_stack([np.minimum(-pred, 0), np.minimum(pred, 0)])
    return soft_cross_entropy_with_logits(two_columns(label), logits, weight)


REFERENCES = {
    "cross_entropy": cross_entropy,
    "nll_loss": cross_entropy,
    "perplexity": lambda *data, eps=1e-10: np.exp(cross_entropy(*data, eps)),
    "bits_per_token": lambda *data, eps=1e-12: cross_entropy(*data, eps) / np.log(2),
    "cross_entropy_with_logits": cross_entropy_with_logits,
    "perplexity_with_logits": lambda *data: np.exp(cross_entropy_with_logits(*data)),
    "soft_cross_entropy": soft_cross_entropy,
    "soft_cross_entropy_with_logits": soft_cross_entropy_with_logits,
    "kl_divergence": kl_divergence,
    "js_divergence": js_divergence,
    "logloss": lambda y, p, w, eps=EPSILON: cross_entropy(y, two_columns(p), w, eps),
    "soft_logloss": lambda y, p, w, eps=EPSILON: soft_cross_entropy(
        two_columns(y), two_columns(p), w, eps
    ),
    "logloss_with_logits": logloss_with_logits,
    "loss": lambda _, pred, weight: mean(pred, weight),
}
