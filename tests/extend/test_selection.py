"""Formulas that need only a row's best entries give what ranking the whole row gives."""

import json

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import mxmetrics
from references.tools import places
from support.specs import ROWS

#: Either side of where the core changes its method, for every width of register.
LENGTHS = [1, 3, 10, 17, 50, 131, 256, 257, 1000, 5003]

#: A row's term, and the same from labels, scores, places and `k`.
TERMS = {
    "discounted": (
        "sum((rank(pred) + 1 <= k) * (label + at) / log2(rank(pred) + 2), axis=class)",
        lambda y, p, at, k: ((at < k) * (y + np.arange(y.shape[1])) / np.log2(at + 2)).sum(1),
    ),
    "own_limit": (
        "sum(where(rank(pred) < sum(label, axis=class) / 3, arange(class), 0), axis=class)",
        lambda y, p, at, k: (np.arange(y.shape[1]) * (at < y.sum(1, keepdims=True) / 3)).sum(1),
    ),
    "extreme": (
        "max(where(rank(pred) < k, -1 - label, -1.5), axis=class)",
        lambda y, p, at, k: np.where(at < k, -1 - y, -1.5).max(1),
    ),
    "two_orders": (
        "sum(where(rank(pred) < k, rank(label), 0), axis=class)",
        lambda y, p, at, k: ((at < k) * places(y)).sum(1),
    ),
}
#: Only programs run these. Their keys have NaN.
IN_PROGRAMS = {
    "nan_last": (
        "sum(sort(label, -pred * (label / label)) * (at < k) * at, axis=class)",
        lambda y, p, at, k: (
            np.take_along_axis(y, np.argsort(np.where(y, -p, np.nan), kind="stable"), 1)
            * np.arange(y.shape[1])
        )[:, :k].sum(1),
    ),
    "nan_ranks": (
        "sum(rank(where(label > 2, nan, pred)) < k and label, axis=class)",
        lambda y, p, at, k: ((at < k) & (y > 0)).sum(1) * (y.max(1) <= 2),
    ),
}


def _metric(terms):
    return {
        "doc": "A metric.",
        "inputs": ROWS,
        "params": {"k": {"type": "int", "default": 1}},
        "let": {"at": "arange(class)"},
        "state": {name: f"sum({term})" for name, (term, _) in terms.items()},
        "value": {f"of_{name}": name for name in terms},
    }


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    metrics = {"in_kernel": _metric(TERMS), "in_program": _metric(TERMS | IN_PROGRAMS)}
    folder = tmp_path_factory.mktemp("selection")
    (folder / "own.yaml").write_text(json.dumps({"version": 1, "metrics": metrics}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MXMETRICS_CACHE", str(folder / "cache"))
        return mxmetrics.load(folder / "own.yaml")


def _queries(length):
    """Labels, and scores in every order that could be slow or go wrong."""
    rng, at = np.random.default_rng(length), np.arange(length)
    rows = [at, -at, 0 * at, np.minimum(at, length - at), rng.random(length) + (at % 16 == 3)]
    rows += [rng.integers(n, size=length) for n in (2, 5, length)]
    rows.append(rng.choice([-np.inf, -np.inf, -0.0, 0.0, np.inf], length))
    pred = np.array(rows + list(rng.random((28 if length < 300 else 2, length))), np.float32)
    return rng.integers(rng.integers(1, 5, (len(pred), 1)), size=pred.shape), pred


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["in_kernel", "in_program"])
def test_selecting_gives_what_ranking_gives(own, name, dtype):
    terms = TERMS | (IN_PROGRAMS if name == "in_program" else {})
    for length in LENGTHS:
        label, pred = _queries(length)
        weights = np.arange(len(pred)) % 11
        for k in (0, 1, 10, 70, length):
            metric = mxmetrics.create(name, k=k)
            metric.update(label.astype(dtype), pred.astype(dtype), weights)
            expected = [term(label, pred, places(pred), k) @ weights for _, term in terms.values()]
            assert [*metric.get()[1].values()] == pytest.approx(expected, rel=1e-12), (length, k)


@pytest.mark.parametrize("length", LENGTHS[1:])
def test_ties_at_the_cutoff_are_averaged(length):
    label, pred = _queries(length)
    pred = pred.clip(-1e9, 1e9)
    for k in (1, 10, length - 1):
        metric = mxmetrics.create("ndcg", top_k=k, ties="average")
        metric.update(label, pred)
        assert metric.get()[1] == pytest.approx(ndcg_score(label, pred, k=k), rel=1e-12)


@pytest.mark.parametrize("length", [30, 1000])
def test_members_that_share_a_selection_keep_their_own_values(length):
    label, pred = _queries(length)
    label = label.clip(max=1).astype(np.float32)
    members = [mxmetrics.create("r_precision")]
    members += [mxmetrics.create("precision_at_k", top_k=k) for k in (5, 20, 1)]
    together = mxmetrics.create(members)
    together.update(label, pred)
    relevant = label.sum(1, keepdims=True, dtype=float)
    expected = [(label * (places(pred) < k) / np.maximum(k, 1)) for k in (relevant, 5, 20, 1)]
    assert together.get()[1] == pytest.approx([each.sum(1, float).mean() for each in expected])
