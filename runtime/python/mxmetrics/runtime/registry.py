"""Metrics by name."""

from __future__ import annotations

import difflib
import importlib
import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from .metric import Metric
from .mx import WHY_NO_MXNET, EvalMetric, mxnet

_CORE = "mxmetrics"
# These mark the config of a metric with MXNet's numbers, as its name may be one of ours too.
_STOCK, _COMPAT = _MARKS = "mx.metric.", "mxmetrics.compat."

_classes: dict[str, type[Metric]] = {}


def register(classes: Iterable[type[Metric]]) -> None:
    """Makes generated classes known to `create`, as `name` and as `package.name`.

    A bare name stays with mxmetrics if it has it, and otherwise goes to the latest package.
    """
    for cls in classes:
        spec = cls.spec
        namesake = getattr(mxnet.metric, cls.__name__, None) if mxnet else None
        if spec.label is None and isinstance(namesake, type) and not issubclass(cls, namesake):
            # Gluon's Estimator goes by the class to hand a metric the loss instead of the output.
            cls.__bases__ += (namesake,)
        for name in map(str.lower, (spec.name, *spec.aliases)):
            _classes[f"{spec.library.package.lower()}.{name}"] = cls
            if name not in _classes or _classes[name].spec.library.package != _CORE:
                _classes[name] = cls


def _find(name: str) -> type[Metric]:
    key = name.lower()
    if key in _classes:
        return _classes[key]
    # MXNet's configs name the class.
    for cls in _classes.values():
        if cls.__name__.lower() == key:
            return cls
    close = difflib.get_close_matches(key, [known for known in _classes if "." not in known])
    hint = f"did you mean {' or '.join(map(repr, close))}?" if close else "see `metricgen list`"
    raise ValueError(f"there is no metric named {name!r}; {hint}")


def config_of(metric: Any) -> dict[str, Any]:
    """The config from which `create` makes the same kind of metric, ours or MXNet's."""
    config: dict[str, Any] = metric.get_config()
    if type(metric).__module__ == "mxnet.metric":
        return {**config, "metric": _STOCK + config["metric"]}
    if type(metric).__module__ in ("mxmetrics.compat", "mxmetrics.runtime.stock_composite"):
        return {**config, "metric": _COMPAT + config["metric"]}
    return config


def create(metric: Any, **arguments: Any) -> Any:
    """Makes a metric.

    Args:
        metric: A name or alias; a class; the result of `get_config`; a metric, which is returned
            as it is; a function of NumPy labels and predictions, which gives MXNet's
            `CustomMetric`; or a list of any of these, which gives a `Composite`.
        **arguments: For the class. With a list, each goes to the members that take it.
    """
    from .composite import Composite  # which imports this module

    if isinstance(metric, EvalMetric):
        if arguments:
            raise TypeError(f"a metric that is already made cannot take {', '.join(arguments)}")
        return metric
    if isinstance(metric, list | tuple):
        name = arguments.pop("name", "composite")
        return Composite(_members(metric, arguments), name)
    if isinstance(metric, Mapping):
        config = {**metric, **arguments}
        if "metric" not in config:
            raise ValueError("a config needs the key 'metric', with the metric's name")
        return create(config.pop("metric"), **config)
    if isinstance(metric, str) and metric.startswith(_COMPAT):
        compat = importlib.import_module("mxmetrics.compat")
        return compat.create(metric.removeprefix(_COMPAT), **arguments)
    if isinstance(metric, str) and not metric.startswith(_STOCK):
        return (Composite if metric == "composite" else _find(metric))(**arguments)
    if isinstance(metric, type) and issubclass(metric, EvalMetric):
        return metric(**arguments)
    if not callable(metric) and not isinstance(metric, str):
        raise TypeError(f"cannot make a metric from {metric!r}; give a name, a list or a config")
    if mxnet is None:
        raise RuntimeError(f"{metric!r} needs MXNet's metrics. {WHY_NO_MXNET}")
    stock = metric.removeprefix(_STOCK) if isinstance(metric, str) else metric
    return mxnet.metric.create(stock, **arguments)


def _members(given: Iterable[Any], arguments: dict[str, Any]) -> list[Any]:
    members, unused = [], set(arguments)
    for item in given:
        taken = {key: value for key, value in arguments.items() if _takes(item, key)}
        unused -= set(taken)
        members.append(create(item, **taken))
    if unused:
        raise TypeError(f"no metric in the list takes {', '.join(sorted(unused))}")
    return members


def _takes(item: Any, argument: str) -> bool:
    """Whether a list's `argument` goes to its member `item`.

    A member that cannot honour `ignore_label` gets it anyway and refuses it, rather than scoring
    other samples than the rest.
    """
    if isinstance(item, list | tuple):
        return any(_takes(part, argument) for part in item)
    if isinstance(item, Mapping):
        return argument not in item and _takes(item.get("metric"), argument)
    if isinstance(item, str) and item != "composite" and not item.startswith(_MARKS):
        item = _find(item)
    if isinstance(item, type):
        return argument in inspect.signature(item).parameters
    return argument == "ignore_label"
