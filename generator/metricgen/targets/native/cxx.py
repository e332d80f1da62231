"""C++ text: literals, and a printer that both CPU and CUDA code use.

Expressions are written for a number type `T`, which is a SIMD vector in CPU kernels, a double in
CUDA kernels and a broadcasting array in values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from metricgen.ir import CLASS, Node, Op
from metricgen.operators import is_symbol
from metricgen.targets.common import name_subexpressions


def number(value: float) -> str:
    if math.isnan(value):
        return "kNaN"
    if math.isinf(value):
        return "kInf" if value > 0 else "-kInf"
    return repr(float(value))


def flag(value: object) -> str:
    return "true" if value else "false"


def string(text: str) -> str:
    """A string literal. Octal escapes have a fixed length, so they swallow nothing after them."""
    plain = (byte if 32 <= byte < 127 and byte not in b'"\\?' else -byte for byte in text.encode())
    return '"' + "".join(chr(byte) if byte > 0 else f"\\{-byte:03o}" for byte in plain) + '"'


def comment(text: str) -> str:
    """Text for a `//` comment: one line of ASCII that cannot continue on the next."""
    line = " ".join(text.split()).encode("unicode_escape").decode()
    return f"{line}." if line.endswith(("\\", "??/")) else line


def dimension(axis: str) -> str:
    """Where an axis lies in the two-dimensional arrays of values."""
    return "kRows" if axis == CLASS else "kCols"


class Printer:
    """Prints the expressions of one function. `leaf` spells the nodes that it does not compute."""

    def __init__(
        self, roots: Sequence[Node], params: Sequence[str], leaf: Callable[[Node], str | None]
    ) -> None:
        self._params = params
        self._leaf = leaf
        self._names: dict[Node, str] = {}
        #: Declarations that must precede the expressions.
        self.statements: list[str] = []
        named = name_subexpressions(roots, is_leaf=lambda node: self._spell(node) is not None)
        for node, name in named.items():
            # The prefix keeps an author's names clear of keywords, macros and our functions.
            self.statements.append(f"const auto v_{name} = {self(node)};")
            self._names[node] = f"v_{name}"

    def __call__(self, node: Node) -> str:
        if text := self._names.get(node) or self._spell(node):
            return text
        spelling = node.op.declared.cxx
        if is_symbol(spelling):
            operands = [self._operand(arg) for arg in node.args]
            return f" {spelling} ".join(operands) if operands[1:] else spelling + operands[0]
        along = [dimension(node.attr)] if node.attr else []
        return f"{spelling}({', '.join([*map(self, node.args), *along])})"

    def _operand(self, node: Node) -> str:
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
