"""Empty denominators and constant data score as scikit-learn's defaults do."""

from dataclasses import replace

import numpy as np
import pytest

from metricgen.ir import Layout
from metricgen.verify import data
from metricgen.verify.settings import settings
from references import REFERENCES, reference
from support.cross import batch, hold, metrics, scenario


def referenced(*layouts):
    return [
        name
        for name, metric in metrics().items()
        if name in REFERENCES and metric.layout in layouts and metric.label
        if metric.label.kind in ("class_index", "binary")
    ]


def choices(metric):
    """The defaults and each choice, of each form. The numbers stay."""
    flags = {flag for form in metric.forms for flag in form.flags}
    return [
        setting
        for setting in settings(metric)
        if all(isinstance(value, str) or key in flags for key, value in setting.arguments.items())
    ]


@pytest.mark.parametrize("name", referenced(Layout.CLASSES))
def test_classes_that_never_occur(name, engines):
    scenarios = []
    for setting in choices(metrics()[name]):
        last = setting.classes - 1
        rows = np.eye(setting.classes, dtype="f4") / 2 + np.float32(0.5 / setting.classes)
        cases = [([0, 0, 0], [0, 0, 0]), ([0, 0, 0], [0, last, 0]), ([0, last, 1], [0, 0, 0])]
        for label, decision in cases:
            few = batch(label, rows[decision], [0.1, 0.7, 0.3])
            scenarios.append(
                scenario(name, few, few, note=f"{label} {decision}", **setting.arguments)
            )
    hold(scenarios, engines[:1])
    hold(scenarios[-3:], engines)


@pytest.mark.parametrize("name", referenced(Layout.VALUES))
def test_one_class_on_either_side(name, engines):
    labels, preds = [[0, 0, 0], [1, 1, 1], [0, 1, 1]], [[0, 0.25, 0.5], [0.75, 1, 1]]
    few = [batch(label, pred, [0.1, 0.7, 0.3]) for label in labels for pred in preds]
    scenarios = [
        scenario(name, one, one, note=f"{one.label} {one.pred}", **form.selection)
        for form in metrics()[name].written_forms
        for one in few
    ]
    hold(scenarios, engines[:1])
    hold(scenarios[:1], engines)


@pytest.mark.parametrize("name", referenced(Layout.ROWS))
def test_columns_and_rows_without_positives(name, engines):
    clean = data.samples(metrics()[name], 12, 4)
    clean.label[:, 1] = clean.pred[:, 1] = clean.pred[:, 2] = clean.label[0] = 0
    none = replace(clean, label=np.zeros_like(clean.label))
    scenarios = [
        scenario(name, few, few, note=f"{few.label.sum()} positives", **setting.arguments)
        for setting in choices(metrics()[name])
        for few in (clean, none)
    ]
    hold(scenarios, engines[:1])
    hold(scenarios[-2:-1], engines)


@pytest.mark.parametrize("weight", [None, data.weights(37)], ids=["plain", "weighted"])
def test_constant_labels(weight, engines):
    """0.1 has no exact sum, so a careless variance of it is tiny rather than 0."""
    constant, varied = np.full(37, 0.1), np.linspace(0, 1, 37)
    cases = [
        ("r2", constant, 1),
        ("r2", varied, 0),
        ("explained_variance", constant + 1, 1),
        ("explained_variance", varied, 0),
        ("pearsonr", varied, None),
        ("concordance", varied, 0),
    ]
    hold(
        [
            scenario(name, [batch(constant, pred, weight, holder="host")] * 3, expected)
            for name, pred, expected in cases
        ],
        engines,
    )


def test_zeros(engines):
    zeros, rows = batch([0, 0, 2], [0, 1, 1]), batch([[0, 0], [1, 0]], [[1, 2], [0, 0]])
    scenarios = [scenario(name, zeros, zeros) for name in ("mape", "smape", "wmape", "msle")]
    scenarios += [scenario(name, rows, rows) for name in ("cosine_similarity", "ndcg")]
    hold([*scenarios, scenario("psnr", batch([1, 0], [1, 0]), np.inf)], engines)


@pytest.mark.parametrize("power", [1, 1.01, 1.9, 2, 3])
def test_tweedie_powers(power, engines):
    clean = data.samples(metrics()["gamma_deviance"], 50, 0)
    near = replace(clean, pred=clean.label * np.float32(1.0009))
    hold([scenario("tweedie_deviance", s, s, power=power) for s in (clean, near)], engines)


@pytest.mark.parametrize("name", [name for name, m in metrics().items() if m.accepts_two_columns])
def test_one_hot_labels_beside_a_two_class_softmax(name, engines):
    label, chance = np.array([0, 1, 1, 0], "f4"), np.array([0.25, 0.75, 0.125, 0.5], "f4")
    one_hot, softmax = np.stack([1 - label, label], 1), np.stack([1 - chance, chance], 1)
    good, tasks = batch(label, chance), batch(one_hot, softmax / 2)
    scenarios = [
        scenario(name, [batch(one_hot, softmax), good], good, refusal="two-class softmax"),
        scenario(name, tasks, batch(one_hot.ravel(), softmax.ravel() / 2), note="two sigmoids"),
    ]
    hold(scenarios, engines if name.endswith("f1") else engines[:1])


@pytest.mark.parametrize("power, beside", [(1, 1 + 1e-15), (2, 2), (2, 2 + 1e-15), (2, 2 - 1e-15)])
def test_tweedie_beside_its_special_powers(power, beside, engines):
    few = batch([2, 4], [1, 1])
    expected = reference("tweedie_deviance", few.label, few.pred, power=power)
    hold([scenario("tweedie_deviance", few, expected, power=beside)], engines)


def test_classes_that_count_from_one_get_a_hint(engines):
    refused = batch([1, 2], [[1, 0], [0, 1]])
    hold([scenario("accuracy", refused, None, refusal="count from 1, subtract 1")], engines)
