"""Rows of labels with missing or weighted entries, against the same data without those entries."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import mxmetrics
from metricgen.ir import Layout
from metricgen.verify import data
from metricgen.verify.engines import as_result
from metricgen.verify.model import Batch, Scenario, Trial
from references import reference
from support.cross import batch, hold, metrics, scenario
from support.interpreter import evaluate
from support.specs import ROWS, compile_metric

FORMS = [
    form
    for metric in metrics().values()
    for form in metric.forms
    if form.layout is Layout.ROWS and not form.hidden
]
BY_CLASS = [form for form in FORMS if form.fixes_classes]
BY_ROW = [form for form in FORMS if not form.fixes_classes]
NAN, INF = np.nan, np.inf


def title(form):
    return form.title


def referred(form, name, label, pred, weight, **arguments):
    """The references take probabilities."""
    arguments = form.selection | arguments
    if arguments.pop("from_logits", False):
        is_softmax = form.label.kind == "probabilities"
        pred = pred.astype(float)
        pred = special.softmax(pred, axis=1) if is_softmax else special.expit(pred)
    return reference(name, label, pred, weight, **arguments)


def in_parts(form, given, expected, note, **arguments):
    """In two batches, the last of them padded, with the state passing through a file."""
    padded = given.rows(np.r_[9 : len(given), 0, 1])
    parts = given.rows(slice(9)), replace(padded, pad=2)
    arguments |= form.selection
    trial = Trial(metrics()[form.name], arguments, parts, between="file")
    return Scenario(f"{note} {arguments}", trial, as_result(expected))


def holed(given, missing):
    """Nothing reads a missing entry, so it may hold anything."""
    junk = np.resize(np.float32([NAN, 7, -INF]), missing.shape)
    label = np.where(missing, np.float32(-1), given.label)
    return replace(given, label=label, pred=np.where(missing, junk, given.pred))


def by_column(form, given, weight, average):
    name = form.name.replace("multilabel", "binary").replace("binary_a", "a", "auroc" in form.name)
    name = name.replace("binary_average", "average")
    more = {"bins": 1024} if any(param.name == "bins" for param in form.params) else {}
    columns = [slice(None)] if average == "micro" else range(weight.shape[1])
    arrays = given.label, given.pred, weight
    each = [referred(form, name, *(x[:, c].ravel() for x in arrays), **more) for c in columns]
    if average is None:
        return {key: np.array([one[key] for one in each]) for key in each[0]}
    return np.average(
        each, weights=(weight * given.label).sum(0) if average == "weighted" else None
    )


@pytest.mark.parametrize("form", BY_CLASS, ids=title)
def test_each_class_is_a_binary_task_on_its_own_entries(form, python_engines):
    seed = BY_CLASS.index(form)
    rng, clean = np.random.default_rng(seed), data.samples(form, 70, 3, seed)
    missing = rng.random(clean.label.shape) < 0.3
    given, rows = holed(clean, missing), data.weights(70, seed)
    entries = rng.uniform(0.1, 3, missing.shape).astype("f4")
    ways = [
        ("ignored", replace(given, weight=rows), rows[:, None], {"ignore_label": -1}),
        ("weighted", replace(given, weight=entries * ~missing), entries, {}),
        (
            "both",
            replace(given, weight=np.where(missing, NAN, entries)),
            entries,
            {"ignore_label": -1},
        ),
    ]
    scenarios = []
    for k, (note, fed, weight, arguments) in enumerate(ways):
        average = None
        if any(param.name == "average" for param in form.params):
            average = arguments["average"] = ("macro", "micro", "weighted")[(seed + k) % 3]
        expected = by_column(form, clean, weight * ~missing, average)
        scenarios.append(in_parts(form, fed, expected, note, **arguments))
    hold(scenarios, python_engines)


@pytest.mark.parametrize("form", BY_ROW, ids=title)
def test_a_row_scores_as_its_other_entries_do(form, python_engines):
    rng, short = np.random.default_rng(0), data.samples(form, 30, 4, seed=1)
    if form.pred.kind == "scores":
        short = replace(short, pred=np.round(short.pred / 2))
    missing = rng.permuted(np.tile(np.arange(7) < 3, (30, 1)), axis=1)
    missing = np.insert(missing, 12, True, axis=0)
    wide = Batch(*np.zeros((2, *missing.shape), "f4"))
    wide.label[~missing], wide.pred[~missing] = short.label.ravel(), short.pred.ravel()
    given, rows = holed(wide, missing), data.weights(30)

    def case(note, weight, row_weight, top_k, **more):
        arguments = {param.name: top_k for param in form.params if param.name == "top_k"}
        expected = referred(form, form.name, short.label, short.pred, row_weight, **arguments)
        return in_parts(form, replace(given, weight=weight), expected, note, **arguments, **more)

    scenarios = [
        case("ignored", np.insert(rows, 12, 1), rows, 2, ignore_label=-1),
        case("masked", (~missing).astype("f4"), None, 6),
    ]
    hold(scenarios, python_engines)


def test_an_entrys_weight_is_copies_in_sums_but_not_in_ranks_or_a_softmax(engines):
    label, pred, weight = [[1, 0, 2], [3, 1, 5]], [[2, 1, 1], [0, 4, 9]], [[2, 1, 3], [1, 5, 0]]
    copies = [np.repeat(np.ravel(x), np.ravel(weight)).reshape(2, 6) for x in (label, pred)]
    cases = [
        scenario(name, batch(label, pred, weight), reference(name, *copies))
        for name in ("cosine_similarity", "mean_pairwise_distance")
    ]
    gains = batch([[1, 2, 4]], [[3, 2, 1]], [[5, 0, 0.5]])
    soft = batch([[0.5, 0.5, 0]], [[0, 0, 9]], [[3, 1, 0]])
    cases += [
        scenario("dcg", gains, 5 + 0.5 * 4 / np.log2(3)),
        scenario("soft_cross_entropy_with_logits", soft, 2 * np.log(2)),
    ]
    hold(cases, engines)


def test_without_ties_their_average_changes_no_weighted_result():
    rng = np.random.default_rng(0)
    label, pred, weight = (
        rng.integers(2, size=(40, 6)),
        rng.random((40, 6)),
        rng.integers(4, size=(40, 6)),
    )

    def value(name, weights, **arguments):
        metric = mxmetrics.create(name, **arguments)
        metric.update(label, pred, weights=weights)
        return metric.get()[1]

    for name in (form.name for form in BY_ROW if form.flags == ("ties=average",)):
        assert value(name, weight, ties="average") == pytest.approx(value(name, weight)), name
    for name in ("hit_rate_at_k", "multilabel_mrr", "map_at_k", "r_precision"):
        assert value(name, weight) == value(name, weight > 0), name


def test_worked_cases(engines):
    last = batch([[-1, 0, 1]], [[5, 1, -INF]])
    labels, chances = [[1, -1, 1], [0, -1, 1], [1, -1, 0]], [[0.9, 0.9, 0.2], [0.1] * 3, [0.8] * 3]
    unlabelled = batch(labels, chances)
    # Two samples of two classes at two steps, with the classes on axis 1.
    steps = batch([[[1, 0], [1, 1]]] * 2, [[[0.9, 0.9], [0.9, 0.1]]] * 2, [[[1, 3], [1, 0]]] * 2)
    zeros = batch([[0, 1], [0, 0]], [[2, 1], [2, 1]])
    hold(
        [
            scenario("multilabel_mrr", last, 0.5, note="-inf has a rank", ignore_label=-1),
            scenario("multilabel_mrr", batch([[NAN, 1]], [[2, 1]]), 1, ignore_label=NAN),
            scenario("multilabel_mrr", zeros, 0.5, note="0 is no marker", ignore_label=0),
            scenario("multilabel_accuracy", unlabelled, 0.5, ignore_label=-1),
            scenario("multilabel_auroc", unlabelled, 0.5, ignore_label=-1),
            scenario("multilabel_auroc", unlabelled, 0.5, ignore_label=-1, exact=True),
            scenario("multilabel_accuracy", steps, [0.25, 1], axis=1, average="none"),
            scenario("multilabel_f1", unlabelled, 1 / 3, ignore_label=-1),
            scenario("multilabel_accuracy", unlabelled, 0.5, ignore_label=-1, samplewise=True),
        ],
        engines,
    )


def test_with_three_dimensions_named_columns_and_a_composite():
    rng = np.random.default_rng(0)
    label, pred = rng.integers(-1, 2, (5, 4, 3)), rng.random((5, 4, 3))
    weight = rng.integers(0, 3, label.shape)
    shared = {"ignore_label": -1, "axis": -1, "classes": ["a", "b", "c"]}
    both = mxmetrics.create(["multilabel_recall", "multilabel_precision"], **shared)
    both.update(label, pred, weights=weight, pad=1)
    counted = (weight * (label >= 0))[:4].reshape(-1, 3)
    given = Batch(label[:4].reshape(-1, 3), pred[:4].reshape(-1, 3))
    for name, value in both.get_name_value():
        assert value == pytest.approx(by_column(metrics()[name], given, counted, "macro"))


def test_what_is_there_is_still_checked(engines):
    def refused(refusal, *arrays):
        good = batch([[1, -1]], [[0.9, 0.9]])
        return scenario("exact_match", [good, batch(*arrays)], 1, refusal=refusal, ignore_label=-1)

    nan = batch([[1, -1]], [[NAN, 0.9]])
    hold(
        [
            refused("label 2 ", [[-1, 2]], [[0.1, 0.1]]),
            refused("prediction 3 ", [[-1, 1]], [[0.1, 3]]),
            refused("weight -2 ", [[0, 1]], [[0.1, 0.1]], [[1, -2]]),
            refused("shape of the labels", [[0, 1]], [[0.1, 0.1]], [[1, 1, 1]]),
            scenario("exact_match", nan, None, warns=True, ignore_label=-1),
        ],
        engines,
    )


def test_one_query_may_be_two_vectors(engines):
    queries = [form for form in BY_ROW if form.accepts_vectors and not form.flags]
    assert {"ndcg", "map_at_k", "multilabel_mrr"} < {form.name for form in queries}
    label, pred = [0, 1, 0, 1], [4, 3, 2, 1]
    cases = [
        scenario(form.name, batch(label, pred), reference(form.name, [label], [pred]))
        for form in queries
    ]
    unclear = batch([0, 1], [0.2, 0.4])
    cases += [
        scenario("multilabel_mrr", batch(label, pred, [0, 1, 1, 1]), 1),
        scenario("multilabel_mrr", [batch(label, pred, [3]), batch([1], [0])], 0.625),
        scenario("exact_match", unclear, None, refusal="one sample or one class"),
        scenario("multilabel_accuracy", unclear, 0.5, axis=0),
    ]
    hold(cases, engines)


@pytest.mark.parametrize("backend", ["fused", "ndarray"])
@pytest.mark.parametrize("exact", [False, True])
def test_batches_with_and_without_entry_weights_share_a_state(backend, exact):
    form = metrics()["multilabel_auroc"].form({"exact": exact})
    given, rng = data.samples(form, 600, 3), np.random.default_rng(0)
    weight = rng.integers(0, 4, given.label.shape).astype("f4")
    weight[:10], weight[10:20] = 1, weight[10:20, :1]
    parts = [slice(10), slice(10, 20), slice(20, 30), slice(30, None)]
    first, second = (mxmetrics.MultilabelAUROC(exact=exact, backend=backend) for _ in "12")
    for k, (part, own) in enumerate(zip(parts, [None, weight[10:20, 0], ..., ...], strict=True)):
        metric = first if k < 3 else second
        metric.update(
            given.label[part], given.pred[part], weights=weight[part] if own is ... else own
        )
    first.reset_local()
    first.merge(pickle.loads(pickle.dumps(second)))
    second.load_state_dict(first.state_dict())
    assert second.get_global()[1] == pytest.approx(by_column(form, given, weight, "macro"))


def test_a_users_formula_skips_entries_wherever_they_move(tmp_path):
    state = {"s": "sum(mean(abs(label[1:] - label[:-1]), axis=class) + max(pred, axis=class))"}
    metric = compile_metric(tmp_path, inputs=ROWS, state=state)
    assert evaluate(metric, [[1, 4, -1, 9, 10]], [[0, 1, 50, 3, 2]], ignore_label=-1) == 2 + 3


@pytest.mark.parametrize(
    ("kept", "value", "takes"),
    [
        ("pred - label", "sum(sum(s, axis=sample))", True),
        ("pred - label", "mean(s)", False),
        ("pred - label", "quantile(s, 0.5, axis=sample)", False),
        ("sum(pred - label, axis=class)", "sum(s)", False),
    ],
)
def test_kept_entries_have_weights_only_where_they_are_added_up(tmp_path, kept, value, takes):
    metric = compile_metric(tmp_path, inputs=ROWS, state={"s": f"keep({kept})"}, value=value)
    assert metric.takes_entry_weights == takes
