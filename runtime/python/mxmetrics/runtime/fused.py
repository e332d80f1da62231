"""The `fused` back end: a tally in the native library, and calls that update several at once."""

from __future__ import annotations

import ctypes
import dataclasses
import struct
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref
from functools import partial
from typing import Any

import numpy as np

from . import native
from .dtypes import TYPE_FLAGS
from .inputs import Inputs
from .mx import CPU, Device
from .settings import Settings
from .shapes import MAX_DIMS, Geometry
from .spec import Spec, Vector
from .tally import Counter, Fault, Result, Window

# mxm_input. Packing bytes is several times faster than filling a ctypes structure.
_INPUT = struct.Struct(f"PPii{MAX_DIMS}q")
_ZEROS = (0,) * MAX_DIMS


def _describe(array: Any) -> bytes | None:
    if array is None:
        return None
    if not isinstance(array, np.ndarray):
        return _INPUT.pack(array.handle.value, 0, 0, 0, *_ZEROS)
    flag, ndim = TYPE_FLAGS[array.dtype], array.ndim
    return _INPUT.pack(0, array.ctypes.data, flag, ndim, *array.shape, *_ZEROS[ndim:])


def _shape_only(array: Any) -> bytes | None:
    if array is None:
        return None
    shape = array.shape
    return _INPUT.pack(0, 0, 0, len(shape), *shape, *_ZEROS[len(shape) :])


def _params(spec: Spec, settings: Settings) -> Vector:
    arrays = (settings.params[param.name].ravel() for param in spec.params if param.type == "array")
    return np.concatenate([np.array([*settings.numbers(spec).values()], np.float64), *arrays])


def _options(settings: Settings) -> native.Options:
    if isinstance(settings.compute, Device):
        compute = settings.compute.id if settings.compute.type == CPU else native.ON_PRED
    else:
        compute = native.ON_LABEL if settings.compute == "label" else native.ON_PRED
    return native.Options(
        ignore_label=settings.ignore_label if settings.ignore_label is not None else 0,
        has_ignore_label=settings.ignore_label is not None,
        axis=settings.axis or 0,
        has_axis=settings.axis is not None,
        num_classes=settings.num_classes or 0,
        sync=settings.sync,
        compute=compute,
    )


def _copy(output: native.Output) -> Vector:
    array = np.empty(output.shape[: output.ndim])
    if array.size:
        ctypes.memmove(array.ctypes.data, output.data, array.nbytes)
    return array


class NativeTally:
    """An `mxm_metric`. It follows the `Tally` protocol."""

    def __init__(self, spec: Spec, settings: Settings) -> None:
        self._lib = native.core()
        self.handle = ctypes.c_void_p()
        self._note = ""
        params = _params(spec, settings)
        status = self._lib.mxm_create(
            spec.library.catalogue,
            spec.library.fingerprint.encode(),
            spec.name.encode(),
            params.ctypes.data,
            params.size,
            byref(_options(settings)),
            byref(self.handle),
        )
        native.check(status)
        # Not at exit: a daemon thread or another exit handler may still use the metric.
        weakref.finalize(self, self._lib.mxm_free, self.handle).atexit = False

    def begin(self, inputs: Inputs) -> tuple[Geometry, bool]:
        out = native.CGeometry()
        arrays = map(_describe, inputs.arrays)
        status = self._lib.mxm_begin_batch(self.handle, *arrays, inputs.pad, byref(out))
        if status != native.WAIT:
            native.check(status)
        batch = Geometry(*(getattr(out, field.name) for field in dataclasses.fields(Geometry)))
        return batch, status == native.WAIT

    def counter(self, inputs: Inputs) -> Counter:
        out = native.CGeometry()
        arguments = (*map(_shape_only, inputs.arrays), inputs.pad, byref(out))

        def count() -> tuple[int, bool]:
            status = self._lib.mxm_begin_batch(self.handle, *arguments)
            if status and status != native.WAIT:
                native.check(status)
            return out.update, status == native.WAIT

        return count

    def add_batch(self, device: Device, state: Vector, one_batch: bool = True) -> None:
        where, data = native.CDevice(*device), state.ctypes.data
        native.check(self._lib.mxm_add_batch(self.handle, where, data, state.size, one_batch))

    def add_fault(
        self, batch: Geometry, fault: Fault, row: int, value: float, note: str = ""
    ) -> None:
        self._note = self._note or note
        geometry = native.CGeometry(*dataclasses.astuple(batch))
        native.check(self._lib.mxm_add_fault(self.handle, byref(geometry), fault, row, value))

    def add_state(self, window: Window, state: Vector, classes: int) -> None:
        data = state.ctypes.data
        native.check(self._lib.mxm_add_state(self.handle, window, data, state.size, classes))

    def wait(self) -> None:
        # Each return to Python lets Ctrl-C through.
        status = self._lib.mxm_wait(self.handle, 0)
        while status == native.BUSY:
            status = self._lib.mxm_wait(self.handle, 1)
        native.check(status)

    def take_fault(self) -> str | None:
        status = self._lib.mxm_take_fault(self.handle)
        if status == native.BAD_BATCH:
            note, self._note = self._note, ""
            return native.last_error() + (f" MXNet said: {note}" if note else "")
        native.check(status)
        return None

    def reset(self) -> None:
        self._note = ""
        native.check(self._lib.mxm_reset(self.handle))

    def reset_local(self) -> None:
        native.check(self._lib.mxm_reset_local(self.handle))

    def result(self, window: Window) -> Result:
        out = native.Outputs()
        native.check(self._lib.mxm_value(self.handle, window, byref(out)))
        values: dict[str, float | Vector] = {
            output.name.decode(): _copy(output) if output.ndim else output.data[0]
            for output in out.outputs[: out.output_count]
        }
        return Result(values.get("", values), int(out.samples), int(out.nans))

    def state(self, window: Window) -> Vector:
        out = native.Outputs()
        native.check(self._lib.mxm_read_state(self.handle, window, byref(out)))
        return _copy(out.outputs[0]).ravel() if out.output_count else np.zeros(0)

    def classes(self) -> int:
        return int(self._lib.mxm_classes(self.handle))

    def devices(self) -> list[Device]:
        out = (native.CDevice * self._lib.mxm_devices(self.handle, None, 0))()
        count = self._lib.mxm_devices(self.handle, out, len(out))
        return sorted(Device(device.type, device.id) for device in out[:count])


def _handles(tallies: Sequence[NativeTally]) -> Any:
    handles: Any = (ctypes.c_void_p * len(tallies))(*(tally.handle for tally in tallies))
    handles.owners = tuple(tallies)
    return handles


def pusher(tallies: Sequence[NativeTally]) -> Callable[[Any, Any], int]:
    """A function from the handles of a label and a prediction to the status of their update."""
    return partial(native.core().mxm_update_ndarrays, _handles(tallies), len(tallies))


def update(tallies: Sequence[NativeTally], inputs: Inputs) -> int:
    """Scores or queues one batch for all `tallies`. Returns OK, WAIT or CONVERT."""
    handles = byref(tallies[0].handle) if len(tallies) == 1 else _handles(tallies)
    arguments = (handles, len(tallies), *map(_describe, inputs.arrays), inputs.pad)
    while (status := native.core().mxm_update(*arguments)) == native.BUSY:
        pass
    if status not in (native.WAIT, native.CONVERT):
        native.check(status)
    return int(status)
