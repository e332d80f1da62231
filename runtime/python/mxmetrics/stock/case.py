"""What a class of `mxmetrics.compat` tells the runtime about where its numbers come from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ..api.metric import Metric


@dataclass(frozen=True, eq=False)
class Case:
    """The generated metric behind a stock class, for some values of the class's arguments."""

    metric: type[Metric]
    #: The values of the arguments that it applies to.
    when: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict)
    #: The arguments that the metric takes from the class, unless they are None, and its others.
    passed: tuple[str, ...] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)
    #: `sum_metric` is the slot `sum`, or else `num_inst` times the output `pooled`.
    sum: str | None = None
    pooled: str = ""
    #: The slot that is `num_inst`; None for the number of samples.
    count: str | None = None
    #: The arguments that `get_config` reports.
    config: tuple[str, ...] = ()
    inputs: Literal["plain", "joined", "flattened", "second_column"] = "plain"
    #: An argument that may be an array, which is then subtracted from the predictions instead.
    per_class: str | None = None
    #: If set, the number of classes may change, and class indices may go up to this one.
    index_classes: int | None = None
    #: Slots that count batches that the formulas left out, each with the reason.
    refuse: Mapping[str, str] = field(default_factory=dict)
    #: The output `pooled` ignores `reset_local`.
    spans_local_resets: bool = False

    def applies(self, arguments: Mapping[str, Any]) -> bool:
        return all(
            isinstance(arguments.get(name), str | None) and arguments.get(name) in values
            for name, values in self.when.items()
        )


Cases = tuple[Case, ...]


def choose(cases: Cases, arguments: Mapping[str, Any]) -> Case:
    """The first case that applies."""
    for case in cases:
        if case.applies(arguments):
            return case
    name = next(iter(cases[-1].when))
    known = dict.fromkeys(value for case in cases for value in case.when.get(name, ()) if value)
    choices = ", ".join(map(repr, known))
    raise ValueError(f"{name} must be one of {choices}, not {arguments[name]!r}")
