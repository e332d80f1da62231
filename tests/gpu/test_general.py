"""The general kernel with teams of every size and many blocks, against NumPy."""

import numpy as np
import pytest

from support import gpus

pytestmark = pytest.mark.filterwarnings("error:.*CUDA kernel")

#: Samples and their width: for one thread, part of a warp, several warps and a block.
SHAPES = [(17_000, 3), (70, 29), (5, 300), (2, 1500)]
SHAPES += [(300_000, 10), (2000, 4096)] if gpus.IS_LARGE else []


def drawn(count, width):
    """Relevance, and scores with ties."""
    rng = np.random.default_rng([count, width])
    label = np.float32(rng.random((count, width)) < 0.3)
    return label, np.float32(rng.integers(width, size=(count, width)))


@pytest.mark.parametrize("top_k", [3, 40], ids=["selected", "sorted"])
@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
def test_the_best_places(any_gpu, shape, top_k):
    label, pred = drawn(*shape)
    shown = np.take_along_axis(label, np.argsort(-pred, kind="stable"), 1)[:, :top_k].astype(float)
    total = (shown * shown.cumsum(1) / np.arange(1, shown.shape[1] + 1)).sum(1)
    expected = np.mean(total / np.maximum(label.sum(1), 1))
    got = any_gpu.score("map_at_k", label, pred, top_k=top_k, divide_by="relevant")
    assert got == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_sort_of_each_row(any_gpu, shape):
    rng = np.random.default_rng(0)
    label, pred = (rng.normal(size=size).astype("f4") for size in (shape[0], shape))
    members, count = np.sort(pred.astype(float)), shape[1]
    spread = members @ (2 * np.arange(count) - count + 1) / count**2
    expected = np.mean(np.abs(members - label[:, None]).mean(1) - spread)
    assert any_gpu.score("crps", label, pred) == pytest.approx(expected, 1e-9)


@pytest.mark.parametrize("columns", [3, 300])
def test_the_moments_of_each_column_far_from_zero(any_gpu, columns):
    rng = np.random.default_rng(columns)
    label = 1e8 + rng.normal(size=(18_000 // columns, columns))
    pred = label + rng.normal(size=label.shape)
    pred[:, 0] = 0.1
    with np.errstate(invalid="ignore"):
        expected = [np.corrcoef(x, y)[0, 1] for x, y in zip(label.T, pred.T, strict=True)]
    got = any_gpu.score("pearsonr", label, pred, multioutput="raw_values")
    np.testing.assert_allclose(got, [np.nan, *expected[1:]], 1e-6)


def test_images_with_their_classes_first(any_gpu):
    rng = np.random.default_rng(0)
    pred = rng.random((3, 4, 70, 90), np.float32)
    label = np.where(rng.random((3, 70, 90)) < 0.1, 255, rng.integers(4, size=(3, 70, 90)))
    hits = ((label == pred.argmax(1)).sum((1, 2)) / (label != 255).sum((1, 2)))[:2]
    arguments = {"axis": 1, "samplewise": True, "ignore_label": 255}
    got = any_gpu.score("accuracy", label.astype("u1"), pred, [1, 3, 5], pad=1, **arguments)
    assert got == pytest.approx(hits @ [0.25, 0.75], 1e-12)


def test_the_first_of_several_faults_is_named(any_gpu):
    label = np.ones(20_000, "f4")
    label[[19_999, 7001, 7002]] = 4, 3, 5
    with pytest.raises(ValueError, match="label 3 in row 7001 is not among the classes"):
        any_gpu.score("accuracy", label, np.ones((20_000, 2), "f4"), classes=[1, 2])


@pytest.mark.parametrize("length", [5, 150])
def test_edit_distances(any_gpu, length):
    # Two words are replaced and one is dropped, all far apart.
    label = np.tile(np.arange(length, dtype="f4"), (9, 1))
    pred = np.delete(label, 2, axis=1)
    pred[:, [0, -1]] = length
    assert any_gpu.score("word_error_rate", label, pred) == pytest.approx(3 / length)
