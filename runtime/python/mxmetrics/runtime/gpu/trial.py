"""The check at a program's first use: a tiny batch, scored on the GPU and on the CPU."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import fused
from ..dtypes import TYPE_FLAGS, as_type
from ..inputs import Inputs
from ..lanes import NDArrayLane
from ..layout import Layout
from ..mx import HOST, mxnet
from ..settings import Settings
from ..shapes import Form, Geometry
from ..spec import Domain, Formulas, Spec
from ..tally import NumPyTally, Tally, Window
from .accumulator import Accumulator, Launch
from .launcher import Launcher
from .program import ABSENT, Program

_DTYPES = {flag: dtype for dtype, flag in TYPE_FLAGS.items()}
# Enough for several blocks, unless the rows are long.
_VALUES = 2100
_STEPS = 3


class Disagreement(RuntimeError):
    """A kernel gave another state than the CPU."""


def check(
    launcher: Launcher,
    function: Any,
    program: Program,
    metrics: Sequence[tuple[Formulas, Settings]],
    classes: int,
) -> None:
    """Raises Disagreement. Where nothing can score on the CPU, it only shows that a launch runs."""
    inputs = _inputs([formulas.spec for formulas, _ in metrics], program, classes)
    plain = [
        (formulas, dataclasses.replace(settings, axis=-1, ignore_label=None, compute=HOST, sync=0))
        for formulas, settings in metrics
    ]
    tallies = [_numpy_tally(*metric) for metric in plain]
    batches = [tally.begin(inputs)[0] for tally in tallies]
    accumulators = [
        Accumulator(formulas.spec, settings, tally, launcher)
        for (formulas, settings), tally in zip(plain, tallies, strict=True)
    ]
    sizes = [batch.state_size for batch in batches]
    staged = [None if array is None else launcher.stage(array) for array in inputs.arrays]
    Launch(launcher, function, batches[0], None, accumulators, sizes)(staged, 0, [1] * len(sizes))
    for metric, batch, accumulator, got in zip(plain, batches, accumulators, tallies, strict=True):
        accumulator.drain()
        expected = _on_cpu(*metric, inputs, batch)
        if expected is not None and not _agree(got, expected):
            raise Disagreement(f"the kernel of {metric[0].spec.name} disagrees with the CPU")


def _numpy_tally(formulas: Formulas, settings: Settings) -> NumPyTally:
    return NumPyTally(formulas, settings, partial(Layout, formulas, settings))


def _on_cpu(
    formulas: Formulas, settings: Settings, inputs: Inputs, batch: Geometry
) -> Tally | None:
    if mxnet is not None:
        tally = _numpy_tally(formulas, settings)
        tally.begin(inputs)
        lane = NDArrayLane(formulas, settings, tally, HOST)
        lane.submit(inputs, batch, Layout(formulas, settings, batch.classes))
        lane.drain()
        return tally
    if formulas.spec.library.catalogue is None:
        return None
    native = fused.NativeTally(formulas.spec, settings)
    fused.update([native], inputs)
    return native


def _agree(got: Tally, expected: Tally) -> bool:
    if bool(got.take_fault()) != bool(expected.take_fault()):
        return False
    states = got.state(Window.GLOBAL), expected.state(Window.GLOBAL)
    return np.allclose(*states, rtol=1e-6, atol=1e-9, equal_nan=True)


def _inputs(specs: Sequence[Spec], program: Program, classes: int) -> Inputs:
    """Samples of the program's types and form that all `specs` accept."""
    layout, rng = specs[0].layout, np.random.default_rng(0)
    width = classes if program.form == Form.ROWS else 1
    count = max(_VALUES // width, 3)
    samples = (count, _STEPS) if layout == "sequences" else (count,)
    shapes = {Form.ROWS: (*samples, classes), Form.SECOND_COLUMN: (*samples, 2)}
    pred_shape = shapes.get(Form(program.form), samples)
    # Every type holds the indices up to 100.
    indices = [Domain("", 0, min(classes or 5, 100) - 1, whole=True)]
    labels = indices if specs[0].has_class_index else [s.label for s in specs if s.label]
    preds = indices if program.form == Form.INDICES else [spec.pred for spec in specs]
    parts = (
        (labels, pred_shape if layout == "rows" else samples),
        (preds, pred_shape),
        ([Domain("", 0, 2)], (count,)),
    )
    label, pred, weight = (
        None if flag == ABSENT else _within(domains, _DTYPES[flag], rng.random(shape))
        for flag, (domains, shape) in zip(program.types, parts, strict=True)
    )
    return Inputs(label, pred, weight, 0)


def _within(domains: Sequence[Domain], dtype: np.dtype[Any], shares: NDArray[Any]) -> NDArray[Any]:
    low, high = max(d.low for d in domains), min(d.high for d in domains)
    low = low if low > -math.inf else min(0, high - 2)
    high = high if high < math.inf else low + 2
    if dtype.kind in "iub" or any(domain.whole for domain in domains):
        low = math.floor(low) + 1 if any(d.low_open for d in domains) else math.ceil(low)
        return as_type(low + np.floor(shares * (math.floor(high) - low + 1)), dtype)
    return as_type(low + (high - low) * (0.1 + 0.8 * shares), dtype)
