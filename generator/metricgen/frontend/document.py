"""YAML 1.2 text to entries. It works on the parser's events, so limits apply as it reads."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from metricgen.frontend import limits
from metricgen.frontend.diagnostics import Mistake, Report, suggest
from metricgen.frontend.source import Entry, Source

_WORDS: dict[str, None | bool | float] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        f"{sign}.{word}": float(f"{sign}inf")
        for sign in ("", "+", "-")
        for word in ("inf", "Inf", "INF")
    },
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_RADIX = re.compile(r"0o[0-7]{1,20}|0x[0-9a-fA-F]{1,15}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_ODD_SPACE = re.compile(r"^ *(?:\w+:|-)?[^\S \t\n]", re.MULTILINE)
_TAG = "tag:yaml.org,2002:"
_CORE_TAGS = {_TAG + name for name in ("str", "int", "float", "bool", "null", "map", "seq")}


def parse(source: Source, report: Report) -> Entry:
    """The file's only document. Raises Mistake if it cannot be read to its end."""
    stream = _events(source)
    roots = []
    for event in stream:
        if isinstance(event, events.NodeEvent):
            root = _Composer(source, stream, report).entry(event, 1)
            if root.value is not None:
                roots.append(root)
        if len(roots) > 1:
            hint = "remove the `---` and join the two, or use two files"
            raise Mistake("a spec file holds one YAML document", hint, roots[1].span)
    if not roots:
        raise Mistake("the file is empty", "`metricgen init` writes a starter", source.span(0, 0))
    return roots[0]


def _events(source: Source) -> Iterator[Any]:
    try:
        yield from YAML(typ="safe", pure=True).parse(source.text)
    except ReaderError as error:
        message = f"the control character U+{error.character:04X} is not allowed"
        raise Mistake(message, "remove it", source.span(error.position, error.position)) from None
    except MarkedYAMLError as error:
        raise _explain(error, source) from None
    # The scanner lets these out for an escape past U+10FFFF and for an unknown %YAML version.
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise Mistake(f"not valid YAML: {error}", span=source.span(0, 0)) from None


def _explain(error: MarkedYAMLError, source: Source) -> Mistake:
    problem, context, text = str(error.problem), str(error.context), source.text
    opened = "quoted scalar" in context and "escape" not in problem or "simple key" in context
    mark = error.context_mark if opened else error.problem_mark or error.context_mark
    index = mark.index if mark else 0
    start = text.rfind("\n", 0, index) + 1
    line = text[start:].partition("\n")[0]
    indent = line[: len(line) - len(line.lstrip())]
    if "\t" in indent or text[index : index + 1] == "\t":
        tab = start + indent.index("\t") if "\t" in indent else index
        return Mistake("YAML does not allow a tab here", "use spaces", source.span(tab, tab))
    hint = ""
    # Such a space joins the text around it, and the parser only stumbles further on.
    if odd := _ODD_SPACE.search(text, 0, start + len(line)):
        place = source.span(odd.end() - 1, odd.end())
        hint = f"line {place.line} has U+{ord(odd[0][-1]):04X} where YAML needs a plain space"
    elif line.startswith("```"):
        hint = "remove the Markdown code fence"
    elif "quoted scalar" in context and opened:
        problem = "this quote is never closed"
    elif "flow" in context:
        hint = "close every { and [; inside them, quote text that has a comma, colon or bracket"
    elif "mapping values" in problem:
        hint = "check the indentation, and quote text that holds `: `"
    elif "escape" in problem:
        hint = "in single quotes a backslash is plain text"
    elif "block" in context or "simple key" in context:
        hint = "check the indentation and the `: ` after the key; quote a value whole or not at all"
    return Mistake(f"not valid YAML: {problem}", hint, source.span(index, index))


