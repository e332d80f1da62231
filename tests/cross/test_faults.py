"""The kinds of input that make a careless metric give a wrong number."""

import math
from dataclasses import replace

import numpy as np
import pytest

from metricgen.verify import data
from metricgen.verify.scenarios import pieces
from support.cross import batch, hold, metrics, scenario

NAN, INF = math.nan, math.inf
CLASSES = ["accuracy", "top_k_accuracy", "cross_entropy", "mean_iou", "confusion_matrix"]


def samples(name, count=21, classes=4):
    return data.samples(metrics()[name], count, classes)


def refused(name, bad, pattern, classes=4, **arguments):
    """`bad` between two good batches, which must both still count."""
    clean = samples(name, classes=classes)
    first, second = pieces(metrics()[name], clean)
    note = f"{bad.label.shape} {bad.pred.shape} {pattern}"
    return scenario(name, [first, bad, second], clean, note=note, refusal=pattern, **arguments)


def spoilt(name, part, value):
    bad = replace(samples(name, 35), weight=data.weights(35))
    getattr(bad, part)[33] = value
    return bad


@pytest.mark.parametrize("name", CLASSES)
def test_labels_that_are_no_class(name, engines):
    values = {-1: "-1", 4: "4", 1.5: r"1\.5", 3e9: "3", NAN: "nan", INF: "inf", -INF: "-inf"}
    # Python counts rows from 0 and R from 1.
    pattern = r"(?is)(?=.*update 2\b)(?=.*\b3[34]\b)(?=.*label).*{}"
    hold(
        [refused(name, spoilt(name, "label", v), pattern.format(t)) for v, t in values.items()],
        engines,
    )


def test_values_outside_their_kind(engines):
    cases = [
        ("binary_f1", "label", 2),
        ("binary_f1", "label", 0.5),
        ("binary_f1", "label", -1),
        ("multilabel_f1", "label", 0.5),
        ("mse", "label", NAN),
        ("auroc", "pred", 1.5),
        ("logloss", "pred", -0.25),
        ("cross_entropy", "pred", 3),
        ("cross_entropy", "pred", INF),
        ("rmsle", "pred", -1),
        ("gamma_deviance", "label", 0),
        ("poisson_deviance", "pred", 0),
        ("mse", "weight", NAN),
        ("accuracy", "weight", INF),
    ]
    hold([refused(name, spoilt(name, part, v), f"(?i){part}") for name, part, v in cases], engines)


def test_only_the_ignored_label_is_excused(engines):
    hold(
        [refused(name, spoilt(name, "label", -2), "-2", ignore_label=-1) for name in CLASSES],
        engines,
    )


@pytest.mark.parametrize("ignored", [0, 2, 255, NAN, 0.1])
def test_any_label_can_be_ignored(ignored, engines):
    scenarios = []
    for name in ["accuracy", "cross_entropy", "frequency_weighted_iou", "mae"]:
        full = samples(name, 40)
        full.label[::5] = ignored
        out = np.isnan(full.label) | (full.label == np.float32(ignored))
        full.pred[out] = [INF, NAN][len(name) % 2]
        scenarios.append(scenario(name, full, full.rows(~out), ignore_label=ignored))
    hold(scenarios, engines)


@pytest.mark.parametrize("name", ["mse", "pearsonr", "binary_accuracy", "auroc"])
def test_shapes_that_would_broadcast(name, engines):
    shapes = [((4,), (4, 3)), ((4, 1), (4, 4)), ((4, 3), (3, 4)), ((1,), (4,)), ((4,), (5,))]
    hold(
        [refused(name, batch(np.ones(y, "f4"), np.ones(p, "f4")), "shape") for y, p in shapes],
        engines,
    )


@pytest.mark.parametrize("name", CLASSES)
def test_ambiguous_classification_inputs(name, engines):
    scores = samples(name, 6).pred
    cube = np.full((2, 4, 4), 0.25, np.float32)
    bad = {
        "(?i)one-hot": batch(np.eye(4, dtype="f4")[[0, 1, 2, 3, 0, 1]], scores),
        "(?i)binary_|sigmoid|column|num_classes": batch([1, 0, 1], [[0.9], [0.2], [0.8]]),
        "axis": batch(np.zeros((2, 4), "f4"), cube),
        "shape": batch([0, 1, 2, 3, 0], scores),
    }
    hold([refused(name, inputs, pattern) for pattern, inputs in bad.items()], engines)


def test_one_hot_rows_on_both_sides(engines):
    rows = np.eye(4, dtype="f4")
    bad = batch(rows[[0, 1, 2, 3, 0]], rows[[1, 1, 2, 0, 0]])
    hold([refused("accuracy", bad, "(?i)one-hot")], engines)


def test_a_changed_number_of_classes(engines):
    scenarios = [refused("mean_iou", samples("mean_iou", 9, 5), "class")]
    scenarios += [refused("accuracy", samples("accuracy", 9, 5), "class", num_classes=4)]
    scenarios += [refused("f1", samples("f1", 9, 3), "class", classes=2)]
    scenarios += [scenario("f1", samples("f1", 9, 3), None, refusal="macro")]
    scenarios += [scenario("mean_iou", batch([0, 1], [1, 1]), None, refusal="num_classes")]
    hold(scenarios, engines)


@pytest.mark.parametrize("name", ["accuracy", "top_k_accuracy", "mean_iou", "hinge", "ndcg"])
def test_one_nan_anywhere_in_a_row(name, engines):
    scenarios = []
    for column in (0, 7, 8, 31, 36):
        bad = samples(name, 10, 37)
        bad.pred[9, column] = NAN
        scenarios.append(scenario(name, bad, None, warns=True, note=f"column {column}"))
    hold(scenarios, engines)


