"""The metrics of `score` and `evaluate`, with the arguments that all the data at once implies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from .. import _calls as calls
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


def wanted(metrics: Any) -> list[Wanted]:
    """From anything that `create` takes. A metric that is already made gives its arguments."""
    if isinstance(metrics, CompositeEvalMetric):
        metrics = leaves(metrics)
    if isinstance(metrics, list | tuple):
        return [one for item in metrics for one in wanted(item)]
    if registry._names_members(metrics):
        pairs = ((name, one) for name, item in metrics.items() for one in wanted(item))
        return [Wanted(one.spec, {**one.config, "name": name}) for name, one in pairs]
    config = dict(metrics) if isinstance(metrics, Mapping) else {"metric": metrics}
    kind = config.get("metric")
    if isinstance(kind, Metric):
        config, kind = kind.get_config(), type(kind)
    elif isinstance(kind, str):
        kind = registry._find(kind)
    # What a subclass adds would be passed over.
    if not (isinstance(kind, type) and issubclass(kind, Metric) and "spec" in vars(kind)):
        raise TypeError(f"score and evaluate take metrics that come from a spec, not {metrics!r}")
    return [Wanted(kind.spec, {**config, "metric": kind})]


def make(
    members: list[Wanted], arguments: Mapping[str, Any], columns: Mapping[str, Column]
) -> list[Metric]:
    configs = []
    for spec, config in members:
        given, implied = {**config, **arguments}, {}
        if "selects" in spec.params.get("exact", ()) and "exact" not in given:
            implied["exact"] = True
        if given.get("classes") is None:
            classes: Any = _named_classes(spec, columns, given.get("ignore_label"))
            implied |= {"classes": classes} if classes else {}
        configs.append({**config, **implied})
    if len(configs) == 1:
        return [registry.create(configs[0], **arguments)]
    return leaves(registry.create(configs, **arguments))


def _named_classes(spec: Spec, columns: Mapping[str, Column], ignored: Any) -> list[Any] | None:
    takes, label = getattr(spec, "takes_classes", None), columns.get("label")
    if label is None or takes != "values":
        return label.names if label and takes and len(set(label.names)) > 1 else None
    if label.levels is None:
        return None
    classes = [level for level in label.levels if level != ignored]
    for pred in filter(None, map(columns.get, ("pred", ":baseline"))):
        is_named = set(pred.names).issuperset(classes)
        more = {*(pred.names if is_named else pred.levels or ())} - {*classes, ignored}
        # Sorted classes stay so, and a categorical's keep their places.
        is_sorted = classes == sorted(classes)
        classes = sorted([*classes, *more]) if is_sorted else [*classes, *sorted(more)]
    return classes


def with_classes(metric: Metric, batch: Inputs) -> Metric:
    """With the numbers that its labels have as its classes, if it needs them."""
    inputs = batch.packed()
    classes = calls.suggest_classes(metric._handle, b"".join(inputs), len(inputs))
    if classes is None:
        return metric
    made: Metric = registry.create({**metric.get_config(), "metric": type(metric)}, classes=classes)
    return made
