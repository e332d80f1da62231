"""A metric together with the definitions that it uses."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from metricgen.frontend import limits, parts, paths
from metricgen.frontend.diagnostics import Report, suggest
from metricgen.frontend.parts import Part
from metricgen.frontend.source import Entry
from metricgen.ir import SpecFile

_NOUNS = {"params": "a parameter", "let": "a `let`", "state": "a slot"}


class Item(NamedTuple):
    """A checked value, its text and the part that it came from."""

    value: Any
    entry: Entry
    part: Part


@dataclass
class Draft:
    """All entries of one metric, after later ones have replaced earlier ones."""

    own: Part
    #: Keys that are replaced whole.
    keys: dict[str, Item] = field(default_factory=dict)
    #: Keys that are merged entry by entry.
    sections: dict[str, dict[str, Item]] = field(
        default_factory=lambda: {key: {} for key in (*parts.NAMED, "inputs", "context", "warn")}
    )
    requirements: list[Item] = field(default_factory=list)
    #: By flag, what each part has under `variants`.
    variants: dict[str, list[Item]] = field(default_factory=dict)
    #: The flags whose variants have been taken in.
    flags: tuple[str, ...] = ()
    #: The names of the built-in definitions among its parts, unless they belong to the run.
    borrowed: set[str] = field(default_factory=set)
    #: Keys and names whose entries have mistakes, so that their absence is not a further one.
    broken_keys: set[str] = field(default_factory=set)
    broken_names: set[str] = field(default_factory=set)

    def get(self, key: str, default: Any = None) -> Any:
        return self.keys[key].value if key in self.keys else default

    @property
    def names(self) -> list[str]:
        """Those that its expressions can use as numbers."""
        return [name for key in ("state", "let", "params", "inputs") for name in self.sections[key]]

    def lacks(self, key: str) -> bool:
        """Whether `key` would be absent even without the mistakes found so far."""
        return not {key, "use"} & self.broken_keys

    def is_unknown(self, name: str) -> bool:
        return name not in self.broken_names and all(map(self.lacks, parts.NAMED))


class Library:
    """The definitions of a run and, behind them, those of the built-in catalogue."""

    def __init__(self, files: Iterable[parts.File], report: Report) -> None:
        self.report = report
        self.complete = True
        self.own: dict[str, Part] = {}
        #: The built-in files whose definitions have been asked for.
        self.borrowed: set[SpecFile] = set()
        self._loaded: set[Path] = set()
        self._built_in: dict[str, Part] = {}
        self._homes: dict[str, SpecFile] = {}
        for file in files:
            self.complete &= file.complete
            if file.original.is_built_in:
                self._add_built_in(file)
                continue
            for part in file.definitions:
                if (first := self.own.setdefault(part.name, part)) is not part:
                    span = first.entry.key_span
                    message = f"the definition `{part.name}` exists twice"
                    report.add(part.entry.key_span, message, f"see {span.file}:{span.line}")

    def find(self, name: str, user: Part) -> Part | None:
        # What a user calls their definitions must not change the built-in ones.
        if name in self.own and self._built_in.get(user.name) is not user:
            return self.own[name]
        if name not in self._built_in:
            self._load(f"{name}:")
        if name in self._homes:
            self.borrowed.add(self._homes[name])
        return self._built_in.get(name)

    def names(self) -> list[str]:
        self._load("")
        return [*self.own, *self._built_in]

    @cached_property
    def _texts(self) -> dict[Path, str]:
        files = paths.in_folder(paths.built_in())
        return {path: path.read_text(encoding="utf-8", errors="replace") for path in files}

    def _load(self, mention: str) -> None:
        """Parses only the built-in files that hold `mention`: parsing is the slow step."""
        for path, text in self._texts.items():
            if path not in self._loaded and mention in text:
                report = Report()
                self._loaded.add(path)
                self._add_built_in(parts.load(path, report, with_metrics=False))
                self.report.lines.update(report.lines)

    def _add_built_in(self, file: parts.File) -> None:
        """The first wins, so the copies that a package carries hide this release's files."""
        for part in file.definitions:
            self._built_in.setdefault(part.name, part)
            self._homes.setdefault(part.name, replace(file.original, is_built_in=True))


def merge(metric: Part, library: Library, flags: tuple[str, ...] = ()) -> Draft:
    draft = Draft(metric, flags=flags)
    order: list[Part] = []
    _gather([metric], order, draft, library)
    draft.borrowed = {part.name for part in order[:-1] if library.own.get(part.name) is not part}
    for part in order:
        _take(part, draft, library.report)
    for fields, entry, part in (variant for flag in flags for variant in draft.variants[flag]):
        doc = draft.keys.get("doc")  # A variant's own describes its flag.
        _take(Part(part.name, entry, fields, set()), draft, library.report)
        draft.keys.update({"doc": doc} if doc else {})
    return draft


def _gather(path: list[Part], order: list[Part], draft: Draft, library: Library) -> None:
    """Appends the last part of `path` to `order`, after all that it uses, each only once."""
    part, report = path[-1], library.report
    for entry in part.entry["use"].items if part.fields.use else ():
        used = library.find(entry.text, part)
        if used in order:
            continue
        if used is None:
            if library.complete:
                hint = suggest(entry.text, library.names())
                report.add(entry.span, f"unknown definition `{entry.text}`", hint)
        elif used in path:
            # Reported at the same place whichever member of the cycle a metric starts from.
            cycle = sorted(path[path.index(used) :], key=lambda member: member.name)
            through = "".join(f", through `{member.name}`" for member in cycle[1:])
            report.add(cycle[0].entry["use"].span, f"`{cycle[0].name}` uses itself{through}")
        elif len(path) + len(order) > limits.DEFINITIONS:
            message = f"`{draft.own.name}` builds on more than {limits.DEFINITIONS} definitions"
            report.add(draft.own.entry.key_span, message)
        else:
            _gather([*path, used], order, draft, library)
            continue
        draft.broken_keys.add("use")
    order.append(part)


def _bare(head: str) -> str:
    """The name in a `let` key, which may be `name(a, b)`."""
    return head.partition("(")[0].strip()


def _take(part: Part, draft: Draft, report: Report) -> None:
    for path in part.broken:
        (draft.broken_names if len(path) == 2 else draft.broken_keys).add(_bare(path[-1]))
    for key, entry in part.entry.entries.items():
        if key not in part.fields.model_fields_set:
            continue
        value = getattr(part.fields, key)
        if key == "require":
            pairs = zip(value, entry.items, strict=True)
            draft.requirements += [Item(need, place, part) for need, place in pairs]
        elif key == "variants":
            for flag, variant in value.items():
                draft.variants.setdefault(flag, []).append(Item(variant, entry[flag], part))
        elif key in draft.sections:
            for head, inner in dict(value).items():
                if inner is not None:
                    _put(key, head, Item(inner, entry[head], part), draft, report)
        else:
            draft.keys[key] = Item(value, entry, part)


def _put(key: str, head: str, item: Item, draft: Draft, report: Report) -> None:
    name = _bare(head) if key == "let" else head
    # Parameters, lets and slots share one set of names.
    for other in _NOUNS if key in _NOUNS else ():
        earlier = draft.sections[other].get(name)
        if earlier and earlier.part is item.part:
            message = f"`{name}` is already {_NOUNS[other]}"
            report.add(item.entry.key_span, message, "rename one of them")
            draft.broken_names.add(name)
        if other != key:
            draft.sections[other].pop(name, None)
    draft.sections[key][name] = item
