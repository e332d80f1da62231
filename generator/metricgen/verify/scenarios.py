"""What must hold of every metric, as trials with their expected results."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from metricgen.ir import Layout, Metric, ParamValue
from metricgen.verify import data
from metricgen.verify.model import Arguments, Batch, Scenario, Trial
from metricgen.verify.settings import Setting, settings

_SAMPLES = 43


def depends_on_batching(metric: Metric) -> bool:
    return any(slot.kind == "per_batch" for slot in metric.state)


def trial_of(metric: Metric, arguments: Arguments, *batches: Batch) -> Trial:
    """A trial on seeded samples, which have their classes last whatever the metric's default."""
    if metric.axis is not None or metric.layout is Layout.SEQUENCES:
        arguments = {"axis": -1, **arguments}
    return Trial(metric, arguments, batches)


def pieces(metric: Metric, batch: Batch, count: int = 2) -> tuple[Batch, ...]:
    """`batch` cut into uneven parts, or whole if the metric depends on the batching."""
    if depends_on_batching(metric):
        return (batch,)
    cuts = [len(batch) * part**2 // count**2 for part in range(count + 1)]
    return tuple(batch.rows(slice(a, b)) for a, b in zip(cuts, cuts[1:], strict=False))


def all_scenarios(metric: Metric, seed: int = 0, with_properties: bool = True) -> list[Scenario]:
    """The worked example, each setting on seeded samples, and the properties under one of them.

    Empty if no arguments could be found that meet the metric's requirements.
    """
    found = settings(metric)
    if not found:
        return []
    scenarios = list(_example(metric))
    for setting in found:
        batch = data.samples(metric, _SAMPLES, setting.classes, seed)
        batch = replace(batch, weight=data.weights(_SAMPLES, seed))
        trial = trial_of(metric, setting.arguments, batch)
        scenarios.append(Scenario(f"weighted samples ({setting})", trial, batch))
    if not with_properties:
        return scenarios
    properties = _Properties(metric, found[-1], seed)
    return [*scenarios, *properties.batching(), *properties.leaving_out(), *properties.faults()]


def _example(metric: Metric) -> Iterator[Scenario]:
    if example := metric.example:
        label = None if example.label is None else np.array(example.label, np.float64)
        # R's NDArrays start as float32, which would round the author's numbers.
        batch = Batch(label, np.array(example.pred, np.float64), holder="host")
        expected = {name: np.array(value, np.float64) for name, value in example.values}
        yield Scenario("worked example", Trial(metric, dict(example.params), (batch,)), expected)


class _Properties:
    """Other ways to give the same samples. None of them may change the result."""

    def __init__(self, metric: Metric, setting: Setting, seed: int) -> None:
        self.metric = metric
        self.setting = setting
        self.rng = np.random.default_rng(seed)
        self.clean = data.samples(metric, _SAMPLES, setting.classes, seed)

    def same(self, name: str, *batches: Batch, **options: ParamValue) -> Scenario:
        trial = trial_of(self.metric, {**self.setting.arguments, **options}, *batches)
        return Scenario(f"{name} ({self.setting})", trial, self.clean)

    def batching(self) -> Iterator[Scenario]:
        clean = self.clean
        reordered = self.same("reordered", clean.rows(self.rng.permutation(len(clean))))
        yield replace(reordered, needs_number=True)
        yield replace(self.same("no samples"), expected=None)
        if not depends_on_batching(self.metric):
            yield self.same("split", clean.rows(slice(1)), clean.rows(slice(1, None)))
            parts = pieces(self.metric, clean, 3)
            spread = (replace(part, devices=(0, device)) for device, part in enumerate(parts))
            yield self.same("spread over contexts", *spread)
        times = self.rng.integers(0, 4, len(clean))
        scenario = self.same("integer weights", replace(clean, weight=times.astype(np.float32)))
        yield replace(scenario, expected=clean.rows(np.repeat(np.arange(len(clean)), times)))

    def leaving_out(self) -> Iterator[Scenario]:
        count = len(self.clean)
        places = np.sort(self.rng.integers(0, count + 1, 9))
        weight = np.insert(np.ones(count, np.float32), places, 0)
        yield self.same("zero weights on NaN", replace(self._with_junk(places), weight=weight))
        yield self.same("padding of NaN", replace(self._with_junk([count] * 5), pad=5))
        if self.metric.label is None:
            return
        yield self.same("ignored rows of NaN", self._with_junk(places, -100), ignore_label=-100)
        if self.metric.layout is Layout.SEQUENCES:
            ragged = self._with_junk([1, data.STEPS], -100, axis=1)
            yield self.same("ignored steps of NaN", ragged, ignore_label=-100)

    def faults(self) -> Iterator[Scenario]:
        metric = self.metric
        first, *rest = pieces(metric, self.clean)
        bad = {"a negative weight": self._spoilt("weight", -1)}
        if metric.label is not None:
            bad["an infinite label"] = self._spoilt("label", np.inf)
            if (value := data.outside(metric.label.domain)) is not None:
                bad["a bad label"] = self._spoilt("label", value)
        if metric.pred_readers and (value := data.outside(metric.pred.domain)) is not None:
            bad["a bad prediction"] = self._spoilt("pred", value)
        for name, batch in bad.items():
            scenario = self.same(f"a batch with {name}", first, batch, *rest)
            yield replace(scenario, refusal=r"(?i)update 2\b")
        if metric.pred_readers:
            scenario = self.same("a NaN prediction", self._spoilt("pred", np.nan))
            yield replace(scenario, expected=None, warns=True)

    def _with_junk(self, places: Any, label: float = np.nan, axis: int = 0) -> Batch:
        """The clean samples with NaN predictions inserted before `places`."""
        clean = self.clean
        labels = None if clean.label is None else np.insert(clean.label, places, label, axis)
        return Batch(labels, np.insert(clean.pred, places, np.nan, axis))

    def _spoilt(self, part: str, value: float) -> Batch:
        """Valid samples, but for `value` in one of them."""
        batch = self.clean.rows(slice(11))
        if part == "weight":
            batch = replace(batch, weight=data.weights(len(batch)))
        row = getattr(batch, part)[9:10].reshape(-1)
        # One value must be enough, unless the metric reads only the label's prediction.
        whole = part == "pred" and not self.metric.reads_whole_rows
        row[0 if whole else -1 :] = value
        return batch
