"""C++ text: literals, and a printer that both CPU and CUDA code use.

Expressions are written for a number type `T`, which is a SIMD vector in CPU kernels and a double in
CUDA kernels.
"""

from __future__ import annotations

import math
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from metricgen.ir import CLASS, Node, Op, Slot
from metricgen.operators import is_symbol
from metricgen.schedule.branches import Branch, enclosing
from metricgen.targets.naming import name_subexpressions, reachable

WIDTH = 100

_INDENT = " " * 4
#: Where a line may end, loosest first. `Printer` leaves one kind outside any pair of brackets.
_BREAKS = (r" \|\|? ", " && ", " [<>=!]= | [<>] ", " [-+] ", " [*/] ")


def number(value: float) -> str:
    if math.isnan(value):
        return "kNaN"
    if math.isinf(value):
        return "kInf" if value > 0 else "-kInf"
    return repr(float(value))


def flag(value: object) -> str:
    return "true" if value else "false"


def enumerator(name: str) -> str:
    return f"k{name.title().replace('_', '')}"


def string(text: str) -> str:
    """A string literal. Octal escapes have a fixed length, so they swallow nothing after them."""
    plain = (byte if 32 <= byte < 127 and byte not in b'"\\?' else -byte for byte in text.encode())
    return '"' + "".join(chr(byte) if byte > 0 else f"\\{-byte:03o}" for byte in plain) + '"'


def comment(text: str) -> str:
    """Text for a `//` comment: one line of ASCII that cannot continue on the next."""
    return _closed(_ascii(text))


def comment_lines(text: str, indent: str = "") -> list[str]:
    """The same as whole comments, as many as it takes."""
    lines = textwrap.wrap(
        _ascii(text),
        WIDTH - len("."),
        initial_indent=f"// {indent}",
        subsequent_indent=f"// {indent}{_INDENT}",
        break_on_hyphens=False,
    )
    return [_closed(line) for line in lines]


def _ascii(text: str) -> str:
    return " ".join(text.split()).encode("unicode_escape").decode()


def _closed(line: str) -> str:
    return f"{line}." if line.endswith(("\\", "??/")) else line


def fit(source: str) -> str:
    """Code without string literals, its long statements wrapped."""
    lines = []
    for line in source.split("\n"):
        if len(line) <= WIDTH:
            lines.append(line)
            continue
        code, _, remark = line.strip().partition("  // ")
        margin = line[: -len(line.lstrip())]
        lines += [f"{margin}// {remark}"] * bool(remark)
        lines += _wrap(code, margin, margin + _INDENT)
    return "\n".join(lines)


def _wrap(code: str, margin: str, further: str) -> Iterator[str]:
    """Breaks at the outermost level first. Operands after the first stand at `further`."""
    if len(margin + code) <= WIDTH:
        yield margin + code
        return
    outline = _outline(code)
    assigns = outline.find(" = ")
    has_operators = any(re.search(pattern, outline) for pattern in _BREAKS)
    if assigns >= 0 and (has_operators or len(further + code[assigns + 3 :]) <= WIDTH):
        yield margin + code[: assigns + 2]
        yield from _wrap(code[assigns + 3 :], further, further)
    elif has_operators:
        pieces = next(found for each in _BREAKS if len(found := _split(code, each)) > 1)
        yield from _fill(pieces, margin, further)
    elif call := re.search(r"[({]#+[)}][^#]*$", outline):
        head, inside = code[: call.start() + 1], code[call.start() + 1 :]
        if head.strip("("):
            yield margin + head
            yield from _fill(_split(inside, ", "), margin + _INDENT, margin + _INDENT)
        else:
            first, *rest = _wrap(inside, margin + " ", margin + " ")
            yield from (f"{margin}({first.lstrip()}", *rest)
    else:
        yield margin + code


def _fill(pieces: Sequence[str], margin: str, further: str) -> list[str]:
    """As many pieces to a line as fit. One that needs several lines shares none of them."""
    lines: list[str] = []
    is_open = False
    for piece in pieces:
        if is_open and len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += f" {piece}"
            continue
        start = further if lines else margin
        lines += _wrap(piece, start, start + _INDENT)
        is_open = lines[-1] == start + piece
    return lines


