"""Batches that reach each loop and reduction of the CUDA runtime, with values by NumPy."""

import numpy as np

#: Rows for one thread, part of a warp, a warp, several warps and a block; and many blocks.
ROW_SHAPES = [(700, 10), (67, 129), (21, 500), (9, 1999), (5, 8195), (2, 80_000)]


def classes(count, width, dtype=np.float32):
    """Probabilities with many ties, and labels of which some are right."""
    rng = np.random.default_rng([count, width])
    pred = (rng.integers(1, 250, (count, width)) / 256).astype(dtype)
    best = pred.argmax(axis=1)
    last_best = width - 1 - pred[:, ::-1].argmax(axis=1)
    label = np.choose(np.arange(count) % 3, [best, last_best, rng.integers(width, size=count)])
    return label.astype(np.float32), pred


def class_values(label, pred):
    """Of accuracy, top_k_accuracy and cross_entropy."""
    order = np.argsort(-pred.astype(np.float64), axis=1, kind="stable")
    picked = pred[np.arange(len(label)), label.astype(int)].astype(np.float64)
    hits = order[:, :5] == label[:, None]
    return [hits[:, 0].mean(), hits.any(axis=1).mean(), -np.log(picked + 1e-12).mean()]


def check_rows(gpu, count, width, dtype=np.float32):
    label, pred = classes(count, width, dtype)
    got = gpu.score(["accuracy", "top_k_accuracy", "cross_entropy"], label, pred)
    np.testing.assert_allclose(got, class_values(label, pred), rtol=1e-6)


def check_bins(gpu, count, width):
    label, pred = classes(count, width)
    expected = np.zeros((width, width))
    np.add.at(expected, (label.astype(int), pred.argmax(axis=1)), 1)
    np.testing.assert_array_equal(gpu.score("confusion_matrix", label, pred), expected)


def check_two_sweeps(gpu, count, width):
    label, logits = classes(count, width)
    logits = logits * np.arange(1, count + 1, dtype=np.float32)[:, None]
    wide = logits.astype(np.float64)
    losses = np.log(np.exp(wide).sum(axis=1)) - wide[np.arange(count), label.astype(int)]
    got = gpu.score("cross_entropy_with_logits", label, logits)
    np.testing.assert_allclose(got, losses.mean(), rtol=1e-6)


def _discounted(gains, scores, top_k):
    best = np.argsort(-scores.astype(np.float64), axis=1, kind="stable")[:, :top_k]
    return np.take_along_axis(gains, best, axis=1) @ (1 / np.log2(np.arange(best.shape[1]) + 2))


def lists(width):
    """Grades, and a row of scores in each order that could trouble a selection."""
    rng, rising = np.random.default_rng(width), np.arange(width)
    # The best scores fall to half of the groups, so more may pass the bar than have room.
    striped = np.where(rising % 256 < 127, rising, -1)
    scores = [rng.normal(size=width), rising, -rising, 0 * rising, rng.integers(3, size=width)]
    scores += [np.where(rising % 2, -np.inf, np.inf), striped]
    return rng.integers(5, size=(len(scores), width)).astype("f4"), np.array(scores, "f4")


def check_places(gpu, width, top_k):
    grades, scores = lists(width)
    expected = _discounted(grades, scores, top_k) / _discounted(grades, grades, top_k)
    got = gpu.score("ndcg", grades, scores, top_k=top_k)
    np.testing.assert_allclose(got, expected.mean(), rtol=1e-12)


def check_values(gpu, count, offset=0, scale=1):
    """Far from zero, and from `offset` elements into the arrays' memory."""
    rng = np.random.default_rng(count)
    label = (1e4 + rng.normal(size=count + offset)).astype(np.float32)
    pred = (label + rng.normal(size=count + offset)).astype(np.float32)
    label, pred = label * np.float32(scale), pred * np.float32(scale)
    metric = gpu.create(["mse", "max_error", "pearsonr"])
    metric.update(gpu.array(label)[offset:], gpu.array(pred)[offset:])
    label, pred = label[offset:].astype(np.float64), pred[offset:].astype(np.float64)
    expected = [np.mean((label - pred) ** 2), np.abs(label - pred).max()]
    np.testing.assert_allclose(metric.get()[1], [*expected, np.corrcoef(label, pred)[0, 1]], 1e-6)
