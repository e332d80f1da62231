"""Runs a hand-written metric beside a spec's, and says where they differ and which is faster."""

from __future__ import annotations

import importlib
import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from metricgen.ir import CORE_PACKAGE, Metric
from metricgen.verify import data, shrink, sizes
from metricgen.verify.engines import as_result
from metricgen.verify.handwritten import Handwritten, PortError, ways
from metricgen.verify.model import Arguments, Array, Batch
from metricgen.verify.scenarios import depends_on_batching, trial_of
from metricgen.verify.settings import Setting, fit
from metricgen.verify.shrink import Case

#: They give different numbers, or only one of them gives a number.
Difference = Literal["numbers", "undefined"]

# The samples in each batch of a case, smallest first.
_ORDINARY = 60
_SINGLE = ((1,), (2,), (3,), (4,), (6,), (12,), (_ORDINARY,))
_SEVERAL = ((1, 1), (1, 2), (2, 2), (2, 3), (4, 7), (40, 9, 20))
_DRAWS = 6

# Sums in float32 are off by about 1e-6.
_TOLERANCE = 1e-5

_TIMED_SAMPLES, _TIMED_NUMBERS = 4096, 2**18


@dataclass
class Comparison:
    agrees: bool = True
    lines: list[str] = field(default_factory=list)


def compare(
    code: Any, metric: Metric, package: str, given: Arguments, output: str | None, seed: int
) -> Comparison:
    """`given` has arguments of `metric`. Raises PortError if the two cannot be compared."""
    example = dict(metric.example.params) if metric.example else {}
    required = {p.name for p in metric.params if p.default is None}
    given = {**{name: example[name] for name in required & example.keys()}, **given}
    # Hand-written code often has the size of an axis built in, and the example may show it.
    found = [fit(metric, given, fixed) for fixed in (sizes.of_example(metric), {})]
    settings = [setting for setting in found if setting]
    if not settings:
        raise PortError(
            f"these arguments do not meet {metric.name}'s `require` and `axes` at any size"
        )
    pair = _paired(code, metric, package, settings, output, seed)
    report = Comparison()
    report.lines.append(f"The old one gets {pair.old}; the new one has {pair.setting}.")
    shapes: list[Sequence[int]] = [*_SINGLE]
    if depends_on_batching(pair.form) or pair.old.accumulates(pair.ordinary):
        shapes += _SEVERAL
    else:
        report.lines.append(
            "It gives a value and not a (sum, count), so it gets all samples in one batch."
        )
    cases = list(pair.cases(shapes, pair.setting))
    differences = [(pair.difference(case), case) for case in cases]
    unequal = [case for kind, case in differences if kind == "numbers"]
    undefined = [case for kind, case in differences if kind == "undefined"]
    if pair.difference((pair.ordinary,)) == "undefined":
        unequal = unequal or [(pair.ordinary,)]
    if unequal:
        report.agrees = False
        report.lines += pair.shown("They differ", unequal[0])
    else:
        report.lines.append(f"They agree on {len(cases) - len(undefined)} seeded inputs.")
        if undefined:
            report.lines += pair.shown("Note: only one has a value on some others", undefined[0])
        if settings[-1].sizes != pair.setting.sizes:
            others = pair.cases([(2,), (_ORDINARY,)], settings[-1])
            if other := next((x for x in others if pair.difference(x) == "numbers"), None):
                report.lines += pair.shown(
                    "Note: at other sizes than the example's they differ", other
                )
    report.lines.append(pair.speed())
    return report


