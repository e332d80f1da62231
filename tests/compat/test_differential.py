"""`mxmetrics.compat` against the installed `mx.metric`, on seeded streams of calls."""

import copy
import inspect
import pickle
import zlib

import mxnet as mx
import numpy as np
import pytest

from mxmetrics import compat

# Stock's Pearson correlation warns about a batch of one sample.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy")

TOTALS = ("sum_metric", "num_inst", "global_sum_metric", "global_num_inst")
STOCK_CLASSES = [
    name
    for name, value in vars(mx.metric).items()
    if isinstance(value, type) and issubclass(value, mx.metric.EvalMetric)
]


def scores(rng, shape, classes, axis=-1):
    odds = np.exp(2 * rng.normal(size=(*shape, classes)))
    pred = np.moveaxis(odds / odds.sum(-1, keepdims=True), -1, axis)
    return rng.integers(0, classes, shape), pred


def rows(rng, n):
    return scores(rng, (n,), 6)


def column_labels(rng, n):
    label, pred = rows(rng, n)
    return label[:, None], pred


def any_classes(rng, n):
    return scores(rng, (n,), int(rng.integers(2, 9)))


def indices(rng, n):
    return rng.integers(0, rng.integers(1, 12), (2, n))


def index_masks(rng, n):
    return rng.integers(0, 5, (2, n, 3, 4))


def images(rng, n):
    return scores(rng, (n, 3, 4), 5, axis=1)


def sequences(rng, n):
    return scores(rng, (n, 3), 7)


def flat_sequences(rng, n):
    label, pred = sequences(rng, n)
    return label, pred.reshape(-1, 7)


def padded(rng, n):
    label, pred = flat_sequences(rng, n)
    return np.where(rng.random(label.shape) < 0.5, -1, label), pred


def unnormalised(rng, n):
    label, pred = rows(rng, n)
    return label, np.where(rng.random(pred.shape) < 0.2, 0, 3 * pred)


def two(rng, n):
    return scores(rng, (n,), 2)


def two_logits(rng, n):
    return rng.integers(0, 2, n), rng.normal(size=(n, 2))


def two_of_three(rng, n):
    return rng.integers(0, 2, n), rng.normal(size=(n, 3))


def two_in_images(rng, n):
    return scores(rng, (n, 3, 4), 2, axis=1)


def vectors(rng, n):
    return rng.normal(size=(2, n))


def matrices(rng, n):
    return rng.normal(size=(2, n, 3))


def volumes(rng, n):
    return rng.normal(size=(2, n, 2, 3))


def vector_and_column(rng, n):
    label, pred = vectors(rng, n)
    return label, pred[:, None]


BINARY = (two, two_logits, two_of_three, two_in_images)
REAL = (vectors, matrices, volumes)
SETUPS = [
    ("Accuracy", {}, (rows, column_labels, any_classes, indices, index_masks, images)),
    ("Accuracy", {"axis": 2}, (sequences,)),
    ("Accuracy", {"axis": -1, "name": "tokens"}, (sequences, flat_sequences, rows)),
    ("TopKAccuracy", {"top_k": 2}, (rows, column_labels, any_classes)),
    ("TopKAccuracy", {"top_k": 6, "name": "all"}, (rows,)),
    *((name, {}, BINARY) for name in ("F1", "MCC")),
    *((name, {}, (two,)) for name in ("F1", "PCC")),
    *((name, {"average": "micro"}, BINARY) for name in ("F1", "MCC")),
    ("PCC", {}, (rows, any_classes, indices)),
    ("PCC", {"has_global_stats": False}, (indices,)),
    ("Perplexity", {"ignore_label": None}, (rows, flat_sequences, unnormalised)),
    ("Perplexity", {"ignore_label": -1}, (padded, rows)),
    ("Perplexity", {"ignore_label": 0, "axis": 1}, (flat_sequences, column_labels)),
    *((name, {}, (*REAL, vector_and_column)) for name in ("MAE", "MSE", "RMSE")),
    ("CrossEntropy", {}, (rows, column_labels, flat_sequences, unnormalised)),
    ("NegativeLogLikelihood", {"eps": 0.01}, (any_classes, unnormalised)),
    ("PearsonCorrelation", {}, REAL),
    ("PearsonCorrelation", {"average": "micro"}, REAL),
    *((name, {}, (*REAL, rows)) for name in ("Loss", "Torch", "Caffe")),
]
each_setup = pytest.mark.parametrize(
    ("name", "arguments", "forms"), SETUPS, ids=[f"{name}{given}" for name, given, _ in SETUPS]
)


def draw(rng, forms):
    """The labels and predictions of one update, with one to three outputs."""
    labels, preds = [], []
    for _ in range(rng.choice([1, 1, 2, 3])):
        label, pred = forms[rng.integers(len(forms))](rng, int(rng.choice([1, 2, 5, 17, 40])))
        is_whole = np.issubdtype(label.dtype, np.integer)
        dtype = rng.choice(["float32", "int32"]) if is_whole else "float32"
        labels.append(mx.nd.array(label, dtype=str(dtype)))
        preds.append(mx.nd.array(pred, ctx=mx.cpu(int(rng.integers(2)))))
    return labels, preds


