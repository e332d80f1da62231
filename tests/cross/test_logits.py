"""`from_logits`, against the references on SciPy's sigmoid and softmax of the same logits.

test_catalogue.py holds each such form to its reference in both languages and on both back ends.
"""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from sklearn import metrics as sk

import mxmetrics
from metricgen.verify import data
from metricgen.verify.model import Scenario
from metricgen.verify.scenarios import pieces, trial_of
from metricgen.verify.settings import settings
from support.cross import batch, hold, metrics, scenario

FORMS = {
    form.title: form
    for metric in metrics().values()
    for form in metric.forms
    if "from_logits" in form.flags
}
INF = np.inf


def test_every_metric_of_probabilities_takes_logits_and_keeps_its_kernel():
    for metric in metrics().values():
        wanted = metric.pred.kind == "probabilities" and not metric.hidden
        assert wanted == any(form.name == metric.name for form in FORMS.values()), metric.name
    for form in FORMS.values():
        plain = metrics()[form.name].form(form.selection | {"from_logits": False})
        assert form.has_fast_loops == plain.has_fast_loops, form.title


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS.keys())
def test_with_weights_ignored_labels_padding_and_saved_state(form, python_engines):
    setting = settings(form)[-1]
    clean = replace(data.samples(form, 61, setting.sizes, seed=2), weight=data.weights(61))
    given = clean.rows(slice(None))
    given.label[::5] = -100
    counted = (np.arange(61) % 5 > 0) & (np.arange(61) < 58)
    first, last = pieces(form, given)
    arguments = {**setting.arguments, "ignore_label": -100}
    trial = trial_of(metrics()[form.name], arguments, first, replace(last, pad=3))
    trial = replace(trial, between="file")
    hold([Scenario("together", trial, clean.rows(np.flatnonzero(counted)))], python_engines[:1])


def test_two_columns_are_the_second_less_the_first(engines):
    rng = np.random.default_rng(0)
    label, pairs = rng.integers(2, size=600), rng.normal(0, 2, (600, 2)).astype("f4")
    margins = batch(label, pairs[:, 1].astype("f8") - pairs[:, 0])
    scenarios = [
        scenario(name, batch(label.astype("f4"), pairs), margins, from_logits=True, **more)
        for name, more in [("binary_f1", {}), ("logloss", {}), ("auroc", {"exact": True})]
    ]
    even = batch([1, 0], [[INF, INF], [-INF, -INF]])
    hold([*scenarios, scenario("binary_brier", even, 0.25, from_logits=True)], engines)


def test_huge_and_infinite_logits(engines):
    def case(name, label, pred, value, **arguments):
        return scenario(name, batch(label, pred), value, from_logits=True, **arguments)

    signs, rows = [1e4, -1e4, INF, -INF], [[1e4, -1e4, 0], [INF, 0, -INF], [INF, INF, 0]]
    hold(
        [
            case("binary_accuracy", [1, 0, 1, 1], signs, 0.75),
            case("binary_recall", [1, 1, 1, 1], signs, 0.75, threshold=0),
            case("binary_recall", [1, 1, 1, 1], signs, 0, threshold=1),
            case("binary_recall", [1, 1], [1e-30, 0], 0.5),
            case("binary_brier", [1, 0, 1, 1], signs, 0.25),
            case("binary_calibration_error", [1, 0, 1, 1], signs, 0.25),
            case("auroc", [1, 0, 1, 0], signs, 1),
            case("logloss", [0, 0, 1, 0], signs, 2500, eps=0),
            case("logloss", [0, 0, 1, 1], signs, np.log(1e9) / 2, eps=1e-9),
            # 1 - sigmoid(33) has two digits left.
            case("logloss", [0], [33], 33),
            case("soft_logloss", [0.5], [33], 16.5),
            case("cross_entropy", [1, 0, 1], rows, (2e4 + np.log(2)) / 3, eps=0),
            case("cross_entropy", [1, 2, 2], rows, np.log(1e12)),
            case("brier", [1, 0, 1], rows, 2.5 / 3),
            case("calibration_error", [0, 0, 0], rows, 0.5 / 3),
            case("kl_divergence", [[0.5, 0.5]], [[0, -1e4]], 5000 - np.log(2)),
            case("js_divergence", [[1, 0, 0]], [[0, -745, -INF]], 0),
        ],
        engines,
    )


def test_exact_curves_keep_large_logits_apart(engines):
    rng = np.random.default_rng(1)
    label, logits = rng.integers(2, size=50), rng.normal(0, 1e4, 50).astype("f4")
    area = sk.roc_auc_score(label, logits)
    fpr, tpr, cuts = sk.roc_curve(label, logits, drop_intermediate=False)
    curve = {"fpr": fpr, "tpr": tpr, "thresholds": [INF, *special.expit(cuts[1:].astype("f8"))]}
    binary = batch(label.astype("f4"), logits)
    rows = batch(binary.label, np.column_stack([0 * logits, logits]))
    cases = [
        ("auroc", binary, area),
        ("roc_curve", binary, curve),
        ("multiclass_auroc", rows, area),
    ]
    # Equal logits stay tied.
    cases.append(("multiclass_auroc", batch([0, 1, 2], [[1, 1, 1], [7, 7, 7], [0, 0, 0]]), 0.5))
    hold([scenario(*case, exact=True, from_logits=True) for case in cases], engines)


@pytest.mark.parametrize("backend", ["fused", "ndarray"])
def test_beside_the_other_arguments(backend):
    rng = np.random.default_rng(3)
    label, logits = rng.integers(2, size=(4, 6)), rng.normal(0, 2, (4, 6, 2))
    chances, turned = special.softmax(logits, axis=-1), logits.swapaxes(0, 1)
    losses = -np.log(np.where(label, chances[..., 1], chances[..., 0]))

    def value(name, label, pred, **arguments):
        metric = mxmetrics.create(name, from_logits=True, backend=backend, **arguments)
        metric.update(label, pred)
        return metric.get()[1]

    for name in ("logloss", "cross_entropy"):
        found = value(name, 2 * label - 1, turned, classes=[-1, 1], time_major="pred")
        assert found == pytest.approx(losses.mean())
    each = np.exp(losses.mean(1))
    assert value("perplexity", label, logits, samplewise=True) == pytest.approx(each.mean())
    each = [sk.f1_score(y, p[:, 1] > 0.5) for y, p in zip(label, chances, strict=True)]
    assert value("binary_f1", label, logits, samplewise=True) == pytest.approx(np.mean(each))


def test_a_composite_a_pickle_and_a_config_keep_the_argument():
    label, logits = np.array([0, 2, 1]), np.array([[2.0, -1, 0], [0, 3, 1], [-4, 5, 0]])
    both = mxmetrics.create(["accuracy", "cross_entropy"], from_logits=True)
    both.update(label, logits)
    loss = sk.log_loss(label, special.softmax(logits, axis=1))
    assert pickle.loads(pickle.dumps(both)).get()[1] == pytest.approx([2 / 3, loss])
    again = mxmetrics.create(**both.metrics[1].get_config())
    again.update(label, logits)
    assert again.get()[1] == pytest.approx(loss)


def test_the_state_of_logits_is_not_that_of_probabilities():
    plain, of_logits = mxmetrics.LogLoss(), mxmetrics.LogLoss(from_logits=True)
    assert "from_logits" not in plain.state_dict()["arguments"]
    with pytest.raises(mxmetrics.StateError, match="saved with from_logits=True"):
        plain.merge(of_logits)
    with pytest.raises(mxmetrics.StateError, match="saved with from_logits=False"):
        of_logits.merge(plain)
