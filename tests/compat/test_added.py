"""The classes of MXNet 2.0, against its definitions written in NumPy."""

import mxnet as mx
import numpy as np
import pytest

from mxmetrics import compat


def fbeta(truth, calls, beta, average):
    """Of two boolean arrays with a column for each class."""
    hits, actual, called = (x.sum(0) for x in (truth & calls, truth, calls))
    if average == "micro":
        hits, actual, called = hits.sum(), actual.sum(), called.sum()
    precision, recall = hits / np.maximum(called, 1), hits / np.maximum(actual, 1)
    each = (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-12)
    return each.mean() if average == "macro" else each


def check_stream(metric, draw, expected, seed=0):
    """Both windows hold `expected` of their samples throughout a series of updates and resets."""
    rng = np.random.default_rng(seed)
    windows = {"get": [], "get_global": []}
    for step in range(8):
        outputs = [draw(rng, n) for n in rng.integers(1, 20, rng.integers(1, 3))]
        outputs = [[array.astype("float32") for array in pair] for pair in outputs]
        make = (mx.nd.array, mx.np.array)[step % 2]
        metric.update(*([make(array) for array in part] for part in zip(*outputs, strict=True)))
        for method, seen in windows.items():
            seen += outputs
            label, pred = (np.concatenate(part).astype(float) for part in zip(*seen, strict=True))
            np.testing.assert_allclose(getattr(metric, method)()[1], expected(label, pred), 1e-9)
        if step in (2, 5):
            metric.reset_local() if step == 2 else metric.reset()
            windows = {"get": [], "get_global": windows["get_global"] if step == 2 else []}


@pytest.mark.parametrize("columns", [(), (1,), (2,)])
@pytest.mark.parametrize(("threshold", "beta"), [(0.5, 1), (-0.25, 2)])
def test_binary_fbeta(columns, threshold, beta, backend):
    check_stream(
        compat.Fbeta(beta=beta, threshold=threshold),
        lambda rng, n: (rng.integers(0, 2, n), rng.normal(size=(n, *columns))),
        lambda label, pred: fbeta(
            label == 1, pred.reshape(len(label), -1)[:, -1] > threshold, beta, "micro"
        ),
    )


@pytest.mark.parametrize("average", ["micro", "macro", None])
@pytest.mark.parametrize("steps", [(), (5,)])
def test_multiclass_fbeta(average, steps, backend):
    def expected(label, pred):
        each = np.arange(5)
        calls = pred.argmax(-1).reshape(-1, 1) == each
        return fbeta(label.reshape(-1, 1) == each, calls, 0.5, average)

    check_stream(
        compat.Fbeta(class_type="multiclass", beta=0.5, average=average),
        # The last class never occurs, and still counts in the macro average.
        lambda rng, n: (
            rng.integers(0, 4, (n, *steps)),
            rng.random((n, *steps, 5)) * [1, 1, 1, 1, 0],
        ),
        expected,
    )


@pytest.mark.parametrize("average", ["micro", "macro", None])
@pytest.mark.parametrize("threshold", [0.0, np.array([-0.5, 0, 0.25])])
def test_multilabel_f1(average, threshold, backend):
    check_stream(
        compat.F1(class_type="multilabel", threshold=threshold, average=average),
        lambda rng, n: (rng.integers(0, 2, (n, 2, 3)), rng.normal(size=(n, 2, 3))),
        lambda label, pred: fbeta(
            label.reshape(-1, 3) == 1, pred.reshape(-1, 3) > threshold, 1, average
        ),
    )


def test_a_threshold_alone_makes_f1_pool_its_samples():
    check_stream(
        compat.F1(threshold=0.25),
        lambda rng, n: (rng.integers(0, 2, n), rng.random(n)),
        lambda label, pred: fbeta(label == 1, pred > 0.25, 1, "micro"),
    )


@pytest.mark.parametrize("threshold", [0.5, -1.0, mx.nd.array([0.25, 0.75])])
def test_binary_accuracy(threshold, backend):
    cut = threshold if isinstance(threshold, float) else threshold.asnumpy()
    check_stream(
        compat.BinaryAccuracy(threshold=threshold),
        lambda rng, n: (rng.integers(0, 2, (n, 2)), rng.normal(size=(n, 2))),
        lambda label, pred: np.mean((pred > cut) == label),
    )


@pytest.mark.parametrize(("p", "shape"), [(2, ()), (2, (4,)), (4, (2, 3)), (1, (4,))])
def test_mean_pairwise_distance(p, shape, backend):
    check_stream(
        compat.MeanPairwiseDistance(p=p),
        lambda rng, n: rng.normal(size=(2, n, *shape)),
        lambda label, pred: np.linalg.norm((label - pred).reshape(len(label), -1), p, 1).mean(),
    )


@pytest.mark.parametrize(("eps", "shape"), [(1e-8, (4,)), (2.0, (2, 3))])
def test_mean_cosine_similarity(eps, shape, backend):
    def expected(label, pred):
        lengths = np.linalg.norm(label, axis=-1) * np.linalg.norm(pred, axis=-1)
        return np.mean((label * pred).sum(-1) / np.maximum(lengths, eps))

    metric = compat.MeanCosineSimilarity(eps=eps)
    check_stream(metric, lambda rng, n: rng.normal(size=(2, n, *shape)), expected)


def test_a_vector_is_one_sample_of_cosine_similarity(backend):
    metric = compat.MeanCosineSimilarity()
    metric.update([mx.nd.array([3, 4])], [mx.nd.array([4, 3])])
    assert (metric.get(), metric.num_inst) == (("cos_sim", pytest.approx(24 / 25)), 1)


@pytest.mark.parametrize(
    ("name", "reported", "arguments"),
    [
        ("Fbeta", "fbeta", {"class_type": "multilabel", "beta": 2, "average": None}),
        ("F1", "f1", {"class_type": "multiclass", "average": "micro"}),
        ("BinaryAccuracy", "binary_accuracy", {"threshold": 0.1}),
        ("MeanPairwiseDistance", "mpd", {"p": 4}),
        ("MeanCosineSimilarity", "cos_sim", {"eps": 0.1}),
    ],
)
def test_configs_keep_the_arguments(name, reported, arguments):
    config = compat.create(name, **arguments).get_config()
    assert config.items() >= {"metric": name, "name": reported, **arguments}.items()
    assert compat.create(config).get_config() == config


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(ValueError, match="class_type must be one of 'binary', 'multiclass'"):
        compat.F1(class_type="multi")
    with pytest.raises(ValueError, match="threshold must be a number, or a vector"):
        compat.BinaryAccuracy(threshold=np.eye(2))
    with pytest.raises(ValueError, match="threshold has 3 values"):
        compat.BinaryAccuracy(threshold=np.ones(3)).update(mx.nd.ones((3, 2)), mx.nd.ones((3, 2)))
