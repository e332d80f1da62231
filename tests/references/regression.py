"""Metrics of real values."""

from functools import partial

import numpy as np

from references.tools import distance, mean, ratio, sk, special, stats


def scored(function, label, pred, weight, **options):
    return getattr(sk, function)(label, pred, sample_weight=weight, **options)


def pearsonr(label, pred, weight):
    if np.ptp(label) == 0 or np.ptp(pred) == 0:
        return np.nan
    if weight is None:
        return stats.pearsonr(label, pred)[0]
    return 1 - distance.correlation(label, pred, weight)


def orders(values):
    """For each pair, 1, 0 or -1."""
    return np.sign(values[:, None] - values)


def spearmanr(label, pred, weight):
    if weight is None:
        return stats.spearmanr(label, pred)[0]
    # The weight below a value less the weight above it is linear in its mean rank.
    return pearsonr(orders(label) @ weight, orders(pred) @ weight, weight)


def kendall_tau(label, pred, weight):
    if weight is None:
        return stats.kendalltau(label, pred, variant="b")[0]
    pairs = np.outer(weight, weight).ravel()
    return 1 - distance.cosine(orders(label).ravel(), orders(pred).ravel(), pairs)


def error_quantiles(label, pred, weight, levels=(0.5, 0.9, 0.99)):
    """With weights, the mean error in a window as wide as one copy, slid over the sorted errors."""
    errors = np.abs(pred - label)
    if weight is None:
        return np.quantile(errors, levels)
    order, copy = np.argsort(errors), min(1, weight.min())
    ends = np.append(0, np.cumsum(weight[order]))
    starts = np.multiply(levels, ends[-1] - copy)
    return [mean(errors[order], np.diff(ends.clip(start, start + copy))) for start in starts]


def median_absolute_error(label, pred, weight):
    if weight is None:
        return sk.median_absolute_error(label, pred)
    return error_quantiles(label, pred, weight, [0.5])[0]


def concordance(label, pred, weight):
    spread = np.cov(label, pred, aweights=weight, ddof=0)
    return 2 * spread[0, 1] / (np.trace(spread) + mean(label - pred, weight) ** 2)


def log_cosh(label, pred, weight):
    error = np.abs(pred - label)
    exact = np.log1p(2 * np.sinh(error / 2) ** 2)
    return mean(np.where(error < 100, exact, error - np.log(2)), weight)


def tweedie_deviance(label, pred, weight, power=1.5):
    if power >= 2 and (label == 0).any():  # scikit-learn refuses these.
        return np.inf
    return scored("mean_tweedie_deviance", label, pred, weight, power=power)


def cosine_similarity(label, pred, weight, eps=1e-8):
    lengths = np.linalg.norm(label, axis=1) * np.linalg.norm(pred, axis=1)
    return mean(ratio(np.einsum("ij,ij->i", label, pred), np.maximum(lengths, eps)), weight)


def mean_pairwise_distance(label, pred, weight, p=2):
    return mean([distance.minkowski(a, b, p) for a, b in zip(label, pred, strict=True)], weight)


def psnr(label, pred, weight, data_range=1):
    return 10 * np.log10(data_range**2 / mean((label - pred) ** 2, weight))


REFERENCES = {
    "mae": partial(scored, "mean_absolute_error"),
    "mse": partial(scored, "mean_squared_error"),
    "rmse": partial(scored, "root_mean_squared_error"),
    "msle": partial(scored, "mean_squared_log_error"),
    "rmsle": partial(scored, "root_mean_squared_log_error"),
    "mape": partial(scored, "mean_absolute_percentage_error"),
    "r2": partial(scored, "r2_score"),
    "explained_variance": partial(scored, "explained_variance_score"),
    "pinball": partial(scored, "mean_pinball_loss"),
    "poisson_deviance": partial(scored, "mean_poisson_deviance"),
    "gamma_deviance": partial(scored, "mean_gamma_deviance"),
    "tweedie_deviance": tweedie_deviance,
    "max_error": lambda y, p, _: sk.max_error(y, p),
    "mean_error": lambda y, p, w: mean(p - y, w),
    "smape": lambda y, p, w: mean(ratio(2 * np.abs(p - y), np.abs(y) + np.abs(p)), w),
    "wmape": lambda y, p, w: mean(np.abs(p - y), w) / mean(np.abs(y), w),
    "huber": lambda y, p, w, delta=1: mean(special.huber(delta, p - y), w),
    "log_cosh": log_cosh,
    "pearsonr": pearsonr,
    "spearmanr": spearmanr,
    "kendall_tau": kendall_tau,
    "median_absolute_error": median_absolute_error,
    "error_quantiles": error_quantiles,
    "concordance": concordance,
    "cosine_similarity": cosine_similarity,
    "mean_pairwise_distance": mean_pairwise_distance,
    "psnr": psnr,
}
