"""Data on which plain float32 would miss the bound, against NumPy's float64."""

import json

import numpy as np
import pytest

import mxmetrics
from support import gpus

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel", "ignore:.*mxmetrics")

COUNT = 1003
#: For formulas of arithmetic alone, and for those with a logarithm or an exponential.
FINE, ROUGH = 1e-11, 1e-6


def floats(*arrays):
    """The arrays rounded to float32, as float64."""
    return [np.asarray(array, np.float32).astype(np.float64) for array in arrays]


def score(gpu, metric, *arrays, **arguments):
    return gpu.score(metric, *(x if x is None else x.astype("f4") for x in arrays), **arguments)


def residuals():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, COUNT))
    scales = 10.0 ** rng.integers(-44, 37, COUNT)
    return {
        "ordinary": (a, b),
        "far from zero": (1e6 + a, 1e6 + b),
        "huge": (1e30 * a, 1e30 * b),
        "beyond float32": (np.full(COUNT, 3e38), -3e38 * rng.random(COUNT)),
        "tiny": (1e-30 * a, 1e-30 * b),
        "squares are subnormal": (1e-21 * a, 1e-21 * b),
        "subnormal": (1e-42 * a, 1e-42 * b),
        "all sizes": (scales * a, scales * b),
        "equal": (a, a),
        "infinite": (a, np.where(np.arange(COUNT) == 500, np.inf, b)),
    }


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", residuals())
def test_residuals(any_gpu, kind, weighted):
    label, pred = floats(*residuals()[kind])
    (weights,) = floats(10.0 ** np.random.default_rng(1).uniform(-20, 20, COUNT))
    weights, error = weights if weighted else None, pred - label
    terms = error**2, abs(error) / np.maximum(abs(label), np.finfo(float).eps), error
    expected = [*(np.average(term, weights=weights) for term in terms), abs(error).max()]
    got = score(any_gpu, ["mse", "mape", "mean_error", "max_error"], label, pred, weights)
    np.testing.assert_allclose(got, expected, rtol=FINE)
    assert got[-1] == expected[-1]


def test_a_value_that_cancels(any_gpu):
    label, pred = floats(*residuals()["ordinary"])
    names = ["mse", "mape", "mean_error", "max_error"]
    label, pred = floats(np.r_[label, pred, 0], np.r_[pred, label, 1e-4])
    got = score(any_gpu, names, label, pred)[2]
    assert got == pytest.approx(pred[-1] / len(pred), rel=ROUGH, abs=0)


@pytest.mark.parametrize("miss", [0.5, 1e-3, 1e-6, 1e-7])
@pytest.mark.parametrize("truth", [0, 1])
def test_log_loss_near_zero(any_gpu, truth, miss):
    label = np.full(COUNT, truth)
    (pred,) = floats(abs(truth - miss * np.random.default_rng(0).random(COUNT)))
    expected = -np.mean(np.log(pred) if truth else np.log1p(-pred))
    assert score(any_gpu, "logloss", label, pred) == pytest.approx(expected, rel=ROUGH, abs=0)


def test_predictions_beside_a_threshold_or_the_edge_of_a_bin(any_gpu):
    edges = (np.arange(1, 15) / 15).astype("f4")
    (pred,) = floats(np.r_[np.nextafter(edges, 0), edges, np.nextafter(edges, 1)])
    label = np.arange(len(pred)) % 2
    cells = np.ceil(pred * 15).astype(int) - 1
    expected = abs(np.bincount(cells, pred - label)).sum() / len(pred)
    got = score(any_gpu, "binary_calibration_error", label, pred)
    assert got == pytest.approx(expected, rel=FINE, abs=0)
    for threshold in np.arange(1, 15) / 15:
        got = score(any_gpu, "binary_accuracy", label, pred, threshold=threshold)
        assert got == np.mean((pred > threshold) == label)


def logits(width):
    noise, rising = np.random.default_rng(width).normal(size=(3, width)), np.arange(width)
    return {
        "ordinary": 3 * noise,
        "wide": 1e4 * noise.clip(-1, 1),
        "high": 1e4 + noise,
        "low": -1e4 + noise,
        "too high for float32": 3e6 + noise,
        "certain": noise + (np.log(width) + 16) * (rising == 1),
        "rising": noise / 100 + rising * (200 / width),
        "equal": 0 * noise + 0.1,
        "nearly equal": 0 * noise + 0.1 * (rising == 1),
        "masked": np.where(rising % 3 == 1, noise, np.where(rising % 2, -np.inf, -1e9)),
    }


@pytest.mark.parametrize("width", [5, 3001, *[1_000_003] * gpus.IS_FULL])
@pytest.mark.parametrize("kind", logits(5))
def test_cross_entropy_of_logits(any_gpu, kind, width):
    (pred,) = floats(logits(width)[kind])
    below = np.sort(pred, axis=1) - pred.max(axis=1, keepdims=True)
    losses = np.log1p(np.exp(below[:, :-1]).sum(axis=1)) + (pred.max(axis=1) - pred[:, 1])
    got = score(any_gpu, "cross_entropy_with_logits", np.ones(len(pred)), pred)
    assert got == pytest.approx(losses.mean(), rel=5e-7, abs=0)


def test_integers_that_no_float_holds(any_gpu):
    label = np.array([2**24 + 1, -(2**40) - 1, 3, 2**32])
    assert any_gpu.score("mae", label, label + 1, ignore_label=2**24) == 1


@pytest.mark.skipif(not gpus.IS_FULL, reason="it builds a package")
def test_formulas_that_no_built_in_metric_has(any_gpu, tmp_path):
    for needed in ("ruamel.yaml", "pydantic"):
        pytest.importorskip(needed)
    state = {
        "shifts": "sum(sum(square(rank(pred) - rank(label)), axis=class))",
        "places": "sum(rank(pred) * label)",
        "least": "min(min(pred * label, axis=class))",
    }
    inputs = dict.fromkeys(("label", "pred"), "real[sample, class]")
    metric = {"doc": "A metric.", "inputs": inputs, "state": state, "value": {x: x for x in state}}
    (tmp_path / "own.yaml").write_text(json.dumps({"version": 1, "metrics": {"own": metric}}))
    label, pred = floats(*1e19 * np.random.default_rng(0).normal(size=(2, 3, 1100)).round(1))
    by_label, by_pred = (np.argsort(-x, kind="stable").argsort() for x in (label, pred))
    own = mxmetrics.load(tmp_path / "own.yaml").Own(context="gpu(0)")
    own.update(any_gpu.array(label, "f4"), any_gpu.array(pred, "f4"))
    got = own.get()[1]
    assert got["shifts"] == np.sum((by_pred - by_label) ** 2)
    assert got["least"] == np.min(pred * label)
    np.testing.assert_allclose(got["places"], np.sum(by_pred * label, axis=0), rtol=FINE)
