"""What is given to a metric and what comes back, in terms that both languages share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from numpy.typing import NDArray

from metricgen.ir import INPUT_NAMES, Metric, ParamValue

Array = NDArray[Any]
Arguments = Mapping[str, ParamValue]
#: Of axes, by name.
Sizes = Mapping[str, int]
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
    #: The inputs that are keywords of `update`.
    further: Mapping[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, inputs: Mapping[str, Array], **options: Any) -> Batch:
        further = {name: array for name, array in inputs.items() if name not in INPUT_NAMES}
        return cls(inputs.get("label"), inputs["pred"], further=further, **options)

    @property
    def inputs(self) -> dict[str, Array]:
        label = {} if self.label is None else {"label": self.label}
        return {**label, "pred": self.pred, **self.further}

    def map(self, change: Callable[[str, Array], Array]) -> Batch:
        """The batch with `change` applied to the name and the array of each input."""
        new = Batch.of({name: change(name, array) for name, array in self.inputs.items()})
        return replace(self, label=new.label, pred=new.pred, further=new.further)

    def __len__(self) -> int:
        return len(self.pred)

    def rows(self, index: slice | Array) -> Batch:
        """A copy of some samples, for a batch whose first dimension is the sample."""
        weight = None if self.weight is None else self.weight[index].copy()
        return replace(self.map(lambda _, array: array[index].copy()), weight=weight)


@dataclass(frozen=True, eq=False)
class Trial:
    """Create a metric, load state if asked, update with each batch, get, and save if asked."""

    metric: Metric
    arguments: Arguments
    batches: tuple[Batch, ...]
    load: str | None = None
    save: str | None = None
    #: Each batch has its own metric and they `merge`; or the state passes through a `file`; or each
    #: batch follows a `reset_local`, and the value is that of the last `window` or of the `epoch`.
    between: Literal["merge", "file", "window", "epoch"] | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a trial gave. It goes on after an error in `update` or in a first `get`."""

    #: None if the metric could not be created or read.
    result: Result | None
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    #: The warnings that a value may mislead, which random data may well draw.
    advice: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Scenario:
    """A trial and what must come of it."""

    name: str
    trial: Trial
    #: The result itself, or plain samples or a trial that must give it; None for NaN throughout.
    expected: Result | Batch | Trial | None
    #: A pattern that an error must match. Without one there must be no error.
    refusal: str | None = None
    warns: bool = False
    #: NaN equals NaN, so a metric that gives nothing else would meet every other scenario.
    needs_number: bool = field(default=False, kw_only=True)
    #: Within this of the expected result, relatively.
    tolerance: float = field(default=1e-6, kw_only=True)