def _paired(
    code: Any, metric: Metric, package: str, settings: list[Setting], output: str | None, seed: int
) -> _Pair:
    """Of the ways to call `code` that work, the first in which it agrees, or else the first."""
    working = []
    failures: dict[str, str] = {}
    for setting in settings:
        for old in ways(code, metric, setting.arguments, output):
            try:
                working.append(_Pair(old, metric, package, setting, seed))
            except PortError as error:
                failures.setdefault(str(error), str(old))
        if working:
            return next((x for x in working if not x.difference((x.ordinary,))), working[0])
    batch = data.samples(metric, _ORDINARY, settings[0].sizes)
    shapes = ", ".join(f"{name} {array.shape}" for name, array in batch.inputs.items())
    reasons = "".join(f"\n  given {way}, {error}" for error, way in failures.items())
    hint = "\nThe sizes of the axes come from the spec's `example`." * bool(metric.input_axes)
    raise PortError(f"cannot compare them on {shapes}:{reasons}{hint}")


class _Pair:
    """The old metric and the new one. Raises PortError if the old fails on ordinary samples."""

    def __init__(
        self, old: Handwritten, metric: Metric, package: str, setting: Setting, seed: int
    ) -> None:
        self.old, self.setting, self.seed = old, setting, seed
        self._agree_at: dict[tuple[tuple[str, int], ...], bool] = {}
        self.form = metric.form(setting.arguments)
        arguments = trial_of(metric, setting.arguments).arguments
        self.ordinary = self.samples(_ORDINARY, setting, seed)
        try:
            create = importlib.import_module(CORE_PACKAGE).create
            self.new = create(f"{package}.{metric.name}", **arguments)
            new = self.new_value([self.ordinary.inputs])
        except ValueError as error:
            raise PortError(f"the spec's metric refused: {error}") from None
        values = old.value([old.held(self.ordinary)])
        first = np.concatenate(list(values.values()))
        if first.size != new.size:
            choice = f"; choose one of {', '.join(values)} with --output" * (len(values) > 1)
            raise PortError(
                f"its value has the size {first.size}, and the spec's {new.size}{choice}"
            )
        if not np.allclose(first, self.old_value((self.ordinary,)), equal_nan=True):
            raise PortError("it gives another value each time; does `reset` clear all its state?")
        #: Of each number. Where one is near 0 by cancellation, its rounding error is not.
        self.typical = np.nan_to_num(np.abs(new), posinf=0)

    def samples(self, count: int, setting: Setting, seed: int) -> Batch:
        batch = data.samples(self.form, count, setting.sizes, seed)
        ignored = setting.arguments.get("ignore_label")
        return data.ignoring(batch, ignored, seed) if isinstance(ignored, int) else batch

    def cases(self, shapes: Sequence[Sequence[int]], setting: Setting) -> Iterator[Case]:
        rng = np.random.default_rng(self.seed)
        for counts in shapes:
            for draw in range(_DRAWS):
                seeds = rng.integers(2**32, size=len(counts)).tolist()
                draws = zip(counts, seeds, strict=True)
                case = [self.samples(n, setting, seed) for n, seed in draws]
                yield tuple(shrink.coarse(self.form, x) if draw % 2 else x for x in case)

    def old_value(self, case: Case) -> Array:
        return np.concatenate(list(self.old.value(list(map(self.old.held, case))).values()))

    def new_value(self, batches: Sequence[Mapping[str, Any]]) -> Array:
        self.new.reset()
        for batch in batches:
            further = dict(batch)
            self.new.update(further.pop("label", None), further.pop("pred"), **further)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return np.concatenate([x.ravel() for x in as_result(self.new.get()[1]).values()])

    def difference(self, case: Case) -> Difference | None:
        try:
            new = self.new_value([batch.inputs for batch in case])
        except ValueError:  # The spec does not take this input.
            return None
        try:
            old = self.old_value(case)
        except PortError:
            return "undefined" if np.isfinite(new).all() else None
        if old.shape != new.shape:
            return "undefined"
        defined = np.isfinite(old) & np.isfinite(new)
        if self._close(old, new)[defined].all():
            return "undefined" if (np.isfinite(old) != np.isfinite(new)).any() else None
        # What goes away in float64 was rounding.
        with suppress(PortError):
            wide = self.old_value(tuple(x.map(lambda _, a: a.astype(np.float64)) for x in case))
            if wide.shape == new.shape and self._close(wide, new)[defined].all():
                return None
        return "numbers"

    def _close(self, old: Array, new: Array) -> Array:
        typical = self.typical if self.typical.shape == new.shape else self.typical.max(initial=0)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.abs(old - new) <= _TOLERANCE * (np.abs(new) + typical))

    def shown(self, heading: str, case: Case) -> list[str]:
        """The smallest input that has the same kind of difference as `case`, as Python."""
        kind, usually_agree = self.difference(case), self._usually_agree(case[0])

        def holds(other: Case) -> bool:
            # If the old code has a size built in, a shorter axis would show another difference.
            is_fair = not usually_agree or self._usually_agree(other[0])
            return is_fair and self.difference(other) == kind

        case = shrink.smallest(self.form, case, holds)
        inputs = [[(name, _literal(x)) for name, x in batch.inputs.items()] for batch in case]
        code = [f"{name} = {text}" for name, text in inputs[0]]
        if len(case) > 1:
            heading += f", but only over several batches{self._batching(case)}"
            entries = (", ".join(f"{name}={text}" for name, text in each) for each in inputs)
            code = ["batches = [", *(f"    dict({entry})," for entry in entries), "]"]
        try:
            code.append(f"# old: {_spelled(self.old_value(case))}")
        except PortError as error:
            code.append(f"# old: {error}")
        code.append(f"# new: {_spelled(self.new_value([batch.inputs for batch in case]))}")
        return [f"{heading}. The smallest input found:", "", *code, ""]

    def _usually_agree(self, batch: Batch) -> bool:
        """Whether they do on ordinary samples whose axes have the sizes of this batch's."""
        shapes = (
            zip(x.axes[1:], batch.inputs[x.name].shape[1:], strict=True) for x in self.form.inputs
        )
        found = tuple(pair for shape in shapes for pair in shape)
        if found not in self._agree_at:
            samples = self.samples(_ORDINARY, replace(self.setting, sizes=dict(found)), self.seed)
            self._agree_at[found] = not self.difference((samples,))
        return self._agree_at[found]

    def _batching(self, case: Case) -> str:
        with suppress(PortError, ValueError):
            old, each = self.old_value(case), [self.old_value((batch,)) for batch in case]
            guesses = {"the mean over batches": np.mean(each, 0), "the last batch's": each[-1]}
            for name, guess in guesses.items():
                if self._close(old, guess).all():
                    return f": the old value is {name}"
        return ""

    def speed(self) -> str:
        width = max(array[0].size for array in self.ordinary.inputs.values())
        count = min(_TIMED_SAMPLES, max(_TIMED_NUMBERS // width, 2))
        batch = self.samples(count, self.setting, self.seed)
        try:
            old = _seconds(self.old.value, lambda: self.old.held(batch))
            new = _seconds(self.new_value, lambda: self.old.held(batch))
        except (PortError, ValueError) as error:
            return f"Not timed: on a batch of {count:,} samples, {error}"
        ratio = f"{old / new:,.1f} times faster" if old >= new else f"{new / old:,.1f} times slower"
        times = f"{new * 1e6:,.0f} µs against {old * 1e6:,.0f} µs"
        return f"The new one is {ratio}: {times} for a batch of {count:,} samples."


def _seconds(score: Callable[[list[Any]], object], make: Callable[[], object]) -> float:
    """The least time for each batch, in a few runs of several updates and one `get`."""
    best, count = math.inf, 1
    for _ in range(5):
        batches = [make() for _ in range(count)]
        start = time.perf_counter()
        score(batches)
        best = min(best, (time.perf_counter() - start) / count)
        count = 10 if best < 0.01 else 1
    return best


def _literal(array: Array) -> str:
    def text(x: Any) -> str:
        return f"[{', '.join(map(text, x))}]" if x.ndim else str(x).removesuffix(".0")

    return f'np.array({text(array)}, "float32")'


def _spelled(numbers: Array) -> str:
    return ", ".join(f"{number:.7g}" for number in numbers)
