"""Times several contenders against each other, in turns."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

#: Does the work that many times, drains every queue, and returns the seconds and the result.
Run = Callable[[int], tuple[float, float]]

# OpenMP's threads spin for a few milliseconds after their work, and would slow the next contender.
_SETTLE_SECONDS = 0.01
# A contender this slow is timed only twice.
_SLOW_SECONDS = 0.5


@dataclass(frozen=True)
class Contender:
    run: Run
    #: The result must be within `tolerance`, relative, of this. None for work without a result.
    expected: float | None = None
    tolerance: float = 1e-6


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # for one timing
    shorten_slow: bool = True


def timed(work: Callable[[int], float]) -> Run:
    def run(count: int) -> tuple[float, float]:
        start = time.perf_counter()
        result = work(count)
        return time.perf_counter() - start, result

    return run


def race(contenders: Mapping[str, Contender], effort: Effort) -> dict[str, list[float]]:
    """Each contender's seconds for one piece of work, in each round. Every result is checked."""

    def once(name: str, count: int) -> float:
        contender = contenders[name]
        time.sleep(_SETTLE_SECONDS)
        seconds, result = contender.run(count)
        want = contender.expected
        if want is not None and not math.isclose(result, want, rel_tol=contender.tolerance):
            raise ValueError(f"{name} gave {result!r}, not {want!r}")
        return seconds / count

    counts, slow = {}, set()
    for name in contenders:
        count, each = 1, once(name, 1)
        if each > _SLOW_SECONDS and effort.shorten_slow:
            slow.add(name)
        while each * count < effort.seconds / 2:
            count = math.ceil(effort.seconds / each)
            each = once(name, count)
        counts[name] = count

    times: dict[str, list[float]] = {name: [] for name in contenders}
    order = random.Random(0)
    for number in range(effort.rounds):
        for name in order.sample(list(contenders), len(contenders)):
            if number < 2 or name not in slow:
                times[name].append(once(name, counts[name]))
    return times


def microseconds(times: Mapping[str, list[float]]) -> dict[str, float]:
    """Each contender's best round, as other work on the machine can only add time."""
    return {name: 1e6 * min(each) for name, each in times.items()}
