"""Values and users' text as Python source."""

from __future__ import annotations

import math
import re
import textwrap

from metricgen.ir import ParamValue

LINE_LENGTH = 100

# A piece of a long string, short enough to fit a line when indented and escaped.
_PIECE = re.compile(r".{1,70}(?: |$)|.{1,70}", re.DOTALL)


def string(text: str) -> str:
    """A string literal, in several pieces if it is long. The formatter gives each a line."""
    return " ".join(map(repr, _PIECE.findall(text) or [""]))


def literal(value: ParamValue | None, module: str = "math") -> str:
    """`value` in Python, with `inf` and `nan` taken from `module`."""
    if isinstance(value, tuple):
        return sequence([literal(part, module) for part in value])
    if isinstance(value, str):
        return string(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"{'-' if value < 0 else ''}{module}.{abs(value)}"
    return repr(value)


def sequence(items: list[str]) -> str:
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def call(function: str, *arguments: str, **keywords: str | None) -> str:
    """A call, without the keywords that are None."""
    given = [f"{key}={value}" for key, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*arguments, *given])})"


def docstring_lines(text: str, first: str = "", rest: str = "") -> list[str]:
    """`text` escaped and wrapped for a class's docstring, after the given prefixes."""
    text = " ".join(text.split()).replace("\\", "\\\\").replace('"""', r"\"\"\"")
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    return textwrap.wrap(
        text,
        LINE_LENGTH - len('    """'),
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )
