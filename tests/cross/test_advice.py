"""A default that can mislead warns and names the argument to give. Ordinary data does not."""

import re
import warnings

import mxnet as mx
import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import mxmetrics
from metricgen.frontend import SpecError
from metricgen.verify.model import Trial
from support import r
from support.cross import batch, metrics
from support.specs import compile_metric

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(4000) < 0.3).astype(float)
MARGIN = RNG.normal(2 * TRUTH - 1)
RARE = (RNG.random(40_000) < 0.002).astype(float)
CLASSES = RNG.integers(0, 3, 600)
LOGITS = RNG.normal(2 * np.eye(3)[CLASSES])
COLUMNS = RNG.normal([0, 100, 10_000], size=(50, 3))


def advice(engines, name, *batches, **arguments):
    """What all engines agree on, in Python's words."""
    said = []
    for engine in engines:
        [outcome] = engine.play([Trial(metrics()[name], arguments, batches)])
        assert outcome.result is not None and not outcome.warnings, (engine.name, outcome)
        said.append(
            [re.sub(r"row \d+", "a row", t.replace("=TRUE", "=True")) for t in outcome.advice]
        )
    assert all(each == said[0] for each in said), said
    return said[0]


@pytest.mark.parametrize("name", ["auroc", "average_precision"])
@pytest.mark.parametrize("shift", [-25, 25])
def test_saturated_scores_ask_for_exact(engines, name, shift):
    saturated = batch(TRUTH, expit(MARGIN + shift))
    [text] = advice(engines, name, saturated)
    assert text.startswith(f"{name}: so many") and text.endswith("pass exact=True")
    assert advice(engines, name, saturated, exact=True) == []


@pytest.mark.parametrize("name", ["multiclass_auroc", "multilabel_average_precision"])
def test_so_do_those_of_each_class(engines, name):
    label = CLASSES if name == "multiclass_auroc" else np.eye(3)[CLASSES]
    [text] = advice(engines, name, batch(label, expit(LOGITS - 25)))
    assert "exact=True" in text
    assert advice(engines, name, batch(label, softmax(LOGITS, axis=1))) == []


@pytest.mark.parametrize("name", ["auroc", "average_precision", "roc_curve"])
def test_ordinary_confident_and_rare_events_do_not_warn(engines, name):
    rare = batch(RARE, expit(RNG.normal(2 * RARE) - 8))
    for samples in (batch(TRUTH, expit(MARGIN)), batch(TRUTH, expit(5 * MARGIN)), rare):
        assert advice(engines, name, samples) == []


@pytest.mark.parametrize("shift", range(10, 22))
def test_an_area_that_is_far_off_always_warns(shift):
    metric, pred = mxmetrics.AUROC(), expit(MARGIN - shift)
    metric.update(TRUTH, pred)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        error = abs(metric.get()[1] - roc_auc_score(TRUTH, pred))
    assert said or error <= 0.05


@pytest.mark.parametrize("exact", [False, True])
def test_an_absent_class_names_average(engines, exact):
    samples = batch(CLASSES % 2, softmax(LOGITS, axis=1))
    [text] = advice(engines, "multiclass_auroc", samples, exact=exact)
    assert 'pass average="weighted"' in text
    assert advice(engines, "multiclass_auroc", samples, exact=exact, average="weighted") == []
    assert advice(engines, "multiclass_auroc_ovo", samples, exact=exact) == []


@pytest.mark.parametrize(
    "name", ["r2", "explained_variance", "pearsonr", "concordance", "spearmanr", "kendall_tau"]
)
def test_pooled_columns_name_multioutput(engines, name):
    pred = COLUMNS + RNG.normal(size=COLUMNS.shape)
    [text] = advice(engines, name, batch(COLUMNS, pred))
    assert 'pass multioutput="uniform_average"' in text
    assert advice(engines, name, batch(COLUMNS, pred), multioutput="pooled") == []
    assert advice(engines, name, batch(COLUMNS[:, :1], pred[:, :1])) == []


def test_errors_may_be_pooled(engines):
    assert advice(engines, "rmse", batch(COLUMNS, COLUMNS + 1)) == []


@pytest.mark.parametrize("name", ["binary_f1", "logloss", "auroc"])
def test_ignoring_one_of_two_classes_names_classes(engines, name):
    signs, pred = 2 * TRUTH - 1, expit(MARGIN)
    [text] = advice(engines, name, batch(signs, pred), ignore_label=-1)
    assert "ignore_label=-1 has left one class only" in text and "as classes" in text
    assert advice(engines, name, batch(signs, pred), batch([0], [0.3]), ignore_label=-1) == []
    assert advice(engines, name, batch([1, 1], [0.3, 0.6]), ignore_label=-1) == []


def test_the_update_after_a_bad_batch_warns_once(engines):
    bad, good = (batch([1], [pred], holder="host") for pred in (3, 0.5))
    [text] = advice(engines, "logloss", bad, good, bad, good)
    assert "update 1 was left out" in text and "pass from_logits=True" in text


def test_that_warning_leaves_an_operators_error_with_its_array():
    label, metric = mx.nd.zeros(2), mxmetrics.MAE()
    broken = mx.nd.random.normal(scale=-1, shape=2)
    metric.update(label, broken)
    with pytest.warns(mxmetrics.MisleadingWarning, match="update 1 .* inputs failed"):
        for _ in range(40):  # More than may queue, so the first has been looked at by the end.
            metric.update(label, label)
    with pytest.raises(mx.MXNetError):
        broken.asnumpy()
    with pytest.raises(mxmetrics.BadBatchError):
        metric.get()


def test_python_warns_once_however_many_epochs():
    metric = mxmetrics.AUROC()
    with pytest.warns(mxmetrics.MisleadingWarning) as said:
        for _ in range(3):
            metric.reset()
            metric.update([0, 1], [1e-12, 2e-12])
            assert metric.get() == ("auroc", 0.5)
    assert len(said) == 1 and said[0].filename == __file__


def test_r_warns_once_however_many_epochs():
    code = """
    metric <- mxmetrics::mx.metric.auroc()
    for (epoch in 1:3) withCallingHandlers(
      metric$get(metric$update(c(0, 1), c(1e-12, 2e-12), metric$init())),
      mxmetrics_misleading = function(w) { cat(epoch, ""); invokeRestart("muffleWarning") }
    )"""
    assert r.rscript(code).split() == ["1"]


def test_a_users_area_warns_but_other_uses_of_the_bins_do_not(tmp_path):
    def cautions(value, **keys):
        spec = {"inputs": {}, "state": {}, "use": ["binary_histogram"], "value": value}
        return [each.message for each in compile_metric(tmp_path, **spec, **keys).cautions]

    [text] = cautions("2 * roc_area(positives, negatives) - 1")
    assert text.endswith("pass more bins")
    assert cautions("max(share(positives))") == []
    # The warning cannot be worked out for it, which is no mistake of this spec's.
    assert cautions("roc_area(positives, positives)") == []


@pytest.mark.parametrize(
    ("warning", "message"),
    [
        ({"when": "unread > 0", "say": "x"}, "reads `unread`, which is not kept"),
        ({"when": "s > 0"}, "`say` is missing"),
        ({"when": "pred > 0", "say": "x"}, "`pred`"),
        ({"when": "s > 0", "say": "x", "about": "nothing"}, "`nothing` is not a `let`"),
    ],
)
def test_a_mistaken_warning_is_refused(tmp_path, warning, message):
    with pytest.raises(SpecError, match=message):
        state = {"s": "sum(pred)", "unread": "count()"}
        compile_metric(tmp_path, state=state, value="s", warn={"it": warning})
