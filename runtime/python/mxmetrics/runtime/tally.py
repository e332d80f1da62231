"""What a metric has counted: the protocol of both back ends, and the NumPy form of it."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from .inputs import Inputs
from .layout import NANS, SAMPLES, Layout
from .mx import HOST, Device
from .settings import Settings
from .shapes import Form, Geometry, resolve
from .spec import Formulas, Spec, Value, Vector


class Window(enum.IntEnum):
    LOCAL = 0  # since the last reset of either kind
    EARLIER = 1  # what local resets set aside
    GLOBAL = 2  # both


class Fault(enum.IntEnum):
    LABEL = 1
    PRED = 2
    WEIGHT = 3
    ONE_HOT = 4
    UPSTREAM = 5


class Result(NamedTuple):
    value: Value
    samples: int
    nans: int


#: Counts an update, and returns its number and whether `sync` asks for a wait.
Counter = Callable[[], tuple[int, bool]]


class Tally(Protocol):
    """One accumulator for each device, and the faults not yet raised. See mxmetrics.h."""

    def begin(self, inputs: Inputs) -> tuple[Geometry, bool]:
        """Checks a batch's shapes and counts it as an update. True if `sync` asks for a wait."""

    def counter(self, inputs: Inputs) -> Counter:
        """A cheaper `begin` for any number of batches with these shapes, which must fit."""

    def add_batch(self, device: Device, state: Vector, one_batch: bool = True) -> None:
        """Merges a state. If `one_batch`, its `per_batch` slots are yet to be filled in."""

    def add_fault(
        self, batch: Geometry, fault: Fault, row: int, value: float, note: str = ""
    ) -> None:
        """Records that a batch was left out. `note` is what MXNet said, if anything."""

    def add_state(self, window: Window, state: Vector, classes: int) -> None: ...
    def wait(self) -> None: ...
    def take_fault(self) -> str | None: ...
    def reset(self) -> None: ...
    def reset_local(self) -> None: ...
    def result(self, window: Window) -> Result: ...
    def state(self, window: Window) -> Vector: ...
    def classes(self) -> int: ...
    def devices(self) -> list[Device]: ...


def geometry_of(spec: Spec, settings: Settings, inputs: Inputs) -> Geometry:
    label, pred, weight = (None if array is None else array.shape for array in inputs.arrays)
    return resolve(spec, label, pred or (), weight, inputs.pad, settings.axis, settings.num_classes)


