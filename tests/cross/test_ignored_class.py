"""A real class given as `ignore_label` takes no part in macro averages."""

from dataclasses import replace

import numpy as np
import pytest

import mxmetrics
from metricgen.ir import Layout
from metricgen.verify import data
from references import reference
from support.cross import hold, metrics, scenario
from support.interpreter import evaluate
from support.specs import compile_metric

AVERAGED = [
    metric
    for metric in metrics().values()
    if metric.layout is Layout.CLASSES
    and not metric.hidden
    and any({"macro", "none"} <= set(param.choices) for param in metric.params)
]


def test_the_macro_average_is_the_mean_of_the_other_classes(fused_engines):
    scenarios = []
    for seed, metric in enumerate([*AVERAGED, metrics()["mean_iou"]]):
        ignored = seed % 4
        given = replace(data.samples(metric, 60, 4, seed), weight=data.weights(60, seed))
        rest = given.rows(given.label != ignored)
        assert ignored in rest.pred.argmax(axis=1)
        name, arguments = metric.name, {"average": "macro"}
        if name == "mean_iou":
            name, arguments = "jaccard", {}
        for form in (form for form in metric.forms if form.flags in ((), ("exact",))):
            flags = dict.fromkeys(form.flags, True)
            each = reference(name, rest.label, rest.pred, rest.weight, average="none", **flags)
            expected = np.delete(each, ignored).mean()
            options = {"ignore_label": ignored, **arguments, **flags}
            scenarios.append(scenario(metric.name, given, expected, **options))
    assert {"dice", "specificity", "multiclass_auroc"} < {each.name for each in AVERAGED}
    hold(scenarios, fused_engines)


@pytest.mark.parametrize(
    ("classes", "ignored", "expected"),
    [([7, 0, 5], 7, 0.75), (["void", "b", "a"], "void", 0.75), ([7, 0, 5], 1, 0.5)],
)
def test_with_classes_it_is_named_by_its_value(classes, ignored, expected):
    metric = mxmetrics.Recall(average="macro", classes=classes, ignore_label=ignored)
    metric.update([classes[k] for k in (0, 1, 1, 2)], np.eye(3)[[1, 0, 1, 2]])
    assert metric.get()[1] == expected


@pytest.mark.filterwarnings("ignore:.*one class only")
def test_a_label_of_a_row_is_not_a_class():
    metric = mxmetrics.create("multilabel_recall", ignore_label=0)
    metric.update(np.array([[1, 1], [0, 0]]), np.array([[0.9, 0.1], [0.9, 0.9]]))
    assert metric.get()[1] == 0.5


@pytest.mark.parametrize("own", [{}, {"ignored(x)": "x", "incomplete": "1"}])
def test_a_users_metric_gets_it_and_keeps_its_fingerprint(tmp_path, own):
    keys = {"use": ["class_counts", "class_average"], "inputs": {}, "state": {}}
    keys["value"] = "averaged(hits, actual)"
    before = compile_metric(tmp_path, **keys, let={"present": "actual + called > 0"})
    metric = compile_metric(tmp_path, **keys, let=own)
    assert metric.fingerprint == before.fingerprint
    label, pred = [0, 1, 1, 2], np.eye(3)[[1, 0, 1, 2]]
    assert evaluate(metric, label, pred, average="macro", ignore_label=0) == 0.75
