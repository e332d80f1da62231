"""Plays scenarios on several engines and says where they fall short."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from metricgen.verify.engines import Engine
from metricgen.verify.model import Array, Batch, Outcome, Result, Scenario, Trial
from metricgen.verify.scenarios import trial_of

#: Scores plain samples under a trial's arguments; None if it does not know the metric.
Oracle = Callable[[Trial, Batch], Result | None]

# A result that should be 0 may be the rounding error of a difference instead.
_NEARLY_ZERO = 1e-13


@dataclass(frozen=True)
class Failure:
    metric: str
    scenario: str
    engine: str
    problem: str

    def __str__(self) -> str:
        return f"{self.metric}: {self.scenario}: {self.engine}: {self.problem}"


def judge(
    scenarios: Sequence[Scenario], engines: Sequence[Engine], oracle: Oracle | None = None
) -> list[Failure]:
    """Holds each engine to each scenario, and fused engines to one another's bits.

    Where no oracle knows the metric, the first engine scores the plain samples in one batch.
    """
    trials = [scenario.trial for scenario in scenarios]
    played = [engine.play(trials) for engine in engines]
    failures = []
    known: dict[Batch, tuple[Trial, Result | None]] = {}
    for scenario, *outcomes in zip(scenarios, *played, strict=True):
        trial, expected = scenario.trial, scenario.expected
        if isinstance(expected, Batch):
            plain = _plain(trial, expected)
            seen = known.get(expected)
            if not seen or (seen[0].metric, seen[0].arguments) != (plain.metric, plain.arguments):
                result = oracle(plain, expected) if oracle else None
                known[expected] = plain, result or engines[0].play([plain])[0].result
            expected = known[expected][1]
        elif isinstance(expected, Trial):
            expected = engines[0].play([expected])[0].result
        fused: tuple[str, Result] | None = None
        for engine, outcome in zip(engines, outcomes, strict=True):
            problems = list(_problems(scenario, outcome, expected))
            if not problems and engine.backend == "fused" and outcome.result is not None:
                fused = fused or (engine.name, outcome.result)
                if mismatch := difference(outcome.result, fused[1], tolerance=0):
                    problems.append(f"differs from {fused[0]} in its last bits: {mismatch}")
            failures += [
                Failure(trial.metric.name, scenario.name, engine.name, p) for p in problems
            ]
    return failures


def difference(actual: Result, expected: Result, tolerance: float = 1e-6) -> str | None:
    """The first place where two results differ by more than `tolerance`, relatively."""
    if actual.keys() != expected.keys():
        return f"has the outputs {list(actual)}, not {list(expected)}"
    for name, wanted in expected.items():
        got = actual[name]
        # R has no array without dimensions.
        if np.atleast_1d(got).shape != np.atleast_1d(wanted).shape:
            return f"{name or 'value'} has the shape {got.shape}, not {wanted.shape}"
        got = got.reshape(wanted.shape)
        wrong = ~_close(got, wanted, tolerance)
        if wrong.any():
            place = tuple(np.argwhere(wrong)[0].tolist())
            where = f"{name or 'value'}{list(place) if place else ''}"
            return f"{where} is {float(got[place])!r}, not {float(wanted[place])!r}"
    return None


def _close(got: Array, wanted: Array, tolerance: float) -> Array:
    close = np.isclose(got, wanted, rtol=tolerance, atol=0, equal_nan=True)
    vanishing = np.maximum(np.abs(got), np.abs(wanted)) < _NEARLY_ZERO
    return np.asarray(close | vanishing if tolerance else close)


def _plain(trial: Trial, batch: Batch) -> Trial:
    """The trial of `batch` alone, with the spec's own arguments and no others."""
    names = {param.name for param in trial.metric.params}
    arguments = {name: value for name, value in trial.arguments.items() if name in names}
    return trial_of(trial.metric, arguments, batch)


def _problems(scenario: Scenario, outcome: Outcome, expected: Result | None) -> Iterator[str]:
    errors = "; ".join(outcome.errors)
    if outcome.result is None or (errors and scenario.refusal is None):
        yield f"failed: {errors}"
        return
    if scenario.refusal is not None and not re.search(scenario.refusal, errors):
        yield f"was refused for another reason: {errors}" if errors else "was not refused"
    if scenario.warns and not any("NaN" in warning for warning in outcome.warnings):
        yield "gave no warning"
    if outcome.warnings and not scenario.warns:
        yield f"warned: {outcome.warnings[0]}"
    only_nan = all(np.isnan(value).all() for value in outcome.result.values())
    if scenario.expected is None:
        if not only_nan:
            yield "is not NaN"
    elif only_nan and scenario.needs_number:
        yield "is NaN on valid samples; do the inputs need a bound, as in `real[sample] > 0`?"
    elif expected is None:
        yield "the same samples could not be scored in one batch"
    elif mismatch := difference(outcome.result, expected, scenario.tolerance):
        yield mismatch
