"""Forecasts of series, quantiles, intervals and distributions."""

import numpy as np

from references.tools import mean, sk, stats


def mase(label, pred, weight, scale):
    each = sk.mean_absolute_error(label.T, pred.T, multioutput="raw_values")
    return mean(each / scale, weight)


def pinball_losses(label, pred, weight, levels):
    return np.array(
        [
            sk.mean_pinball_loss(label, column, alpha=level, sample_weight=weight)
            for column, level in zip(pred.T, levels, strict=True)
        ]
    )


def weighted_quantile_loss(label, pred, weight, levels=(0.1, 0.5, 0.9)):
    return 2 * pinball_losses(label, pred, weight, levels) / mean(np.abs(label), weight)


def interval_score(label, pred, weight, alpha=0.05):
    """It is a multiple of the pinball losses of the two bounds."""
    return 2 / alpha * pinball_losses(label, pred, weight, [alpha / 2, 1 - alpha / 2]).sum()


def crps(label, pred, weight):
    """The squared energy distance is twice the integral of the squared gap between two CDFs."""
    each = [stats.energy_distance([y], draws) for y, draws in zip(label, pred, strict=True)]
    return mean(np.square(each) / 2, weight)


REFERENCES = {
    "mase": mase,
    "weighted_quantile_loss": weighted_quantile_loss,
    "mean_weighted_quantile_loss": lambda *data, **k: weighted_quantile_loss(*data, **k).mean(),
    "coverage": lambda y, p, w: [mean(y <= column, w) for column in p.T],
    "interval_coverage": lambda y, p, w: mean((p[:, 0] <= y) & (y <= p[:, 1]), w),
    "interval_score": interval_score,
    "crps": crps,
}
