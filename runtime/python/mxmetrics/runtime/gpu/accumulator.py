"""A metric's state on a GPU, and the launches that add batches to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

from ..lanes import RUN_AHEAD, RUN_AHEAD_BYTES
from ..layout import SAMPLES
from ..mx import mxnet
from ..settings import Settings
from ..shapes import Geometry
from ..spec import Spec
from ..tally import Fault, Tally
from . import program
from .launcher import Arguments, Launcher

# The header, as in 4_members.cuh.
_LAUNCHES, _LAST_UPDATE, _FAULTS, _FAULT_KIND = range(4)
_HEADER = 16


class Accumulator:
    """It starts as zeros at a launch, and `drain` moves it to the tally."""

    def __init__(self, spec: Spec, settings: Settings, tally: Tally, launcher: Launcher) -> None:
        self.kernel = program.kernel_of(spec)
        numbers = settings.numbers(spec)
        self.params = [numbers[name] for name in self.kernel.params]
        self._tally = tally
        self._launcher = launcher
        self._forget()

    def _forget(self) -> None:
        self._memory: Any = None
        self._size = self._launches = self._unmarked = self._unmarked_bytes = 0
        self._marker: Any = None
        self._recent: deque[int] = deque(maxlen=2 * RUN_AHEAD)
        self.last_update = 0

    def memory(self, size: int) -> Any:
        """The device's array for a state of that size, once there is room for another launch."""
        if self._unmarked >= RUN_AHEAD // 2 or self._unmarked_bytes >= RUN_AHEAD_BYTES // 2:
            self._pace()
        if self._memory is None:
            parts = self.kernel.parts * program.MAX_BLOCKS
            self._memory, self._size = self._launcher.zeros(_HEADER + 2 * size + parts), size
        return self._memory

    def _pace(self) -> None:
        """Waits for the older half of the queue."""
        if self._marker is not None:
            try:
                self._marker.wait_to_read()
            except mxnet.MXNetError as error:
                return self.drain(str(error).strip().rpartition("\n")[2])
        self._marker = self._launcher.marker(self._memory)
        self._unmarked = self._unmarked_bytes = 0
        return None

    def note_launch(self, update: int, input_bytes: int) -> None:
        self.last_update = update
        self._recent.append(update)
        self._launches += 1
        self._unmarked += 1
        self._unmarked_bytes += input_bytes

    def _update_after(self, update: int) -> int:
        """The next that came here, or simply the next if that is too long ago."""
        is_known = self._launches == len(self._recent) or update in self._recent
        return next((later for later in self._recent if is_known and later > update), update + 1)

    def drain(self, said: str = "") -> None:
        if self._memory is None:
            return
        cells, said_now = self._launcher.read(self._memory, _HEADER + self._size)
        skipped = self._launches - int(cells[_LAUNCHES])
        kind, update, row, value, classes, steps, width, form = cells[_FAULT_KIND:][:8]
        fault = Fault(int(kind)) if kind else Fault.UPSTREAM
        if fault == Fault.UPSTREAM:
            # MXNet skips a launch whose input failed, and later ones until that has been raised.
            update = self._update_after(int(update if kind else cells[_LAST_UPDATE]))
        batch = Geometry(0, 0, int(classes), 1, int(steps), 0, int(width), int(form), int(update))
        # Not before: Ctrl-C during the wait must not lose the batches.
        self._forget()
        if cells[_HEADER + SAMPLES]:
            self._tally.add_batch(self._launcher.device, cells[_HEADER:], one_batch=False)
        for _ in range(int(cells[_FAULTS]) + skipped):
            note = (said or said_now) if fault == Fault.UPSTREAM else ""
            self._tally.add_fault(batch, fault, int(row), value, note)


class Launch:
    """Scores batches of one geometry for several metrics, in one pass."""

    def __init__(
        self,
        launcher: Launcher,
        function: Any,
        batch: Geometry,
        ignore_label: float | None,
        accumulators: Sequence[Accumulator],
        sizes: Sequence[int],
    ) -> None:
        self._launcher, self._function = launcher, function
        self._accumulators, self._sizes = accumulators, sizes
        self._shape = shape = program.shape_of(batch, [a.kernel for a in accumulators], sizes)
        integers = [
            program.SCORE if shape.commit_blocks else program.SCORE_AND_COMMIT,
            *(batch.scored, batch.classes, batch.inner, batch.steps),
            *(batch.weight_repeat, batch.one_hot_width, shape.lanes, shape.crew),
            ignore_label is not None,
        ]
        reals = [ignore_label or 0.0]
        self._phase = 3 + len(accumulators)
        first_real = self._phase + len(integers)
        #: Where each metric's update number goes.
        self._places = []
        for accumulator in accumulators:
            self._places.append(first_real + len(reals))
            reals += [0, 0, *accumulator.params]
        self._arguments = Arguments(first_real + len(reals))
        self._arguments.integers[self._phase : first_real] = integers
        self._arguments.reals[first_real:] = reals

    def __call__(self, arrays: Sequence[Any], input_bytes: int, updates: Sequence[int]) -> None:
        """`arrays` are the staged label, prediction and weight."""
        arguments, shape, launch = self._arguments, self._shape, self._launcher.launch
        arrays = [*arrays, *map(Accumulator.memory, self._accumulators, self._sizes)]
        for place, accumulator, update in zip(
            self._places, self._accumulators, updates, strict=True
        ):
            arguments.reals[place] = update
            arguments.reals[place + 1] = accumulator.last_update
        if shape.commit_blocks:
            arguments.integers[self._phase] = program.SCORE
        launch(self._function, shape.blocks, arguments, arrays)
        if shape.commit_blocks:
            arguments.integers[self._phase] = program.COMMIT_BINS
            launch(self._function, shape.commit_blocks, arguments, arrays)
        for accumulator, update in zip(self._accumulators, updates, strict=True):
            accumulator.note_launch(update, input_bytes)