def _resolve(text: str) -> None | bool | int | float | str:
    """YAML 1.2's core schema: `no` and dates are text, and `1e-12` is a number."""
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _RADIX.fullmatch(text):
        return int(text, 0)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Composer:
    def __init__(self, source: Source, stream: Iterator[Any], report: Report) -> None:
        self.source, self.stream, self.report = source, stream, report
        #: Each anchor's entry, size and height.
        self.anchors: dict[str, tuple[Entry, int, int]] = {}
        self.size = self.copied = self.deepest = 0

    def entry(self, event: Any, depth: int) -> Entry:
        entry = Entry(None, self.source, event.start_mark.index, event.end_mark.index)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, entry, depth)
        size, deepest, self.deepest = self.size, self.deepest, 0
        self._reach(depth, entry)
        self.size += 1
        if event.tag and event.tag not in _CORE_TAGS:
            hint = "remove it, or quote text that starts with `!`"
            self.report.add(entry.span, "a spec has no use for YAML tags", hint)
        if isinstance(event, events.ScalarEvent):
            self._scalar(event, entry)
        else:
            children = []
            while not isinstance(child := next(self.stream), events.CollectionEndEvent):
                children.append(self.entry(child, depth + 1))
            is_list = isinstance(event, events.SequenceStartEvent)
            entry.value = children if is_list else self._mapping(children)
            ends = [child.end_mark.index] if event.flow_style else [c.end for c in children]
            entry.end = max(entry.end, *ends)
        if event.anchor:
            self.anchors[event.anchor] = entry, self.size - size, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return entry

    def _reach(self, depth: int, entry: Entry) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > limits.YAML_DEPTH:
            message = f"lists and mappings nest more than {limits.YAML_DEPTH} deep"
            raise Mistake(message, span=entry.span)

    def _alias(self, name: str, place: Entry, depth: int) -> Entry:
        if name not in self.anchors:
            hint = suggest(name, self.anchors) or "quote text that starts with `*`"
            raise Mistake(f"no complete anchor `&{name}` comes before this alias", hint, place.span)
        entry, size, height = self.anchors[name]
        self._reach(depth + height, place)
        self.size += size
        self.copied += size
        if self.copied > limits.ALIAS_VALUES:
            message = f"aliases expand to more than {limits.ALIAS_VALUES:,} values"
            raise Mistake(message, "share parts through `definitions` and `use`", place.span)
        return replace(entry, key=None)

    def _scalar(self, event: Any, entry: Entry) -> None:
        # The scanner marks the folds of a block scalar with a bell, for round trips.
        entry.text = event.value.replace("\a", "") if event.style == ">" else event.value
        entry.style = event.style or ""
        if _CONTROL.search(entry.text):
            # JSON writes a character past U+FFFF as two escapes.
            units = entry.text.encode("utf-16-le", "surrogatepass")
            entry.text = units.decode("utf-16-le", "surrogatepass")
        if control := _CONTROL.search(entry.text):
            message = f"the control character U+{ord(control.group()):04X} is not allowed"
            hint = "in single quotes a backslash is plain text"
            self.report.add(entry.within(*control.span()), message, hint)
        is_text = event.tag == _TAG + "str" or (entry.style and not event.tag)
        entry.value = entry.text if is_text else _resolve(entry.text)
        self.size += len(entry.text) // 16

    def _mapping(self, children: list[Entry]) -> dict[str, Entry]:
        merged: dict[str, Entry] = {}
        own: dict[str, Entry] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            value.key = key
            if isinstance(key.value, list | dict):
                self.report.add(key.span, "a key must be text", "put it in quotes")
            elif key.text == "<<" and not key.style:
                for part in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(part.value, dict):
                        self.report.add(key.span, "`<<` merges a mapping or a list of mappings")
                    for name, entry in part.entries.items():
                        merged.setdefault(name, entry)
            elif key.text in own:
                hint = f"the first is on line {own[key.text].key_span.line}; rename or remove one"
                self.report.add(key.span, f"duplicate key `{key.text}`", hint)
            else:
                own[key.text] = value
        return merged | own