class NumPyTally:
    """The tally of the `ndarray` back end.

    Its owner serialises the calls, and lets the number of classes change only while it is empty.
    """

    def __init__(
        self, formulas: Formulas, settings: Settings, layout_for: Callable[[int], Layout]
    ) -> None:
        self._spec = formulas.spec
        self._settings = settings
        self._layout_for = layout_for
        self.reset()

    def reset(self) -> None:
        self._local: dict[Device, Vector] = {}
        self._earlier: Vector | None = None
        self._updates = self._left_out = 0
        self._first_fault = (0, "")
        self._layout: Layout | None = None
        if self._settings.num_classes or not self._spec.fixes_classes:
            self._layout = self._layout_for(self._settings.num_classes or 0)

    def begin(self, inputs: Inputs) -> tuple[Geometry, bool]:
        batch = geometry_of(self._spec, self._settings, inputs)
        return batch, self._count(batch)[1]

    def counter(self, inputs: Inputs) -> Counter:
        return partial(self._count, geometry_of(self._spec, self._settings, inputs))

    def _count(self, batch: Geometry) -> tuple[int, bool]:
        if batch.samples:
            batch.state_size = self._adopt(batch.classes).size
        self._updates = batch.update = self._updates + 1
        sync = self._settings.sync
        return batch.update, sync > 0 and batch.update % sync == 0

    def add_batch(self, device: Device, state: Vector, one_batch: bool = True) -> None:
        assert self._layout is not None
        total = self._accumulator(device, self._layout)
        if state[SAMPLES]:
            if one_batch:
                self._layout.finish_batch(state)
            self._layout.merge(total, state)

    def add_state(self, window: Window, state: Vector, classes: int) -> None:
        layout = self._adopt(classes)
        if window == Window.LOCAL:
            layout.merge(self._accumulator(HOST, layout), state)
        else:
            self._earlier = self.state(Window.EARLIER)
            layout.merge(self._earlier, state)

    def _adopt(self, classes: int) -> Layout:
        if self._layout is None or (self._spec.fixes_classes and classes != self.classes()):
            self._layout = self._layout_for(classes)
            self._local, self._earlier = {}, None
        return self._layout

    def _accumulator(self, device: Device, layout: Layout) -> Vector:
        if device not in self._local:
            self._local[device] = layout.empty()
        return self._local[device]

    def add_fault(
        self, batch: Geometry, fault: Fault, row: int, value: float, note: str = ""
    ) -> None:
        if not self._left_out or batch.update < self._first_fault[0]:
            cause = _describe(self._spec, batch, fault, row, value)
            self._first_fault = batch.update, f"{cause}: {note}" if note else cause
        self._left_out += 1

    def take_fault(self) -> str | None:
        count, self._left_out = self._left_out, 0
        if not count:
            return None
        update, cause = self._first_fault
        if count > 1:
            cause += (
                f". So were {count - 1} later updates" if count > 2 else ". So was 1 later update"
            )
        outcome = "Every other batch still counts."
        return f"{self._spec.name}: update {update} was left out: {cause}. {outcome}"

    def wait(self) -> None:
        """Lanes do all the queuing for this tally."""

    def reset_local(self) -> None:
        if self._layout is not None:
            self._earlier = self.state(Window.GLOBAL)
            self._local = {device: self._layout.empty() for device in self._local}

    def state(self, window: Window) -> Vector:
        if self._layout is None:
            return np.zeros(0)
        total = self._layout.empty()
        if window != Window.EARLIER:
            for device in self.devices():
                self._layout.merge(total, self._local[device])
        if window != Window.LOCAL and self._earlier is not None:
            self._layout.merge(total, self._earlier)
        return total

    def result(self, window: Window) -> Result:
        if self._layout is None:
            return Result(math.nan, 0, 0)
        state = self.state(window)
        return Result(self._layout.value(state), int(state[SAMPLES]), int(state[NANS]))

    def classes(self) -> int:
        return self._layout.sizes["class"] if self._layout and self._spec.fixes_classes else 0

    def devices(self) -> list[Device]:
        return sorted(self._local)


def _describe(spec: Spec, batch: Geometry, fault: Fault, row: int, value: float) -> str:
    if fault == Fault.UPSTREAM:
        return "the operator that made one of its inputs failed"
    if fault == Fault.ONE_HOT and batch.form == Form.VALUES:
        return (
            "its labels look one-hot and its predictions like a two-class softmax; take the argmax "
            "of the labels or, if each column is a task of its own, flatten both"
        )
    if fault == Fault.ONE_HOT:
        return (
            "its labels look one-hot; take their argmax or, if they really are class indices, "
            "flatten them or pass num_classes"
        )
    # A float32 shows as it was typed, unless that would hide why it is not whole or is above 1.
    nearly_whole = math.isfinite(value) and math.isclose(value, round(value), rel_tol=1e-6)
    found = f"{value:.{16 if nearly_whole else 7}g} in row {row} is not"
    index = f"a class index from 0 to {batch.classes - 1}"
    if not batch.classes:
        index = "a class index, a whole number from 0"
    if fault == Fault.WEIGHT:
        return f"the weight {found} a finite number of 0 or more"
    if fault == Fault.LABEL and spec.label is not None:
        if value == batch.classes:
            index += "; if the classes count from 1, subtract 1"
        return (
            f"the label {found} {index if spec.has_class_index else spec.label.text}; "
            "if it marks a sample to leave out, pass it as ignore_label"
        )
    if batch.form == Form.INDICES:
        return (
            f"the prediction {found} {index}, as it must be when there is one for each label; "
            "for one sigmoid column use a binary metric, and for one-hot labels take their argmax"
        )
    return f"the prediction {found} {spec.pred.text}"
