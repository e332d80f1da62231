"""The checked `stock` section: MXNet's own interfaces, each tied to metrics of the catalogue."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Constant = float | int | bool | str | None
Inputs = Literal["plain", "joined", "flattened", "second_column"]

#: The arguments that `mx.metric.EvalMetric` itself takes. Every class has the first three.
PROTOCOL_ARGUMENTS = ("name", "output_names", "label_names", "has_global_stats")


@dataclass(frozen=True)
class StockCase:
    """Where a class gets its numbers. The fields are the keys in docs/spec.md."""

    when: tuple[tuple[str, tuple[str | None, ...]], ...]
    metric: str
    #: The class's arguments that the metric takes under the same name.
    passed: tuple[str, ...]
    fixed: tuple[tuple[str, Constant], ...]
    #: Exactly one of `sum` and `pooled` is set. A metric's only output is "" here too.
    sum: str | None
    pooled: str | None
    count: str | None
    config: tuple[str, ...]
    inputs: Inputs
    per_class: str | None
    index_classes: int | None
    refuse: tuple[tuple[str, str], ...]
    spans_local_resets: bool


@dataclass(frozen=True)
class StockClass:
    name: str
    doc: str
    required: tuple[str, ...]
    defaults: tuple[tuple[str, Constant], ...]
    cases: tuple[StockCase, ...]
    has_label: bool
    #: An earlier class of the section.
    extends: str | None
    #: `mx.metric` has no class of this name.
    added: bool
    #: The arguments that are also attributes.
    attributes: tuple[str, ...]
    name_suffix: str | None
    details: str | None

    @property
    def arguments(self) -> tuple[str, ...]:
        return (*self.required, *(name for name, _ in self.defaults))


@dataclass(frozen=True)
class StockObject:
    """A metric of MXNet's R package."""

    name: str
    reported_name: str
    metric: str
    fixed: tuple[tuple[str, Constant], ...]


@dataclass(frozen=True)
class Stock:
    python: tuple[StockClass, ...] = ()
    r: tuple[StockObject, ...] = ()
