"""What a generated class tells the runtime about its metric."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .batch import Batch
    from .native import Library

Vector = NDArray[np.float64]
#: A number, an array, or named arrays.
Value = float | Vector | dict[str, float | Vector]


class State(SimpleNamespace):
    """The slots as attributes.

    An array has two dimensions, the class axis and the declared one, and size 1 in one it lacks.
    """


class Args(SimpleNamespace):
    """The parameters and `num_classes` as attributes, with arrays shaped as in `State`."""

    #: The size of each axis, once it is known.
    _sizes: Mapping[str, int]

    def arange(self, axis: str) -> Vector:
        positions = np.arange(self._sizes[axis], dtype=np.float64)
        return positions[:, None] if axis == "class" else positions[None, :]


@dataclass(frozen=True)
class Domain:
    """The values that an input may hold. `text` completes "... is not "."""

    text: str
    low: float = -math.inf
    high: float = math.inf
    low_open: bool = False
    whole: bool = False

    @property
    def is_bounded(self) -> bool:
        return self.whole or self.low > -math.inf or self.high < math.inf


@dataclass(frozen=True)
class Param:
    name: str
    type: Literal["int", "float", "bool", "choice", "array"]
    minimum: float = -math.inf
    maximum: float = math.inf
    choices: tuple[str, ...] = ()
    axes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Slot:
    name: str
    kind: Literal["sum", "max", "min", "moments", "per_batch"]
    axes: tuple[str, ...] = ()


class Moments(NamedTuple):
    """A `moments` slot. The last three are sums of centred products."""

    weight: float
    mean_x: float
    mean_y: float
    xx: float
    yy: float
    xy: float


@dataclass(frozen=True)
class Plot:
    kind: Literal["heatmap", "curve"]
    x: str = ""
    y: str = ""
    x_label: str = ""
    y_label: str = ""
    diagonal: bool = False


@dataclass(frozen=True)
class Spec:
    """A metric's entry in its spec file, less the formulas, which are methods of its class."""

    library: Library
    name: str
    #: The fingerprint of the formulas.
    formula: str
    display_name: str
    layout: Literal["values", "classes", "rows", "sequences"]
    label: Domain | None
    pred: Domain
    slots: tuple[Slot, ...]
    params: tuple[Param, ...] = ()
    aliases: tuple[str, ...] = ()
    #: The names of the results; "" is the only one's.
    outputs: tuple[str, ...] = ("",)
    plot: Plot | None = None
    #: Predictions may be class indices, because only their argmax is used.
    accepts_indices: bool = False
    #: A two-class softmax may stand for the probability of class 1.
    accepts_two_columns: bool = False
    #: Every class's prediction is read, not just the label's.
    reads_whole_rows: bool = False
    #: The number of classes cannot change between resets.
    fixes_classes: bool = False
    #: Predictions that are class indices need `num_classes`.
    needs_classes: bool = False

    @property
    def has_class_index(self) -> bool:
        return self.layout in ("classes", "sequences")


class Formulas(Protocol):
    """The generated part of a metric's class."""

    @property
    def spec(self) -> Spec: ...
    @property
    def _batch_state(self) -> Callable[[Batch, Args], Mapping[str, Any]]: ...
    @property
    def _value(self) -> Callable[[State, Args], Any]: ...
    @property
    def _per_batch(self) -> Callable[[State, Args], Mapping[str, Any]]: ...
    @property
    def _axis_sizes(self) -> Callable[[Args], Mapping[str, Any]]: ...
    @property
    def _requirements(self) -> Callable[[Args], Iterable[tuple[Any, str]]]: ...
