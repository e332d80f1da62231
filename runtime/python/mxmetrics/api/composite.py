"""Several metrics updated as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _abi as abi
from .. import _calls as calls
from ..arrays.inputs import Reader
from ..core.mx import CompositeEvalMetric
from . import registry
from .handle import Handle, Push, update
from .metric import Metric
from .protocol import BaseMetric, checked_names


class _Plan(NamedTuple):
    members: list[Any]
    #: Updates them all in one call, if none needs a call of its own.
    push: Push | None = None
    handle: Handle | None = None


class Composite(BaseMetric, CompositeEvalMetric):
    """Metrics that are given the same batches. The fused ones share one pass over each.

    Args:
        metrics: Anything that `create` takes, MXNet's own metrics too. A dict names its members.
        name: The composite's own name; `get` reports those of its members.
        output_names: The outputs that `update_dict` passes on; None passes all.
        label_names: Likewise for labels.
    """

    _planned = _Plan([])
    _has_warned = False

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
    ) -> None:
        self.name = str(name)
        self.output_names = checked_names("output_names", output_names)
        self.label_names = checked_names("label_names", label_names)
        self.metrics: list[Any] = []
        for metric in metrics or ():
            if isinstance(metrics, Mapping):
                self.add(metrics[metric], name=metric)
            else:
                self.add(metric)

    def add(self, metric: Any, name: str | None = None) -> None:
        """Adds a member, from anything that `create` takes, and gives it `name` if there is one."""
        metric = registry.create(metric)
        known = {id(member) for member in (self, *leaves(self))}
        if any(id(member) in known for member in (metric, *leaves(metric))):
            raise ValueError(f"{metric.name} is in this composite already, and would count twice")
        if name is not None:
            if isinstance(metric, CompositeEvalMetric):
                calls.refuse(abi.RENAMED_SEVERAL, name)
            metric.name = str(name)
        self.metrics.append(metric)

    def get_metric(self, index: int) -> Any:
        return self.metrics[index]

    def _generated(self) -> Handle:
        return Handle.compose(m._handle for m in leaves(self) if isinstance(m, Metric))

    def _whole(self) -> Handle:
        for member in self.metrics:
            if not isinstance(member, BaseMetric):
                calls.refuse(abi.FOREIGN_STATE, member.name)
        return Handle.compose(member._whole() for member in self.metrics)

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        for position, member in enumerate(self.metrics):
            if type(member).state_dict is not BaseMetric.state_dict:
                state["members"][position] = member.state_dict()
        return state

    @property
    def _push(self) -> Push | None:  # type: ignore[override]
        if self._planned.members != self.metrics:  # the list is public, as in MXNet
            self._planned = _plan(list(self.metrics))
        members, push, _ = self._planned
        if push is not None:
            for member in members:
                if member._push is None:
                    return None
        return push

    def _update(self, labels: Any, preds: Any, weights: Any, pad: int) -> None:
        ours = [(member, labels, preds) for member in self.metrics if _is_plain(member)]
        others = [member for member in self.metrics if not _is_plain(member)]
        extras = {} if weights is None and not pad else {"weights": weights, "pad": pad}
        for member in leaves(self) if extras else ():
            if not isinstance(member, Metric):
                calls.refuse(abi.FOREIGN_BATCH, member.name)
        _score(ours, weights, pad, others, lambda other: other.update(labels, preds, **extras))

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        """`update` with arrays by name. Each member chooses among those passed on."""
        if self.label_names is not None:
            labels = {name: array for name, array in labels.items() if name in self.label_names}
        if self.output_names is not None:
            preds = {name: array for name, array in preds.items() if name in self.output_names}
        members, push, _ = self._planned
        is_fused = push is not None and members == self.metrics
        for member in self.metrics:
            if not (is_fused or _is_plain(member)) or member.label_names or member.output_names:
                break
        else:
            self.update([*labels.values()], [*preds.values()])
            return
        ours = [(m, *m._select(labels, preds)) for m in self.metrics if _is_plain(m)]
        others = [member for member in self.metrics if not _is_plain(member)]
        _score(ours, None, 0, others, lambda other: other.update_dict(labels, preds))

    def reset(self) -> None:
        for member in self.metrics:
            member.reset()

    def reset_local(self) -> None:
        # In one call, so that neither Ctrl-C nor a lack of memory leaves them different windows.
        ours = [m for m in self.metrics if type(m).reset_local is Metric.reset_local]
        Handle.compose(member._handle for member in ours).reset_local()
        for member in self.metrics:
            if member not in ours:
                member.reset_local()

    def get(self) -> tuple[list[str], list[Any]]:
        """The names and the values of all members."""
        return self._joined(member.get for member in self.metrics)

    def get_global(self) -> tuple[list[str], list[Any]]:
        return self._joined(member.get_global for member in self.metrics)

    def get_name_value(self) -> list[tuple[str, float]]:
        return self._pairs(member.get_name_value for member in self.metrics)

    def get_global_name_value(self) -> list[tuple[str, float]]:
        return self._pairs(member.get_global_name_value for member in self.metrics)

    def _joined(self, readers: Iterable[Callable[[], Any]]) -> tuple[list[str], list[Any]]:
        self.wait()  # A bad batch is one error, not one for each member.
        names: list[str] = []
        values: list[Any] = []
        for name, value in (read() for read in readers):
            names += [name] if isinstance(name, str) else name
            values += [value] if isinstance(name, str) else value
        return self._distinct(names), values

    def _pairs(self, readers: Iterable[Callable[[], Any]]) -> list[tuple[str, float]]:
        self.wait()
        pairs = [pair for read in readers for pair in read()]
        names = self._distinct([name for name, _ in pairs])
        return [(name, value) for name, (_, value) in zip(names, pairs, strict=True)]

    def _distinct(self, names: list[str]) -> list[str]:
        if len(set(names)) == len(names):
            return names
        warns, self._has_warned = not self._has_warned, True
        return list(calls.distinct_names(names, warns))

    def get_config(self) -> dict[str, Any]:
        """Plain data from which `mxmetrics.create` makes a new composite like this one."""
        return {
            "metric": "composite",
            "name": self.name,
            "output_names": self.output_names,
            "label_names": self.label_names,
            "metrics": [registry.config_of(member) for member in self.metrics],
        }

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_planned"}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.metrics!r})"


def leaves(metric: Any) -> list[Any]:
    """The single metrics in `metric`, however deeply its composites nest."""
    if isinstance(metric, CompositeEvalMetric):
        return [leaf for member in vars(metric)["metrics"] for leaf in leaves(member)]
    return [metric]


def _is_plain(member: Any) -> bool:
    """Whether going round the member's own methods skips nothing that a subclass added."""
    kind = type(member)
    return kind.update is Metric.update and kind.update_dict is Metric.update_dict


def _plan(members: list[Any]) -> _Plan:
    if not all(_is_plain(member) and member._has_label for member in members):
        return _Plan(members)
    handle = Handle.compose(member._handle for member in members)
    return _Plan(members, handle.pusher(), handle)


def _score(
    ours: list[tuple[Metric, Any, Any]],
    weights: Any,
    pad: int,
    others: list[Any],
    update_other: Callable[[Any], None],
) -> None:
    reader = Reader()
    requests = [
        (member._handle, member._batches(reader, labels, preds, weights, pad))
        for member, labels, preds in ours
    ]
    if others:
        # The others cannot be asked beforehand, so they go between our checks and our updates.
        for handle, batches in requests:
            for batch in batches:
                handle.check(batch)
        for other in others:
            update_other(other)
    update(requests)
