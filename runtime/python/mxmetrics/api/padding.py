"""Which rows of an iterator's current batch are padding, across the updates that share it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.inputs import Inputs, on_host, outputs
from ..core.catalogue import Spec


class Padding:
    """A module hands each of its contexts' slices of a batch to the metric in turn.

    Args:
        real: For each row of the whole batch, whether it is data.
        axes: The batch axis of each label that the metric is given.
        measure: The name of one of the iterator's labels, and its batch axis.
    """

    def __init__(self, real: NDArray[np.bool_], axes: list[int], measure: tuple[str, int]) -> None:
        self._measure = measure
        self._rows = 0
        self._real = real
        self._axes = axes
        self._start = 0
        self._thread = threading.get_ident()
        #: False once the iterator has moved on.
        self.is_current = True

    def note_labels(self, labels: Mapping[str, Any]) -> None:
        """The iterator's own labels tell the next slice's size, which an output may not."""
        name, axis = self._measure
        shape = getattr(labels.get(name), "shape", ())
        self._rows = shape[axis] if axis < len(shape) else 0

    def apply(
        self, batches: list[Inputs], labels: Any, spec: Spec, steps_first: bool
    ) -> list[Inputs]:
        """`batches`, which are the next slice, with their padded rows left out.

        `steps_first` is whether the metric takes its labels for time-major.
        """
        if threading.get_ident() != self._thread:
            raise ValueError(
                f"{spec.name}: another thread fetches the batches, perhaps ahead of their updates; "
                "put skip_padding around the prefetching iterator, not inside it"
            )
        axes = self._axes if len(self._axes) == len(batches) else self._axes[:1] * len(batches)
        # A metric without labels is still handed them, and they show the size of the slice.
        first = batches[0].label if spec.has_label else outputs(labels)[0]
        shape = getattr(first, "shape", ()) or batches[0].pred.shape
        rows = shape[axes[0]] if axes[0] < len(shape) else 0
        noted, self._rows = self._rows, 0
        is_own = noted in (0, rows)
        if not is_own and self._measure[1] == 0:
            rows, shape = noted, (noted,)  # Each row of the batch has several in a row here.
        real = self._real[self._start : self._start + rows]
        if not rows or len(real) < rows:
            raise ValueError(
                f"{spec.name}: an array of shape {shape} is not a slice of the iterator's batch "
                f"of {len(self._real)} rows, so skip_padding cannot tell which rows are padding"
            )
        if steps_first and not real.all():
            batches = [_cut_samples(inputs, real, spec) for inputs in batches]
        elif not real.all():
            is_own = is_own and spec.has_label
            batches = [
                _leave_out(inputs, real, axis, inputs.label.shape if is_own else shape, spec)
                for inputs, axis in zip(batches, axes, strict=True)
            ]
        self._start = (self._start + rows) % len(self._real)
        return batches


def _cut_samples(inputs: Inputs, real: NDArray[np.bool_], spec: Spec) -> Inputs:
    shape, kept = inputs.label.shape, int(real.sum())
    if shape[1:2] not in ((), (len(real),)) or not real[:kept].all():
        raise ValueError(
            f"{spec.name}: with time_major, labels of shape {shape} must have the iterator's "
            f"{len(real)} rows along axis 1, and the padding last; give it the layout 'TN'"
        )
    return _with_pad(inputs, len(real) - kept, spec)


def _with_pad(inputs: Inputs, pad: int, spec: Spec) -> Inputs:
    if inputs.pad not in (0, pad):
        raise ValueError(f"{spec.name}: pad is {inputs.pad:g}, but the iterator's is {pad}")
    return inputs._replace(pad=pad)


def _leave_out(
    inputs: Inputs, real: NDArray[np.bool_], axis: int, shape: tuple[int, ...], spec: Spec
) -> Inputs:
    rows, kept = len(real), int(real.sum())
    counted = (inputs.label if spec.has_label else inputs.pred).shape
    if shape[axis : axis + 1] != (rows,) or (axis == 0 and counted[0] % rows):
        raise ValueError(f"{spec.name}: an array of shape {counted} has no axis of {rows} rows")
    if axis == 0 and real[:kept].all():
        return _with_pad(inputs, (rows - kept) * (counted[0] // rows), spec)
    if spec.layout == "sequences" and axis == len(shape) - 1:
        raise ValueError(
            f"{spec.name}: whole sequences must be batch-major, or the metric needs time_major"
        )
    weight = np.broadcast_to(real, shape[: axis + 1]).astype(np.float64, order="C")
    if inputs.weight is not None:
        own = on_host(inputs.weight)
        if own.shape[: axis + 1] != weight.shape:
            raise ValueError(
                f"{spec.name}: with padding, the weights' shape must start with {weight.shape}"
            )
        weight = np.where(weight.reshape(weight.shape + (1,) * (own.ndim - weight.ndim)), own, 0)
    return inputs._replace(weight=weight)
