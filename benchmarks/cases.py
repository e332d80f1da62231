"""Any metric as something to time: data that its spec allows, and the value from outside."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

import mxmetrics
from benchmarks import formulas
from benchmarks.worker import ROOT, from_tests
from metricgen.frontend import compile_specs
from metricgen.ir import CLASS, STEP, Layout, Metric, Op
from metricgen.verify import data
from metricgen.verify.engines import as_result
from metricgen.verify.settings import Setting, fit

COPIES = Path(__file__).with_name("copies.yaml")
COPY_PREFIX = "my_"

_SIZES = {CLASS: 100, STEP: 32, "token": 32, "draw": 100, "level": 3}
_SIZES |= {"joint": 17, "coordinate": 2, "y": 64, "x": 48}
# For a state with a histogram for each pair of classes.
_FEW_CLASSES = 10


def reference(name: str, *arrays: Any, **arguments: Any) -> Any:
    """That of the tests, from scikit-learn, SciPy, jiwer or NumPy in float64."""
    return from_tests("references").reference(name, *arrays, **arguments)


@dataclass(frozen=True)
class Case:
    metric: Metric
    #: The plain form, or a variant.
    form: Metric
    #: A user's file; None for a built-in metric.
    spec: Path | None = None

    @property
    def is_apart(self) -> bool:
        """Whether it sorts all samples or aligns sequences, which no single read can do."""
        aligns = any(node.op is Op.EDIT_DISTANCE for node in self.form.batch_nodes)
        return self.form.keeps_samples or aligns

    @cached_property
    def setting(self) -> Setting:
        sizes = {axis: _SIZES[axis] for axis in self.form.input_axes if axis in _SIZES}
        if any(len(slot.axes) > 2 for slot in self.metric.state):
            sizes[CLASS] = _FEW_CLASSES
        # The default average needs two classes.
        for changes in ({}, {"average": "macro"}):
            if found := fit(self.metric, self.form.selection | changes, sizes):
                return found
        raise ValueError(f"{self.form.title} does not take the sizes {sizes}")

    @property
    def arguments(self) -> Mapping[str, Any]:
        return self.setting.arguments

    def create(self) -> Any:
        owner = mxmetrics.load(self.spec) if self.spec else mxmetrics
        return getattr(owner, self.metric.class_name)(**self.arguments)

    def draw(self, samples: int) -> formulas.Batch:
        inputs = data.samples(self.form, samples, self.setting.sizes).inputs
        pred = inputs.pop("pred")
        if self.form.layout is Layout.CLASSES:
            # A class that never occurs has no area under its curve.
            first = inputs["label"][: self.setting.classes]
            first[:] = np.arange(len(first))
        return inputs, {"pred": pred}

    def expected(self, batch: formulas.Batch, repeats: int) -> Any:
        """The value of that many copies of the batch."""
        further, pred = dict(batch[0]), batch[1]["pred"].astype(np.float64)
        label = further.pop("label", None)
        # Ties are too rare to matter, and the reference would try every order of them.
        arguments = {name: value for name, value in self.arguments.items() if name != "ties"}
        if arguments.pop("from_logits", False):
            is_exclusive = data.adds_up_to_one(self.metric, self.metric.pred)
            pred = special.softmax(pred, axis=-1) if is_exclusive else special.expit(pred)
        if formula := _TUTORIAL.get(self.metric.name):
            return formula(np.asarray(label, int), pred, **arguments)
        weight = np.full(len(pred), repeats) if repeats > 1 else None
        name = self.metric.name.removeprefix(COPY_PREFIX)
        return reference(name, label, pred, weight, **arguments, **further)

    def batch(self, size: int, repeats: int = 1) -> tuple[formulas.Batch, Any]:
        """About `size` bytes, and their value.

        Each sample occurs `repeats` times, in random places, as the references are slow.
        """
        each = sum(array.nbytes for array in arrays_of(self.draw(1)))
        distinct = max(round(size / each / repeats), 1)
        drawn = self.draw(distinct)
        order = np.random.default_rng(0).permutation(distinct * repeats) % distinct
        labels, outputs = ({key: x.take(order, 0) for key, x in side.items()} for side in drawn)
        return (labels, outputs), self.expected(drawn, repeats)


class PortedCase(Case):
    """One of ported.yaml, whose data and formula are written out."""

    @property
    def arguments(self) -> Mapping[str, Any]:
        return formulas.PORTED[self.metric.name].arguments

    def draw(self, samples: int) -> formulas.Batch:
        return formulas.drawn(self.metric.name, samples)

    def expected(self, batch: formulas.Batch, repeats: int) -> Any:
        # Those that keep no samples are ratios, which copies do not change.
        return formulas.expected(self.metric.name, batch)


def _focal_loss(label: Any, pred: Any) -> Any:
    chance = np.maximum(pred[np.arange(len(label)), label], 1e-12)
    return np.mean(-((1 - chance) ** 2) * np.log(chance))


def _error_cost(label: Any, pred: Any, cost: Any) -> Any:
    return np.array(cost)[label, pred.argmax(axis=1)].mean()


_TUTORIAL: dict[str, Any] = {"focal_loss": _focal_loss, "error_cost": _error_cost}


def arrays_of(batch: formulas.Batch) -> list[Any]:
    return [array for side in batch for array in side.values()]


def named(batch: formulas.Batch) -> formulas.Batch:
    """As a module hands it to `update_dict`."""
    return batch[0], {f"{name}_output": array for name, array in batch[1].items()}


def check(metric: Any, batch: formulas.Batch, expected: Any) -> None:
    metric.reset()
    metric.update_dict(*named(batch))
    found, wanted = as_result(metric.get()[1]), as_result(expected)
    for name, value in wanted.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-6, atol=1e-9)
    if all(np.isnan(value).all() for value in wanted.values()):
        raise ValueError("the reference has no number, so the check shows nothing")


@cache
def built_in() -> list[Case]:
    """Each metric, and each variant of one flag whose state no earlier form has."""
    cases, states = [], set()
    for metric in compile_specs([ROOT / "spec"]).metrics:
        for form in () if metric.hidden else metric.forms:
            state = form.flags, *(node.key for slot in form.state for node in slot.nodes)
            is_new = state not in states or form.keeps_samples
            if not form.flags or (len(form.flags) == 1 and is_new):
                cases.append(Case(metric, form))
            states.add(state)
    return cases


def of_spec(spec: Path, kind: type[Case] = Case) -> Iterator[Case]:
    return (kind(metric, metric, spec) for metric in compile_specs([spec], "mine").metrics)


def of_users(folder: Path) -> Iterator[Case]:
    page = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    tutorial = folder / "tutorial.yaml"
    tutorial.write_text(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0], encoding="utf-8")
    yield from of_spec(tutorial)
    yield from of_spec(formulas.SPEC, PortedCase)
    yield from of_spec(COPIES)
