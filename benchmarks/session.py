"""What the parts of a run share.

A part is a module with three functions: `steps(session)` yields a title and a function for each
measurement, which returns a `Row`; `verdicts(rows)` and `tables(rows)` report on the rows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.plain_read import PlainRead
from benchmarks.timing import Contender, Run
from benchmarks.worker import Worker

Row = dict[str, Any]
Step = tuple[str, Callable[[], Row]]

#: Rivals add up in float32.
THEIR_TOLERANCE = 2e-3


@dataclass(frozen=True)
class Verdict:
    what: str
    target: str
    measured: str = "not measured"
    #: None if it was not measured.
    met: bool | None = None


@dataclass(frozen=True)
class Table:
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: How many of the first columns hold words. The others are aligned as numbers.
    words: int = 1


@dataclass(frozen=True)
class Session:
    quick: bool
    threads: int
    metrics: Sequence[str]
    shapes: Sequence[tuple[int, int]]
    contexts: Sequence[str]
    #: For temporary files.
    folder: Path
    read: PlainRead
    rivals: Worker
    release: Worker | None
    #: The steps that each rival missed, by its name and the reason.
    not_run: dict[str, list[str]] = field(default_factory=dict)

    def wants(self, *names: str) -> bool:
        """Whether `--metric` lets a measurement of any of these run."""
        return not self.metrics or any(name in self.metrics for name in names)

    def optional(
        self,
        step: str,
        makers: Mapping[str, Callable[[], Run | None]],
        expected: float | None,
        tolerance: float = THEIR_TOLERANCE,
    ) -> dict[str, Contender]:
        """Rivals, whose failures are noted and end nothing. None is one that lacks the metric."""
        found = {}
        for name, make in makers.items():
            note = partial(self.note, name, step)
            try:
                if run := make():
                    found[name] = Contender(run, expected, tolerance, note)
            except Exception as error:
                note(error)
        return found

    def note(self, rival: str, step: str, reason: object) -> None:
        said = str(reason).strip().partition("\n")[0]
        self.not_run.setdefault(f"{rival}: {said}", []).append(step)


def figure(number: float | None) -> str:
    """With about three digits."""
    if number is None:
        return ""
    return f"{number:,.{0 if number >= 100 else 1 if number >= 10 else 2}f}"
