"""The argument `classes`."""

import pickle

import mxnet as mx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from mxnet import nd
from sklearn import metrics as sk

import mxmetrics
from mxmetrics import BadBatchError, StateError, create
from support.catalogued import Samples, taking

PETS = ["dog", "_cat", "$^$ eel"]
_rng = np.random.default_rng(0)
LABEL, SCORES = _rng.integers(3, size=40), _rng.dirichlet(np.ones(3), 40)
TEXT, CALLED = np.array(PETS)[LABEL], np.array(PETS)[SCORES.argmax(1)]
F1 = sk.f1_score(TEXT, CALLED, labels=PETS, average=None)


def value_of(name, label, pred, weights=None, pad=0, **arguments):
    metric = create(name, **arguments)
    metric.update(label, pred, weights, pad)
    return metric.get()[1]


@pytest.mark.filterwarnings("ignore::mxmetrics.MisleadingWarning")
@taking("classes")
def test_every_metric_scores_the_classes_as_their_positions(form):
    given = Samples(form, 48)
    names_columns = form.label.kind == "binary" and "class" in form.label.axes
    is_binary = form.label.kind == "binary" and not names_columns
    count = 2 if is_binary else given.sizes.get("class", int(given.pred.max()) + 9)
    numbers = (0.1 - 7 * np.random.default_rng(1).permutation(count)).tolist()
    kept = (np.arange(48) < 45) & (np.arange(48) != 5)
    texts = [f"class {k}" for k in numbers]
    for backend, classes, ignored in [("fused", numbers, 99), ("ndarray", texts, "none")]:
        values = np.array([*classes, ignored], "f4" if classes is numbers else object)
        if names_columns:
            values, ignored = np.array([0, 1, 99], "f4"), 99
        label = values[given.label.astype(int)]
        label[5] = ignored
        is_index = form.pred.kind == "class_index"
        pred = values[given.pred.astype(int)] if is_index else given.pred
        metric = given.create(classes=classes, ignore_label=ignored, backend=backend)
        metric.update(label, pred, given.weight, pad=3)
        given.check(pickle.loads(pickle.dumps(metric)), kept)


HOLDERS = {
    "list": np.ndarray.tolist,
    "unicode": np.asarray,
    "bytes": lambda a: a.astype("S"),
    "object": lambda a: a.astype(object),
    "series": lambda a: pd.Series(a, index=range(len(a), 0, -1)),
    "category": lambda a: pd.Series(a, dtype="category"),
    "string": lambda a: pd.Series(a, dtype="string"),
    "frame": pd.DataFrame,
    "positions": lambda a: nd.array([PETS.index(x) for x in a]),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_text_comes_in_any_container(hold):
    for pred in (nd.array(SCORES), hold(CALLED)):
        assert value_of("f1", hold(TEXT), pred, classes=PETS, average="none") == pytest.approx(F1)


def test_an_array_of_digits_stays_text():
    assert value_of("acc", ["2", "1"], [[1, 0], [1, 0]], classes=np.array(["2", "1"])) == 0.5


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_list_of_digits_may_start_with_a_missing_one(missing):
    label, scores = [missing, "1", "0"], [[1, 0], [1, 0], [0, 1]]
    assert value_of("acc", label, scores, classes=["1", "0"], ignore_label=np.nan) == 1


def test_text_is_no_logit():
    with pytest.raises(TypeError, match="predictions must be real numbers"):
        value_of("logloss", ["a", "b"], ["a", "b"], classes=["a", "b"], from_logits=True)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_missing_text_is_nan(missing):
    label, scores = pd.Series([missing, "b", "a"]), [[1, 0]] * 3
    assert value_of("acc", label, scores, classes=["a", "b"], ignore_label=np.nan) == 0.5
    with pytest.raises(BadBatchError, match="label nan in row 0"):
        value_of("acc", label, scores, classes=["a", "b"])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_numbers_are_compared_in_the_labels_type(backend, dtype):
    classes = [0.3, -1e-7, 1001.1]
    label, called = (np.array(classes, dtype)[x] for x in (LABEL, SCORES.argmax(1)))
    found = value_of("f1", label, called, classes=classes, average="none", backend=backend)
    assert found == pytest.approx(F1)


def test_a_type_that_confuses_two_classes_is_refused():
    with pytest.raises(ValueError, match="type of label cannot tell 2048 from 2049"):
        value_of("acc", np.float16([2048]), [[0, 1]], classes=[2048, 2049])


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [([-1, 1], "f4"), ([1, 2], "f4"), ([2, 1], "i4"), ([1, 0], "i8"), (["well", "ill"], "U4")],
)
def test_a_binary_metric_takes_classes_as_predictions(classes, dtype):
    label, called = (np.array(classes, dtype)[x] for x in (LABEL % 2, SCORES.argmax(1) % 2))
    expected = sk.f1_score(label, called, pos_label=classes[1])
    assert value_of("binary_f1", label, called, classes=classes) == pytest.approx(expected)


def test_predictions_that_could_be_classes_or_probabilities_are_refused():
    assert value_of("binary_accuracy", [2, 1], [1, 0.25], classes=[1, 2]) == 1
    assert value_of("binary_accuracy", [1, 1], np.array([1, 1]), classes=[1, 2]) == 1
    with pytest.raises(BadBatchError, match=r"could be probabilities, or the classes \[1, 2\]"):
        value_of("binary_accuracy", [1, 1], [1.0, 1.0], classes=[1, 2])


