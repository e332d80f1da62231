"""One file's metrics and definitions, each checked against the model on its own."""

from __future__ import annotations

import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from metricgen.frontend import carried, document, model, source
from metricgen.frontend.diagnostics import Mistake, Report, closest, suggest
from metricgen.frontend.source import Entry
from metricgen.ir import SpecFile

#: The keys whose entries are named by the author and stand or fall one by one.
NAMED = ("params", "axes", "let", "state")

_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}


@dataclass(eq=False)
class Part:
    """A metric or a definition as written, less the entries that have mistakes."""

    name: str
    entry: Entry
    #: Or, while it is merged, a variant.
    fields: model.Definition
    #: What was taken out: (key,), or (key, name) under a key in NAMED.
    broken: set[tuple[str, ...]]


class StockPart(NamedTuple):
    """An entry of the `stock` section. It has no `fields` if it has a mistake."""

    name: str
    language: str
    entry: Entry
    fields: model.StockClass | model.StockObject | None


@dataclass
class File:
    definitions: list[Part] = field(default_factory=list)
    metrics: list[Part] = field(default_factory=list)
    stock: list[StockPart] = field(default_factory=list)
    #: False if a mistake may have hidden some of its definitions.
    complete: bool = False
    #: Empty if the file cannot be read.
    original: SpecFile = field(default=SpecFile("", ""))


def load(path: Path, report: Report, with_metrics: bool = True) -> File:
    file = File()
    with report.at(None):
        text = source.read(path)
        file.original = carried.original(text)
        with_metrics &= not file.original.is_built_in
        if file.original.name != Path(text.name).name:  # Output shows the last part.
            text.name += f"/{file.original.name}"
        report.lines[text.name] = text.text.split("\n")
        root = document.parse(text, report)
        failures = report.failures
        _check_root(root, report)
        file.complete = report.failures == failures
        sections = {key: entry.entries for key, entry in root.entries.items()}
        for name, entry in sections.get("definitions", {}).items():
            file.definitions.append(_part(name, entry, model.Definition, report))
        for name, entry in sections.get("metrics", {}).items() if with_metrics else ():
            file.metrics.append(_part(name, entry, model.Metric, report))
        for language, section in sections.get("stock", {}).items() if with_metrics else ():
            with report.at(section.key_span):
                file.stock += _stock_parts(language, section, report)
    return file


def _stock_parts(language: str, section: Entry, report: Report) -> Iterator[StockPart]:
    if language not in model.Stock.model_fields:
        raise Mistake(f"unknown key `{language}`", suggest(language, model.Stock.model_fields))
    if not isinstance(section.value, dict):
        raise Mistake(f"`{language}` must be a mapping", "indent its entries below it")
    shape = model.StockClass if language == "python" else model.StockObject
    for name, entry in section.entries.items():
        fields: model.StockClass | model.StockObject | None = None
        try:
            fields = shape.model_validate(entry.plain())
        except ValidationError as failure:
            for error in failure.errors(include_url=False):
                if error["loc"]:
                    _describe(error, entry, shape, report)
                else:
                    report.add(entry.key_span, f"`{name}` must be a mapping")
        yield StockPart(name, language, entry, fields)


def _check_root(root: Entry, report: Report) -> None:
    if not isinstance(root.value, dict):
        message = "a spec is a mapping with the keys `version` and `metrics`"
        raise Mistake(message, "`metricgen init` writes a starter", root.span)
    version = root.value.get("version")
    if version is None:
        report.add(root.span, "`version` is missing", f"start with `version: {model.VERSION}`")
    elif version.text not in (str(model.VERSION), f"{model.VERSION}.0"):
        hint = f"this metricgen reads `version: {model.VERSION}`; a later format needs a newer one"
        raise Mistake("unknown version of the spec format", hint, version.span)
    for key, entry in root.value.items():
        if key not in model.Spec.model_fields:
            report.add(
                entry.key_span, f"unknown key `{key}`", suggest(key, model.Spec.model_fields)
            )
        elif key != "version" and not isinstance(entry.value, dict | None):
            hint = "write each as `name:` with its keys indented below"
            report.add(entry.key_span, f"`{key}` must be a mapping", hint)


