"""Several metrics updated as one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from .. import _abi as abi
from .. import _calls as calls
from ..arrays.inputs import Reader
from ..core.mx import CompositeEvalMetric
from . import registry
from .handle import Direct, Handle, Push, direct_shares, update
from .metric import Metric
from .protocol import BaseMetric
from .roles import (
    Call,
    InputNames,
    Named,
    Place,
    check_keywords,
    read_surplus,
    roles_of,
    with_weights,
)

_SIDES = ("label", "pred")


class _Plan(NamedTuple):
    members: list[Any]
    #: Updates them all in one call, if none needs a call of its own.
    push: Push | None = None
    handle: Handle | None = None
    direct: Direct | None = None


class Composite(BaseMetric, CompositeEvalMetric):
    """Metrics that are given the same batches. The fused ones share one pass over each.

    Args:
        metrics: Anything that `create` takes, MXNet's own metrics too. A dict names its members.
        name: The composite's own name; `get` reports those of its members.
        output_names: The outputs that `update_dict` passes on; None passes all.
        label_names: Likewise for labels. Either may name arrays of the other kind.
        weight_names: The arrays that are the weights of each member that names none.
        input_names: Likewise for the members' further inputs.
    """

    _planned = _Plan([])
    _has_warned = False

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
        weight_names: Sequence[str] | None = None,
        input_names: InputNames | None = None,
    ) -> None:
        self.name = str(name)
        self._set_names(output_names, label_names, weight_names, input_names)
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
        members, _, handle, _ = self._planned
        if handle is not None and members == self.metrics:
            return handle
        return Handle.compose(m._handle for m in leaves(self) if isinstance(m, Metric))

    def _whole(self) -> Handle:
        for member in self.metrics:
            if not isinstance(member, BaseMetric):
                calls.refuse(abi.FOREIGN_STATE, member.name)
        return Handle.compose(member._whole() for member in self.metrics)

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        for position, member in enumerate(self.metrics):
            if (
                isinstance(member, Composite)
                or type(member).state_dict is not BaseMetric.state_dict
            ):
                state["members"][position] = member._exported()
        return state

    @property
    def _push(self) -> Push | None:  # type: ignore[override]
        if self._planned.members != self.metrics:  # the list is public, as in MXNet
            self._planned = _plan(list(self.metrics))
        members, push, _, _ = self._planned
        if push is not None:
            for member in members:
                if member._push is None:
                    return None
        return push

    @property
    def _direct(self) -> Direct | None:  # type: ignore[override]
        """`update` asks for `_push` first, which brings the plan up to date."""
        members, _, _, direct = self._planned
        if direct is not None:
            for member in members:
                if member._direct is None:
                    return None
        return direct

    @property
    def _further(self) -> tuple[str, ...]:  # type: ignore[override]
        return _further_of_all(self.metrics)

    def _update(self, call: Call) -> None:
        if call.inputs or self.weight_names or any(map(_may_take_more, self.metrics)):
            parts = [part for part in _parts(self) if isinstance(part, BaseMetric)]
            names = dict.fromkeys(name for part in parts for name in part.weight_names or ())
            has_label = any(getattr(leaf, "_has_label", True) for leaf in leaves(self))
            further = self._further
            check_keywords(self.name, call.inputs, further)
            shares = list(self._shares(*read_surplus(call, has_label, further, list(names))))
        else:
            shares = [(member, call) for member in self.metrics]
        ours, others = [], []
        for member, share in shares:
            if _is_plain(member):
                ours.append((member, share))
                continue
            if share.weights is not None or share.pad:
                _refuse_foreign(member)
            others.append(partial(share.make, member))
        _score(ours, others)

    def _shares(self, call: Call, weights: Mapping[str, Any]) -> Iterator[tuple[Any, Call]]:
        """What each member is given. Those of a composite within count as this one's."""
        call = with_weights(call, self, weights)
        for member in self.metrics:
            if isinstance(member, Composite) and type(member).update is Composite.update:
                yield from member._shares(call, weights)
            else:
                taken = {k: v for k, v in call.inputs.items() if k in _further_of(member)}
                yield member, with_weights(call, member, weights)._replace(inputs=taken)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        """`update` with arrays by name. Each member chooses among those passed on.

        An array that one member takes for weights or a further input is no other's by default.
        """
        named = labels, preds
        is_usual = not (self.weight_names or self.input_names)
        if self.label_names is not None:
            labels = {name: array for name, array in labels.items() if name in self.label_names}
            is_usual &= len(labels) == len(self.label_names)
        if self.output_names is not None:
            preds = {name: array for name, array in preds.items() if name in self.output_names}
            is_usual &= len(preds) == len(self.output_names)
        members, push, _, _ = self._planned
        is_fused = push is not None and members == self.metrics
        for member in self.metrics:
            if not (is_fused or _is_plain(member)) or member.label_names or member.output_names:
                break
            if member.weight_names or member.input_names or member._further:
                break
        else:
            if is_usual:
                self.update([*labels.values()], [*preds.values()])
                return
        ours = []
        for member in self.metrics:
            if not (usual := is_usual and _is_plain(member) and member._usual(labels, preds)):
                self._update_dict(Named(*named), {})
                return
            ours.append((member, Call(*usual)))
        _score(ours, ())

    def _passed_on(self, named: Named, kept: set[Place]) -> Named:
        """The arrays that its own names for labels and outputs choose, and those in `kept`."""
        roles = {role: names for role, names in roles_of(self).items() if role in _SIDES}
        moved = named.places(roles, borrowed=True)
        sides = []
        for side, role in enumerate(_SIDES):
            own = named[side]
            names = roles.get(role, [name for name in own if (side, name) not in moved])
            arrays = {name: own[name] for name in own if name in names or (side, name) in kept}
            other = named[1 - side]
            sides.append(arrays | {n: other[n] for n in names if n not in own and n in other})
        return Named(*sides)

    def _update_dict(self, named: Named, inherited: Mapping[str, Any]) -> None:
        own = roles_of(self)
        roles = {role: names for role, names in own.items() if role not in _SIDES}
        inherited = {**inherited}
        for role, names in roles.items():
            inherited[role] = [named[side][at] for side, at in named.find(self.name, role, names)]
        borrowed = named.places(roles)
        for member in self.metrics:
            borrowed |= _claims(member, named, inherited, borrowed=True)
        passed = self._passed_on(named, borrowed)
        # What it names as labels or predictions itself stays so for all.
        borrowed -= {(side, name) for side, role in enumerate(_SIDES) for name in own.get(role, ())}
        ours, others = [], []
        for member in self.metrics:
            share = passed.without(borrowed - _claims(member, passed, inherited))
            if _is_plain(member):
                ours.append((member, member._choose(share, inherited)))
            elif type(member).update_dict in (Metric.update_dict, Composite.update_dict):
                others.append(partial(member._update_dict, share, inherited))
            else:
                if "weights" in inherited or inherited.keys() & _further_of(member):
                    calls.refuse(abi.FOREIGN_BATCH, member.name)
                others.append(partial(member.update_dict, *share))
        _score(ours, others)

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
        given = [name for name, _ in pairs]
        if (names := self._distinct(given)) is given:
            return pairs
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
            **self._names_config(),
            "metrics": [registry.config_of(member) for member in self.metrics],
        }

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_planned"}

    def _summary(self) -> list[str]:
        each = (
            one._summary() if isinstance(one, BaseMetric) else [str(one)] for one in self.metrics
        )
        return [line for lines in each for line in lines]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.metrics!r})"


