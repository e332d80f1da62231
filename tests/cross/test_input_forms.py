"""The forms in which inputs come, for each layout. All must score as the plain samples do."""

from dataclasses import replace

import numpy as np
import pytest

from metricgen.verify import data
from metricgen.verify.engines import as_result
from metricgen.verify.judge import difference
from metricgen.verify.settings import settings
from support.cross import batch, hold, metrics, scenario

# Between them: gathers, ranks, row reductions, per-class state, histograms, extremes and moments.
VALUES = ["mse", "pearsonr", "max_error", "binary_f1", "auroc"]
CLASSES = ["accuracy", "top_k_accuracy", "cross_entropy", "mean_iou", "brier", "multiclass_auroc"]
ROWS = ["multilabel_f1", "kl_divergence", "ndcg", "multilabel_auroc"]
EACH_LAYOUT = [
    "mse",
    "binary_f1",
    "accuracy",
    "cross_entropy",
    "multilabel_f1",
    "sequence_accuracy",
]


def samples(name, count=120, classes=7):
    return data.samples(metrics()[name], count, classes)


def forms(name, clean, shaped, **arguments):
    return [
        scenario(name, batch(y, p), clean, note=f"{y.shape} {p.shape}", **arguments)
        for y, p in shaped
    ]


@pytest.mark.parametrize("name", VALUES)
def test_values_that_line_up(name, engines):
    clean = samples(name)
    shapes = [
        ((120, 1), (120,)),
        ((120,), (120, 1)),
        ((8, 15), (8, 15)),
        ((8, 15), (120,)),
        ((8, 15), (8, 15, 1)),
        ((2, 3, 4, 5), (2, 1, 3, 20)),
    ]
    shaped = [(clean.label.reshape(y), clean.pred.reshape(p)) for y, p in shapes]
    hold(forms(name, clean, shaped), engines)


@pytest.mark.parametrize("name", CLASSES)
def test_columns_sequences_and_images(name, engines):
    clean = samples(name)
    y, p = clean.label, clean.pred
    image = y.reshape(2, 6, 10), np.moveaxis(p.reshape(2, 6, 10, 7), -1, 1)
    shaped = [
        (y[:, None], p),
        (y, p[:, :, None, None]),
        (y.reshape(8, 15), p.reshape(8, 15, 7)),
        (y.reshape(8, 15), p),
        (y.reshape(2, 6, 10), p.reshape(2, 6, 10, 7)),
        image,
        (image[0][:, None], image[1]),
    ]
    given = forms(name, clean, [image], axis=1) + forms(name, clean, [image], axis=-3)
    hold(forms(name, clean, shaped) + given + forms(name, clean, [(y, p.T)], axis=0), engines)


@pytest.mark.parametrize("name", ROWS)
def test_rows_with_more_dimensions(name, engines):
    clean = samples(name)
    last = [part.reshape(8, 15, 7) for part in (clean.label, clean.pred)]
    second = [np.moveaxis(part, -1, 1) for part in last]
    hold(forms(name, clean, [last], axis=-1) + forms(name, clean, [second], axis=1), engines)


def test_whole_sequences(engines):
    clean = samples("sequence_accuracy")
    y, p = clean.label, clean.pred
    shaped = [(y, p), (y, p.reshape(-1, 7)), (y, np.moveaxis(p, -1, 1)), (y, p.argmax(-1))]
    hold(forms("sequence_accuracy", clean, shaped), engines)


@pytest.mark.parametrize("name", [name for name, m in metrics().items() if m.accepts_indices])
def test_predictions_that_are_class_indices(name, engines):
    setting = settings(metrics()[name])[-1]
    clean = samples(name, 41, setting.classes)
    indices = clean.pred.argmax(-1).astype(np.float32)
    arguments = {**setting.arguments, "num_classes": setting.classes}
    hold(forms(name, clean, [(clean.label, indices)], **arguments), engines)


@pytest.mark.parametrize("name", [name for name, m in metrics().items() if m.accepts_two_columns])
def test_two_class_softmax_for_a_binary_metric(name, engines):
    clean = samples(name, 41)
    hold(
        forms(name, clean, [(clean.label, np.column_stack([1 - clean.pred, clean.pred]))]), engines
    )