def _part(name: str, entry: Entry, shape: type[model.Definition], report: Report) -> Part:
    data = entry.plain()
    if not isinstance(data, dict):
        report.add(entry.key_span, f"`{name}` must be a mapping", "indent its keys below it")
        return Part(name, entry, shape(), {(key,) for key in shape.model_fields})
    broken: set[tuple[str, ...]] = set()
    try:
        return Part(name, entry, shape.model_validate(data), broken)
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    meant = {
        (*error["loc"][:-1], closest(str(error["loc"][-1]), _keys(shape, error["loc"][:-1])))
        for error in errors
        if error["type"] == "extra_forbidden"
    }
    for error in errors:
        if error["type"] != "missing" or error["loc"] not in meant:
            _describe(error, entry, shape, report)
        path = tuple(map(str, error["loc"][: 2 if error["loc"][0] in NAMED else 1]))
        broken.add(path)
        (data[path[0]] if len(path) == 2 else data).pop(path[-1], None)
    broken |= {(str(path[0]),) for path in meant if len(path) == 1 and path[0]}
    return Part(name, entry, shape.model_validate(data), broken)


def _keys(shape: Any, path: tuple[int | str, ...]) -> dict[str, Any]:
    """The fields of the model at `path`, by the key that a spec uses."""
    for step in path:
        arguments = typing.get_args(shape)
        shape = arguments[-1] if arguments else _keys(shape, ())[str(step)].annotation
    return {info.alias or name: info for name, info in getattr(shape, "model_fields", {}).items()}


def _describe(error: ErrorDetails, entry: Entry, shape: type[model.Model], report: Report) -> None:
    path, kind, context = error["loc"], error["type"], error.get("ctx", {})
    for step in path[:-1] if kind == "missing" else path:
        entry = entry.items[step] if isinstance(step, int) else entry[step]
    key = next(step for step in reversed(path) if isinstance(step, str))
    known = _keys(shape, path[:-1])
    hint = known[key].description if key in known else ""
    if kind == "missing":
        return report.add(entry.key_span, f"`{key}` is missing", hint)
    if kind == "extra_forbidden":
        hint = suggest(key, known)
        if len(path) == 1 and key in model.Metric.model_fields:
            hint = "it belongs to one metric, so a definition cannot have it"
        elif entry.value is None and not closest(key, known):
            hint = "inside { }, quote text that has a comma, and put a space after each colon"
        return report.add(entry.key_span, f"unknown key `{key}`", hint)
    if entry.value is None:
        return report.add(entry.key_span, f"`{key}` has no value", hint)
    if kind == "literal_error":
        words = typing.get_args(known[key].annotation)
        return report.add(entry.span, f"not a valid `{key}`", suggest(entry.text, words))
    if kind == "string_type" and entry.text:
        hint = "put it in quotes"
    elif kind == "string_type" and entry.source.text[entry.start] in "[{":
        hint = "quote text that starts with a bracket or a brace"
    elif kind == "list_type" and entry.text:
        hint = f"write [{entry.text}]"
    elif kind == "model_type" and path[0] == "params":
        hint = "for example {type: float, default: 0.5}"
    if kind in _EXPECTED:
        message = f"expected {_EXPECTED[kind]}"
    elif kind == "too_short" or kind == "too_long":
        count = context.get("min_length") or context["max_length"]
        message = f"expected at {'least' if kind == 'too_short' else 'most'} {count} in the list"
    else:
        message = str(context.get("error") or error["msg"].replace("Input should be", "expected"))
    return report.add(entry.span, f"`{key}`: {message[0].lower()}{message[1:]}", hint)
