"""Spec files to the IR.

`source` and `document` read YAML with positions, `parts` checks it against `model`, `merge` takes
in definitions, and `metric` types the result, with `syntax` and `lower` for its expressions.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from metricgen.frontend import merge, metric, names, parts, stock, syntax
from metricgen.frontend import paths as spec_paths
from metricgen.frontend.diagnostics import Diagnostic, Report, SpecError
from metricgen.ir import CORE_PACKAGE, Catalogue, Span

__all__ = ["Diagnostic", "SpecError", "compile_specs"]


def compile_specs(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    package: str = CORE_PACKAGE,
    conflicts: Callable[[Catalogue], Iterable[tuple[Span | None, str]]] | None = None,
) -> Catalogue:
    """Checks spec files and folders of them; without any, ./spec or the built-in catalogue.

    Raises SpecError with every mistake, including the `conflicts` among the sound metrics.
    """
    report = Report()
    names.check_package(package, report)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [parts.load(path, report) for path in spec_paths.expand(given, report)]
    files.sort(key=lambda file: file.original.name)
    library = merge.Library(files, report)
    written = [part for file in files for part in file.metrics]
    misnamed = names.check_metrics(written, report)
    metrics = []
    for part in written:
        known, entry = len(report), part.entry
        checked = metric.check(part, library)
        own = entry.key_span, entry.source.span(entry.end - 1, entry.end)
        report.annotate(known, own, f"found in the metric `{part.name}`")
        if checked and part not in misnamed:
            metrics.append(checked)
        elif not report:
            message = f"`{part.name}` uses a built-in definition that has a mistake"
            report.add(entry.key_span, message, f"run `metricgen check {spec_paths.built_in()}`")
    for definition in library.own.values():
        _check_alone(definition, library, report)
    if not written and not report:
        report.add(None, "the specs define no metric", "add one under `metrics`")
    # Only the package with the runtime stands in for MXNet's metrics.
    entries = [part for file in files for part in file.stock if package == CORE_PACKAGE]
    by_name = dict.fromkeys(part.name for part in written) | {m.name: m for m in metrics}
    own_files = (file.original for file in files if not file.original.is_built_in)
    sources = (*own_files, *sorted(library.borrowed, key=lambda file: (file.name, file.text)))
    catalogue = Catalogue(package, tuple(metrics), stock.check(entries, by_name, report), sources)
    for span, message in conflicts(catalogue) if conflicts else ():
        report.add(span, message)
    report.raise_if_any()
    return catalogue


def _check_alone(definition: parts.Part, library: merge.Library, report: Report) -> None:
    """What can be checked of a definition whether or not a metric uses it."""
    draft = merge.merge(definition, library)
    for key in ("axes", "let", "state"):
        for item in draft.sections[key].values():
            if item.part is definition:
                with report.at(item.entry.span):
                    syntax.parse(item.entry)
