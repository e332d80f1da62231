"""Which files a run reads."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from metricgen import shipped
from metricgen.frontend.diagnostics import Report

SUFFIXES = (".yaml", ".yml")


def built_in() -> Path:
    return shipped("spec")


def default() -> Path:
    return Path("spec") if in_folder(Path("spec")) else built_in()


def in_folder(folder: Path) -> list[Path]:
    """Hidden files are left out: editors and macOS keep their own under a spec's name."""
    files = (path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in files if not path.name.startswith(".") and not path.is_dir())


def expand(paths: Iterable[str | os.PathLike[str]], report: Report) -> list[Path]:
    """Each file once, by name, so that neither the shell's order nor the cwd changes output."""
    files: dict[str, Path] = {}
    for path in [Path(path) for path in paths] or [default()]:
        found = in_folder(path) if os.path.isdir(path) else [path]
        if not found:
            report.add(None, f"{path} holds no .yaml or .yml file")
        for file in found:
            files.setdefault(os.path.realpath(file), file)
    return [files[real] for real in sorted(files, key=lambda real: (files[real].name, real))]
