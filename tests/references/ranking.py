"""Ranking metrics. A row is a query."""

from functools import partial
from itertools import permutations, product

import numpy as np

from references.tools import mean, one_hot, ones_unless, picked, places, ratio, sk


def in_every_order(label, pred, weight):
    """Each query once for every way to break its ties. They share its weight."""
    queries, scores, shares = [], [], []
    for query, row in enumerate(pred):
        groups = [np.flatnonzero(row == score) for score in np.unique(row)]
        orders = [np.argsort(np.concatenate(one)) for one in product(*map(permutations, groups))]
        queries += [query] * len(orders)
        scores += orders
        shares += [1 / len(orders)] * len(orders)
    return label[queries], np.array(scores, float), ones_unless(weight, label)[queries] * shares


def mrr(label, pred, weight):
    # With one relevant item, label ranking average precision is the reciprocal rank.
    return sk.label_ranking_average_precision_score(
        one_hot(label, pred), -places(pred), sample_weight=weight
    )


def multilabel_mrr(label, pred, weight, top_k=10):
    first = np.where(label == 1, places(pred), np.inf).min(1)
    return mean((first < top_k) / (first + 1), weight)


def precision_at_k(label, pred, weight, top_k=10):
    shown = places(pred) < top_k
    score = sk.precision_score(label, shown, average="samples", sample_weight=weight)
    return score * min(1, pred.shape[1] / top_k)


def recall_at_k(label, pred, weight, top_k=10):
    return sk.recall_score(label, places(pred) < top_k, average="samples", sample_weight=weight)


def hit_rate_at_k(label, pred, weight, top_k=10):
    return mean((label * (places(pred) < top_k)).any(1), weight)


def r_precision(label, pred, weight):
    shown = places(pred) < label.sum(1, keepdims=True)
    return sk.precision_score(label, shown, average="samples", sample_weight=weight)


def map_at_k(label, pred, weight, top_k=10, divide_by="found"):
    """scikit-learn's average precision of the items shown divides by those found."""
    order = np.argsort(places(pred), axis=1)[:, :top_k]
    shown = np.take_along_axis(label, order, axis=1)
    # It is slow, and many queries show the same.
    rows, query = np.unique(shown, axis=0, return_inverse=True)
    each = np.array([sk.average_precision_score(row, -np.arange(len(row))) for row in rows])[query]
    found, relevant = shown.sum(1), label.sum(1)
    divisor = {"found": found, "possible": relevant.clip(max=top_k), "relevant": relevant}
    return mean(ratio(each * found, divisor[divide_by]), weight)


def gain(function, label, pred, weight, top_k=10):
    return getattr(sk, function)(label, -places(pred), k=top_k, sample_weight=weight)


REFERENCES = {
    "mrr": mrr,
    "mean_rank": lambda label, pred, weight: mean(picked(places(pred), label) + 1, weight),
    "multilabel_mrr": multilabel_mrr,
    "precision_at_k": precision_at_k,
    "recall_at_k": recall_at_k,
    "r_precision": r_precision,
    "map_at_k": map_at_k,
    "hit_rate_at_k": hit_rate_at_k,
    "dcg": partial(gain, "dcg_score"),
    "ndcg": partial(gain, "ndcg_score"),
}
