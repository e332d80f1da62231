"""What is given to a metric and what comes back, in terms that both languages share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from metricgen.ir import Metric, ParamValue

Array = NDArray[Any]
Arguments = Mapping[str, ParamValue]
#: Arrays by output name; "" is a metric's only output.
Result = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Batch:
    """The arguments of one update, with Python's order of dimensions."""

    label: Array | None
    pred: Array
    weight: Array | None = None
    pad: int = 0
    #: The CPU contexts of the labels and of the predictions.
    devices: tuple[int, int] = (0, 0)
    #: `host` is a NumPy array in Python and a plain array in R.
    holder: Literal["ndarray", "host"] = "ndarray"

    def __len__(self) -> int:
        return len(self.pred)

    def rows(self, index: slice | Array) -> Batch:
        """A copy of some samples, for a batch whose first dimension is the sample."""
        label, weight = (None if a is None else a[index].copy() for a in (self.label, self.weight))
        return replace(self, label=label, pred=self.pred[index].copy(), weight=weight)


@dataclass(frozen=True, eq=False)
class Trial:
    """Create a metric, load state if asked, update with each batch, get, and save if asked."""

    metric: Metric
    arguments: Arguments
    batches: tuple[Batch, ...]
    load: str | None = None
    save: str | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a trial gave. It goes on after an error in `update` or in a first `get`."""

    #: None if the metric could not be created or read.
    result: Result | None
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scenario:
    """A trial and what must come of it."""

    name: str
    trial: Trial
    #: The result itself, or plain samples that must score the same; None for NaN throughout.
    expected: Result | Batch | None
    #: A pattern that an error must match. Without one there must be no error.
    refusal: str | None = None
    warns: bool = False
    #: NaN equals NaN, so a metric that gives nothing else would meet every other scenario.
    needs_number: bool = field(default=False, kw_only=True)
    #: Within this of the expected result, relatively.
    tolerance: float = field(default=1e-6, kw_only=True)
