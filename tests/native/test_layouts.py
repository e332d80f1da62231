"""Programs and groups give NumPy's values at the sizes where the core lays their data out anew."""

import numpy as np
import pytest

import mxmetrics

# Too few to transpose, no whole number of registers, and several tiles.
SAMPLES = [5, 83, 9001]
TYPES = [np.float32, np.float64]


def drawn(dtype, *shapes):
    """The same numbers in every type."""
    rng = np.random.default_rng(0)
    return [(rng.integers(1, 1024, shape) / 1024).astype(dtype) for shape in shapes]


def value(name, label, pred, arguments=(), **inputs):
    metric = mxmetrics.create(name, **dict(arguments))
    metric.update(label, pred, **inputs)
    return np.asarray(metric.get()[1])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("samples", SAMPLES)
@pytest.mark.parametrize("columns", [2, 3, 4, 5, 19, 20])
def test_a_short_last_axis(columns, samples, dtype):
    label, pred, weights = drawn(dtype, samples, (samples, columns), samples)
    weights[::7] = 0
    expected = np.average(label[:, None] <= pred, 0, weights.astype(float))
    assert value("coverage", label, pred, weights=weights) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(3, 70, 3), (83, 17, 2), (3001, 17, 2), (83, 1, 2), (9, 5, 25)])
def test_sums_that_share_a_loop_over_several_axes(shape, dtype):
    label, pred, scale = drawn(dtype, shape, shape, shape[0])
    label[label[..., 0] < 0.2] = np.nan
    distances = np.linalg.norm(pred.astype(float) - label, axis=2) / scale[:, None]
    expected = np.mean(distances[~np.isnan(distances)] <= 0.9)
    arguments = {"ignore_label": np.nan, "threshold": 0.9}
    assert value("pck", label, pred, arguments, scale=scale) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(5, 3), (9001, 3), (83, 37)])
@pytest.mark.parametrize("has_gaps", [False, True])
def test_missing_and_weighted_entries(has_gaps, shape, dtype):
    draw, pred, weights = drawn(dtype, shape, shape, shape)
    weights[weights < 0.2] = 0
    label = np.where(has_gaps & (draw < 0.1), -1, draw > 0.5).astype(dtype)
    counted = np.where(label < 0, 0, weights.astype(float))
    expected = np.average(label == (pred > 0.5), 0, counted)
    arguments = {"ignore_label": -1, "average": "none"}
    found = value("multilabel_accuracy", label, pred, arguments, weights=weights)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", [*TYPES, np.float16])
@pytest.mark.parametrize("shape", [(2, 3, 5), (3, 21, 1301)])
def test_missing_entries_with_channels_first(shape, dtype):
    draw, pred = drawn(dtype, shape, shape)
    label = np.where(draw < 0.1, -1, draw > 0.5).astype(dtype)
    expected = np.average(label == (pred > 0.5), (0, 2), label >= 0)
    arguments = {"ignore_label": -1, "average": "none", "axis": 1}
    assert value("multilabel_accuracy", label, pred, arguments) == pytest.approx(
        expected, rel=1e-12
    )


@pytest.mark.parametrize("dtype", [*TYPES, np.float16])
@pytest.mark.parametrize("shape", [(5, 3), (50_001, 3), (1100, 131), (1, 70)])
def test_each_output(shape, dtype):
    label, pred, weights = drawn(dtype, shape, shape, shape[0])
    expected = np.average(np.abs(pred.astype(float) - label), 0, weights.astype(float))
    found = value("mae", label, pred, {"multioutput": "raw_values"}, weights=weights)
    assert found == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (37, 2), (37, 7), (37, 64), (37, 100), (2, 1500)])
def test_sorted_rows(shape, dtype):
    label, pred = drawn(dtype, shape[0], shape)
    wide = pred.astype(float)
    spread = np.abs(wide[:, :, None] - wide[:, None]).mean()
    expected = np.abs(wide - label[:, None]).mean() - spread / 2
    assert value("crps", label, pred) == pytest.approx(expected, rel=1e-12)


def test_classes_that_round_to_the_same_number():
    classes = np.array([0.25, 0.125, 16.25, -3, 2.0**60])
    label, pred = np.random.default_rng(0).choice(classes, (2, 3000))
    assert value("accuracy", label, pred, {"classes": list(classes)}) == np.mean(label == pred)
