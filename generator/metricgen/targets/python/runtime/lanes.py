"""Lanes score batches on one device, outside the native library, and report to a tally."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from .batch import Batch
from .inputs import Inputs, dense
from .layout import Layout
from .mx import NDARRAY_TYPES, Device, NDArray, mxnet, nd
from .settings import Settings
from .shapes import Geometry
from .spec import Formulas, Vector
from .tally import Fault, Tally
from .transfer import from_host, legacy, to_device

#: The most updates that a device has queued for one metric.
RUN_AHEAD = 16

_MAX_CONSTANTS = 256


class Lane(Protocol):
    """Its owner serialises the calls, and forgets queued batches by dropping the lane."""

    def submit(self, inputs: Inputs, geometry: Geometry, layout: Layout) -> None:
        """Queues a batch that the tally has begun. Waits only at the bound on run-ahead."""

    def drain(self) -> None:
        """Waits for every queued batch, and adds its state or its fault to the tally."""


def open_lane(formulas: Formulas, settings: Settings, tally: Tally, device: Device) -> Lane:
    """The best lane that there is for `device`."""
    return NDArrayLane(formulas, settings, tally, device)


class _Queued(NamedTuple):
    geometry: Geometry
    #: The checks, each with the number of values to a row.
    checks: list[tuple[Fault, int]]
    #: A proof for each input, three numbers for each check, then the state.
    record: NDArray


class NDArrayLane:
    """Runs a metric's generated `mx.nd` code."""

    def __init__(
        self, formulas: Formulas, settings: Settings, tally: Tally, device: Device
    ) -> None:
        self._formulas = formulas
        self._settings = settings
        self._tally = tally
        self._device = device
        self._queue: deque[_Queued] = deque()
        self._constants: dict[str, NDArray] = {}

    def submit(self, inputs: Inputs, geometry: Geometry, layout: Layout) -> None:
        with mxnet.autograd.pause():
            given = [dense(legacy(array)) for array in inputs.arrays]
            proofs = [self._proof(array) for array in given if isinstance(array, NDARRAY_TYPES)]
            label, pred, weight = (
                None if array is None else to_device(array, self._device) for array in given
            )
            # Only now, as an iterator's thread may be about to refill the labels.
            while len(self._queue) >= RUN_AHEAD:
                self._fold_oldest()
            spec, ignore = self._formulas.spec, self._settings.ignore_label
            arrays = label, pred, weight
            batch = Batch(spec, geometry, arrays, ignore, layout.sizes, self._constant)
            faults = batch.faults()
            with np.errstate(all="ignore"):
                slots = self._formulas._batch_state(batch, layout.args)
            parts = [*proofs, *(found for _, _, found in faults), *batch.header()]
            parts += [
                self._constant(0) if slot.kind == "per_batch" else slots[slot.name]
                for slot in spec.slots
            ]
            record = nd.concat(*(nd.reshape(part, (-1,)) for part in parts), dim=0)
        self._queue.append(_Queued(geometry, [check[:2] for check in faults], record))

    def drain(self) -> None:
        while self._queue:
            self._fold_oldest()

    def _constant(self, value: float) -> NDArray:
        value = float(np.squeeze(value))
        key = value.hex()
        if key not in self._constants:
            if len(self._constants) >= _MAX_CONSTANTS:
                self._constants.clear()
            self._constants[key] = from_host(np.full((1, 1, 1), value, np.float64), self._device)
        return self._constants[key]

    def _proof(self, array: NDArray) -> NDArray:
        """A number that stays 0 if the operator that writes `array` fails.

        MXNet raises such a failure only once. If that was to another reader of the array, the
        record would read as if nothing had happened, and hold whatever was in memory.
        """
        proof = nd.zeros((1,), ctx=array.context, dtype="int64")
        nd.size_array(array, out=proof)
        return nd.cast(proof, "float64").as_in_context(self._device.context)

    def _fold_oldest(self) -> None:
        geometry, checks, queued = self._queue[0]
        try:
            record: Vector | None = queued.asnumpy()
        except mxnet.MXNetError:
            record = None
        # Not before: Ctrl-C during the wait must not lose the batch.
        self._queue.popleft()
        end = -geometry.state_size
        start = end - 3 * len(checks)
        if record is None or not record[:start].all():
            self._tally.add_fault(geometry, Fault.UPSTREAM, 0, 0)
            return
        faults = [
            (int(position) // width, order, fault, value)
            for order, ((fault, width), (found, position, value)) in enumerate(
                zip(checks, record[start:end].reshape(-1, 3), strict=True)
            )
            if found
        ]
        if faults:
            row, _, fault, value = min(faults)
            self._tally.add_fault(geometry, fault, row, value)
        else:
            self._tally.add_batch(self._device, record[end:])
