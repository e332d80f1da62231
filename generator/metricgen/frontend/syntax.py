"""Expression text to a Python syntax tree, which is only ever read."""

from __future__ import annotations

import ast
import keyword
import re
import warnings
from dataclasses import dataclass

from metricgen.frontend import limits
from metricgen.frontend.diagnostics import Mistake
from metricgen.frontend.source import Entry
from metricgen.ir import Span

_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[A-Za-z_][A-Za-z0-9_]*|&&|\|\||!=|\S""")
_OPERATOR_WORDS = {"and", "or", "not", "if", "else", "in", "is", "for", "True", "False"}
_FOREIGN = {
    "^": "write a power as `**`",
    "&": "write `and`",
    "&&": "write `and`",
    "|": "write `or`",
    "||": "write `or`",
    "!": "write `not`",
    "~": "write `not`",
    "?": "write `a if condition else b`",
    "#": "put the comment on a line of its own, outside the expression",
    "\\": "YAML continues a line by indenting the next",
    '"': "close the quote",
    "'": "close the quote",
    "\u2212": "write a plain `-`",
    "\u2013": "write a plain `-`",
    "\u00d7": "write `*`",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "use straight quotes"),
}


@dataclass(frozen=True)
class Expression:
    entry: Entry
    tree: ast.expr
    #: The white space before the parsed text.
    offset: int

    def _range(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        return node.col_offset + self.offset, (node.end_col_offset or 0) + self.offset

    def span(self, node: ast.expr | ast.keyword) -> Span:
        return self.entry.within(*self._range(node))

    def text(self, node: ast.expr | ast.keyword) -> str:
        """As the author wrote it. The tree has stand-ins for keywords and quoted text."""
        return self.entry.text[slice(*self._range(node))]

    def keyword(self, node: ast.keyword) -> str:
        return self.text(node)[: len(node.arg or "**")]


def parse(entry: Entry) -> Expression:
    if len(entry.text) > limits.EXPRESSION_LENGTH:
        message = f"the expression is longer than {limits.EXPRESSION_LENGTH:,} characters"
        raise Mistake(message, "name its parts under `let`", entry.span)
    code = _masked(entry)
    offset = len(code) - len(code.lstrip())
    if not code.strip():
        raise Mistake("the expression is empty", span=entry.span)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Expression(entry, ast.parse(code.strip(), mode="eval").body, offset)
    except SyntaxError as error:
        end = len(code.rstrip())
        index = min(offset + error.offset, end) - 1 if error.offset else end - 1
        span = entry.within(index, index + 1)
        raise Mistake("cannot read this expression", _syntax_hint(code, index), span) from None
    except (RecursionError, MemoryError):
        raise too_deep(entry.span) from None


def too_deep(span: Span | None) -> Mistake:
    return Mistake(f"the expression nests more than {limits.EXPRESSION_DEPTH} deep", span=span)


def _syntax_hint(code: str, index: int) -> str:
    if code[index] == "=" or re.search(r"[\w)] *=(?!=)", code) and "(" not in code:
        return "compare with `==`"
    if len(re.findall(r"\bif\b", code)) > len(re.findall(r"\belse\b", code)):
        return "every `if` needs an `else`"
    return "look for a missing operator, operand or comma"


def _masked(entry: Entry) -> str:
    """One ASCII line of the text's length, so that Python's columns are the text's."""
    code = [" "] * len(entry.text)
    opened: list[Span] = []
    for match in _TOKEN.finditer(entry.text):
        token = match.group()
        if len(token) > 1 and token[0] in "'\"":
            token = f"'{'x' * (len(token) - 2)}'"
        elif token in _FOREIGN or not (token.isascii() and token.isprintable()):
            hint = _FOREIGN.get(token, "names and operators are ASCII")
            raise Mistake(
                f"`{token}` is not part of an expression", hint, entry.within(*match.span())
            )
        elif keyword.iskeyword(token) and token not in _OPERATOR_WORDS:
            token = token.upper()
        elif token == "(":
            opened.append(entry.within(*match.span()))
            if len(opened) > limits.EXPRESSION_DEPTH:
                raise too_deep(opened[-1])
        elif token == ")":
            if not opened:
                raise Mistake("this `)` closes nothing", span=entry.within(*match.span()))
            opened.pop()
        code[match.start() : match.end()] = token
    if opened:
        in_flow = entry.source.text[entry.end : entry.end + 1] == ","
        hint = "inside { }, quote an expression that has a comma" if in_flow else ""
        raise Mistake("this `(` is never closed", hint, opened[-1])
    return "".join(code)