def test_text_that_is_no_class_is_refused_unless_it_is_left_out():
    label, scores = ["a", "c", "b", "d"], [[1, 0]] * 4
    with pytest.raises(ValueError, match=r"'c' in row 1, .* classes \['a', 'b'\]"):
        value_of("acc", label, scores, classes=["a", "b"])
    with pytest.raises(ValueError, match="'d' in row 3"):
        value_of("acc", label, scores, [1, 0, 1, 1], classes=["a", "b"])
    assert value_of("acc", label, scores, [3, 0, 1, 1], 1, classes=["a", "b"]) == 0.75


@pytest.mark.parametrize("label", [["a"], np.array(["a"]), pd.Series(["a"])])
def test_text_needs_classes(label):
    with pytest.raises(TypeError, match=r"pass their values as classes="):
        value_of("acc", label, [[1, 0]])
    with pytest.raises(TypeError, match="classes has numbers"):
        value_of("acc", label, [[1, 0]], classes=[1, 2])


@pytest.mark.parametrize("classes", [PETS, [30, 10, 20]])
def test_an_ignored_class_takes_no_part_in_a_macro_average(backend, classes):
    label, called = (np.array(classes)[x] for x in (LABEL, SCORES.argmax(1)))
    kept = LABEL != 1
    expected = sk.f1_score(label[kept], called[kept], labels=classes[::2], average="macro")
    arguments = {"classes": classes, "ignore_label": classes[1], "backend": backend}
    assert value_of("f1", label, called, average="macro", **arguments) == pytest.approx(expected)


def test_they_name_the_columns_of_rows_with_missing_entries(backend):
    arguments = {"classes": ["x", "y"], "ignore_label": -1, "backend": backend}
    metric = create("multilabel_accuracy", average="none", **arguments)
    metric.update([[1, -1], [0, 1]], [[0.9, 0.1], [0.8, 0.7]])
    assert dict(metric.get_name_value()) == {f"{metric.name}[x]": 0.5, f"{metric.name}[y]": 1}


def test_members_read_the_same_labels_each_in_its_own_way():
    shared = create(["acc", "cross_entropy"], classes=[5, 6, 7])
    both = create({"up": shared.metrics[0], "down": create("acc", classes=[7, 6, 5])})
    both.update(nd.array(LABEL + 5), nd.array(SCORES))
    assert both.get()[1] == [np.mean(x == SCORES.argmax(1)) for x in (LABEL, 2 - LABEL)]
    both = create({"up": create("acc", classes=PETS), "down": create("acc", classes=PETS[::-1])})
    both.update(TEXT, SCORES)
    assert both.get()[1] == [np.mean(x == SCORES.argmax(1)) for x in (LABEL, 2 - LABEL)]


def test_results_and_plots_carry_the_classes():
    metric = create(
        ["f1", "confusion_matrix", "multiclass_roc_curve"], classes=PETS, average="none"
    )
    metric.update(TEXT, SCORES)
    pairs = dict(metric.get_name_value())
    assert [pairs[f"f1[{pet}]"] for pet in PETS] == pytest.approx(F1)
    assert pairs["confusion_matrix[dog,_cat]"] == np.sum((TEXT == "dog") & (CALLED == "_cat"))
    assert "multiclass_roc_curve.fpr[dog,0]" in pairs
    figure = Figure()
    heatmap, curve = (
        m.plot(ax) for m, ax in zip(metric.metrics[1:], figure.subplots(2), strict=True)
    )
    for texts in (heatmap.get_xticklabels(), heatmap.get_yticklabels(), curve.get_legend().texts):
        assert [text.get_text().split(" (AUROC ")[0] for text in texts] == PETS
    figure.draw_without_rendering()  # which fails if "$^$" is taken for a formula


def test_text_names_the_classes_of_a_module():
    network = mx.sym.SoftmaxOutput(mx.sym.var("data"), name="softmax")
    module, batches = mx.mod.Module(network), mx.io.NDArrayIter(SCORES, LABEL, batch_size=16)
    module.bind(batches.provide_data, batches.provide_label, for_training=False)
    module.init_params()
    metric = create("f1", classes=PETS, average="none")
    names, values = zip(*module.score(mxmetrics.skip_padding(batches, metric), metric), strict=True)
    assert (names[0], values) == ("f1[dog]", pytest.approx(tuple(F1)))


@pytest.mark.parametrize(("classes", "ignored"), [(PETS, "none"), ([0.1, 5, -2], 9)])
def test_saved_state_records_them(tmp_path, classes, ignored):
    first = create("f1", classes=classes, ignore_label=ignored, average="none")
    second, third = create(first.get_config()), create(first.get_config())
    label = np.array(classes)[LABEL]
    first.update(label[:9], SCORES[:9])
    second.update(label[9:], SCORES[9:])
    first.save(tmp_path / "state")
    third.load(tmp_path / "state")
    third.merge(second)
    assert third.get()[1] == pytest.approx(F1)
    plain = create("f1", ignore_label=9, average="none")
    assert "classes" not in plain.state_dict()["arguments"] | plain.get_config()
    with pytest.raises(StateError, match="saved with classes=None"):
        first.merge(plain)
    for changed in ({"classes": classes[::-1]}, {"ignore_label": None}):
        with pytest.raises(StateError, match=f"saved with {[*changed][0]}="):
            create(first.get_config(), **changed).load(tmp_path / "state")
    with pytest.raises(StateError, match=r"saved with classes=\["):
        create("f1", average="none", ignore_label=None).load_state_dict(
            create("f1", classes=classes, average="none").state_dict()
        )


def test_a_users_program_takes_them(shaped, backend):
    metric = shaped.TokenEdits(classes=["x", "y"], ignore_label="", backend=backend)
    metric.update(np.array([["y", "x", ""]]), np.array([[[0, 1], [0, 1]]]))
    assert metric.get()[1] == 1
