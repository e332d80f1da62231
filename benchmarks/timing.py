"""Times several contenders against each other, in turns."""

from __future__ import annotations

import math
import os
import random
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

#: Does the work that many times, drains every queue, and returns the seconds and the result.
Run = Callable[[int], tuple[float, float]]

#: In the environment, so that workers follow it: "wall" or "cpu".
CLOCK = "BENCH_CLOCK"

# A contender this slow is timed only twice.
_SLOW_SECONDS = 0.25


@dataclass(frozen=True)
class Contender:
    run: Run
    #: The result must be within `tolerance`, relative, of this. None for work without a result.
    expected: float | None = None
    tolerance: float = 1e-6
    #: Hears why it left the race. Without this, its failure ends the race.
    on_failure: Callable[[Exception], None] | None = None


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # for one timing
    shorten_slow: bool = True
    #: Threads spin for a while after their work, and would slow the next contender.
    settle_seconds: float = 0.01
    #: Whether each contender first runs untimed, as one that compiles must.
    warms_up: bool = False


def clock() -> float:
    return time.process_time() if os.environ.get(CLOCK) == "cpu" else time.perf_counter()


def timed(work: Callable[[int], float]) -> Run:
    def run(count: int) -> tuple[float, float]:
        start = clock()
        result = work(count)
        return clock() - start, result

    return run


def repeated(work: Callable[[], float]) -> Run:
    """For work that leaves nothing queued."""
    return timed(lambda count: [work() for _ in range(count)][-1])


def race(contenders: Mapping[str, Contender], effort: Effort) -> dict[str, list[float]]:
    """Each contender's seconds for one piece of work, in each round. Every result is checked."""
    times: dict[str, list[float]] = {name: [] for name in contenders}

    def once(name: str, count: int) -> float:
        contender = contenders[name]
        time.sleep(effort.settle_seconds)
        try:
            seconds, result = contender.run(count)
            want = contender.expected
            if want is not None and not math.isclose(result, want, rel_tol=contender.tolerance):
                raise ValueError(f"{name} gave {result!r}, not {want!r}")
        except Exception as error:
            if contender.on_failure is None:
                raise
            contender.on_failure(error)
            del times[name]
            return math.inf
        return max(seconds, 1e-9) / count

    counts, slow = {}, set()
    for name in contenders if effort.warms_up else ():
        once(name, 1)
    for name in list(times):
        count, each = 1, once(name, 1)
        if name in times and each > _SLOW_SECONDS and effort.shorten_slow:
            # The first call may have compiled, so the second decides.
            first, each = each, once(name, 1)
            if name in times and each > _SLOW_SECONDS:
                slow.add(name)
                times[name] += [first, each]
        while each * count < effort.seconds / 2:
            count = math.ceil(effort.seconds / each)
            each = once(name, count)
        counts[name] = count

    order = random.Random(0)
    for _ in range(effort.rounds):
        for name in order.sample(list(contenders), len(contenders)):
            if name in times and name not in slow:
                each = once(name, counts[name])
                times.get(name, []).append(each)
    return times


def microseconds(times: Mapping[str, list[float]]) -> dict[str, float]:
    """Each contender's best round, as other work on the machine can only add time."""
    return {name: 1e6 * min(each) for name, each in times.items()}


def paired_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """For close calls. A machine's speed drifts, so each round has its own ratio."""
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=False))
