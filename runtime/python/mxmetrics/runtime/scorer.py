"""A metric's tally, and the queues of batches that it has yet to take in."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial

from . import fused
from .errors import BadBatchError
from .gpu import dispatch
from .inputs import Inputs
from .lanes import NDArrayLane
from .layout import SAMPLES, Layout, check_requirements
from .mx import WHY_NO_MXNET, Device, mxnet
from .settings import Settings
from .spec import Formulas
from .tally import NumPyTally, Tally, Window, geometry_of
from .transfer import secured


class Scorer:
    """All of a metric that changes as it is updated."""

    def __init__(self, formulas: Formulas, settings: Settings, backend: str) -> None:
        if backend not in ("fused", "ndarray"):
            raise ValueError(f"backend must be 'fused' or 'ndarray', not {backend!r}")
        self.formulas = formulas
        self.spec = spec = formulas.spec
        self.settings = settings
        self.layout_for = lru_cache(maxsize=8)(partial(Layout, formulas, settings))
        self._lanes: dict[Device, NDArrayLane] = {}
        self.lock = threading.RLock()
        _scorers.add(self)
        pinned_to_gpu = isinstance(settings.compute, Device) and settings.compute.is_gpu
        has_kernels = backend == "fused" and spec.library.catalogue is not None
        if mxnet is None and backend == "ndarray":
            raise RuntimeError(f"the ndarray back end needs MXNet. {WHY_NO_MXNET}")
        self.backend = "fused" if has_kernels else "ndarray"
        with self._named_errors():
            # An array with a class axis tells how many classes there will be.
            arrays = (param.name for param in spec.params if param.axes[:1] == ("class",))
            classes = settings.num_classes or next((len(settings.params[a]) for a in arrays), 0)
            if classes or not spec.fixes_classes:
                self.layout_for(classes)
            else:
                check_requirements(formulas, settings.args(spec, 0))
        self.native = fused.NativeTally(spec, settings) if has_kernels else None
        self._tally: Tally = self.native or NumPyTally(formulas, settings, self.layout_for)
        #: The tally, if batches on the CPU can go straight to the native library.
        self.kernel = None if pinned_to_gpu else self.native
        #: Its CUDA kernels, which need no native library.
        self.gpu = dispatch.Member(formulas, settings, self._tally, self.layout_for)
        self.gpu.has_kernels = backend == "fused"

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

    def submit(self, inputs: Inputs, device: Device) -> bool:
        """Queues a batch in the lane of `device`. True if `sync` asks for a wait."""
        if mxnet is None:
            cause = f"{self.spec.library.package} has no native library"
            raise RuntimeError(f"{cause}, so it needs MXNet on the CPU. {WHY_NO_MXNET}")
        # First of all, as an iterator's thread may be about to refill the labels.
        label, pred, weight = map(secured, inputs.arrays)
        inputs = Inputs(label, pred, weight, inputs.pad)
        with self.lock:
            self.check([inputs])
            geometry, wait = self._tally.begin(inputs)
            self.gpu.expect(geometry.classes)
            if geometry.scored:
                if device not in self._lanes:
                    lane = NDArrayLane(self.formulas, self.settings, self._tally, device)
                    self._lanes[device] = lane
                self._lanes[device].submit(inputs, geometry, self.layout_for(geometry.classes))
        return wait

    @contextmanager
    def settled(self) -> Iterator[Tally]:
        """The tally, once it holds every update queued so far. Faults stay pending."""
        with self.lock:
            for lane in self._lanes.values():
                lane.drain()
            self.gpu.drain()
            self._tally.wait()
            yield self._tally

    def reset(self) -> None:
        with self.lock:
            self._lanes.clear()
            self.gpu.reset()
            self._tally.reset()


def _renew_locks() -> None:
    """A forked child lacks the threads that held them."""
    for scorer in _scorers:
        scorer.lock = threading.RLock()


_scorers: weakref.WeakSet[Scorer] = weakref.WeakSet()
os.register_at_fork(after_in_child=_renew_locks)


def wait(scorers: Iterable[Scorer]) -> None:
    """Waits for all `scorers`, and raises their pending faults as one error."""
    faults = []
    for scorer in scorers:
        with scorer.settled() as tally:
            faults.append(tally.take_fault())
    if any(faults):
        raise BadBatchError("\n".join(dict.fromkeys(filter(None, faults))))
