"""Spec files as text, and values that remember where in that text they were written."""

from __future__ import annotations

import bisect
import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from metricgen.frontend import limits
from metricgen.frontend.diagnostics import Mistake
from metricgen.ir import Span

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_CHARACTER = {
    "'": re.compile(r"''|\S"),
    '"': re.compile(r"\\(?:x..|u....|U........|.)|\S", re.DOTALL),
}
_VISIBLE = re.compile(r"\S")
_BLANK_ESCAPE = re.compile(r"\\(?:[\snrtNLP_]|(?:x|u00|U000000)(?:20|09|0[aAdD]|[aA]0))")


class Source:
    """The text of one file, with "\\n" for every line end."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._starts = [0, *(match.end() for match in re.finditer("\n", self.text))]

    def span(self, start: int, end: int) -> Span:
        line = bisect.bisect_right(self._starts, start)
        return Span(self.name, line, start - self._starts[line - 1] + 1, max(1, end - start))


def read(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Mistake(f"cannot read {path}: {error.strerror}") from None
    if len(data) > limits.FILE_BYTES:
        size = f"{limits.FILE_BYTES // 2**20} MiB"
        raise Mistake(f"{path} is larger than {size}", "split it into several files")
    # The name goes into generated text, which is UTF-8 whatever the locale and the file system.
    name = os.fsencode(path).decode("utf-8", "replace")
    encoding = json.detect_encoding(data)
    try:
        return Source(name, data.decode(encoding).lstrip("\ufeff"))
    except UnicodeDecodeError as error:
        read = error.object[: error.start].decode(error.encoding, "replace")
        before = Source(name, read.lstrip("\ufeff"))
        span = before.span(len(before.text), len(before.text))
        message = f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}"
        raise Mistake(message, "save the file as UTF-8", span) from None


@dataclass(eq=False)
class Entry:
    """A YAML value and its place."""

    value: None | bool | int | float | str | list[Entry] | dict[str, Entry]
    source: Source
    start: int
    end: int
    #: A scalar before it is read as a number or a flag.
    text: str = ""
    #: A scalar's quote or block mark.
    style: str = ""
    #: The key that it stands under in a mapping.
    key: Entry | None = None

    @property
    def span(self) -> Span:
        return self.source.span(self.start, self.end)

    @property
    def key_span(self) -> Span:
        return (self.key or self).span

    @property
    def entries(self) -> dict[str, Entry]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def items(self) -> list[Entry]:
        return self.value if isinstance(self.value, list) else []

    def __getitem__(self, key: str) -> Entry:
        return self.entries[key]

    def plain(self) -> object:
        if isinstance(self.value, dict):
            return {key: entry.plain() for key, entry in self.value.items()}
        if isinstance(self.value, list):
            return [entry.plain() for entry in self.value]
        return self.value

    def within(self, start: int, end: int) -> Span:
        """Where `text[start:end]` is in the file, past any quotes, escapes and folded lines."""
        offsets = self._offsets
        if not offsets:
            return self.span
        first, last = (offsets[max(0, min(i, len(offsets) - 1))] for i in (start, end - 1))
        return self.source.span(first, last + 1)

    @cached_property
    def _offsets(self) -> list[int]:
        # Folding and indentation only change white space, so the other characters pair up.
        raw = self.source.text
        properties = _PROPERTIES.match(raw, self.start, self.end)
        start = properties.end() if properties else self.start
        if self.style in ("|", ">"):
            start = raw.find("\n", start) + 1
        elif self.style:
            start += 1
        places = (
            match.start()
            for match in _CHARACTER.get(self.style, _VISIBLE).finditer(raw, start, self.end)
            if not _BLANK_ESCAPE.fullmatch(match.group())
        )
        offsets, place = [], start - 1
        for character in self.text:
            place = place + 1 if character.isspace() else next(places, place)
            offsets.append(place)
        return offsets
