"""Mistakes in specs: collecting them, and showing each with its place."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from metricgen.frontend import limits
from metricgen.ir import Span

_WIDTH = 100


@dataclass(frozen=True)
class Diagnostic:
    #: None for a mistake outside any file's text, such as a missing file.
    span: Span | None
    message: str
    hint: str = ""
    #: Which metric brought a mistake in a shared definition to light.
    note: str = ""
    #: The line of the file that `span` is in.
    fragment: str = ""

    def __str__(self) -> str:
        if self.span is None:
            lines = [f"error: {self.message}"]
        else:
            place = f"{self.span.file}:{self.span.line}:{self.span.column}"
            lines = [f"{place}: error: {self.message}", *self._excerpt(self.span)]
        lines += [f"  note: {self.note}"] if self.note else []
        lines += [f"  hint: {self.hint}"] if self.hint else []
        return "\n".join(_printable(line) for line in lines)

    def _excerpt(self, span: Span) -> list[str]:
        text, column = self.fragment, span.column - 1
        if not text.strip():
            return []
        if len(text) > _WIDTH and column > _WIDTH - 20:
            text, column = "..." + text[column - 40 :], 43
        if len(text) > _WIDTH:
            text = text[:_WIDTH] + "..."
        marks = "^" * max(1, min(span.length, len(text) - column))
        return [f"{span.line:5} | {text.rstrip()}", f"      | {' ' * column}{marks}"]


def _printable(text: str) -> str:
    """Keeps a file's control characters away from the terminal, and its columns in place."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


class SpecError(ValueError):
    """Every mistake that one run found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        total = f"{len(self.diagnostics)} error{'s' * (len(self.diagnostics) != 1)}"
        return "\n\n".join([*map(str, self.diagnostics), total])


class Mistake(Exception):
    """Abandons the check of one entry. Without a `span`, the catcher knows the place."""

    def __init__(self, message: str, hint: str = "", span: Span | None = None) -> None:
        super().__init__(message)
        self.message, self.hint, self.span = message, hint, span


class Reported(Exception):
    """Abandons an entry for a mistake that is already in the report."""


class Report:
    """The mistakes of one run. Each counts once, however many metrics meet it."""

    def __init__(self) -> None:
        self.lines: dict[str, list[str]] = {}
        #: Rises with every abandoned entry, even if its mistake was known.
        self.failures = 0
        self._found: dict[tuple[Span | None, str], Diagnostic] = {}

    def add(self, span: Span | None, message: str, hint: str = "") -> None:
        self.failures += 1
        lines = self.lines.get(span.file, []) if span else []
        fragment = lines[span.line - 1] if span and span.line <= len(lines) else ""
        self._found.setdefault((span, message), Diagnostic(span, message, hint, "", fragment))
        if len(self) >= limits.MISTAKES:
            stop = Diagnostic(None, f"stopped after {limits.MISTAKES} mistakes")
            raise SpecError([*self._found.values(), stop])

    def annotate(self, start: int, own: tuple[Span, Span], note: str) -> None:
        """Adds `note` to the mistakes from number `start` on that lie outside the range `own`."""
        if start == len(self):
            return
        first, last = own
        for key, found in list(self._found.items())[start:]:
            span = found.span
            if span and not (span.file == first.file and first.line <= span.line <= last.line):
                self._found[key] = Diagnostic(span, found.message, found.hint, note, found.fragment)

    @contextmanager
    def at(self, span: Span | None) -> Iterator[None]:
        """Records a mistake in the block, and goes on after it."""
        try:
            yield
        except Mistake as mistake:
            self.add(mistake.span or span, mistake.message, mistake.hint)
        except Reported:
            self.failures += 1

    def __len__(self) -> int:
        return len(self._found)

    def raise_if_any(self) -> None:
        def place(found: Diagnostic) -> tuple[str, int, int]:
            span = found.span
            return (span.file, span.line, span.column) if span else ("", 0, 0)

        if self._found:
            raise SpecError(sorted(self._found.values(), key=place))


def closest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.65)
    return by_lower[matches[0]] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint for a misspelt word: the nearest known one, or else all of them if they are few."""
    names = list(known)
    if match := closest(word, names):
        return f"did you mean `{match}`?"
    return f"choose from {listing(names)}" if 0 < len(names) <= 12 else ""


def listing(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
