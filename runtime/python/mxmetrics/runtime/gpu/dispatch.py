"""Turns an update on a GPU into launches, and remembers them for later batches of its shapes."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..dtypes import TYPE_FLAGS
from ..errors import warn
from ..inputs import Inputs
from ..layout import Layout
from ..mx import WHY_NO_MXNET, Device, mxnet
from ..settings import Settings
from ..shapes import Geometry
from ..spec import Formulas
from ..tally import Counter, Tally, geometry_of
from . import driver, rtc, trial
from .accumulator import Accumulator, Launch
from .arrays import DeviceArray
from .launcher import Launcher
from .program import ABSENT, Program

# More metrics in one launch would cost registers, and time to compile.
_MOST_MEMBERS = 8
_MOST_PLANS = 32
# A program that makes a stream for each batch would otherwise collect accumulators.
_MOST_ACCUMULATORS = 64


class Plan(NamedTuple):
    counters: list[Counter]
    #: Each with the positions of its members.
    launches: list[tuple[Launch, list[int]]]
    input_bytes: int


class Member:
    """What one metric has on GPUs. Its owner serialises the calls."""

    def __init__(
        self,
        formulas: Formulas,
        settings: Settings,
        tally: Tally,
        layout_for: Callable[[int], Layout],
    ) -> None:
        self.formulas, self.settings = formulas, settings
        self.tally, self.layout_for = tally, layout_for
        #: False once one of its kernels could not be built or was wrong.
        self.has_kernels = True
        self.plans: dict[Hashable, Plan] = {}
        self._accumulators: dict[Launcher, Accumulator] = {}
        self._classes = 0

    def accumulator(self, launcher: Launcher) -> Accumulator:
        if launcher not in self._accumulators:
            if len(self._accumulators) >= _MOST_ACCUMULATORS:
                self.drain()
                self.reset()
            spec = self.formulas.spec
            self._accumulators[launcher] = Accumulator(spec, self.settings, self.tally, launcher)
        return self._accumulators[launcher]

    def expect(self, classes: int) -> None:
        """Forgets the plans for another number of classes, which may no longer be allowed."""
        if classes != self._classes or len(self.plans) >= _MOST_PLANS:
            self.plans.clear()
        self._classes = classes

    def drain(self) -> None:
        for accumulator in self._accumulators.values():
            accumulator.drain()

    def reset(self) -> None:
        self.plans.clear()
        self._accumulators.clear()


class Unavailable(Exception):
    """Nothing was counted, and some members no longer have kernels."""


def launcher_for(inputs: Inputs, device: Device) -> Launcher:
    """That of the predictions' library or, if they are in host memory, of the labels' or MXNet."""
    for array in (inputs.pred, inputs.label):
        if type(array) is DeviceArray:
            return driver.on_current_stream(array.library, device.id)
        if mxnet is not None and isinstance(array, mxnet.nd.NDArray):
            break
    if mxnet is None:
        raise RuntimeError(f"scoring host arrays on {device} needs MXNet. {WHY_NO_MXNET}")
    return rtc.on_engine(device)


def submit(
    members: Sequence[Member], inputs: Inputs, device: Device, check: Callable[[], None]
) -> list[bool]:
    """Queues a batch, and says for each member whether `sync` asks for a wait.

    `check` raises if the shapes do not suit every member.
    """
    launcher = launcher_for(inputs, device)
    label, pred, weight = inputs.arrays
    shapes = None if label is None else label.shape, pred.shape, weight is None or weight.shape
    # A batch with an empty array is refused or skipped, and MXNet could not even copy it.
    staged = [None if a is None or 0 in a.shape else launcher.stage(a) for a in inputs.arrays]
    types = [None if array is None else array.dtype for array in staged]
    key = (launcher, shapes, inputs.pad, *types, *map(id, members))
    plan = members[0].plans.get(key)
    if plan is None or any(member.plans.get(key) is not plan for member in members[1:]):
        check()
        plan = _plan(members, inputs, staged, launcher)
        for member in members:
            member.plans[key] = plan
    counted = [count() for count in plan.counters]
    for launch, positions in plan.launches:
        launch(staged, plan.input_bytes, [counted[position][0] for position in positions])
    return [wait for _, wait in counted]


def _plan(members: Sequence[Member], inputs: Inputs, staged: list[Any], launcher: Launcher) -> Plan:
    batches = [geometry_of(m.formulas.spec, m.settings, inputs) for m in members]
    passes: dict[Hashable, list[int]] = {}
    for position, (member, batch) in enumerate(zip(members, batches, strict=True)):
        member.expect(batch.classes)
        if batch.scored:
            key = member.formulas.spec.layout, repr(member.settings.ignore_label), repr(batch)
            passes.setdefault(key, []).append(position)
    types = tuple(ABSENT if a is None else TYPE_FLAGS[np.dtype(a.dtype)] for a in staged)
    launches = []
    for shared in passes.values():
        for start in range(0, len(shared), _MOST_MEMBERS):
            positions = shared[start : start + _MOST_MEMBERS]
            chosen = [members[position] for position in positions]
            launches.append((_launch(chosen, batches[shared[0]], types, launcher), positions))
    size = sum(math.prod(a.shape) * np.dtype(a.dtype).itemsize for a in staged if a is not None)
    return Plan([member.tally.counter(inputs) for member in members], launches, size)


def _launch(
    members: Sequence[Member], batch: Geometry, types: tuple[int, ...], launcher: Launcher
) -> Launch:
    accumulators = [member.accumulator(launcher) for member in members]
    program = Program(tuple(each.kernel for each in accumulators), types, batch.form)
    function = _function(launcher, program, members, batch.classes)
    if isinstance(function, Exception):
        on_engine = isinstance(launcher, rtc.EngineLauncher)
        instead = "uses the slower ndarray back end" if on_engine else "copies batches to the CPU"
        for member in members:
            member.has_kernels = False
            name = member.formulas.spec.name
            warn(f"{name} cannot use its CUDA kernel, so it {instead}: {function}")
        raise Unavailable
    sizes = [member.layout_for(batch.classes).size for member in members]
    return Launch(launcher, function, batch, members[0].settings.ignore_label, accumulators, sizes)


_functions: dict[tuple[Hashable, Program], Any] = {}
_building = threading.Lock()


def _function(launcher: Launcher, program: Program, members: Sequence[Member], classes: int) -> Any:
    """The program's function once it has passed its trial, or the exception that says why not."""
    key = launcher.key, program
    with _building:
        if key not in _functions:
            try:
                function = launcher.load(program)
                metrics = [(member.formulas, member.settings) for member in members]
                trial.check(launcher, function, program, metrics, classes)
            except (OSError, RuntimeError) as error:  # MXNetError is a RuntimeError
                function = error.with_traceback(None)
            _functions[key] = function
        return _functions[key]
