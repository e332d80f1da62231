"""`mxmetrics.sklearn.scorer` against scikit-learn's own scorers."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import mxmetrics
from mxmetrics.sklearn import scorer

X, THREE = datasets.make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)
TEXT, TWO = np.array(["dog", "cat", "eel"])[THREE], np.where(THREE == 1, 7, -1)
TAGS = np.stack([THREE == 0, X[:, 0] + X[:, 1] > 0], axis=1).astype(int)
LOGISTIC, TREE = LogisticRegression(), DecisionTreeClassifier(max_depth=2, random_state=0)


@pytest.mark.parametrize(
    ("name", "arguments", "theirs", "model", "y"),
    [
        ("mae", {}, "neg_mean_absolute_error", Ridge(), X[:, 0] ** 2),
        ("f1", {"average": "macro"}, "f1_macro", LOGISTIC, TEXT),
        ("accuracy", {}, "accuracy", LinearSVC(), TWO),
        ("top_k_accuracy", {"top_k": 2}, "top_k_accuracy", LinearSVC(), TEXT),
        ("cross_entropy", {}, "neg_log_loss", LOGISTIC, TEXT),
        ("cross_entropy_with_logits", {}, "neg_log_loss", LOGISTIC, TWO),
        ("logloss", {"from_logits": True}, "neg_log_loss", LOGISTIC, TWO),
        ("auroc", {}, "roc_auc", LOGISTIC, TWO),
        ("auroc", {}, "roc_auc", LinearSVC(), TWO),
        ("multilabel_auroc", {}, "roc_auc", TREE, TAGS),
    ],
)
def test_folds_score_as_with_its_own_scorers(name, arguments, theirs, model, y):
    found = cross_val_score(
        model, X, y, scoring=scorer(name, **arguments), cv=3, error_score="raise"
    )
    np.testing.assert_allclose(found, cross_val_score(model, X, y, scoring=theirs, cv=3), 1e-7)


def test_a_search_on_two_processes_with_weights():
    scoring = {"ours": mxmetrics.sklearn.scorer("cross_entropy"), "theirs": "neg_log_loss"}
    search = GridSearchCV(
        LOGISTIC, {"C": [0.001, 1]}, scoring=scoring, refit="ours", cv=2, n_jobs=2
    )
    found = search.fit(X, TEXT, sample_weight=1 + THREE).cv_results_
    np.testing.assert_allclose(found["mean_test_ours"], found["mean_test_theirs"], 1e-9)
    assert search.best_params_ == {"C": 1}


def test_a_fold_may_lack_a_class_or_bring_a_new_one():
    seen = TEXT != "cat"
    model = LogisticRegression().fit(X, TEXT)
    expected = metrics.log_loss(TEXT[seen], model.predict_proba(X[seen]), labels=model.classes_)
    assert scorer("cross_entropy")(model, X[seen], TEXT[seen]) == pytest.approx(-expected)
    model.fit(X[seen], TEXT[seen])
    assert scorer("accuracy")(model, X, TEXT) == model.score(X, TEXT)


def test_refusals_name_their_cause():
    for name, cause in [("confusion_matrix", "neither better"), ("mase", "needs scale")]:
        with pytest.raises(ValueError, match=cause):
            scorer(name)
    model = LinearSVC().fit(X, TWO)
    with pytest.raises(ValueError, match="LinearSVC has no predict_proba"):
        scorer("logloss")(model, X, TWO)
    with pytest.raises(ValueError, match="several numbers"):
        scorer("f1", average="none")(model, X, TWO)


def test_importing_the_package_imports_neither_library():
    # MXNet imports scikit-learn by itself.
    program = "import sys; sys.modules['mxnet'] = None; import mxmetrics; "
    program += "print({'sklearn', 'torch', 'torchmetrics'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
