"""Writing any text into Markdown so that it stays text."""

from __future__ import annotations

import re

# An underscore inside a word has no meaning, and neither has `!` or `(` once brackets are escaped.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#{}]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(?:[-+=:]|\d+[.)](?= |$))")


def text(source: str) -> str:
    """`source` as one line, fit for a paragraph or a table cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(source.split()))
    return _BLOCK_START.sub(lambda start: f"{start[0][:-1]}\\{start[0][-1]}", escaped)


def paragraphs(source: str) -> list[str]:
    return [text(part) for part in re.split(r"\n\s*\n", source) if part.strip()]


def code(source: str) -> str:
    """`source` as inline code, or as text where a table cell could not hold it as code."""
    line = " ".join(source.split())
    return text(line) if re.search(r"[`|]", line) or not line else f"`{line}`"


def block(lines: list[str], language: str) -> str:
    body = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}{language}\n{body}\n{fence}"
