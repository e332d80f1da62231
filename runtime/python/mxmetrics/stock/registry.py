"""MXNet's names for metrics, resolved to the classes of `mxmetrics.compat`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..api import registry
from ..api.protocol import BaseMetric
from ..core.mx import mxnet
from .metric import stock

# Marks the config of a generated metric, as its name may be one of MXNet's too.
_GENERATED = "generated:"

#: Our classes, by MXNet's names for them and by those that it does not have.
_ours: dict[str, type] = {}
#: What `install` replaced; None where MXNet had nothing.
_replaced: dict[str, type | None] = {}


def _theirs() -> dict[str, type]:
    """MXNet's own table. Its public functions can add a name but not take one out."""
    table: dict[str, type] = mxnet.registry._REGISTRY[stock.EvalMetric]
    return table


def _is_free(name: str) -> bool:
    """Whether the user has left `name` as MXNet has it."""
    return name not in _theirs() or _theirs()[name].__module__ == stock.__name__


def offer(classes: Iterable[type]) -> None:
    for cls in classes:
        replaced = getattr(stock, cls.__name__, None)
        aliases = [name for name, known in _theirs().items() if known is replaced]
        _ours.update(dict.fromkeys([cls.__name__.lower(), *aliases], cls))


def install() -> None:
    """Makes MXNet resolve names, as in `fit(eval_metric=...)`, to the classes of this module.

    Names that you have registered stay yours, and `mx.metric`'s classes stay as they are.
    """
    for name in filter(_is_free, _ours):
        _replaced[name] = _theirs().get(name)
        _theirs()[name] = _ours[name]


def uninstall() -> None:
    """Undoes `install`. Metrics that are already made keep working."""
    while _replaced:
        name, replaced = _replaced.popitem()
        if _theirs().get(name) is _ours[name]:
            del _theirs()[name]
            if replaced is not None:
                _theirs()[name] = replaced


def config_of(metric: Any) -> dict[str, Any]:
    config: dict[str, Any] = metric.get_config()
    if isinstance(metric, BaseMetric):
        return {**config, "metric": _GENERATED + config["metric"]}
    return config


def create(metric: Any, *args: Any, **kwargs: Any) -> Any:
    """Makes a metric, as `mx.metric.create` does, but of this module's classes.

    Args:
        metric: A name; a config, or its JSON; a metric, which is returned as it is; a function of
            NumPy labels and predictions; or a list of any of these, which gives a composite.
        *args: For the class, or for each of a list.
        **kwargs: Likewise.
    """
    if isinstance(metric, list):
        return _ours["compositeevalmetric"]([create(item, *args, **kwargs) for item in metric])
    if isinstance(metric, dict):
        return create(**metric)
    if isinstance(metric, str):
        if metric.startswith(("{", "[")) and not args and not kwargs:
            config = json.loads(metric)
            return create(config) if isinstance(config, dict) else create(config[0], **config[1])
        if metric.startswith(_GENERATED):
            return registry.create(metric.removeprefix(_GENERATED), **kwargs)
        if metric.lower() in _ours and _is_free(metric.lower()):
            return _ours[metric.lower()](*args, **kwargs)
    return stock.create(metric, *args, **kwargs)
