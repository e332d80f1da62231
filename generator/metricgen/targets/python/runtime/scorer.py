"""Sends batches to the fused kernels or to a device's lane, and reads the tally back."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial

from . import fused, native
from .errors import BadBatchError
from .inputs import Inputs, dense, device_of
from .lanes import Lane, open_lane
from .layout import SAMPLES, Layout, check_requirements
from .mx import GPU, WHY_NO_MXNET, Device, mxnet
from .settings import Settings
from .spec import Formulas
from .tally import NumPyTally, Tally, Window, geometry_of
from .transfer import legacy, secured


class Scorer:
    """All of a metric that changes as it is updated."""

    def __init__(self, formulas: Formulas, settings: Settings, backend: str) -> None:
        if backend not in ("fused", "ndarray"):
            raise ValueError(f"backend must be 'fused' or 'ndarray', not {backend!r}")
        self.formulas = formulas
        self.spec = spec = formulas.spec
        self.settings = settings
        self.layout_for = lru_cache(maxsize=8)(partial(Layout, formulas, settings))
        self._lanes: dict[Device, Lane] = {}
        self._lock = threading.RLock()
        pinned_to_gpu = isinstance(settings.compute, Device) and settings.compute.type == GPU
        has_kernels = backend == "fused" and spec.library.catalogue is not None
        if mxnet is None and (pinned_to_gpu or not has_kernels):
            cause = f"{spec.library.package} has no native library, so it needs MXNet"
            if pinned_to_gpu or backend == "ndarray":
                cause = (
                    f"{'a GPU context' if pinned_to_gpu else 'the ndarray back end'} needs MXNet"
                )
            raise RuntimeError(f"{cause}. {WHY_NO_MXNET}")
        self.backend = "fused" if has_kernels else "ndarray"
        #: The tally, if batches on the CPU can go straight to the native library.
        self.kernel: fused.NativeTally | None = None
        with self._named_errors():
            # An array with a class axis tells how many classes there will be.
            arrays = (param.name for param in spec.params if param.axes[:1] == ("class",))
            classes = settings.num_classes or next((len(settings.params[a]) for a in arrays), 0)
            if classes or not spec.fixes_classes:
                self.layout_for(classes)
            else:
                check_requirements(formulas, settings.args(spec, 0))
        if has_kernels:
            tally = fused.NativeTally(spec, settings)
            self.kernel = None if pinned_to_gpu else tally
        self._tally: Tally = (
            tally if has_kernels else NumPyTally(formulas, settings, self.layout_for)
        )

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.spec.name}: {error}") from None

    def held_classes(self, wanted: int) -> int:
        """The number of classes that the state is bound to; 0 if it can take `wanted`."""
        held = self._tally.classes()
        if held in (0, wanted):
            return 0
        with self.settled() as tally:
            # Batches that were all left out bind it to nothing.
            is_bound = self.settings.num_classes or tally.state(Window.GLOBAL)[SAMPLES]
        return held if is_bound else 0

    def check(self, batches: Iterable[Inputs]) -> None:
        """Refuses what the shapes of `batches` reveal, and changes nothing."""
        held = 0
        with self._named_errors():
            for inputs in batches:
                geometry = geometry_of(self.spec, self.settings, inputs)
                if not geometry.samples:
                    continue
                classes = geometry.classes
                self.layout_for(classes)
                if self.spec.fixes_classes:
                    held = held or self.held_classes(classes) or classes
                    if held != classes:
                        raise ValueError(
                            f"got {classes} classes, but its state is for {held}; "
                            "reset it or use another instance"
                        )

    def submit(self, inputs: Inputs) -> bool:
        """Queues a batch in the lane of its device. True if `sync` asks for a wait."""
        # First of all, as an iterator's thread may be about to refill the labels.
        label, pred, weight = map(secured, inputs.arrays)
        device = inputs.device(self.settings.compute)
        inputs = Inputs(label, pred, weight, inputs.pad)
        with self._lock:
            self.check([inputs])
            geometry, wait = self._tally.begin(inputs)
            if geometry.scored:
                if device not in self._lanes:
                    lane = open_lane(self.formulas, self.settings, self._tally, device)
                    self._lanes[device] = lane
                self._lanes[device].submit(inputs, geometry, self.layout_for(geometry.classes))
        return wait

    @contextmanager
    def settled(self) -> Iterator[Tally]:
        """The tally, once it holds every update queued so far. Faults stay pending."""
        with self._lock:
            for lane in self._lanes.values():
                lane.drain()
            self._tally.wait()
            yield self._tally

    def reset(self) -> None:
        with self._lock:
            self._lanes.clear()
            self._tally.reset()


def wait(scorers: Iterable[Scorer]) -> None:
    """Waits for all `scorers`, and raises their pending faults as one error."""
    faults = []
    for scorer in scorers:
        with scorer.settled() as tally:
            faults.append(tally.take_fault())
    if any(faults):
        raise BadBatchError("\n".join(dict.fromkeys(filter(None, faults))))


def score(requests: Sequence[tuple[Scorer, list[Inputs]]]) -> None:
    """Queues all the batches or, if the shapes of one are wrong, none.

    Fused metrics that are given the same arrays share one call.
    """
    groups: dict[object, tuple[Inputs, list[Scorer]]] = {}
    for scorer, batches in requests:
        kind = scorer.settings.compute if scorer.kernel else scorer
        for position, inputs in enumerate(batches):
            key = (kind, position, inputs.pad, *map(id, inputs.arrays))
            groups.setdefault(key, (inputs, []))[1].append(scorer)
    if len(groups) > 1:
        for scorer, batches in requests:
            scorer.check(batches)
    due = [scorer for inputs, group in groups.values() for scorer in _queue(group, inputs)]
    if due:
        wait(due)


def _queue(group: list[Scorer], inputs: Inputs) -> list[Scorer]:
    """Queues one batch, and returns the scorers that `sync` has wait."""
    kernels = [scorer.kernel for scorer in group if scorer.kernel]
    if kernels:
        status = fused.update(kernels, inputs)
        device = inputs.device(group[0].settings.compute) if status == native.CONVERT else None
        if device is not None and device.type != GPU:
            status = fused.update(kernels, _on_cpu(inputs, device))
        if status != native.CONVERT:
            return group if status == native.WAIT else []
        for scorer in group[1:]:
            scorer.check([inputs])
    return [scorer for scorer in group if scorer.submit(inputs)]


def _on_cpu(inputs: Inputs, device: Device) -> Inputs:
    with mxnet.autograd.pause():
        label, pred, weight = (
            array.as_in_context(device.context) if device_of(array).type == GPU else array
            for array in map(dense, map(legacy, inputs.arrays))
        )
    return Inputs(label, pred, weight, inputs.pad)
