"""The metrics of `score` and `evaluate`, with the arguments that all the data at once implies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _calls as calls
from ..arrays.classes import check_order, places, spelled_numbers
from ..arrays.columns import Column
from ..arrays.inputs import Inputs
from ..core.catalogue import Spec
from ..core.mx import CompositeEvalMetric
from . import registry
from .composite import leaves
from .metric import Metric


class Wanted(NamedTuple):
    """A metric that is yet to be made."""

    spec: Spec
    config: dict[str, Any]
    #: Those of a metric that is already made, as its config lacks them.
    axis_names: Sequence[list[str]] = ()


def wanted(metrics: Any) -> list[Wanted]:
    """From anything that `create` takes. A metric that is already made gives its arguments."""
    if isinstance(metrics, CompositeEvalMetric):
        metrics = leaves(metrics)
    if isinstance(metrics, list | tuple):
        return [one for item in metrics for one in wanted(item)]
    if registry._names_members(metrics):
        pairs = ((name, one) for name, item in metrics.items() for one in wanted(item))
        return [one._replace(config={**one.config, "name": name}) for name, one in pairs]
    config = dict(metrics) if isinstance(metrics, Mapping) else {"metric": metrics}
    kind = config.get("metric")
    axis_names = getattr(kind, "_axis_names", ())
    if isinstance(kind, Metric):
        config, kind = kind.get_config(), type(kind)
    elif isinstance(kind, str):
        kind = registry._find(kind)
    # What a subclass adds would be passed over.
    if not (isinstance(kind, type) and issubclass(kind, Metric) and "spec" in vars(kind)):
        raise TypeError(f"score and evaluate take metrics that come from a spec, not {metrics!r}")
    return [Wanted(kind.spec, {**config, "metric": kind}, axis_names)]


def make(
    members: list[Wanted], arguments: Mapping[str, Any], columns: Mapping[str, Column]
) -> list[Metric]:
    configs = []
    for spec, config, _ in members:
        given, implied = {**config, **arguments}, {}
        if "selects" in spec.params.get("exact", ()) and "exact" not in given:
            implied["exact"] = True
        if given.get("classes") is None:
            classes: Any = _named_classes(spec, columns, given.get("ignore_label"))
            implied |= {"classes": classes} if classes else {}
        configs.append({**config, **implied})
    if len(configs) == 1:
        registry._shares([configs[0]["metric"]], arguments)  # which refuses unknown ones
        return [registry.create(configs[0], **arguments)]
    return leaves(registry.create(configs, **arguments))


def _named_classes(spec: Spec, columns: Mapping[str, Column], ignored: Any) -> list[Any] | None:
    takes, label = getattr(spec, "takes_classes", None), columns.get("label")
    if label is None or takes != "values":
        return label.names if label and takes and len(set(label.names)) > 1 else None
    preds = [columns[name] for name in ("pred", ":baseline") if name in columns]
    if not preds or not label.cells.size:
        return None
    if label.levels is None:
        return _numbered_classes(label, preds, ignored)
    classes = [level for level in label.levels if level != ignored]
    for pred in preds:
        names = pred.unmarked(classes)
        is_named = set(names).issuperset(classes)
        more = {*(names if is_named else pred.levels or ())} - {*classes, ignored}
        # Sorted classes stay so, and a categorical's keep their places.
        is_sorted = classes == sorted(classes)
        classes = sorted([*classes, *more]) if is_sorted else [*classes, *sorted(more)]
    _check_count(spec, classes, label, preds[0])
    return _by_number(classes, label, preds[0])


def _numbered_classes(label: Column, preds: list[Column], ignored: Any) -> list[float] | None:
    """The numbers that name the columns of scores, if every label is among them."""
    for pred in preds:
        numbers = spelled_numbers(pred.unmarked(())) or []
        if len(set(numbers)) > 1 and pred.cells.size == len(numbers) * label.cells.size:
            found = np.unique(label.cells[~np.isnan(label.cells)]).tolist()
            if {*numbers, ignored}.issuperset(found):
                return sorted(numbers)
    return None


def _check_count(spec: Spec, classes: list[Any], label: Column, pred: Column) -> None:
    """The core would refuse them too, but as an argument that the user never gave."""
    count = len(classes)
    if spec.kind_of("label") == "binary":
        count = 2
    elif spec.layout == "classes" and pred.levels is None and pred.cells.size:
        if pred.cells.size > label.cells.size:
            count = pred.cells.size // label.cells.size
        elif np.any((pred.cells > 0) & (pred.cells < 1)):
            count = 2
    if count != len(classes):
        raise ValueError(
            f"{spec.name} needs {count} classes here, but the data has {classes!r:.200}; remove "
            "any rows of other classes, then drop unused categories or pass classes=[...]"
        )


def _by_number(classes: list[Any], label: Column, pred: Column) -> list[Any]:
    """Text sorts "10" before "2", and beside "1" and "2" a prediction of 1 is no position."""
    if not (numbers := spelled_numbers(classes)):
        return classes
    is_numeric = pred.levels is None
    is_flat = pred.cells.size == label.cells.size
    is_named = None not in places(pred.unmarked(classes), classes)
    is_unclear = classes != sorted(classes) or (is_numeric and not is_flat)
    if numbers != sorted(numbers) and is_unclear:
        if is_named:
            return classes
        raise ValueError(
            f"the classes {classes!r:.200} spell numbers that do not ascend; "
            "pass classes=[...] in the order that you mean, or pass the numbers"
        )
    if is_numeric and is_flat and sorted(numbers) != list(range(len(numbers))):
        return sorted(numbers)
    return [classes[at] for at in np.argsort(numbers, kind="stable")]


def with_classes(metric: Metric, member: Wanted, batch: Inputs) -> Metric:
    """With the numbers that its labels have as its classes, if it needs them."""
    inputs = batch.packed()
    classes = calls.suggest_classes(metric._handle, b"".join(inputs), len(inputs))
    if getattr(member.spec, "takes_classes", None):
        for names in (*member.axis_names, *metric._axis_names):
            check_order(names, classes or metric._class_names or range(len(names)))
    if classes is None:
        return metric
    made: Metric = registry.create({**metric.get_config(), "metric": type(metric)}, classes=classes)
    return made
