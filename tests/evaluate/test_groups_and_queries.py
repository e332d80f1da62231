"""What `score` and `evaluate` give, against the metric of each subset and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import mxmetrics
from mxmetrics import evaluate, score
from references import REFERENCES
from support.catalogued import Samples
from support.cross import metrics

pytestmark = pytest.mark.filterwarnings("ignore::mxmetrics.MisleadingWarning")

ANIMALS = ["dog", "cat", "owl", "dog", "cat", "dog"]
GUESSES = ["dog", "dog", "owl", "dog", "cat", "cat"]


def test_a_group_has_the_value_of_its_subset_for_every_metric():
    group = np.random.default_rng(0).integers(0, 2, 60)
    for name in metrics().keys() & REFERENCES.keys():
        for form in metrics()[name].forms[:2]:
            if "from_logits" in form.selection:
                continue
            data = Samples(form, 60)
            given = {"weights": data.weight, **data.further}
            table = evaluate(data.create(), data.label, data.pred, by=group, **given)
            for shown, rows in (("(all)", group < 2), ("0", group == 0), ("1", group == 1)):
                metric = data.create()
                subset = {key: x[rows] for key, x in given.items() if x is not None}
                label = None if data.label is None else data.label[rows]
                metric.update(label, data.pred[rows], **subset)
                names, values = zip(*metric.get_name_value(), strict=True)
                own = table["group"] == shown
                assert tuple(table["metric"][own]) == names
                np.testing.assert_array_equal(table["value"][own], values, form.title)
                assert set(table["samples"][own]) == {metric.num_inst}


@pytest.mark.parametrize(
    "convert",
    [list, np.array, pd.Series, pd.Categorical, lambda x: pd.Series(x, dtype="string").to_frame()],
)
def test_classes_come_from_text(convert):
    table = evaluate("recall", convert(ANIMALS), convert(GUESSES), average="none")
    assert list(table["metric"]) == ["recall[cat]", "recall[dog]", "recall[owl]"]
    assert list(table["value"]) == list(reference.recall_score(ANIMALS, GUESSES, average=None))


def test_classes_come_from_numbers_categories_and_names():
    label, pred = [10, 30, 30, -5, 10], [10, 30, 10, 7, 10]
    expected = reference.f1_score(label, pred, average="macro")
    assert score("f1", label, pred, average="macro") == pytest.approx(expected)
    assert score(mxmetrics.F1(average="macro"), label, pred) == pytest.approx(expected)
    assert score("auroc", [-1, 1, -1, 1], [-20, 3e-9, 1e-9, 2e-9]) == 1
    assert score("auroc", pd.Categorical(["b", "a", "a"], ["b", "a"]), [0.1, 0.5, 0.7]) == 1
    scores = pd.DataFrame({"owl": [0.1, 0.1], "dog": [0.7, 0.3], "cat": [0.2, 0.6]})
    assert score("cross_entropy", ["dog", "cat"], scores) == pytest.approx(-np.log(0.42) / 2)
    assert score("accuracy", ["a", "-", "b"], ["a", "a", "a"], ignore_label="-") == 0.5
    found = score(["accuracy", "auroc"], ["no", "yes", "yes"], [0.2, 0.4, 0.9])
    assert found == {"accuracy": 2 / 3, "auroc": 1}
    with pytest.raises(ValueError, match="labels look one-hot"):
        score("accuracy", [[1, 0], [0, 1], [0, 1]], [[0.9, 0.1], [0.2, 0.8], [0.6, 0.4]])


def test_numbers_that_name_columns_are_the_classes():
    for names in ([2, 1, 0], [2.0, 1.0, 0.0], ["2", "1", "0"]):
        assert score("accuracy", [0, 1, 2], pd.DataFrame(np.eye(3)[::-1], columns=names)) == 1
    assert score("accuracy", [1, 2], pd.DataFrame(np.eye(3)[:2], columns=[1, 2, 3])) == 1
    assert score("accuracy", [0, 1, 2], pd.DataFrame(np.eye(3), columns=[1, 2, 3])) == 1
    assert score("auroc", [False, True], pd.DataFrame({True: [0.2, 0.7], False: [0.8, 0.3]})) == 1


def test_text_that_spells_numbers_is_in_their_order():
    digits = [str(i) for i in range(12)]
    assert score("accuracy", digits, list(range(12))) == 1
    assert score("accuracy", digits[1:], list(range(1, 12))) == 1
    assert score("auroc", ["9", "10"], [0.2, 0.7]) == 1
    assert score("accuracy", digits, pd.DataFrame(np.eye(12))) == 1
    assert score("accuracy", digits, np.eye(12), classes=digits) == 1
    with pytest.raises(ValueError, match="do not ascend"):
        score("accuracy", digits, np.eye(12))


def test_names_of_columns_are_read_or_refused():
    first = pd.DataFrame({"no": [0.9, 0.2]})
    found = score(["auroc", "accuracy", "logloss"], ["no", "yes"], first)
    assert list(found.values()) == pytest.approx([1, 1, -np.log(0.72) / 2])
    assert score("binary_hinge", ["no", "yes"], pd.DataFrame({"no": [2, -2]})) == 0
    assert score("auroc", ["0", "1"], pd.DataFrame([0.2, 0.9])) == 1
    misspelled = pd.DataFrame(np.eye(3), columns=["cat", "dog", "ants"])
    with pytest.raises(ValueError, match="only in part"):
        score("accuracy", ["cat", "dog", "ant"], misspelled)


def test_too_many_classes_are_refused_with_a_way_on():
    label = pd.Categorical(["no", "yes"], ["no", "yes", "maybe"])
    for metric, pred in (("auroc", [0.2, 0.9]), ("accuracy", [0.2, 0.9]), ("accuracy", np.eye(2))):
        with pytest.raises(ValueError, match=r"needs 2 classes.*drop unused categories"):
            score(metric, label, pred)
        assert score(metric, label, pred, classes=["no", "yes"]) == 1


@pytest.mark.parametrize("name", ["by", "sample_weight", "pos_label"])
def test_an_unknown_argument_has_the_usual_message(name):
    with pytest.raises(TypeError) as usual:
        mxmetrics.create("f1", **{name: 1})
    with pytest.raises(TypeError) as found:
        score("f1", [0, 1], [0, 1], **{name: 1})
    assert str(found.value) == str(usual.value)


def test_several_columns_make_groups_in_the_order_of_their_values():
    by = pd.DataFrame({"site": ["b", "a", "b", "a", "b"], "year": [10, 9, 9, 9, 10]})
    metric = mxmetrics.MAE()
    table = evaluate(metric, [0] * 5, [1, 2, 4, 8, 5], by=by)
    frame = pd.DataFrame(table)
    assert list(frame) == ["metric", "group", "value", "low", "high", "samples"]
    assert list(frame.group) == ["(all)", "a, 9", "b, 9", "b, 10"]
    assert list(frame.value) == [4, 5, 4, 3] and metric.num_inst == 0
    assert repr(table).splitlines()[::4] == [
        "metric  group   value  samples",
        "mae     b, 10  3.0000        2",
    ]
    hashes = np.array([2**63 + 1, 2**63, 5], np.uint64)
    assert list(evaluate("mae", [0] * 3, [1, 2, 3], by=hashes)["value"]) == [2, 3, 2, 1]


def test_missing_values_are_refused_by_row_or_dropped():
    label, pred = pd.Series([1, None, 3, 4], dtype="Int64"), [1, 2, np.nan, 6]
    with pytest.raises(ValueError, match="label is missing in row 1, and values are in 1 more"):
        score("mae", label, pred)
    assert score("mae", label, pred, missing="drop") == 1
    assert score("mae", label, pred, weights=[1, 0, 0, 3]) == 1.5
    assert score("accuracy", ["a", None, "b"], ["a", "a", "a"], missing="drop") == 0.5
    with pytest.raises(ValueError, match="by is missing in row 2"):
        evaluate("mae", [1, 2, 3], [1, 2, 3], by=["a", "b", None])
    with pytest.raises(ValueError, match="prediction 7 in row 3 is not a probability"):
        score("logloss", [0, 1, 0, 1], [np.nan, 0.5, 0.5, 7], missing="drop")


def test_queries_have_any_length_and_order():
    rng = np.random.default_rng(0)
    query = rng.permutation(np.repeat(np.arange(40), rng.integers(2, 30, 40)))
    gain, pred, weight = rng.integers(0, 4, query.size), rng.random(query.size), 1 + query % 3
    rows = [query == each for each in range(40)]
    each = np.array([reference.ndcg_score([gain[own]], [pred[own]], k=10) for own in rows])
    table = evaluate("ndcg", gain, pred, query=query, by=query % 2)
    assert table["value"] == pytest.approx([each.mean(), each[::2].mean(), each[1::2].mean()])
    assert list(table["samples"]) == [40, 20, 20]
    expected = np.average(each, weights=1 + np.arange(40) % 3)
    assert score("ndcg", gain, pred, query=query, weights=weight) == pytest.approx(expected)
    # Padded to the longest list, these would take 80 GB.
    query = np.r_[np.zeros(100_000), 1 + np.arange(100_000)]
    assert score("hit_rate_at_k", query % 2, query, query=query) == 50_000 / 100_001


@pytest.mark.parametrize(
    ("metric", "arguments", "message"),
    [
        ("mae", {"by": [1, 2]}, "by needs one value for each of the 4 rows, not 2"),
        ("mae", {"intervals": 95}, "between 0 and 1, such as 0.95, not 95"),
        ("mae", {"intervals": 0.9, "replicates": 1e9}, "replicates must be at most"),
        ("mae", {"missing": "omit"}, "'refuse' or 'drop'"),
        ("mae", {"baseline": [1, 2]}, "baseline: mae: labels of shape"),
        ("mae", {"query": [1, 1, 2, 2]}, "takes no query"),
        ("mae", {"backend": "ndarray"}, "need compiled kernels"),
        ("ndcg", {"intervals": 0.9}, "for flat lists, pass query"),
        ("ndcg", {"query": [1, 2, 2, 1], "weights": [1, 2, 2, 3]}, "between the rows 0 and 3"),
        ("roc_curve", {"intervals": 0.9}, "pass exact=False"),
        ("mase", {}, "scale is missing"),
        (lambda label, pred: 0, {}, "metrics that come from a spec"),
    ],
)
def test_refusals(metric, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(metric, [0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], **arguments)


def test_the_plot_has_each_group_and_its_interval():
    from matplotlib.figure import Figure

    table = evaluate("mae", [0] * 6, [1, 2, 3, 7, 8, 9], by=[*"aaa$$$"], intervals=0.9)
    ax = table.plot(Figure().subplots())
    assert [text.get_text() for text in ax.get_yticklabels()] == ["(all)", "$", "a"]
    assert list(ax.lines[0].get_xdata()) == [5, 8, 2]
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    np.testing.assert_array_equal(ends, np.c_[table["low"], table["high"]])
