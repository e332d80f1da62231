"""`ties="average"`, against scikit-learn and against every order of the tied scores."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import mxmetrics
from metricgen.verify import data
from metricgen.verify.model import Scenario, Trial
from metricgen.verify.scenarios import pieces
from references import reference
from support.cross import batch, hold, metrics, scenario

AVERAGE = {"ties": "average"}
TIED = [name for name, m in metrics().items() if any(p.name == "ties" for p in m.params)]


def variations(metric):
    names = {param.name: param for param in metric.params}
    found = [{"top_k": k} for k in (1, 2, 4, 9)] if "top_k" in names else [{}]
    if "divide_by" in names:
        found = [{**k, "divide_by": word} for k in found for word in names["divide_by"].choices]
    return [arguments | AVERAGE for arguments in found]


def tied_samples(metric, count, classes):
    pred = np.random.default_rng(classes).choice([-np.inf, 0, 1, 2.5], (count, classes))
    pred[0] = 1
    clean = data.samples(metric, count, classes)
    return replace(clean, pred=pred.astype("f4"), weight=data.weights(count))


def test_every_metric_that_ranks_takes_it():
    in_file = {name for name, m in metrics().items() if m.span.file.endswith("ranking.yaml")}
    assert set(TIED) == in_file | {"top_k_accuracy"}


@pytest.mark.parametrize("name", TIED)
def test_it_is_the_mean_over_every_order(name, engines):
    samples = tied_samples(metrics()[name], 30, 5)
    scenarios = [scenario(name, samples, samples, **each) for each in variations(metrics()[name])]
    hold(scenarios, engines[:1])
    hold(scenarios[len(scenarios) // 2 :][:1], engines)


@pytest.mark.parametrize("name", TIED)
def test_with_ignored_labels_padding_and_saved_state(name, python_engines):
    metric = metrics()[name]
    clean = tied_samples(metric, 31, 4)
    given = clean.rows(slice(None))
    given.label[::5] = -100
    counted = (np.arange(31) % 5 > 0) & (np.arange(31) < 28)
    first, last = pieces(metric, given)
    arguments = {**variations(metric)[:2][-1], "ignore_label": -100}
    trial = Trial(metric, arguments, (first, replace(last, pad=3)), between="file")
    hold([Scenario("together", trial, clean.rows(np.flatnonzero(counted)))], python_engines)


@pytest.mark.parametrize("name", [name for name in TIED if metrics()[name].masked])
def test_with_missing_and_weighted_entries(name, python_engines):
    metric = metrics()[name]
    clean, arguments = tied_samples(metric, 20, 4), variations(metric)[:2][-1]
    # The missing entries come first, and one of them has a score that others have too.
    wide = replace(
        clean,
        label=np.insert(clean.label, [0, 0], -1, axis=1),
        pred=np.insert(clean.pred, [0, 0], [-np.inf, 1], axis=1),
    )
    weight = np.tile(np.float32([0, 0, 3, 3, 3, 3]), (20, 1))
    weighted = replace(wide, weight=weight)
    # Equal weights scale a row's sums, and cancel in a share of them.
    scale = 3 if name in ("dcg", "precision_at_k") else 1
    plain = reference(name, clean.label, clean.pred, **arguments)
    scenarios = [
        scenario(name, wide, clean, ignore_label=-1, **arguments),
        scenario(name, weighted, scale * plain, **arguments),
    ]
    hold(scenarios, python_engines)


def test_long_rows(python_engines):
    rng = np.random.default_rng(0)
    gains, scores = rng.integers(4, size=(2, 3, 1500)).astype("f4")
    rare = np.float32(np.arange(1500) < 7)[None]
    graded, constant = batch(gains, scores), batch(rare, 0 * rare)
    hit = stats.hypergeom.sf(0, 1500, 7, 500)
    # The average precision of a random order: at place p, (1 + (p - 1) * 6 / 1499) / p.
    precision = np.mean((1 + np.arange(1500) * 6 / 1499) / np.arange(1, 1501))
    first = stats.nhypergeom.pmf(np.arange(500), 1500, 1493, 1) @ (1 / np.arange(1, 501))
    cases = [
        ("ndcg", graded, sk.ndcg_score(gains, scores, k=500), 500),
        ("dcg", graded, sk.dcg_score(gains, scores, k=500), 500),
        ("hit_rate_at_k", constant, hit, 500),
        ("multilabel_mrr", constant, first, 500),
        ("map_at_k", constant, precision, 1500),
        ("top_k_accuracy", batch([0], constant.pred), 1 / 3, 500),
    ]
    hold([scenario(*case, top_k=k, **AVERAGE) for *case, k in cases], python_engines)


@pytest.mark.parametrize("backend", ["fused", "ndarray"])
def test_beside_the_other_arguments(backend):
    rng = np.random.default_rng(3)
    label, scores = rng.integers(3, size=(4, 6)), rng.integers(2, size=(4, 6, 3))
    label[0, 2:] = -2
    ranks = np.take_along_axis(stats.rankdata(-scores, axis=-1), label[..., None], -1)[..., 0]
    more = {"classes": [1, 2, 3], "ignore_label": -1, "time_major": "pred", "samplewise": True}
    metric = mxmetrics.MeanRank(backend=backend, **more, **AVERAGE)
    metric.update(label + 1, scores.swapaxes(0, 1))
    assert metric.get()[1] == pytest.approx(ranks.mean(1, where=label >= 0).mean())


def test_a_composite_a_pickle_and_a_config_keep_the_argument():
    label, scores = np.zeros(3), np.ones((3, 4))
    both = mxmetrics.create(["accuracy", "mean_rank"], **AVERAGE)
    both.update(label, scores)
    assert pickle.loads(pickle.dumps(both)).get()[1] == [1, 2.5]
    again = mxmetrics.create(**both.metrics[1].get_config())
    again.update(label, scores)
    assert again.get()[1] == 2.5


def test_a_state_is_of_one_choice():
    first, average = mxmetrics.MRR(), mxmetrics.MRR(**AVERAGE)
    assert "ties" not in first.state_dict()["arguments"]
    with pytest.raises(mxmetrics.StateError, match="ties='average', but this mrr has ties='first'"):
        first.merge(average)
    with pytest.raises(mxmetrics.StateError, match="ties='first', but this mrr has ties='average'"):
        average.merge(first)
    with pytest.raises(ValueError, match="ties must be one of 'first', 'average', not 'last'"):
        mxmetrics.MRR(ties="last")
