"""`mx.metric.CompositeEvalMetric`, with one engine push for all the members that are ours."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..api.composite import Composite, _is_plain, leaves
from ..api.handle import Handle, update
from ..api.metric import Metric
from ..api.protocol import BaseMetric
from ..api.roles import Call
from ..arrays.inputs import Reader
from ..core.errors import BadBatchError
from . import registry
from .metric import StockMetric, StockMetricWithoutLabels, errors_of, is_several, stock

_OWN_UPDATES = (StockMetric.update, StockMetricWithoutLabels.update)


class _Plan:
    """Who scores which member, while the members stay as they are."""

    def __init__(self, members: list[Any]) -> None:
        self._members = list(members)
        self.stock: list[Any] = []
        self.generated: list[Any] = []
        self.others: list[Any] = []
        for position, member in enumerate(members):
            kind = type(member)
            if any(member is earlier for earlier in members[:position]):
                self.others.append(member)  # MXNet counts a repeated member twice
            elif kind.update in _OWN_UPDATES and kind.update_dict is stock.EvalMetric.update_dict:
                self.stock.append(member)
            else:
                (self.generated if _is_plain(member) else self.others).append(member)
        self._sources = [(m, m._started(), m._started().direct) for m in self.stock]
        directs = [direct for _, _, direct in self._sources]
        self.joins = any(source.case.inputs == "joined" for _, source, _ in self._sources)
        #: All of ours, if they may take a batch as it comes.
        self.fused = None if None in directs else Composite([*directs, *self.generated])

    def holds(self, members: list[Any]) -> bool:
        for member, source, direct in self._sources:
            if member._source is not source or source.direct is not direct:
                return False
        return members == self._members

    def update(self, labels: Any, preds: Any) -> None:
        """Updates the members that are ours or, if the shapes do not suit one, none."""
        if self.fused is not None and not (self.joins and is_several(preds)):
            try:
                return self.fused.update(labels, preds) if self.fused.metrics else None
            except BadBatchError:
                raise
            except (TypeError, ValueError):
                pass  # as in StockMetric.update
        reader = Reader()
        with errors_of(self.stock):
            requests = [source.request(reader, labels, preds) for _, source, _ in self._sources]
            for member in self.generated:
                requests.append((member._handle, member._batches(reader, Call(labels, preds))))
            return update(requests)


class CompositeEvalMetric(stock.CompositeEvalMetric):  # type: ignore[misc]
    """Stock, generated and custom metrics as one. Those on our kernels share a pass over a batch.

    Args:
        metrics: Anything that `create` takes.
        name: The composite's own name; `get` reports those of its members.
        output_names: The outputs that `update_dict` passes on; None passes all.
        label_names: Likewise for labels.
    """

    _plan: _Plan | None = None

    def __init__(
        self,
        metrics: Iterable[Any] | None = None,
        name: str = "composite",
        output_names: Any = None,
        label_names: Any = None,
    ) -> None:
        members = [registry.create(metric) for metric in metrics or ()]
        super().__init__(members, name, output_names, label_names)

    def add(self, metric: Any) -> None:
        """Adds a member, from anything that `create` takes."""
        self.metrics.append(registry.create(metric))

    def _planned(self) -> _Plan:
        if self._plan is None or not self._plan.holds(self.metrics):
            self._plan = _Plan(self.metrics)
        return self._plan

    def update(self, labels: Any, preds: Any) -> None:
        plan = self._planned()
        plan.update(labels, preds)
        for member in plan.others:
            member.update(labels, preds)

    def update_dict(self, labels: Mapping[str, Any], preds: Mapping[str, Any]) -> None:
        plan = self._planned()
        choosers = (self, *plan.stock, *plan.generated)
        is_named = any(m.label_names is not None or m.output_names is not None for m in choosers)
        if is_named or any(m.weight_names or m.input_names or m._further for m in plan.generated):
            super().update_dict(labels, preds)
            return
        plan.update([*labels.values()], [*preds.values()])
        for member in plan.others:
            member.update_dict(labels, preds)

    def get(self) -> tuple[list[str], list[Any]]:
        return self._read("get", "get_name_value")

    def get_global(self) -> tuple[list[str], list[Any]]:
        return self._read("get_global", "get_global_name_value")

    def _read(self, whole: str, in_numbers: str) -> tuple[list[str], list[Any]]:
        # A bad batch is one error, not one for each member.
        singles = leaves(self)
        started = [m for m in singles if isinstance(m, StockMetric) and m._source]
        ours = [m for m in singles if isinstance(m, Metric)]
        ours += [metric for m in started for metric in m._started()._metrics]
        with errors_of(started):
            Handle.compose(metric._handle for metric in ours).wait()
        pairs = []
        for member in self.metrics:
            if isinstance(member, BaseMetric):
                pairs += getattr(member, in_numbers)()
            else:
                name, value = getattr(member, whole)()
                pairs += [(name, value)] if isinstance(name, str) else zip(name, value, strict=True)
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_config(self) -> dict[str, Any]:
        config: dict[str, Any] = stock.EvalMetric.get_config(self)
        return {**config, "metrics": [registry.config_of(m) for m in self.metrics]}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_plan"}
