"""A user's spec as a module, without installing a package."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from ..core.errors import warn
from . import building, caching
from .registry import register

_lock = threading.Lock()


def load(spec: str | os.PathLike[str], *more: str | os.PathLike[str]) -> ModuleType:
    """Builds specs, and returns a module of their classes. `create` then knows their names too.

    Builds are kept by content in $MXMETRICS_CACHE, by default ~/.cache/mxmetrics, and a damaged one
    is built again. Call it again after an edit; metrics that are already made keep their formula.
    An edit that leaves the kernels as they are, as of `doc` or `example`, compiles nothing.
    The compiler is $CXX or c++. Without one, it warns and the metrics use the `ndarray` back end.

    Args:
        spec: A YAML file or a folder of them.
        *more: Further ones, which share its definitions.

    Raises:
        ValueError: The specs have mistakes. The message lists them all.

    Example:
        my = mxmetrics.load("my.yaml")
    """
    specs = [Path(path).expanduser() for path in (spec, *more)]
    with _lock:
        package, folder = generated(specs)
        module = sys.modules.get(package) or _import(package, folder / "python" / package)
        _add_kernels(module, folder, specs)
        # After an edit is undone, the names go back to the earlier classes.
        register(module.metrics.CLASSES)
    return module


def _package_name(specs: Sequence[Path]) -> str:
    """Each version has its own name, as a process cannot unload a library that is in use."""
    files = [f for spec in specs for f in (_in_folder(spec) if spec.is_dir() else [spec])]
    files.sort(key=lambda file: file.name)
    stem = re.sub(r"^[^a-z]+|[^a-z0-9]", "", files[0].stem.lower()) if files else ""
    return f"{stem[:12] or 'spec'}_{caching.digest(files)}"


def _in_folder(folder: Path) -> list[Path]:
    """The files that the generator reads there."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in (".yaml", ".yml"))
    return [path for path in files if not path.name.startswith(".") and not path.is_dir()]


def _sources_in(entry: Path) -> list[Path]:
    """What a language reads of it. R's `mx.metric.load` comes here through `metricgen build`."""
    parts = ("native", "python", "R/R", "R/inst")
    return [file for part in parts for file in caching.files_under(entry / part)]


def generated(specs: Sequence[Path]) -> tuple[str, Path]:
    """The package's name, and its entry in the cache with sound generated files."""
    package = _package_name(specs)
    entry = caching.root() / package
    if caching.is_sealed(entry, _sources_in(entry)):
        return package, entry
    with caching.staging(entry) as staging:
        staged = Path(staging, package)
        building.generate(specs, package, staged)
        if _package_name(specs) != package:  # edited meanwhile, so it may be of either version
            return generated(specs)
        files = _sources_in(staged)
        for stray in set(_sources_in(entry)) - {entry / f.relative_to(staged) for f in files}:
            stray.unlink(missing_ok=True)
        caching.store(entry, staged, files)
    return package, entry


def _import(package: str, folder: Path) -> ModuleType:
    found = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    assert found is not None and found.loader is not None
    module = sys.modules[package] = importlib.util.module_from_spec(found)
    # Bytecode would be one more thing in the cache that can be damaged.
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        found.loader.exec_module(module)
    except BaseException:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
        raise
    finally:
        sys.dont_write_bytecode = setting
    return module


def _add_kernels(module: ModuleType, entry: Path, specs: Sequence[Path]) -> None:
    """A failure is not cached, so the first call that finds a compiler builds the kernels."""
    try:
        library = building.kernels(entry / "native", entry.name, entry.parent)
    except building.CompilerError as error:
        building.bind(module, None)
        warn(
            f"{error}, so the metrics of {specs[0]} use the slower ndarray back end; "
            "install g++ or clang++, or name one in CXX, and load it again"
        )
    else:
        building.bind(module, library)
