"""A user's metrics get `from_logits` and `ties`, or lack them where they could be wrong."""

import json

import numpy as np
import pytest
from scipy import special

import mxmetrics
from references.ranking import in_every_order
from references.tools import picked, places
from support.specs import CLASSES, ROWS, compile_metric

CHANCES = {"label": "class_index[sample]", "pred": "probabilities[sample, class]"}
BINARY = {"label": "binary[sample]", "pred": "probabilities[sample]"}
STEPS = {"label": "class_index[sample, step]", "pred": "probabilities[sample, step, class]"}

#: The inputs, a sample's term, and the same from labels and each entry's place.
RANKED = {
    "persistence": (
        ROWS,
        "sum(label * 0.8 ** rank(pred) - (rank(pred) == 1), axis=class)",
        lambda y, at: (y * 0.8**at - (at == 1)).sum(1),
    ),
    "displacement": (
        ROWS,
        "sum(abs(rank(pred) - label), axis=class)",
        lambda y, at: np.abs(at - y).sum(1),
    ),
    "first_place": (ROWS, "sqrt(rank(pred)[0])", lambda y, at: np.sqrt(at[:, 0])),
    "soft_rank": (
        CHANCES,
        "exp(-rank(pred, label)) * label",
        lambda y, at: np.exp(-picked(at, y)) * y,
    ),
}
OTHERS = {
    "token_hits": (STEPS, "sum((rank(pred, label) < 2) + pick(pred, label), axis=step)"),
    "surest_miss": (CHANCES, "-log(1 - pick(pred, label))"),
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    metrics = {
        name: {"doc": "A metric.", "inputs": inputs, "state": {"s": f"sum({term})"}, "value": "s"}
        for name, (inputs, term, *_) in (RANKED | OTHERS).items()
    }
    folder = tmp_path_factory.mktemp("derived")
    (folder / "own.yaml").write_text(json.dumps({"version": 1, "metrics": metrics}))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MXMETRICS_CACHE", str(folder / "cache"))
        return mxmetrics.load(folder / "own.yaml")


@pytest.fixture(params=["fused", "ndarray"])
def score(own, request):
    def run(name, label, pred, **arguments):
        metric = mxmetrics.create(name, backend=request.param, **arguments)
        metric.update(np.array(label, float), np.array(pred, float))
        return metric.get()[1]

    return run


@pytest.mark.parametrize("name", RANKED)
def test_ties_are_averaged(name, score):
    inputs, _, term = RANKED[name]
    rng = np.random.default_rng(0)
    pred = rng.integers(3, size=(20, 5)) / 2
    label = rng.integers(5, size=pred.shape if inputs is ROWS else 20)
    labels, scores, shares = in_every_order(label, pred, None)
    expected = term(labels, places(scores)) @ shares
    assert score(name, label, pred, ties="average") == pytest.approx(expected)


def test_logits_ties_and_ignored_steps_together(score):
    logits = np.array([[[0, 0, 0], [np.nan] * 3], [[900, -800, -800], [900, -900, -800]]])
    chances = special.softmax(logits, axis=-1)[[0, 1, 1], [0, 0, 1], [2, 1, 2]]
    arguments = {"from_logits": True, "ties": "average", "ignore_label": -1, "axis": -1}
    value = score("token_hits", [[2, -1], [1, 2]], logits, **arguments)
    assert value == pytest.approx(2 / 3 + 1 / 2 + 1 + chances.sum())


def test_the_complement_of_a_softmax_keeps_its_digits(score):
    value = score("surest_miss", [0], [[100, 0, 0]], from_logits=True)
    assert value == pytest.approx(100 - np.log(2))


def arguments(folder, inputs, term, **keys):
    metric = compile_metric(folder, inputs=inputs, state={"s": term}, **keys)
    return [param.name for param in metric.params if param.derived]


@pytest.mark.parametrize(
    ("inputs", "term"),
    [
        (ROWS, "sum(max(label / (rank(pred) + 1), axis=class))"),
        (ROWS, "sum(square(sum(label * rank(pred), axis=class)))"),
        (ROWS, "sum(rank(pred)[0] * rank(pred)[1])"),
        (ROWS, "sum(sum(sort(label, pred) * rank(pred), axis=class))"),
        (ROWS, "sum(sum(pred * rank(label), axis=class))"),
        (CLASSES, "sum(rank(pred, label) + argmax(pred))"),
        (CLASSES, "max(rank(pred, label))"),
    ],
)
def test_what_is_not_linear_in_single_ranks_lacks_ties(tmp_path, inputs, term):
    assert arguments(tmp_path, inputs, term) == []


def test_a_spec_keeps_its_own_names(tmp_path):
    term = "sum(rank(pred, label))"
    assert arguments(tmp_path, CHANCES, term) == ["from_logits", "ties"]
    assert arguments(tmp_path, CHANCES, term, let={"ties": "1"}) == ["from_logits"]
    flag = {"from_logits": {"type": "bool", "default": False}}
    assert arguments(tmp_path, CHANCES, term, params=flag) == ["ties"]


def test_no_softmax_is_guessed_along_another_axis(tmp_path):
    inputs = {"label": "class_index[sample]", "pred": "probabilities[sample, word]"}
    assert arguments(tmp_path, inputs, "sum(pred[label])") == []
    assert arguments(tmp_path, BINARY, "sum(pred)") == ["from_logits"]
