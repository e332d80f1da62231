"""The list of targets, and the way from spec files through them to text."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Iterator
from types import ModuleType

from metricgen import snapshot
from metricgen.frontend import carried, compile_specs
from metricgen.frontend.model import json_schema
from metricgen.ir import CORE_PACKAGE, Catalogue, Span
from metricgen.targets.common import NOTICE

TARGETS = ("native", "python", "r", "cuda", "docs")
SCHEMA_FILE = "spec.schema.json"


def targets() -> dict[str, ModuleType]:
    return {name: importlib.import_module(f"metricgen.targets.{name}") for name in TARGETS}


def load(paths: Iterable[str | os.PathLike[str]] = (), package: str = CORE_PACKAGE) -> Catalogue:
    """The checked specs, whose names every target can use. Raises SpecError."""
    return compile_specs(paths, package, _conflicts)


def _conflicts(catalogue: Catalogue) -> Iterator[tuple[Span | None, str]]:
    for target in targets().values():
        if hasattr(target, "conflicts"):
            yield from target.conflicts(catalogue)


def render(catalogue: Catalogue) -> dict[str, str]:
    """The text of every output file, by its path in the output folder."""
    files = {}
    if catalogue.is_core:
        files[SCHEMA_FILE] = json_schema()
        files[snapshot.FILE] = snapshot.dumps(catalogue.metrics, NOTICE)
    for name, target in targets().items():
        emitted = target.emit(catalogue)
        if shared := sorted(files.keys() & emitted.keys()):
            raise RuntimeError(f"the {name} target emits {shared[0]}, which another has emitted")
        files.update(emitted)
    return dict(sorted((files | _carried_specs(catalogue)).items()))


def _carried_specs(catalogue: Catalogue) -> dict[str, str]:
    """Each language's package can be generated again from its `spec` folder."""
    # The core's Python package shares a wheel with the generator, which has its specs.
    folders = ["R/inst"] if catalogue.is_core else ["R/inst", f"python/{catalogue.package}"]
    copies = carried.copies(catalogue.sources, NOTICE)
    return {f"{folder}/spec/{name}": text for folder in folders for name, text in copies.items()}
