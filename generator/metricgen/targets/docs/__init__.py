"""The reference pages: an index, and one Markdown page for each spec file."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import PurePath

from metricgen.ir import CORE_PACKAGE, Catalogue, Metric, Param
from metricgen.targets import common
from metricgen.targets.common import (
    environment,
    formula_lines,
    further_inputs,
    spec_name,
    variant_lines,
)
from metricgen.targets.docs import examples, markdown

_INDEX = "README"
_BETTER = {"maximize": "higher", "minimize": "lower", "none": "neither"}


@dataclass(frozen=True)
class Entry:
    """One metric, with every field ready to stand in Markdown."""

    name: str
    paragraphs: list[str]
    better: str
    range: str
    facts: list[tuple[str, str]]
    params: list[tuple[str, str, str, str]]
    requirements: list[str]
    warnings: list[str]
    blocks: list[str]


@dataclass(frozen=True)
class Page:
    file: str
    title: str
    source: str
    entries: list[Entry]


def emit(catalogue: Catalogue) -> dict[str, str]:
    pages = _pages(catalogue)
    env = environment("docs")
    files = {page.file: env.get_template("page.md.j2").render(page=page) for page in pages}
    index = env.get_template("index.md.j2")
    files[f"{_INDEX}.md"] = index.render(package=catalogue.package, pages=pages)
    return {f"docs/{name}": text for name, text in files.items()}


def explain(metric: Metric) -> str:
    return (
        environment("docs").get_template("entry.md.j2").render(entry=_entry(metric, CORE_PACKAGE))
    )


def _pages(catalogue: Catalogue) -> list[Page]:
    by_file: dict[str, list[Metric]] = {}
    for metric in catalogue.metrics:
        if not metric.hidden:
            by_file.setdefault(spec_name(metric), []).append(metric)
    pages = []
    taken = {_INDEX.lower()}
    for source, metrics in sorted(by_file.items()):
        stem = PurePath(source).stem
        name = re.sub(r"[^a-z0-9_]+", "-", stem.lower()).strip("-") or "metrics"
        while name in taken:
            name += "_"
        taken.add(name)
        title = markdown.text(stem[:1].upper() + stem[1:])
        entries = [_entry(metric, catalogue.package) for metric in metrics]
        pages.append(Page(f"{name}.md", title, markdown.code(source), entries))
    return pages


def _entry(metric: Metric, package: str) -> Entry:
    shared = ["name", *metric.options, "context", "sync", "backend"]
    facts = [
        ("Python", f"`{package}.{metric.class_name}`"),
        ("R", f"`mx.metric.{metric.name}`"),
        ("Aliases", ", ".join(map(markdown.code, metric.aliases))),
        ("Reported as", markdown.code(metric.display_name)),
        ("`label`", markdown.code(metric.label.source) if metric.label else "none"),
        (
            "`pred`",
            markdown.code(metric.pred.source) + ", or class indices" * metric.accepts_indices,
        ),
        *((f"`{given.name}=`", markdown.code(given.source)) for given in further_inputs(metric)),
        ("Default `axis`", "" if metric.axis is None else str(metric.axis)),
        ("Weights", "" if metric.takes_weights else "refused"),
        ("Better", _BETTER[metric.direction]),
        ("Range", _interval(*metric.range)),
        ("Plot", metric.plot.kind if metric.plot else ""),
        ("Common arguments", ", ".join(map(markdown.code, shared))),
    ]
    blocks = [markdown.block(formula_lines(metric), "text")]
    for flag, lines in variant_lines(metric).items():
        blocks += [f"With `{flag}`:", markdown.block(lines, "text")]
    if metric.example:
        blocks.append(markdown.block(examples.python(metric, metric.example, package), "python"))
        blocks.append(markdown.block(examples.r(metric, metric.example, package), "r"))
    return Entry(
        name=metric.name,
        paragraphs=markdown.paragraphs("\n\n".join(common.paragraphs(metric))) or [""],
        better=_BETTER[metric.direction],
        range=_interval(*metric.range),
        facts=[(key, value) for key, value in facts if value],
        params=[_param(param) for param in metric.params],
        requirements=[markdown.text(need.message) for need in metric.requirements],
        warnings=[markdown.text(caution.message) for caution in metric.cautions],
        blocks=blocks,
    )


def _param(param: Param) -> tuple[str, str, str, str]:
    if param.type == "choice":
        values = ", ".join(markdown.code(examples.literal(choice)) for choice in param.choices)
    else:
        values = param.type + (f" by {' and '.join(param.axes)}" if param.axes else "")
        if param.minimum is not None or param.maximum is not None:
            low = -math.inf if param.minimum is None else param.minimum
            values += f", {_interval(low, math.inf if param.maximum is None else param.maximum)}"
    default = (
        "required" if param.default is None else markdown.code(examples.literal(param.default))
    )
    return param.name, values, default, markdown.text(param.doc)


def _interval(low: float, high: float) -> str:
    return f"{low:.7g} to {high:.7g}".replace("inf", "∞")