def test_nan_outlasts_later_batches_but_not_where_nothing_reads_it(engines):
    unread = batch([0, 1], [[0.5, NAN], [NAN, 0.5]])
    later = [batch([1], [NAN]), batch([1, 2], [1, 2])]
    scenarios = [scenario("cross_entropy", unread, math.log(2))]
    scenarios += [scenario(name, later, None, warns=True) for name in ("mse", "max_error", "r2")]
    hold(scenarios, engines)


def test_ties(engines):
    flat = batch(np.arange(40, dtype="f4"), np.full((40, 40), 0.025, "f4"))
    zeros = batch([0, 1], [[-0.0, 0.0], [-0.0, 0.0]])
    scenarios = [scenario("top_k_accuracy", flat, k / 40, top_k=k) for k in (1, 2, 9, 40)]
    scenarios += [scenario("top_k_accuracy", flat, 1, top_k=41), scenario("accuracy", flat, 1 / 40)]
    scenarios += [scenario("confusion_matrix", zeros, [[1, 0], [1, 0]])]
    hold(scenarios, engines)


def test_infinite_scores(engines):
    masked = batch([1, 0, 2], [[-INF, 0, 0], [-INF, -INF, -INF], [0, 1, INF]])
    scenarios = [
        scenario("accuracy", masked, 1),
        scenario("mrr", masked, 1),
        scenario("cross_entropy_with_logits", masked.rows(slice(1)), math.log(2)),
        scenario("soft_cross_entropy_with_logits", batch([[0, 1, 0]], [[-INF, 0, 0]]), math.log(2)),
        scenario("logloss_with_logits", batch([1, 0, 1], [INF, -INF, 0]), math.log(2) / 3),
        scenario("mse", batch([0, 1], [INF, 1]), INF),
    ]
    hold(scenarios, engines)


def test_float16_neither_overflows_nor_rounds_indices(engines):
    far = batch(np.zeros(70, "f4"), np.full(70, 60000, "f2"))
    labels = np.array([2049, 4097, 4098], "f4")
    wide = batch(labels, np.eye(4099, dtype="f2")[labels.astype(int)])
    many = batch(np.ones(70001, "f2"), np.ones(70001, "f2"))
    counts = dict.fromkeys(["false_positives", "false_negatives", "true_negatives"], 0)
    scenarios = [scenario("mse", far, 3.6e9), scenario("loss", far, 6e4)]
    scenarios += [scenario(name, wide, 1) for name in ("accuracy", "mrr", "perplexity", "mean_iou")]
    scenarios += [scenario("binary_confusion_matrix", many, {"true_positives": 70001, **counts})]
    hold(scenarios, engines)


def test_float64_scores_are_not_rounded(engines):
    close = batch([1], [[1, 1 + 1e-12]], dtype="f8", holder="host")
    above = batch([1], [0.5 + 1e-12], dtype="f8", holder="host")
    scenarios = [scenario(name, close, 1) for name in ("accuracy", "mrr")]
    hold([*scenarios, scenario("binary_accuracy", above, 1)], engines)


def test_certain_predictions(engines):
    right, wrong = batch([1, 0], [1, 0]), batch([1, 0], [0, 1])
    zero = batch([0], [[0, 1]])
    scenarios = [
        scenario("logloss", right, 0),
        scenario("logloss", wrong, 52 * math.log(2)),
        scenario("cross_entropy", zero, 12 * math.log(10)),
        scenario("cross_entropy", zero, INF, eps=0),
        scenario("perplexity", zero, 1e10),
        scenario("cross_entropy_with_logits", batch([0], [[-1e4, 1e4]]), 2e4),
        scenario("logloss_with_logits", batch([0, 1], [1e4, 1e4]), 5e3),
        scenario("log_cosh", batch([0], [1e4]), 1e4 - math.log(2)),
        scenario("kl_divergence", batch([[1, 0]], [[0, 1]]), INF),
    ]
    hold(scenarios, engines)


@pytest.mark.parametrize("name", ["pearsonr", "concordance", "r2", "explained_variance", "rmse"])
@pytest.mark.parametrize(("offset", "dtype"), [(1e5, "f4"), (1e8, "f8")])
def test_data_far_from_zero(name, offset, dtype, engines):
    near = samples(name, 1500)
    far = batch(*((part.astype("f8") + offset).astype(dtype) for part in (near.label, near.pred)))
    far = replace(far, weight=data.weights(1500), holder="host" if dtype == "f8" else "ndarray")
    # These metrics do not change under a shift, and this one is exact.
    expected = batch(far.label.astype("f8") - offset, far.pred.astype("f8") - offset, far.weight)
    hold([scenario(name, pieces(metrics()[name], far, 5), expected)], engines)


def test_nearly_right_predictions_keep_their_digits(engines):
    # An error e at the level m has the deviance e**2 / m**power, to first order in e / m.
    close = batch([1e8 + 1], [1e8], dtype="f8", holder="host")
    scenarios = [
        scenario("poisson_deviance", close, 1e-8),
        scenario("tweedie_deviance", close, 1e-12),
        scenario("log_cosh", batch([0], [2**-20]), 2**-41),
    ]
    hold(scenarios, engines)


@pytest.mark.parametrize("name", ["rmse", "r2", "pearsonr", "binary_f1", "auroc", "binary_mcc"])
def test_sorted_batches_are_not_averaged(name, engines):
    clean = samples(name, 60)
    ordered = clean.rows(np.argsort(clean.label))
    hold([scenario(name, pieces(metrics()[name], ordered, 6), clean)], engines)
