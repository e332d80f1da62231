"""Large values print in a few lines, and plots say what they show."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics

import mxmetrics

RNG = np.random.default_rng(0)
PETS = ["cat", "dog", "eel"]
LABEL, PRED = RNG.integers(3, size=200), RNG.dirichlet([1, 1, 1], 200)


def scored(name, label=LABEL, pred=PRED, **arguments):
    metric = mxmetrics.create(name, **arguments)
    metric.update(label, pred)
    return metric


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_large_values_print_in_a_few_lines():
    names = np.array(PETS)[LABEL]
    both = scored(["accuracy", "multiclass_roc_curve"], names, classes=PETS, exact=True)
    areas = [metrics.roc_auc_score(names == pet, PRED[:, k]) for k, pet in enumerate(PETS)]
    first, second, *lines, _ = str(both).splitlines()
    assert first == f"accuracy: {np.mean(PRED.argmax(1) == LABEL):.4g}"
    assert second == "multiclass_roc_curve: 3 curves of 201 points"
    assert lines == [f"  {pet} (AUROC {area:.4g})" for pet, area in zip(PETS, areas, strict=True)]
    assert len(str(scored("roc_curve", LABEL == 0, PRED[:, 0]))) < 120
    matrix = scored("confusion_matrix", [0, 0], np.eye(20)[[3, 3]])
    assert str(matrix) == "confusion_matrix: 20 x 20 values, from 0 to 2"


def test_curves_share_a_plot_and_show_their_areas():
    ax, expected = Figure().subplots(), []
    for name, pred in {"old": PRED[:, 0], "_new": PRED[:, 1]}.items():
        scored("precision_recall_curve", LABEL == 0, pred, exact=True).plot(ax, label=name)
        expected.append(f"{name} (AP {metrics.average_precision_score(LABEL == 0, pred):.4g})")
    assert legend(ax) == expected


def test_values_of_each_class_are_bars_side_by_side():
    ax = Figure().subplots()
    for name in ("precision", "recall"):
        scored(name, np.array(PETS)[LABEL], classes=PETS, average="none").plot(ax)
    assert legend(ax) == ["precision", "recall"]
    assert [text.get_text() for text in ax.get_xticklabels()] == PETS
    first, second = ax.containers
    recalls = metrics.recall_score(LABEL, PRED.argmax(1), average=None)
    assert [bar.get_height() for bar in second] == pytest.approx(recalls)
    assert first[0].get_x() + first[0].get_width() == pytest.approx(second[0].get_x())
