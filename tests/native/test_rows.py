"""The loops over rows, at the sizes and on the data at which they change their way."""

import numpy as np
import pytest
from scipy import special

import mxmetrics
from references import reference

# Around a register, the most classes that lie across, and a block.
WIDTHS = [2, 3, 15, 17, 32, 33, 47, 64, 100, 5000]


def score(name, label, pred, weight=None, **arguments):
    metric = mxmetrics.create(name, **arguments)
    metric.update(label, pred, weight)
    return metric.get()[1]


def draw(name, rng, shape):
    pred = rng.integers(0, 64, shape) / 64  # With ties.
    if name in ("accuracy", "confusion_matrix", "brier", "hinge", "cross_entropy_with_logits"):
        return rng.integers(shape[-1], size=shape[:-1]), pred
    return (rng.random(shape) < 0.3).astype(float), pred


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("accuracy", {}),
        ("hinge", {}),
        ("brier", {}),
        ("cross_entropy_with_logits", {}),
        ("cosine_similarity", {}),
        ("exact_match", {"threshold": 0.9}),
        ("multilabel_f1", {"average": "micro"}),
        ("multilabel_auroc", {"bins": 256, "average": "micro"}),
    ],
)
def test_type_and_order_of_axes_change_no_bit(name, arguments, weighted):
    rng = np.random.default_rng(0)
    for width in WIDTHS:
        label, pred = draw(name, rng, (3, 7 if width > 100 else 61, width))
        weight = rng.integers(0, 3, pred.shape[:2]) / 3 if weighted else None
        found = score(name, label, pred, weight, axis=-1, **arguments)
        kept = np.ones(pred.shape[:2], bool) if weight is None else weight > 0
        given = label[kept], pred[kept], weight[kept] if weighted else None
        assert found == pytest.approx(reference(name, *given, **arguments), rel=1e-7), width
        for dtype in (np.float32, np.float16):
            arrays = [x.astype(dtype) if x.ndim == 3 else x for x in (label, pred)]
            assert score(name, *arrays, weight, axis=-1, **arguments) == found, width
            turned = [x.swapaxes(1, 2).copy() if x.ndim == 3 else x for x in arrays]
            assert score(name, *turned, weight, axis=1, **arguments) == found, width


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_first_best_class_is_found_wherever_it_lies(dtype):
    rng = np.random.default_rng(0)
    for width in [*range(33, 70), 127, 129, 300]:
        alone, tied = np.eye(width), rng.random((99, width)) < 3 / width
        pred = np.concatenate([alone, tied, np.where(tied, -9, -np.inf)]).astype(dtype)
        best = pred.argmax(1)
        found = score("confusion_matrix", best, pred)
        np.testing.assert_array_equal(found, np.diag(np.bincount(best)), str(width))


@pytest.mark.parametrize("width", [33, 40, 47, 100])
def test_each_label_counts_once_and_rows_that_are_left_out_never(width):
    label, pred = draw("multilabel_recall", np.random.default_rng(0), (300, width))
    pred = pred.astype(np.float32)
    for kept in (slice(None), slice(1, None)):
        expected = (label * (pred > 0.5))[kept].sum(0) / label[kept].sum(0)
        given = label.astype(np.float32), pred.copy()
        for array in given:
            array[: kept.start or 0] = -1
        found = score("multilabel_recall", *given, average="none", ignore_label=-1)
        np.testing.assert_allclose(found, expected, rtol=1e-15)


def test_checks_that_add_entries_up_miss_no_infinity_and_see_none_in_an_overflow():
    huge = np.full((2, 70), 3e38, np.float32)
    assert score("cosine_similarity", huge, huge) == pytest.approx(1)
    for at in range(huge.size):
        label = np.ones_like(huge)
        label.flat[at] = np.inf if at % 2 else -np.inf
        with pytest.raises(mxmetrics.BadBatchError, match=f"row {at // 70}"):
            score("cosine_similarity", label, huge)


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 1e-50, 1 - 1e-12])
def test_a_threshold_between_two_floats_parts_them(threshold):
    near = np.float32(threshold)
    pred = np.tile([np.nextafter(near, np.float32(0)), near, np.nextafter(near, np.float32(1))], 64)
    expected = np.mean(pred.astype(float) > threshold)
    label = np.ones_like(pred)
    assert score("binary_recall", label, pred, threshold=threshold) == expected
    for width in (3, 48):
        rows = label.reshape(-1, width), pred.reshape(-1, width)
        assert score("multilabel_recall", *rows, threshold=threshold, average="micro") == expected


@pytest.mark.parametrize("threshold", [0, 0.1, 0.3, 0.5, 0.7, 1])
def test_so_does_its_logit(threshold):
    cutoff = special.logit(threshold)
    near = np.float32(np.clip(cutoff, -3e38, 3e38))
    pred = np.tile([np.nextafter(near, -np.float32(np.inf)), near, abs(near) + 1], (4, 16))
    arguments = {"threshold": threshold, "from_logits": True, "average": "micro"}
    found = score("multilabel_recall", np.ones(pred.shape, "f4"), pred.astype("f4"), **arguments)
    assert found == np.mean(pred.astype(float) > cutoff)


@pytest.mark.parametrize("width", [*WIDTHS, 1_000_000])
def test_float32_exponentials_keep_the_bound_on_hard_rows(width):
    rng = np.random.default_rng(width)
    noise = rng.standard_normal((8, width))
    sure = noise[0] - np.log(width) - 17
    rows = [noise[1], 30 * noise[2], 1e4 * noise[3], noise[4] + 2000, noise[5] - 1e4, noise[6] * 0]
    rows += [np.where(noise[7] > 0, -np.inf, noise[0]), sure, sure + 1999.3, sure - 777.7]
    pred = np.array(rows, np.float32)
    pred[6:, 0] = 0.3, 0.3, 1999.6, -777.4  # The last three have a loss near 0.
    wide = pred.astype(float)
    expected = np.logaddexp(0, special.logsumexp(wide[:, 1:] - wide[:, :1], axis=1))
    alone = [score("cross_entropy_with_logits", [0], row[None]) for row in pred]
    np.testing.assert_allclose(alone, expected, rtol=6e-7, atol=1e-15)
    together = score("cross_entropy_with_logits", np.zeros(len(pred)), pred)
    assert together == pytest.approx(np.mean(alone), rel=1e-14)
