"""The IR as text, for tests on a machine that lacks the packages which the front end needs.

Each line is a JSON list: a name, a class of `ir` and its fields. A field may name an earlier line.
Names are digests and prose is left out, so an edit of a spec changes few lines.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from metricgen import ir

FILE = "ir.txt"

_LEFT_OUT = {"doc": "", "source": "", "span": ir.Span("", 0, 0), "lets": ()}


def dumps(metrics: Iterable[ir.Metric], notice: str) -> str:
    lines: dict[str, str] = {}
    nodes: dict[ir.Node, str] = {}

    def line(kind: type, contents: object) -> str:
        text = json.dumps([kind.__name__, contents], separators=(",", ":"))
        name = "@" + ir.digest(text)[:10]
        lines[name] = f'["{name}",{text[1:]}'
        return name

    def own(value: Any, *but: str) -> dict[str, Any]:
        kept = (f for f in fields(value) if f.init and f.name not in (*_LEFT_OUT, *but))
        pairs = ((f, getattr(value, f.name)) for f in kept)
        return {f.name: plain(x) for f, x in pairs if x != f.default}

    def plain(value: Any) -> Any:
        if isinstance(value, ir.Node):
            if value not in nodes:
                nodes[value] = line(ir.Node, own(value, "name", "hint"))
            return nodes[value]
        if isinstance(value, Enum):
            return line(type(value), value.value)
        if is_dataclass(value):
            return line(type(value), own(value))
        return [*map(plain, value)] if isinstance(value, tuple) else value

    names = plain(tuple(metrics))
    return "\n".join([f"# {notice}", *lines.values(), json.dumps(names), ""])


def loads(text: str) -> tuple[ir.Metric, ...]:
    _, *lines, names = text.splitlines()
    made: dict[str, Any] = {}

    def value(plain: Any) -> Any:
        if isinstance(plain, list):
            return tuple(map(value, plain))
        return made.get(plain, plain)

    for name, class_name, contents in map(json.loads, lines):
        kind = getattr(ir, class_name)
        if isinstance(contents, dict):
            blank = {f.name: _LEFT_OUT[f.name] for f in fields(kind) if f.name in _LEFT_OUT}
            made[name] = kind(**blank, **{key: value(x) for key, x in contents.items()})
        else:
            made[name] = kind(contents)
    return tuple(made[name] for name in json.loads(names))