def assert_same(ours, stock):
    # Stock adds up in float32.
    np.testing.assert_allclose(ours, stock, rtol=2e-5, atol=2e-5, equal_nan=True)


def compare(ours, stock):
    is_pooled_pearson = hasattr(stock, "_conv")
    for method in ("get", "get_global")[: 1 if is_pooled_pearson else 2]:
        (name, value), (stock_name, stock_value) = getattr(ours, method)(), getattr(stock, method)()
        assert name == stock_name
        assert_same(value, stock_value)
    if isinstance(stock, mx.metric.CompositeEvalMetric):
        return
    for total, count in (TOTALS[:2], TOTALS[2:]):
        assert getattr(ours, count) == getattr(stock, count)
        if getattr(stock, count) and not is_pooled_pearson:
            assert_same(getattr(ours, total), getattr(stock, total))


def run_stream(rng, ours, stock, forms, steps):
    for action in rng.choice(7, steps, p=[0.45, 0.1, 0.22, 0.1, 0.05, 0.04, 0.04]):
        if action == 0:
            labels, preds = draw(rng, forms)
            if len(labels) == 1 and rng.random() < 0.5:
                ours.update(labels[0], preds[0])
            else:
                ours.update(labels, preds)
            stock.update(labels, preds)
        elif action == 1:
            labels, preds = (dict(enumerate(arrays)) for arrays in draw(rng, forms))
            ours.update_dict(labels, preds)
            stock.update_dict(labels, preds)
        elif action == 2:
            compare(ours, stock)
        elif action in (3, 4):
            for metric in (ours, stock):
                metric.reset_local() if action == 3 else metric.reset()
        else:
            ours = pickle.loads(pickle.dumps(ours)) if action == 5 else copy.deepcopy(ours)
    compare(ours, stock)


@each_setup
def test_streams(name, arguments, forms, backend):
    rng = np.random.default_rng(zlib.crc32(f"{name}{arguments}{len(forms)}{backend}".encode()))
    ours, stock = (getattr(module, name)(**arguments) for module in (compat, mx.metric))
    assert ours.get_config() == stock.get_config()
    with np.errstate(all="ignore"):
        run_stream(rng, ours, stock, forms, 100 if backend == "fused" else 30)


@pytest.mark.parametrize(
    ("names", "forms"),
    [
        (["acc", "f1", "mcc", "pcc", "ce", ["nll_loss", "loss"]], (two,)),
        (["acc", "pcc"], (any_classes, indices)),
        (["mae", "rmse", "pearsonr", np.vdot], REAL),
    ],
)
def test_streams_of_composites(names, forms, backend):
    ours, stock = compat.create(names), mx.metric.create(names)
    with np.errstate(all="ignore"):
        run_stream(np.random.default_rng(len(names)), ours, stock, forms, 60)


def test_the_streams_cover_every_class():
    others = {"EvalMetric", "CompositeEvalMetric", "CustomMetric"}
    assert {name for name, _, _ in SETUPS} == set(STOCK_CLASSES) - others


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", STOCK_CLASSES)
def test_signatures(name):
    ours, stock = getattr(compat, name), getattr(mx.metric, name)
    assert issubclass(ours, stock)
    expected = parameters(stock)
    found = parameters(ours)
    assert found[: len(expected)] == expected
    assert [p[0] for p in found[len(expected) :]] == (name == "F1") * ["class_type", "threshold"]
    for method in ("update", "update_dict", "get", "get_global", "reset", "reset_local"):
        assert parameters(getattr(ours, method)) == parameters(getattr(stock, method))


@pytest.mark.parametrize("name", ["alias", "check_label_shapes", "create", "np", "register"])
def test_functions(name):
    assert parameters(getattr(compat, name)) == parameters(getattr(mx.metric, name))


@each_setup
def test_public_attributes(name, arguments, forms):
    ours, stock = (getattr(module, name)(**arguments) for module in (compat, mx.metric))
    # docs/migration.md lists PCC's matrices. F1's `metrics` has a test of its own.
    for key in {key for key in vars(stock) if key[0] != "_"} - {"k", "lcm", "gcm", "metrics"}:
        assert getattr(ours, key) == getattr(stock, key), key


def test_details_of_pooled_f1(backend):
    rng = np.random.default_rng(0)
    ours, stock = compat.F1(average="micro"), mx.metric.F1(average="micro")
    names = ["precision", "recall", "fscore", "true_positives", "false_positives"]
    names += ["true_negatives", "false_negatives", "total_examples"]
    for step in range(4):
        for name in (*names, *(f"global_{name}" for name in names)):
            assert getattr(ours.metrics, name) == pytest.approx(getattr(stock.metrics, name))
        batch = draw(rng, (two,))
        for metric in (ours, stock):
            metric.update(*batch)
            if step == 1:
                metric.reset_local()


def test_pooled_pearson_has_a_global_value_where_stock_has_0():
    label, pred = vectors(np.random.default_rng(1), 30)
    ours, stock = (module.PearsonCorrelation(average="micro") for module in (compat, mx.metric))
    for metric in (ours, stock):
        for part in (slice(10), slice(10, None)):
            metric.reset_local()
            metric.update(mx.nd.array(label[part]), mx.nd.array(pred[part]))
    assert stock.get_global()[1] == 0
    assert_same(ours.get_global()[1], np.corrcoef(label, pred)[0, 1])
