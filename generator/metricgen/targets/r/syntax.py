"""R source text: literals that mean exactly what they should, and calls that fit their lines."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

WIDTH = 100

KEYWORDS = frozenset(
    {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE"}
    | {"NULL", "Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"}
)


@dataclass(frozen=True)
class Call:
    head: str
    #: (name, value); the name of a positional argument is "".
    arguments: tuple[tuple[str, Code], ...]


Code = str | Call


def call(head: str, /, *positional: Code, **named: Code) -> Call:
    return Call(head, (*(("", value) for value in positional), *named.items()))


def named_list(entries: Iterable[tuple[str, Code]]) -> Call:
    return Call("list", tuple((key if is_name(key) else quote(key), v) for key, v in entries))


def is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", text)) and text not in KEYWORDS


def flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    parts = (f"{name} = {flat(value)}" if name else flat(value) for name, value in code.arguments)
    return f"{code.head}({', '.join(parts)})"


def layout(code: Code, indent: int = 0, before: str = "", after: str = "") -> str:
    """`code` on one line if it fits, and otherwise with its arguments on lines of their own."""
    margin = " " * indent
    line = f"{margin}{before}{flat(code)}{after}"
    if len(line) <= WIDTH:
        return line
    if isinstance(code, str):
        if not before.endswith((" = ", " <- ")):
            return line
        return f"{margin}{before.rstrip()}\n{margin}  {code}{after}"
    values = [value for name, value in code.arguments if isinstance(value, str) and not name]
    if len(values) == len(code.arguments):
        body = _fill(values, indent + 2)
    else:
        body = arguments_block(code.arguments, indent + 2)
    return f"{margin}{before}{code.head}(\n{body}\n{margin}){after}"


def arguments_block(arguments: Sequence[tuple[str, Code]], indent: int) -> str:
    return "\n".join(
        layout(value, indent, f"{name} = " if name else "", "," if i < len(arguments) else "")
        for i, (name, value) in enumerate(arguments, 1)
    )


def _fill(values: Sequence[str], indent: int) -> str:
    lines = [" " * indent + values[0]]
    for value in values[1:]:
        if len(lines[-1]) + len(value) + 3 <= WIDTH:
            lines[-1] += f", {value}"
        else:
            lines[-1] += ","
            lines.append(" " * indent + value)
    return "\n".join(lines)


def _escape(character: str, also: str) -> str:
    if " " <= character <= "~" and character not in also:
        return f"\\{character}" if character in '"\\' else character
    # R's strings hold neither NUL nor half a surrogate pair.
    point = 0xFFFD if character == "\0" or "\ud800" <= character <= "\udfff" else ord(character)
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def quote(text: str, also: str = "") -> str:
    """A string literal in ASCII. The characters in `also` are written as numbers too."""
    return '"' + "".join(_escape(character, also) for character in text) + '"'


def string(text: str, also: str = "") -> Code:
    """A string, in pieces if it is too long for a line."""
    pieces = [""]
    for character in text:
        escaped = _escape(character, also)
        if len(pieces[-1]) + len(escaped) > 80:
            pieces.append("")
        pieces[-1] += escaped
    literals = [f'"{piece}"' for piece in pieces]
    return literals[0] if len(literals) == 1 else call("paste0", *literals)


def comment(text: str, indent: int = 0) -> str:
    """Comment lines in ASCII, which is all that R allows in a package's code."""
    plain = "".join(c if " " <= c <= "~" else _escape(c, "") for c in " ".join(text.split()))
    first = "# " + " " * indent
    return textwrap.fill(plain, WIDTH, initial_indent=first, subsequent_indent=first + " " * indent)


def _r_reads_exactly(text: str) -> bool:
    """R scales the digits by a power of ten in long double, so it can round twice."""
    _, digits, exponent = Decimal(text).as_tuple()
    if int("".join(map(str, digits))) > 2**53 or abs(int(exponent)) > 22:
        return False
    exact = Fraction(text)
    unit = Fraction(2) ** (math.frexp(float(text))[1] - 64)
    return float(round(exact / unit) * unit) == float(text)


def number(value: float) -> str:
    """A literal for exactly this double: decimal where R reads that right, else hexadecimal."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    text = repr(float(value)).removesuffix(".0")
    return text if _r_reads_exactly(text) else float(value).hex()


def logical(value: bool) -> str:
    return "TRUE" if value else "FALSE"


def vector(items: Iterable[Code]) -> Code:
    values = list(items)
    return values[0] if len(values) == 1 else call("c", *values)
