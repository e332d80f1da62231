"""The generated modules of a package: one for each spec file, and those that export them."""

from __future__ import annotations

import ast
import keyword
import re
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from metricgen.ir import CORE_PACKAGE, Catalogue, Metric
from metricgen.targets.common import environment
from metricgen.targets.python import bindings, classes, compat, text

#: What the core package exports beside its metrics.
CORE_EXPORTS = (
    *("BadBatchError", "Composite", "Metric", "MisleadingWarning", "NaNWarning", "StateError"),
    *("create", "evaluate", "gather", "load", "score", "set_num_threads", "skip_padding"),
)
#: What a module of metrics may import.
TYPING_NAMES = ("Any", "Literal")
RUNTIME_NAMES = ("Args", "Batch", "Context", "Metric", "Spec", "nd", "ops")


def render(catalogue: Catalogue) -> dict[str, str]:
    """Formatted source, by path in the package."""
    env = environment("python")
    by_module = _by_module(catalogue.metrics)
    files = {
        f"metrics/{module}.py": _module(catalogue, metrics) for module, metrics in by_module.items()
    }
    shown = [metric.class_name for metric in catalogue.metrics if not metric.hidden]
    context = {
        "catalogue": catalogue,
        "runtime": ".api" if catalogue.is_core else f"{CORE_PACKAGE}.api",
        "modules": {
            module: _sorted([metric.class_name for metric in metrics])
            for module, metrics in sorted(by_module.items(), key=lambda item: _natural(item[0]))
        },
        "every": sorted(["CLASSES", *(metric.class_name for metric in catalogue.metrics)]),
        "shown": _sorted(shown),
        "core_exports": CORE_EXPORTS,
        "exports": sorted([*shown, *(CORE_EXPORTS if catalogue.is_core else ())]),
    }
    for path, template in (
        ("__init__.py", "package.py.j2"),
        ("_library.py", "library.py.j2"),
        ("metrics/__init__.py", "metrics.py.j2"),
    ):
        files[path] = env.get_template(template).render(context)
    if catalogue.is_core:
        files |= bindings.files()
    if catalogue.stock.python:
        files["compat.py"] = compat.render(catalogue)
    return formatted(files)


def _natural(name: str) -> list[str | int]:
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def _sorted(names: Sequence[str]) -> list[str]:
    """As isort has them: constants, classes, then the rest."""

    def kind(name: str) -> int:
        return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2

    return sorted(names, key=lambda name: (kind(name), _natural(name)))


def _by_module(metrics: Sequence[Metric]) -> dict[str, list[Metric]]:
    by_file: dict[str, list[Metric]] = {}
    for metric in metrics:
        by_file.setdefault(metric.span.file, []).append(metric)
    by_module: dict[str, list[Metric]] = {}
    # A module would hide a class of the same name from the package that imports both.
    taken = {metric.class_name for metric in metrics} | set(keyword.kwlist)
    for file, members in by_file.items():
        stem = unicodedata.normalize("NFKD", PurePath(file).stem).encode("ascii", "ignore").decode()
        name = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")
        name = name if name[:1].isalpha() else f"spec_{name}"
        while name in by_module or name in taken:
            name += "_"
        by_module[name] = members
    return by_module


def _module(catalogue: Catalogue, metrics: Sequence[Metric]) -> str:
    sources = [classes.render(metric) for metric in metrics]
    tree = ast.parse("\n".join(sources))
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    file = " ".join(text.docstring_lines(PurePath(metrics[0].span.file).name))
    return (
        environment("python")
        .get_template("module.py.j2")
        .render(
            catalogue=catalogue,
            file=file,
            used=used,
            typing=[name for name in TYPING_NAMES if name in used],
            runtime=[name for name in RUNTIME_NAMES if name in used],
            classes=sources,
        )
    )


def formatted(files: Mapping[str, str]) -> dict[str, str]:
    """`files` after one run of ruff, which ignores any settings of the user's."""
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"{number}.py") for number, name in enumerate(files)}
        for name, path in paths.items():
            path.write_text(files[name], encoding="utf-8")
        options = ("--isolated", "--no-cache", "--quiet", f"--line-length={text.LINE_LENGTH}")
        command = [sys.executable, "-m", "ruff", "format", *options, "--target-version=py310"]
        run = subprocess.run(
            [*command, *paths.values()], capture_output=True, text=True, cwd=folder
        )
        if run.returncode:
            raise RuntimeError(f"ruff could not format the generated Python: {run.stderr.strip()}")
        return {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
