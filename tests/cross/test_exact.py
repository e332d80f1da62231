"""The metrics that keep their samples, on data that the seeded samples do not reach."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics as sk

import mxmetrics
from metricgen.verify import data
from references import reference
from support.cross import batch, hold, metrics, scenario

EXACT = [name for name, m in metrics().items() if any("exact" in v.flags for v in m.variants)]


def test_every_curve_and_area_can_be_exact():
    in_file = [name for name, m in metrics().items() if m.span.file.endswith("curves.yaml")]
    assert in_file == EXACT != []


@pytest.mark.parametrize("name", EXACT)
def test_scores_of_any_size_that_differ_in_the_last_bit(name, fused_engines):
    clean = data.samples(metrics()[name], 40, 3)
    values = [-1e300, -7.0, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), 1e300]
    pred = np.random.default_rng(0).choice(values, clean.pred.shape)
    wide = replace(clean, pred=pred, holder="host")  # R's NDArrays start as float32.
    scenarios = [scenario(name, wide, wide, exact=True)]
    hold([*scenarios, scenario(name, wide, None, refusal="probabilit")], fused_engines)


def test_the_exact_form_takes_the_shapes_that_the_binned_one_does(engines):
    binary, rows, classes = (
        data.samples(metrics()[name], 24, 5)
        for name in ("auroc", "multilabel_auroc", "multiclass_auroc")
    )

    def image(array):
        return np.moveaxis(array.reshape(2, 3, 4, 5), -1, 1)

    softmax = np.column_stack([1 - binary.pred, binary.pred])
    cases = [
        ("auroc", binary.label, softmax, binary, {}),
        ("auroc", binary.label.reshape(4, 6), binary.pred.reshape(4, 6, 1), binary, {}),
        ("multilabel_auroc", image(rows.label), image(rows.pred), rows, {"axis": 1}),
        ("multiclass_auroc", classes.label.reshape(2, 3, 4), image(classes.pred), classes, {}),
    ]
    hold([scenario(n, batch(y, p), s, exact=True, **more) for n, y, p, s, more in cases], engines)


def test_infinite_scores_are_the_highest_and_the_lowest(engines):
    # Of four pairs, the positives win two and tie one.
    few = batch([0, 1, 0, 1], [-np.inf, 3, np.inf, np.inf])
    hold([scenario("auroc", few, 2.5 / 4, exact=True)], engines)


def test_the_bound_beside_an_exact_area_is_zero():
    both = mxmetrics.create(["auroc", "auroc_error_bound"], exact=True, bins=2)
    both.update([0, 1, 0, 1], [-4, -3, 2, 8])
    assert both.get()[1] == [0.75, 0]


@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize("seen", [5, 3], ids=["all classes", "two absent"])
def test_hand_and_till_is_scikit_learns(average, seen, fused_engines):
    name = "multiclass_auroc_ovo"
    clean = data.samples(metrics()[name], 90, 5)
    clean = replace(clean, label=clean.label % seen)
    expected = sk.roc_auc_score(
        clean.label, clean.pred, multi_class="ovo", average=average, labels=range(5)
    )
    hold([scenario(name, clean, expected, average=average, exact=True)], fused_engines)


@pytest.mark.parametrize("name", ["spearmanr", "kendall_tau", "error_quantiles"])
def test_ties_on_both_sides(name, fused_engines):
    clean = data.samples(metrics()[name], 300, 0).map(lambda _, array: array.round())
    times = np.arange(300) % 4
    weighted = replace(clean, weight=data.weights(300))
    whole = replace(clean, weight=times.astype("f4"))
    copies = clean.rows(np.repeat(np.arange(300), times))
    pairs = [(clean, clean), (weighted, weighted), (whole, copies)]
    hold([scenario(name, given, expected) for given, expected in pairs], fused_engines)

    # The weighted formula of the reference is SciPy's or NumPy's on the copies.
    np.testing.assert_allclose(
        reference(name, whole.label, whole.pred, times), reference(name, copies.label, copies.pred)
    )


@pytest.mark.parametrize("name", ["spearmanr", "kendall_tau"])
@pytest.mark.parametrize("weight", [None, data.weights(37)], ids=["plain", "weighted"])
def test_a_constant_side_has_no_correlation(name, weight, fused_engines):
    constant, varied = np.full(37, 0.1), np.linspace(0, 1, 37)
    few = [batch(constant, varied, weight), batch(varied, constant, weight), batch([1], [2])]
    hold([scenario(name, one, None) for one in few], fused_engines)


def test_equal_weights_far_from_1_change_no_correlation_in_silence(fused_engines):
    def weighted(name, weight, expected):
        few = batch([1, 2, 3, 4], [1, 30, 20, 400])
        few = replace(few, weight=np.full(4, weight), holder="host")
        return scenario(name, few, expected, note=str(weight))

    # Of six pairs one is out of order, and the ranks' squared differences add up to 2.
    cases = [weighted("kendall_tau", weight, 4 / 6) for weight in (1e-100, 1e100)]
    cases += [weighted("spearmanr", 1e-9, 0.8), weighted("spearmanr", 1e-20, None)]
    hold(cases, fused_engines)


@pytest.mark.parametrize("name", ["multiclass_roc_curve", "multiclass_precision_recall_curve"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_plot_has_a_line_for_each_class(name, exact):
    from matplotlib.figure import Figure

    clean, plot = data.samples(metrics()[name], 30, 3), metrics()[name].plot
    metric = mxmetrics.create(name, exact=exact)
    metric.update(clean.label, clean.pred)
    expected = reference(name, clean.label, clean.pred, exact=exact)
    lines = [line.get_xydata().T for line in metric.plot(Figure().subplots()).lines[:3]]
    np.testing.assert_allclose(lines, np.stack([expected[plot.x], expected[plot.y]], axis=1))
