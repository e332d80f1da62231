"""Several metrics updated as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import fused, registry, state
from .errors import StateError
from .inputs import Reader
from .metric import Metric
from .mx import CompositeEvalMetric
from .protocol import BaseMetric, Push, checked_names
from .routing import score
from .scorer import Scorer


class _Plan(NamedTuple):
    members: list[Any]
    #: Updates them all in one call, if they are all fused and under the same policy.
    push: Push | None


class Composite(BaseMetric, CompositeEvalMetric):
    """Metrics that are given the same batches. The fused ones share one pass over each.

    Args:
        metrics: Anything that `create` takes, MXNet's own metrics too.
        name: The composite's own name; `get` reports those of its members.
        output_names: The outputs that `update_dict` passes on; None passes all.
        label_names: Likewise for labels.
    """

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
        self._plan = _Plan([], None)
        for metric in metrics or ():
            self.add(metric)

    def add(self, metric: Any) -> None:
        """Adds a member, from anything that `create` takes."""
        metric = registry.create(metric)
        known = {id(member) for member in (self, *leaves(self))}
        if any(id(member) in known for member in (metric, *leaves(metric))):
            raise ValueError(f"{metric.name} is in this composite already, and would count twice")
        self.metrics.append(metric)

    def get_metric(self, index: int) -> Any:
        return self.metrics[index]

    def _scorers(self) -> list[Scorer]:
        return [member._scorer for member in leaves(self) if isinstance(member, Metric)]

    @property
    def _push(self) -> Push | None:  # type: ignore[override]
        if self._plan.members != self.metrics:  # the list is public, as in MXNet
            self._plan = _Plan(list(self.metrics), _shared_push(self.metrics))
        members, push = self._plan
        if push is not None:
            for member in members:
                if member._push is None:
                    return None
        return push

    def _update(self, labels: Any, preds: Any, weights: Any, pad: int) -> None:
        ours = [(member, labels, preds) for member in self.metrics if _is_plain(member)]
        others = [member for member in self.metrics if not _is_plain(member)]
        extras = {} if weights is None and not pad else {"weights": weights, "pad": pad}
        if extras:
            require_generated(self, "weights or pad", ValueError)
        _score(ours, weights, pad, others, lambda other: other.update(labels, preds, **extras))

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        """`update` with arrays by name. Each member chooses among those passed on."""
        if self.label_names is not None:
            labels = {name: array for name, array in labels.items() if name in self.label_names}
        if self.output_names is not None:
            preds = {name: array for name, array in preds.items() if name in self.output_names}
        members, push = self._plan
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
        for member in self.metrics:
            member.reset_local()

    def get(self) -> tuple[list[str], list[Any]]:
        """The names and the values of all members."""
        self.wait()
        return _join(member.get() for member in self.metrics)

    def get_global(self) -> tuple[list[str], list[Any]]:
        self.wait()
        return _join(member.get_global() for member in self.metrics)

    def get_name_value(self) -> list[tuple[str, float]]:
        self.wait()
        return [pair for member in self.metrics for pair in member.get_name_value()]

    def get_global_name_value(self) -> list[tuple[str, float]]:
        self.wait()
        return [pair for member in self.metrics for pair in member.get_global_name_value()]

    def get_config(self) -> dict[str, Any]:
        """Plain data from which `mxmetrics.create` makes a new composite like this one."""
        return {
            "metric": "composite",
            "name": self.name,
            "output_names": self.output_names,
            "label_names": self.label_names,
            "metrics": [registry.config_of(member) for member in self.metrics],
        }

    def state_dict(self) -> dict[str, Any]:
        members = self._saving_members()
        self.wait()
        states = [member.state_dict() for member in members]
        return {"format": state.FORMAT, "metric": "composite", "members": states}

    def _prepare(self, saved: object, replace: bool) -> state.Restore:
        members = self._saving_members()
        states = state.field(state.header(saved, "composite"), "members", list)
        if len(states) != len(members):
            raise StateError(f"the state has {len(states)} members, but this has {len(members)}")
        steps = [m._prepare(part, replace) for m, part in zip(members, states, strict=True)]

        def restore() -> None:
            for step in steps:
                step()

        return restore

    def _saving_members(self) -> list[BaseMetric]:
        for member in self.metrics:
            if not isinstance(member, BaseMetric):
                raise StateError(f"{member.name} is not a generated metric, so has no saved state")
        return self.metrics

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plan": _Plan([], None)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.metrics!r})"


def leaves(metric: Any) -> list[Any]:
    """The single metrics in `metric`, however deeply its composites nest."""
    if isinstance(metric, CompositeEvalMetric):
        return [leaf for member in vars(metric)["metrics"] for leaf in leaves(member)]
    return [metric]


def require_generated(metric: Any, what: str, error: type[Exception]) -> list[Metric]:
    """The single metrics in `metric`, if none of them would silently ignore `what`."""
    members = leaves(metric)
    for member in members:
        if not isinstance(member, Metric):
            raise error(
                f"{getattr(member, 'name', member)!r} is not a generated metric, so it cannot "
                f"take {what}; use one from mxmetrics.create"
            )
    return members


def _is_plain(member: Any) -> bool:
    """Whether going round the member's own methods skips nothing that a subclass added."""
    kind = type(member)
    return kind.update is Metric.update and kind.update_dict is Metric.update_dict


def _shared_push(members: list[Any]) -> Push | None:
    if not all(_is_plain(m) and m._has_label and m._scorer.kernel for m in members):
        return None
    if len({member._scorer.settings.compute for member in members}) != 1:
        return None
    return fused.pusher([member._scorer.kernel for member in members])


def _score(
    ours: list[tuple[Metric, Any, Any]],
    weights: Any,
    pad: int,
    others: list[Any],
    update: Callable[[Any], None],
) -> None:
    reader = Reader()
    requests = [
        (member._scorer, member._batches(reader, labels, preds, weights, pad))
        for member, labels, preds in ours
    ]
    if others:
        # The others cannot be asked beforehand, so they go between our checks and our updates.
        for scorer, batches in requests:
            scorer.check(batches)
        for other in others:
            update(other)
    score(requests)


def _join(results: Iterable[tuple[Any, Any]]) -> tuple[list[str], list[Any]]:
    names: list[str] = []
    values: list[Any] = []
    for name, value in results:
        names += [name] if isinstance(name, str) else name
        values += [value] if isinstance(name, str) else value
    return names, values
