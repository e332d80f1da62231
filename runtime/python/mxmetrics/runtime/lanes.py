"""The `ndarray` back end's queue: a lane scores batches on one device and reports to a tally."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .batch import Batch
from .inputs import Inputs, dense
from .layout import Layout
from .mx import NDARRAY_TYPES, Device, NDArray, mxnet, nd
from .settings import Settings
from .shapes import Geometry
from .spec import Formulas, Vector
from .tally import Fault, Tally
from .transfer import copy_to, from_host, legacy

#: The most updates that a device has queued for one metric.
RUN_AHEAD = 16
#: Once they hold this much, two are the most.
RUN_AHEAD_BYTES = 256 << 20

_MAX_CONSTANTS = 256


@dataclass
class _Queued:
    geometry: Geometry
    layout: Layout
    #: The lane's own copies of the label, the prediction and the weight.
    arrays: tuple[NDArray, NDArray, NDArray]
    #: For each input, a number that stays 0 if the operator that writes the input fails.
    proofs: list[NDArray]
    #: 1, three numbers for each check, then the state. All 0 if MXNet skipped it.
    record: NDArray = None
    #: The checks, each with the number of values to a row.
    checks: Sequence[tuple[Fault, int]] = ()
    #: `NDArrayLane.failures` when the record was queued.
    failures: int = 0

    @cached_property
    def size(self) -> int:
        """The bytes that its copies take."""
        return sum(a.size * np.dtype(a.dtype).itemsize for a in self.arrays if a is not None)


class NDArrayLane:
    """Runs a metric's generated `mx.nd` code. Its owner serialises the calls.

    After an operator fails, MXNet skips all that read its output, and also unrelated ones that
    share its scratch memory, until the failure has been raised to somebody. Their outputs then
    read as if nothing had happened. So a batch has proofs that its inputs were written, and is
    scored again from its copies if any failure came to light while it was queued.
    """

    #: How many failures all lanes have seen.
    failures = 0
    #: The last of them that MXNet raised: its number and its message.
    last_error = (0, "")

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
        """Queues a batch that the tally has begun. Waits only at the bound on run-ahead."""
        with mxnet.autograd.pause():
            given = [dense(legacy(array)) for array in inputs.arrays]
            proofs = [_proof(array) for array in given if isinstance(array, NDARRAY_TYPES)]
            label, pred, weight = (
                None if array is None else copy_to(array, self._device) for array in given
            )
        while self._is_full():
            self._fold_oldest()
        queued = _Queued(geometry, layout, (label, pred, weight), proofs)
        self._score(queued)
        self._queue.append(queued)

    def drain(self) -> None:
        """Waits for every queued batch, and adds its state or its fault to the tally."""
        while self._queue:
            self._fold_oldest()

    def _is_full(self) -> bool:
        is_heavy = sum(queued.size for queued in self._queue) >= RUN_AHEAD_BYTES
        return len(self._queue) >= (2 if is_heavy else RUN_AHEAD)

    def _score(self, queued: _Queued) -> None:
        spec, layout, ignore = self._formulas.spec, queued.layout, self._settings.ignore_label
        queued.failures = NDArrayLane.failures
        with mxnet.autograd.pause(), np.errstate(all="ignore"):
            batch = Batch(
                spec, queued.geometry, queued.arrays, ignore, layout.sizes, self._constant
            )
            faults = batch.faults()
            slots = self._formulas._batch_state(batch, layout.args)
            parts = [self._constant(1), *(found for _, _, found in faults), *batch.header()]
            parts += [
                self._constant(0) if slot.kind == "per_batch" else slots[slot.name]
                for slot in spec.slots
            ]
            size = 1 + 3 * len(faults) + layout.size
            record = nd.zeros((size,), ctx=self._device.context, dtype="float64")
            nd.concat(*(part.reshape((-1,)) for part in parts), dim=0, out=record)
        queued.record, queued.checks = record, [check[:2] for check in faults]

    def _constant(self, value: float) -> NDArray:
        value = float(np.squeeze(value))
        key = value.hex()
        if key not in self._constants:
            if len(self._constants) >= _MAX_CONSTANTS:
                self._constants.clear()
            self._constants[key] = from_host(np.full((1, 1, 1), value), self._device)
        return self._constants[key]

    def _record(self, queued: _Queued) -> Vector | None:
        """Waits for a batch. None if an operator that it needs failed."""
        if any(_read(proof) is None for proof in queued.proofs):
            return None
        # Each other queued batch can spoil one attempt.
        for _ in range(RUN_AHEAD + 1):
            record = _read(queued.record)
            if record is not None and queued.failures == NDArrayLane.failures:
                return record
            self._score(queued)
        return None

    def _fold_oldest(self) -> None:
        record = self._record(self._queue[0])
        # Not before: Ctrl-C during the wait must not lose the batch.
        queued = self._queue.popleft()
        if record is None:
            number, message = NDArrayLane.last_error
            note = message if number > queued.failures else ""
            self._tally.add_fault(queued.geometry, Fault.UPSTREAM, 0, 0, note)
            return
        checks, state = np.split(record[1:], [3 * len(queued.checks)])
        faults = [
            (int(position) // width, order, fault, value)
            for order, ((fault, width), (found, position, value)) in enumerate(
                zip(queued.checks, checks.reshape(-1, 3), strict=True)
            )
            if found
        ]
        if faults:
            row, _, fault, value = min(faults)
            self._tally.add_fault(queued.geometry, fault, row, value)
        else:
            self._tally.add_batch(self._device, state)


def _proof(array: NDArray) -> NDArray:
    return nd.size_array(array, out=nd.zeros((1,), ctx=array.context, dtype="int64"))


def _read(array: NDArray) -> Vector | None:
    """The values of an array that starts with 0 only if MXNet skipped it; then None."""
    try:
        values: Vector = array.asnumpy()
        if values[0]:
            return values
    except mxnet.MXNetError as error:
        # MXNet will not raise it again, so this is the user's only way to learn the cause.
        message = str(error).strip().rpartition("\n")[2]
        NDArrayLane.last_error = NDArrayLane.failures + 1, message
    NDArrayLane.failures += 1
    return None