@pytest.mark.parametrize("name", EACH_LAYOUT)
def test_types_of_labels_predictions_and_weights(name, engines):
    clean = samples(name, 45)
    label, weight = np.abs(np.round(clean.label)), np.arange(45) % 3
    pairs = ["i8 f4", "i4 f2", "u1 f8", "i1 f4", "f2 f2", "f8 f8", "f8 f4"]
    scenarios = []
    for pair in pairs:
        whole, real = pair.split()
        typed = batch(label.astype(whole), clean.pred.astype(real), weight.astype(whole))
        scenarios.append(scenario(name, typed, typed, note=pair))
    hold(scenarios, engines)


@pytest.mark.parametrize("name", EACH_LAYOUT)
def test_empty_batches_change_nothing(name, engines):
    clean = samples(name, 20)
    empty = replace(clean.rows(slice(0)), holder="host")
    all_padding = replace(clean, pad=20)
    no_weight = replace(clean, weight=np.zeros(20, np.float32))
    scenarios = [scenario(name, [empty, clean, empty, all_padding, no_weight], clean)]
    scenarios += [scenario(name, only, None) for only in (empty, all_padding, no_weight)]
    hold(scenarios, engines)


@pytest.mark.parametrize("name", ["mse", "accuracy", "cross_entropy", "mean_iou"])
def test_weights_and_padding_of_leading_dimensions(name, engines):
    clean = samples(name)
    weight = data.weights(8)
    label, pred = clean.label.reshape(8, 15), clean.pred.reshape(8, 15, -1)
    expected = replace(clean, weight=np.repeat(weight, 15)).rows(slice(6 * 15))
    shaped = [pred, clean.pred, np.moveaxis(pred, -1, 1)]
    hold([scenario(name, batch(label, p, weight, pad=2), expected) for p in shaped], engines)


@pytest.mark.parametrize("name", ["pearsonr", "mean_iou", "multilabel_f1"])
@pytest.mark.parametrize("context", ["pred", "label", "cpu"])
def test_context_and_sync_do_not_change_the_value(name, context, engines):
    clean = samples(name)
    places = [(0, 1), (2, 1), (1, 0), (2, 2)]
    parts = [replace(clean.rows(slice(k, None, 4)), devices=at) for k, at in enumerate(places)]
    hold([scenario(name, parts, clean, context=context, sync=s) for s in ("eager", 3)], engines)


@pytest.mark.parametrize("name", ["accuracy", "top_k_accuracy", "cross_entropy_with_logits", "mrr"])
def test_long_rows(name, engines):
    wide = [samples(name, 9, classes) for classes in (8, 31, 33, 129, 1025, 8193)]
    hold([scenario(name, clean, clean, note=str(clean.pred.shape)) for clean in wide], engines)


@pytest.mark.parametrize("name", ["mse", "pearsonr", "auroc", "accuracy", "mean_iou"])
def test_batches_large_enough_for_threads(name, fused_engines):
    clean = samples(name, 300_007, 3)
    hold([scenario(name, clean, clean)], fused_engines)


@pytest.mark.torch
@pytest.mark.parametrize("name", EACH_LAYOUT)
@pytest.mark.parametrize("backend", ["fused", "ndarray"])
def test_numpy_and_torch_arrays_equal_ndarrays(name, backend):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    import mxnet as mx

    import mxmetrics

    def strided(array):
        return np.repeat(array, 2, axis=0)[::2]

    clean = samples(name, 45)
    results = []
    holders = [mx.nd.array, np.asarray, np.asfortranarray, strided, torch.from_numpy]
    for held in [*holders, lambda array: torch.from_numpy(strided(array))]:
        metric = mxmetrics.create(name, backend=backend)
        metric.update(held(clean.label), held(clean.pred), weights=held(data.weights(45)))
        results.append(as_result(metric.get()[1]))
    assert [difference(result, results[0], tolerance=0) for result in results[1:]] == [None] * 5