def leaves(metric: Any) -> list[Any]:
    """The single metrics in `metric`, however deeply its composites nest."""
    if isinstance(metric, CompositeEvalMetric):
        return [leaf for member in vars(metric)["metrics"] for leaf in leaves(member)]
    return [metric]


def _parts(metric: Any) -> list[Any]:
    """`metric`, and the composites and single metrics in it."""
    members = vars(metric)["metrics"] if isinstance(metric, CompositeEvalMetric) else ()
    return [metric, *(part for member in members for part in _parts(member))]


def _further_of(member: Any) -> tuple[str, ...]:
    return member._further if isinstance(member, BaseMetric) else ()


def _further_of_all(members: list[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in members for name in _further_of(each)))


def _may_take_more(member: Any) -> bool:
    if isinstance(member, Metric):
        return bool(member._further or member.weight_names)
    return isinstance(member, Composite)


def _claims(
    member: Any, named: Named, inherited: Mapping[str, Any], borrowed: bool = False
) -> set[Place]:
    """The arrays that `member`, or any in it, asks for by name."""
    found: set[Place] = set()
    for part in _parts(member):
        further = part._further if isinstance(part, Metric) else ()
        roles = {name: [name] for name in further if name not in inherited} | roles_of(part)
        found |= named.places(roles, borrowed)
    return found


def _refuse_foreign(member: Any) -> None:
    for leaf in leaves(member):
        if not isinstance(leaf, Metric):
            calls.refuse(abi.FOREIGN_BATCH, leaf.name)


def _is_plain(member: Any) -> bool:
    """Whether going round the member's own methods skips nothing that a subclass added."""
    kind = type(member)
    return kind.update is Metric.update and kind.update_dict is Metric.update_dict


def _plan(members: list[Any]) -> _Plan:
    if not all(_is_plain(member) and member._has_label for member in members):
        return _Plan(members)
    handle = Handle.compose(member._handle for member in members)
    takers = [(member._handle, member._further) for member in members]
    further = _further_of_all(members)
    direct = direct_shares(takers, further) if further else handle.direct(())
    return _Plan(members, handle.pusher(), handle, direct)


def _score(ours: list[tuple[Metric, Call]], others: Sequence[Callable[[], None]]) -> None:
    reader = Reader()
    requests = [(member._handle, member._batches(reader, call)) for member, call in ours]
    if others:
        # The others cannot be asked beforehand, so they go between our checks and our updates.
        for handle, batches in requests:
            for batch in batches:
                handle.check(batch)
        for update_other in others:
            update_other()
    update(requests)
