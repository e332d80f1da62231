"""Any of our metrics as a scorer for scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .api import Metric, members, score


def scorer(metric: Any, **arguments: Any) -> Scorer:
    """For `scoring=`. Its value is negated if lower is better, and its curves are exact.

    Args:
        metric: A name, a class or a metric.
        **arguments: The metric's.

    Example:
        cross_val_score(model, X, y, scoring=mxmetrics.sklearn.scorer("f1", average="macro"))
    """
    wanted = members.wanted(metric)
    if len(wanted) != 1:
        raise ValueError("a scorer has one metric; for several, give `scoring` a dict of scorers")
    (made,) = members.make(wanted, arguments, {})
    if made.direction == "none":
        raise ValueError(f"{made.name} is neither better high nor better low, so it cannot score")
    if made.spec.further:
        needed = " and ".join(made.spec.further)
        raise ValueError(f"{made.name} needs {needed}, which scikit-learn does not give a scorer")
    return Scorer(made)


@dataclass(frozen=True)
class Scorer:
    """It asks an estimator for what the metric reads: classes, probabilities or scores."""

    metric: Metric

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        metric, method = self.metric, self._method(estimator)
        pred = getattr(estimator, method)(X)
        if isinstance(pred, list):  # For each of several labels, the odds against it and for it.
            pred = np.stack([each[:, -1] for each in pred], axis=1)
        config = {**metric.get_config(), "metric": type(metric)}
        if getattr(metric.spec, "takes_classes", None) == "values" and not config.get("classes"):
            config["classes"] = _classes(estimator, y if method == "predict" else [])
        if method == "decision_function" and np.ndim(pred) == 1 and self._reads_rows:
            pred = np.stack([np.zeros_like(pred), pred], axis=1)
        value = score(config, y, pred, weights=sample_weight)
        if not isinstance(value, float):
            raise ValueError(
                f"{metric.name} has several numbers; a scorer needs one, as an average"
            )
        return -value if metric.direction == "minimize" else value

    def _accept_sample_weight(self) -> bool:
        """A search asks this of each of several scorers."""
        return True

    @property
    def _reads_rows(self) -> bool:
        return bool(self.metric.spec.layout != "values")

    def _method(self, estimator: Any) -> str:
        spec, arguments = self.metric.spec, self.metric.get_config()
        kind = "logits" if arguments.get("from_logits") is True else spec.kind_of("pred")
        if kind == "real" or getattr(spec, "accepts_indices", False):
            return "predict"
        methods = {
            "logits": ["decision_function"],
            "scores": ["decision_function", "predict_proba"],
            # An exact curve takes any real score.
            "probabilities": [
                "predict_proba",
                *["decision_function"] * ("exact" in spec.selection(arguments)),
            ],
        }.get(kind, ["predict"])
        # What a regressor predicts may be a ranking's scores, or probabilities.
        methods += ["predict"] * (not hasattr(estimator, "classes_"))
        for method in methods:
            if hasattr(estimator, method):
                return method
        raise ValueError(
            f"{self.metric.name} needs {kind}, and {type(estimator).__name__} has no "
            f"{' or '.join(methods)}"
        )


def _classes(estimator: Any, labels: Any) -> list[Any] | None:
    """In the order of its columns. Predicted classes may also meet labels that it never saw."""
    if not hasattr(estimator, "classes_"):
        return None
    known = np.asarray(estimator.classes_).tolist()
    unseen = set(np.ravel(labels).tolist()).difference(known)
    return sorted([*known, *unseen]) if unseen else list(known)
