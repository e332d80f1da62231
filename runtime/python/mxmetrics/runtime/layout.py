"""A metric's state vector for a given number of classes: its cells, merging and value, in NumPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .settings import Settings
from .spec import Args, Formulas, Moments, State, Value, Vector

#: Every state starts with the number of samples scored and of those with a NaN prediction.
SAMPLES, NANS, HEADER = 0, 1, 2

_MAX_CELLS = 2**27
_COMBINE: dict[str, np.ufunc] = {"max": np.maximum, "min": np.minimum}


def check_requirements(formulas: Formulas, args: Args) -> None:
    with np.errstate(all="ignore"):
        for holds, message in formulas._requirements(args):
            if not holds:
                known = f" (the number of classes is {args.num_classes:.0f})"
                raise ValueError(message + (known if args.num_classes else ""))


class Layout:
    """Raises ValueError if the metric's requirements rule out that many classes."""

    def __init__(self, formulas: Formulas, settings: Settings, classes: int) -> None:
        self._formulas = formulas
        self._spec = spec = formulas.spec
        self.args = settings.args(spec, classes)
        self.sizes = self.args._sizes = {"class": classes}
        check_requirements(formulas, self.args)
        with np.errstate(all="ignore"):
            sizes = formulas._axis_sizes(self.args)
        for axis, size in sizes.items():
            if not 1 <= size <= _MAX_CELLS or size % 1:
                raise ValueError(f"the axis {axis} would have {size:g} cells; check the arguments")
            self.sizes[axis] = int(size)
        for param in spec.params:
            shape = tuple(self.sizes[axis] for axis in param.axes)
            if shape and all(shape) and settings.params[param.name].shape != shape:
                found = settings.params[param.name].shape
                raise ValueError(f"{param.name} must have shape {shape}, not {found}")
        self.cells: dict[str, slice] = {}
        self.size = HEADER
        for slot in spec.slots:
            count = math.prod(self.sizes[axis] for axis in slot.axes)
            count *= len(Moments._fields) if slot.kind == "moments" else 1
            self.cells[slot.name] = slice(self.size, self.size + count)
            self.size += count
        if self.size > _MAX_CELLS:
            raise ValueError(f"the state would have {self.size} cells; use fewer classes or bins")

    def empty(self) -> Vector:
        state = np.zeros(self.size)
        for slot in self._spec.slots:
            if slot.kind in ("max", "min"):
                state[self.cells[slot.name]] = -math.inf if slot.kind == "max" else math.inf
        return state

    def merge(self, into: Vector, other: Vector) -> None:
        into[:HEADER] += other[:HEADER]
        with np.errstate(all="ignore"):
            for slot in self._spec.slots:
                mine, theirs = into[self.cells[slot.name]], other[self.cells[slot.name]]
                if slot.kind == "moments":
                    mine[:] = _merge_moments(Moments(*mine), Moments(*theirs))
                else:
                    _COMBINE.get(slot.kind, np.add)(mine, theirs, out=mine)

    def finish_batch(self, state: Vector) -> None:
        """Fills in the `per_batch` slots of one batch's state."""
        with np.errstate(all="ignore"):
            for name, value in self._formulas._per_batch(self._slots(state), self.args).items():
                state[self.cells[name]] = np.ravel(value)

    def value(self, state: Vector) -> Value:
        with np.errstate(all="ignore"):
            result = self._formulas._value(self._slots(state), self.args)
        defined = state[SAMPLES] > 0 and state[NANS] == 0
        if isinstance(result, dict):
            return {name: _output(value, defined) for name, value in result.items()}
        return _output(result, defined)

    def _slots(self, state: Vector) -> State:
        slots = State()
        for slot in self._spec.slots:
            cells = state[self.cells[slot.name]]
            if slot.kind == "moments":
                value: Any = Moments(*cells)
            elif slot.axes:
                value = cells.reshape(self.sizes["class"] if "class" in slot.axes else 1, -1)
            else:
                value = cells[0]
            setattr(slots, slot.name, value)
        return slots


def _output(value: Any, defined: bool) -> float | Vector:
    array = np.array(value, dtype=np.float64)
    if not defined:
        array.fill(math.nan)
    return array if array.ndim else float(array)


def _merge_moments(a: Moments, b: Moments) -> Moments:
    """Chan's update, which stays accurate for data far from zero."""
    if a.weight == 0 or b.weight == 0:
        return b if a.weight == 0 else a
    weight = a.weight + b.weight
    share = b.weight / weight
    dx, dy = b.mean_x - a.mean_x, b.mean_y - a.mean_y
    cross = a.weight * share
    return Moments(
        weight,
        a.mean_x + dx * share,
        a.mean_y + dy * share,
        a.xx + b.xx + dx * dx * cross,
        a.yy + b.yy + dy * dy * cross,
        a.xy + b.xy + dx * dy * cross,
    )