def _split(code: str, separator: str) -> list[str]:
    """The pieces between separators outside brackets, each with the one that follows it."""
    ends = [match.end() for match in re.finditer(separator, _outline(code))]
    return [code[i:j].rstrip() for i, j in zip([0, *ends], [*ends, len(code)], strict=True)]


def _outline(code: str) -> str:
    """`code` with # for whatever is inside brackets, and dots from a stray closing one on."""
    outline, depth = "", 0
    for character in code:
        depth -= character in ")}"
        if depth < 0:
            return outline.ljust(len(code), ".")
        outline += "#" if depth else character
        depth += character in "({"
    return outline


class Printer:
    """Prints the expressions of one function. `leaf` spells the nodes that it does not compute."""

    def __init__(
        self,
        roots: Sequence[Node],
        params: Sequence[str],
        leaf: Callable[[Node], str | None],
        slots: Sequence[Slot] = (),
    ) -> None:
        self._params = params
        self._leaf = leaf
        self._names: dict[Node, str] = {}
        self._is_in_row = any(CLASS in root.axes for root in roots)

        def is_leaf(node: Node) -> bool:
            return self._spell(node) is not None

        order = reachable(roots, is_leaf)
        inside = enclosing(order, roots, is_leaf)
        branches = {branch for path in inside.values() for branch in path}
        needed = {node for branch in branches for node in (branch.condition, branch.value)}
        needed.update(x for node in order if inside[node] for x in node.args if not inside.get(x))
        named = name_subexpressions(
            roots,
            is_leaf=is_leaf,
            slots=slots,
            # The result of a reduction is fetched by its number.
            is_opaque=lambda node: bool(node.args) and node.op is not Op.RANKS,
            needed=needed,
        )
        blocks: dict[tuple[Branch, ...], list[str]] = defaultdict(list)
        for node, name in named.items():
            # The prefix keeps an author's names clear of keywords, macros and our functions.
            path, variable = inside[node], f"v_{name}"
            if path and path[-1].value == node:
                test = "!" * (not path[-1].taken) + self.operand(path[-1].condition)
                body = [*blocks.pop(path, []), f"{variable} = {self(node)};"]
                blocks[path[:-1]] += [f"T {variable}(0.0);", f"if (any({test})) {{"]
                blocks[path[:-1]] += [*(f"  {line}" for line in body), "}"]
            else:
                blocks[path].append(f"const auto {variable} = {self(node)};")
            self._names[node] = variable
        #: What must precede the expressions.
        self.statements = blocks[()]

    def __call__(self, node: Node) -> str:
        if text := self._names.get(node) or self._spell(node):
            return text
        varies = CLASS in node.axes if self._is_in_row else node.axes
        spelling = "log_once" if node.op is Op.LOG and not varies else node.op.declared.cxx
        if is_symbol(spelling):
            operands = [self.operand(arg) for arg in node.args]
            return f" {spelling} ".join(operands) if operands[1:] else spelling + operands[0]
        return f"{spelling}({', '.join(map(self, node.args))})"

    def has_named(self, node: Node) -> bool:
        return node in self._names

    def operand(self, node: Node) -> str:
        """`node`, in parentheses if it needs them beside an operator."""
        bare = node in self._names or self._spell(node) or not is_symbol(node.op.declared.cxx)
        return self(node) if bare else f"({self(node)})"

    def _spell(self, node: Node) -> str | None:
        if text := self._leaf(node):
            return text
        if node.op is Op.NUM_CLASSES:
            return "in.classes()"
        if node.op is Op.CONST:
            text = f"T({number(node.value)})"
        elif node.op in (Op.PARAM, Op.PARAM_SIZE, Op.IS_CHOICE):
            text = f"T(p[{self._params.index(node.attr)}] /* {node.attr} */)"
        else:
            return None
        if node.op is Op.IS_CHOICE:
            return f"({text} == T({number(node.value)}))"
        return f"({text} != T(0.0))" if node.boolean else text
