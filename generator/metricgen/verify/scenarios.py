"""What must hold of every metric, as trials with their expected results."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from metricgen.ir import SAMPLE, STEP, Layout, Metric, Op, ParamValue, walk
from metricgen.operators import MOVING
from metricgen.verify import data
from metricgen.verify.model import Arguments, Array, Batch, Scenario, Trial
from metricgen.verify.settings import Setting, settings

_SAMPLES = 43


def depends_on_batching(metric: Metric) -> bool:
    return any(slot.kind == "per_batch" for slot in metric.state)


def depends_on_order(metric: Metric) -> bool:
    """Whether its value shows where among the kept samples each one stands."""
    values = [case.value for output in metric.outputs for case in output.cases]
    running = (x for x in walk(values) if x.op in (Op.CUMSUM, Op.CUMMAX, Op.RANKS, Op.ARGMAX))
    shown = any(SAMPLE in value.axes for value in values)
    return shown or not metric.takes_weights or any(SAMPLE in x.along for x in running)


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
    """The worked example, each setting on seeded samples, and the properties of each form.

    Empty if for some form no arguments and sizes could be found that meet its requirements.
    """
    found = settings(metric)
    last = {metric.form(setting.arguments).flags: setting for setting in found}
    if len(last) < len(metric.written_forms):
        return []
    scenarios = list(_example(metric))
    for setting in found:
        form = metric.form(setting.arguments)
        batch = data.samples(form, _SAMPLES, setting.sizes, seed)
        if form.takes_weights:
            batch = replace(batch, weight=data.weights(_SAMPLES, seed))
        name = f"{'weighted ' * form.takes_weights}samples ({setting})"
        scenarios.append(Scenario(name, trial_of(metric, setting.arguments, batch), batch))
    for form in (form for form in metric.forms if form.is_derived):
        scenarios += _derived(metric, form, seed)
    for setting in last.values() if with_properties else ():
        holds = _Properties(metric, setting, seed)
        scenarios += [*holds.batching(), *holds.state(), *holds.limit()]
        scenarios += [*holds.leaving_out(), *holds.faults()]
    return scenarios


def _derived(metric: Metric, form: Metric, seed: int) -> Iterator[Scenario]:
    """The other properties follow from those of the form that it was derived from."""
    setting = settings(form)[-1]
    batch = data.samples(form, _SAMPLES, setting.sizes, seed)
    if form.takes_weights:
        batch = replace(batch, weight=data.weights(_SAMPLES, seed))
    if "ties" in form.selection and form.pred.domain.low == -math.inf:
        batch = replace(batch, pred=np.ceil(batch.pred))
    name = f"samples ({setting})"
    yield Scenario(name, trial_of(metric, setting.arguments, batch), batch)


def _example(metric: Metric) -> Iterator[Scenario]:
    if example := metric.example:
        inputs = {name: np.array(value, np.float64) for name, value in example.inputs}
        # R's NDArrays start as float32, which would round the author's numbers.
        batch = Batch.of(inputs, holder="host")
        expected = {name: np.array(value, np.float64) for name, value in example.values}
        yield Scenario("worked example", Trial(metric, dict(example.params), (batch,)), expected)


class _Properties:
    """Other ways to give the same samples. None of them may change the result."""

    def __init__(self, metric: Metric, setting: Setting, seed: int) -> None:
        self.metric = metric
        self.form = metric.form(setting.arguments)
        self.setting = setting
        self.rng = np.random.default_rng(seed)
        self.clean = data.samples(self.form, _SAMPLES, setting.sizes, seed)

    def same(self, name: str, *batches: Batch, **options: ParamValue) -> Scenario:
        trial = trial_of(self.metric, {**self.setting.arguments, **options}, *batches)
        return Scenario(f"{name} ({self.setting})", trial, self.clean)

    def batching(self) -> Iterator[Scenario]:
        clean, order = self.clean, self.rng.permutation(len(self.clean))
        if depends_on_order(self.form):
            yield replace(self.same("plain samples", clean), needs_number=True)
        else:
            yield replace(self.same("reordered", clean.rows(order)), needs_number=True)
            times = self.rng.integers(0, 4, len(clean))
            scenario = self.same("integer weights", replace(clean, weight=times.astype(np.float32)))
            yield replace(scenario, expected=clean.rows(np.repeat(np.arange(len(clean)), times)))
        yield replace(self.same("no samples"), expected=None)
        if not depends_on_batching(self.form):
            yield self.same("split", clean.rows(slice(1)), clean.rows(slice(1, None)))
            parts = pieces(self.form, clean, 3)
            spread = (replace(part, devices=(0, device)) for device, part in enumerate(parts))
            yield self.same("spread over contexts", *spread)

    def state(self) -> Iterator[Scenario]:
        parts = self.clean.rows(slice(10)), self.clean.rows(slice(10, None))
        whole = self.same("", *parts).trial if depends_on_batching(self.form) else self.clean
        ways: dict[str, Any] = {
            "merged": "merge",
            "saved and resumed": "file",
            "all windows": "epoch",
            "the last window": "window",
        }
        for name, between in ways.items():
            scenario = self.same(name, *parts)
            trial = replace(scenario.trial, between=between)
            yield replace(
                scenario, trial=trial, expected=parts[1] if between == "window" else whole
            )

    def limit(self) -> Iterator[Scenario]:
        """A batch that would pass `max_kept` is left out, and the others count."""
        kept = [slot.axes for slot in self.form.state if slot.kind == "keep"]
        if kept and not depends_on_batching(self.form):
            # At least what three samples keep, since a slice may shorten an axis.
            most = 3 * sum(math.prod(self.setting.sizes[axis] for axis in axes) for axes in kept)
            first, last = self.clean.rows(slice(2)), self.clean.rows(slice(2, 3))
            large = self.clean.rows(np.arange(most) % len(self.clean))
            scenario = self.same("too many to keep", first, large, last, max_kept=most)
            yield replace(scenario, expected=self.same("", first, last).trial, refusal="max_kept")

    def leaving_out(self) -> Iterator[Scenario]:
        count, label = len(self.clean), self.form.label
        places = np.sort(self.rng.integers(0, count + 1, 9))
        if self.form.takes_weights:
            weight = np.insert(np.ones(count, np.float32), places, 0)
            yield self.same("zero weights on NaN", replace(self._with_junk(places), weight=weight))
        yield self.same("padding of NaN", replace(self._with_junk([count] * 5), pad=5))
        if label is None:
            return
        yield self.same("ignored rows of NaN", self._with_junk(places, -100), ignore_label=-100)
        if self.form.layout is Layout.SEQUENCES and self.form.has_fast_loops:
            ragged = self._with_junk([1, self.setting.sizes[STEP]], -100, axis=1)
            yield self.same("ignored steps of NaN", ragged, ignore_label=-100)
        elif len(label.axes) > 1:
            missing = self._missing_entries(label.axes)
            yield missing
            if self.form.takes_entry_weights:
                (batch,) = missing.trial.batches
                weight = (batch.inputs["label"] != -100).astype(np.float32)
                scenario = self.same("zero weights on entries", replace(batch, weight=weight))
                yield replace(scenario, expected=missing.expected)

    def faults(self) -> Iterator[Scenario]:
        form = self.form
        first, *rest = pieces(form, self.clean)
        negative = replace(self.clean.rows(slice(3)), weight=np.array([1, 2, -1], np.float32))
        bad = {"a negative weight": negative} if form.takes_weights else {}
        read = {*form.batch_nodes}
        for given in (x for x in form.inputs if x.name == "label" or x.node in read):
            noun = "prediction" if given.name == "pred" else given.name
            if (value := data.outside(given.domain)) is not None:
                bad[f"a bad {noun}"] = self._spoilt(given.name, value)
            if given.is_predicted:
                scenario = self.same(f"a NaN {noun}", self._spoilt(given.name, np.nan))
                yield replace(scenario, expected=None, warns=True)
            else:
                bad[f"an infinite {noun}"] = self._spoilt(given.name, np.inf)
        for name, batch in bad.items():
            scenario = self.same(f"a batch with {name}", first, batch, *rest)
            yield replace(scenario, refusal=r"(?i)update 2\b")

    def _with_junk(self, places: Any, label: float = np.nan, axis: int = 0) -> Batch:
        """The clean samples with `label`, and NaN for all else, inserted before `places`."""
        return self.clean.map(
            lambda name, array: np.insert(array, places, label if name == "label" else np.nan, axis)
        )

    def _missing_entries(self, axes: tuple[str, ...]) -> Scenario:
        """What other inputs hold where an entry of the label is missing must not matter."""
        batch = data.ignoring(self.clean, -100)
        missing = batch.label == -100
        # A subscript reads a position whether or not the label has it.
        moves = (x for x in self.form.batch_nodes if x.op in MOVING and set(x.along) & set(axes))
        read = set(walk(node.args[0] for node in moves))
        axes_of = {x.name: x.axes for x in self.form.inputs if x.node not in read}

        def junk(name: str, array: Array) -> Array:
            if name == "label" or not set(axes) <= set(axes_of.get(name, ())):
                return array
            copy = array.copy()
            np.moveaxis(copy, [*map(axes_of[name].index, axes)], range(len(axes)))[missing] = np.nan
            return copy

        scenario = self.same("missing entries of NaN", batch.map(junk), ignore_label=-100)
        return replace(scenario, expected=replace(scenario.trial, batches=(batch,)))

    def _spoilt(self, part: str, value: float) -> Batch:
        """Valid samples, but for `value` in one of them."""
        batch = self.clean.rows(slice(11))
        row = batch.inputs[part][9:10].reshape(-1)
        # One value must be enough, unless the metric reads only the label's prediction.
        whole = part == "pred" and not self.form.reads_whole_rows
        row[0 if whole else -1 :] = value
        return batch
