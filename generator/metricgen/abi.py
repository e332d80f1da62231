"""The C interface, as runtime/core/mxmetrics.h declares it. The bindings are made from it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from metricgen import shipped

PREFIX = "mxm_"

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_ENUM = re.compile(r"enum \{(.*?)\}", re.DOTALL)
_STRUCT = re.compile(r"typedef struct \{(.*?)\} (\w+);", re.DOTALL)
_FUNCTION = re.compile(r"^MXM_API ([^(]+)\(([^)]*)\);", re.MULTILINE)
_DECLARATION = re.compile(r"(.+[ *])(\w+)(?:\[MXM_(\w+)\])?")


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    #: The constant that is its length, if it is an array.
    length: str = ""


@dataclass(frozen=True)
class Function:
    #: Without the prefix.
    name: str
    returns: str
    #: Without `out`.
    parameters: tuple[Variable, ...]
    #: The type of its last parameter, if that is `out`.
    out: str

    @property
    def gives_status(self) -> bool:
        return self.returns == "int"


@dataclass(frozen=True)
class Interface:
    #: Names are without their prefix.
    constants: dict[str, int]
    structs: dict[str, tuple[Variable, ...]]
    functions: tuple[Function, ...]


@cache
def interface() -> Interface:
    header = (shipped("runtime") / "core" / "mxmetrics.h").read_text(encoding="utf-8")
    code = _COMMENT.sub("", header)
    constants = re.findall(r"MXM_(\w+) = (\d+)", "".join(_ENUM.findall(code)))
    return Interface(
        {name: int(number) for name, number in constants},
        {name.removeprefix(PREFIX): _variables(body, ";") for body, name in _STRUCT.findall(code)},
        tuple(_function(head, parameters) for head, parameters in _FUNCTION.findall(code)),
    )


def _variables(text: str, separator: str) -> tuple[Variable, ...]:
    found = []
    for part in (" ".join(part.split()) for part in text.split(separator)):
        if match := _DECLARATION.fullmatch(part):
            found.append(Variable(match[2], match[1].strip(), match[3] or ""))
        elif part not in ("", "void"):
            raise RuntimeError(f"cannot read `{part}` in mxmetrics.h")
    return tuple(found)


def _function(head: str, listed: str) -> Function:
    (declared,), parameters = _variables(head, ","), _variables(listed, ",")
    out = next((each.type for each in parameters if each.name == "out"), "")
    given = parameters[:-1] if out else parameters
    return Function(declared.name.removeprefix(PREFIX), declared.type, given, out)
