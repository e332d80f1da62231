"""Metrics by name."""

from __future__ import annotations

import importlib
import inspect
import threading
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

from .. import _calls as calls
from ..arrays.classes import listed
from ..core.catalogue import Library
from ..core.mx import WHY_NO_MXNET, CompositeEvalMetric, EvalMetric, mxnet
from .metric import Metric

# These mark the config of a metric with MXNet's numbers, as its name may be one of ours too.
_STOCK, _COMPAT = _MARKS = "mx.metric.", "mxmetrics.compat."
# With a list these are the composite's, so that they hold for members that are already made too.
_SOURCES = {"weight_names", "input_names"}
# A metric's arguments lack these at their defaults.
_UNSET = {"classes": None, "time_major": False}

#: By package and name.
_classes: dict[tuple[str, str], type[Metric]] = {}
#: The packages that the core has yet to hear of, as importing one does not load it.
_unregistered: list[Library] = []
_registering = threading.Lock()


def register(classes: Iterable[type[Metric]]) -> None:
    """Makes generated classes known to `create`, as `name` and as `package.name`."""
    for cls in classes:
        spec = cls.spec
        namesake = getattr(mxnet.metric, cls.__name__, None) if mxnet else None
        if not spec.has_label and isinstance(namesake, type) and not issubclass(cls, namesake):
            # Gluon's Estimator goes by the class to hand a metric the loss instead of the output.
            cls.__bases__ += (namesake,)
        _classes[spec.library.package, spec.name] = cls
        if _unregistered[-1:] != [spec.library]:
            _unregistered.append(spec.library)


def _find(name: str) -> type[Metric]:
    with _registering:
        while _unregistered:
            calls.register(_unregistered[0].catalogue)
            del _unregistered[0]  # only now, or Ctrl-C would lose the package's names
    found = calls.find(name)
    return _classes[found["package"], found["metric"]]


def config_of(metric: Any) -> dict[str, Any]:
    """The config from which `create` makes the same kind of metric, ours or MXNet's."""
    config: dict[str, Any] = metric.get_config()
    if type(metric).__module__ in ("mxnet.metric", f"{__package__}.function"):
        return {**config, "metric": _STOCK + config["metric"]}
    if type(metric).__module__ in ("mxmetrics.compat", "mxmetrics.stock.composite"):
        return {**config, "metric": _COMPAT + config["metric"]}
    return config


def create(metric: Any, **arguments: Any) -> Any:
    """Makes a metric.

    Args:
        metric: A name or alias; a class; the result of `get_config`; a metric, which is returned
            as it is; a function of NumPy labels and predictions, which gives a
            `CustomMetric`; or a list of any of these, or a dict that names them, which gives a
            `Composite`.
        **arguments: For the class. With a list, each goes to the members that take it.
    """
    from .composite import Composite, leaves  # which imports this module

    if isinstance(metric, EvalMetric):
        _shares([metric], arguments)
        return metric
    if isinstance(metric, list | tuple) or _names_members(metric):
        name = arguments.pop("name", "composite")
        items = _items(metric)
        own = {
            key: arguments.pop(key)
            for key in _SOURCES & arguments.keys()
            if not any(key in offer for offer in _offers(items))
        }
        pairs = zip(items, _shares(items, arguments), strict=True)
        members = [create(item, **share) for item, share in pairs]
        is_named = isinstance(metric, Mapping)
        given = dict(zip(metric, members, strict=True)) if is_named else members
        made = Composite(given, name, **own)
        # Warns of namesakes before training starts, and not at its first log line.
        made._distinct([str(leaf.name) for leaf in leaves(made) if isinstance(leaf, Metric)])
        return made
    if isinstance(metric, Mapping):
        config = {**metric, **arguments}
        if "metric" not in config:
            raise ValueError("a config needs the key 'metric', with the metric's name")
        return create(config.pop("metric"), **config)
    if isinstance(metric, str) and metric.startswith(_COMPAT):
        compat = importlib.import_module("mxmetrics.compat")
        return compat.create(metric.removeprefix(_COMPAT), **arguments)
    if isinstance(metric, str) and not metric.startswith(_STOCK):
        cls = Composite if metric == "composite" else _find(metric)
        _shares([cls], {key: arguments[key] for key in arguments if key not in _SOURCES})
        return cls(**arguments)
    if isinstance(metric, type) and issubclass(metric, EvalMetric):
        return metric(**arguments)
    if not callable(metric) and not isinstance(metric, str):
        raise TypeError(f"cannot make a metric from {metric!r}; give a name, a list or a config")
    if mxnet is None:
        raise RuntimeError(f"{metric!r} needs MXNet's metrics. {WHY_NO_MXNET}")
    if isinstance(metric, str):
        return mxnet.metric.create(metric.removeprefix(_STOCK), **arguments)
    from .function import CustomMetric  # which needs MXNet

    return CustomMetric(metric, **arguments)


def _names_members(given: Any) -> bool:
    """Whether `given` is a dict of members, and not a config with or without its key `metric`."""
    if not isinstance(given, Mapping) or not given or "metric" in given:
        return False
    return not any(isinstance(value, Number | None) for value in given.values())


def _items(given: Any) -> list[Any]:
    return list(given.values() if isinstance(given, Mapping) else given)


def _shares(items: list[Any], arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The arguments that go to each of a list's members."""
    if not arguments:
        return [{} for _ in items]
    parts = [(position, part) for position, item in enumerate(items) for part in _offers(item)]
    shares: list[dict[str, Any]] = [{} for _ in items]
    shown = {name: listed(x) if name == "classes" else x for name, x in arguments.items()}
    found = calls.share_arguments([part for _, part in parts], shown)
    for (position, _), names in zip(parts, found, strict=True):
        shares[position] |= {name: arguments[name] for name in names}
    return shares


def _offers(item: Any) -> list[Any]:
    """For each single metric in `item`, the arguments that it takes or, if it is made, has."""
    if isinstance(item, list | tuple) or _names_members(item):
        return [offer for part in _items(item) for offer in _offers(part)]
    if isinstance(item, CompositeEvalMetric):
        return _offers(vars(item)["metrics"])
    if isinstance(item, Metric):
        unset = {k: v for k, v in _UNSET.items() if getattr(item.spec, f"takes_{k}", False)}
        return [unset | item._arguments]
    if isinstance(item, EvalMetric):
        return [{}]
    if isinstance(item, Mapping):
        offers = _offers(item.get("metric"))
        return [o if isinstance(o, dict) else [n for n in o if n not in item] for o in offers]
    if isinstance(item, str) and item != "composite" and not item.startswith(_MARKS):
        item = _find(item)
    # Any other is handed these to take or refuse, rather than score something else.
    return [_parameters(item) if isinstance(item, type) else ["ignore_label", *_UNSET]]


def _parameters(cls: type[Any]) -> list[str]:
    """Without `_SOURCES`, unless a spec or a subclass gives them a meaning of its own."""
    spec = next(vars(base) for base in cls.__mro__ if "__init__" in vars(base)).get("spec")
    names = inspect.signature(cls).parameters
    return [name for name in names if not (name in _SOURCES and spec and name not in spec.params)]
