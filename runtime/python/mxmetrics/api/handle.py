"""A metric or a composite in the core, and the calls that have to be repeated while it is busy."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from .. import _abi as abi
from .. import _calls as calls
from ..arrays.inputs import Inputs
from ..core.catalogue import Spec
from ..core.errors import BadBatchError
from ..core.library import core
from ..ndarray import scoring

#: From the handles of a label and a prediction to the status of their update.
Push = Callable[[Any, Any], int]


class Direct(NamedTuple):
    """The way into the core for arrays that need no conversion."""

    #: From packed inputs, their number and the pad to the status of their update.
    send: Callable[[bytes, int, int], int]
    #: The keywords of `update`, as they are packed: after label and pred, and before the weights.
    further: tuple[str, ...]


class Handle:
    """An `mxm_metric`, with the `ndarray` formula of each single metric in it."""

    def __init__(self, pointer: ctypes.c_void_p, formulas: list[scoring.Formula]) -> None:
        self._as_parameter_ = pointer
        self._formulas = formulas
        # Not at exit: a daemon thread or another exit handler may still use the metric.
        weakref.finalize(self, core().mxm_free, pointer).atexit = False

    @classmethod
    def create(cls, spec: Spec, arguments: Mapping[str, Any], formula: scoring.Formula) -> Handle:
        library = spec.library
        return cls(
            calls.create(library.catalogue, library.kernels, spec.name, arguments), [formula]
        )

    @classmethod
    def compose(cls, members: Iterable[Handle]) -> Handle:
        members = list(members)
        pointers = (ctypes.c_void_p * len(members))(*(each._as_parameter_ for each in members))
        formulas = [formula for each in members for formula in each._formulas]
        return cls(calls.compose(pointers, len(members)), formulas)

    def pusher(self) -> Push:
        """Valid while this is. ctypes is fastest on ready-made arguments that it does not check."""
        return partial(core()["mxm_update_pair"], self._as_parameter_)

    def score_staged(self) -> None:
        """A batch stays with the core until it is added, so Ctrl-C loses none."""
        while staged := calls.next_batch(self):
            cells = scoring.score(self._formulas[staged["member"]], staged)
            calls.add_scored(self, staged["ticket"], cells)

    def settle(self) -> None:
        """Waits for the updates queued so far. Their faults stay pending."""
        again = False
        # Each return to Python lets Ctrl-C through.
        while calls.wait(self, again) == abi.BUSY:
            again = True
            self.score_staged()

    def wait(self) -> None:
        self.settle()
        try:
            calls.raise_faults(self)
        except BadBatchError:
            calls.forget_faults(self)
            raise

    def reset_local(self) -> None:
        self.settle()
        calls.reset_local(self)

    def check(self, batch: Inputs) -> list[dict[str, Any]]:
        """Refuses what `update` would, and says how the batch lines up for each single metric."""
        inputs = batch.packed()
        while (found := calls.check(self, b"".join(inputs), len(inputs), batch.pad)) is None:
            self.score_staged()
        return list(found)

    def direct(self, further: tuple[str, ...]) -> Direct:
        """Valid while this is."""
        return Direct(partial(core().mxm_update, self._as_parameter_), further)


def direct_shares(
    takers: Sequence[tuple[Handle, Sequence[str]]], further: tuple[str, ...]
) -> Direct:
    """For metrics with labels, each of which takes only those of `further` that it lists."""
    shares = [
        (handle._as_parameter_.value, {at for at, k in enumerate(further, 2) if k not in taken})
        for handle, taken in takers
    ]
    update_all, size = core().mxm_update_all, abi.INPUT.size

    def send(packed: bytes, count: int, pad: int) -> Any:
        heads = inputs = b""
        for pointer, omitted in shares:
            heads += abi.BATCH.pack(pointer, count - len(omitted), pad)
            for at in range(count):
                if at not in omitted:
                    inputs += packed[at * size : (at + 1) * size]
        return update_all(heads, len(shares), inputs)

    return Direct(send, further)


def update(requests: Sequence[tuple[Handle, Sequence[Inputs]]]) -> None:
    """Queues all the batches or, if one is refused, none."""
    heads, inputs = [], []
    pairs = [(handle, batch) for handle, batches in requests for batch in batches]
    for handle, batch in pairs:
        packed = batch.packed()
        heads.append(abi.BATCH.pack(handle._as_parameter_.value, len(packed), batch.pad))
        inputs += packed
    while (status := calls.update_all(b"".join(heads), len(heads), b"".join(inputs))) == abi.BUSY:
        for handle, _ in requests:
            handle.score_staged()
    if status == abi.WAIT:
        Handle.compose(handle for handle, _ in requests).wait()


def set_num_threads(threads: int) -> None:
    """Sets the threads that score a large batch. 0, the default, takes as many as MXNet does."""
    calls.set_threads(threads)
