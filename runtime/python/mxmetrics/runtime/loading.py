"""A user's spec as a module, without installing a package."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

from . import building, native
from .errors import warn
from .registry import register

_lock = threading.Lock()


def load(spec: str | os.PathLike[str], *more: str | os.PathLike[str]) -> ModuleType:
    """Builds specs, and returns a module of their classes. `create` then knows their names too.

    Builds are kept by content in $MXMETRICS_CACHE, by default ~/.cache/mxmetrics. Call it again
    after an edit; metrics that are already made keep their formula. The compiler is $CXX or c++.
    Without one, it warns and the metrics use the `ndarray` back end.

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
        package, folder = _generated(specs)
        module = sys.modules.get(package) or _import(package, folder / "python" / package)
        _add_kernels(module, folder / "native", specs)
        # After an edit is undone, the names go back to the earlier classes.
        register(module.metrics.CLASSES)
    return module


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            # The generator refuses a spec far below this size.
            content = stream.read(2**26)
        digest.update(os.fsencode(file.name) + b"\0" + hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]


def _package_name(specs: Sequence[Path]) -> str:
    """Each version has its own name, as a process cannot unload a library that is in use."""
    files = [f for spec in specs for f in (_in_folder(spec) if spec.is_dir() else [spec])]
    files.sort(key=lambda file: file.name)
    stem = re.sub(r"^[^a-z]+|[^a-z0-9]", "", files[0].stem.lower()) if files else ""
    return f"{stem[:12] or 'spec'}_{_digest(files)}"


def _in_folder(folder: Path) -> list[Path]:
    """The files that the generator reads there."""
    files = (path for path in folder.iterdir() if path.suffix.lower() in (".yaml", ".yml"))
    return [path for path in files if not path.name.startswith(".") and not path.is_dir()]


@cache
def _toolchain() -> str:
    """Stands for all but the specs that a build depends on. Finds the generator unimported."""
    library = importlib.import_module("mxmetrics._library").LIBRARY  # which imports this package
    found = importlib.util.find_spec("metricgen")
    if found is None or found.origin is None:
        raise RuntimeError("mxmetrics.load needs the generator: install metricgen")
    files = sorted(Path(found.origin).parent.rglob("*"))
    sources = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    return f"{sys.platform}-{platform.machine()}-{library.fingerprint[:16]}-{_digest(sources)}"


def _cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get("MXMETRICS_CACHE") or Path(base, "mxmetrics"))
    return folder.expanduser().absolute() / _toolchain()


def _generated(specs: Sequence[Path]) -> tuple[str, Path]:
    """The package's name and its folder in the cache. Renaming into place needs no lock."""
    package = _package_name(specs)
    folder = _cache_folder() / package
    if _is_whole(folder):
        return package, folder
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(dir=folder.parent, prefix=".building-")
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot write to the cache ({error.strerror}); set MXMETRICS_CACHE to another folder",
            str(folder.parent),
        ) from None
    with staging:
        out = Path(staging.name, package)
        building.generate(specs, package, out)
        if _package_name(specs) != package:  # edited meanwhile, so `out` may be of either version
            return _generated(specs)
        for part in out.iterdir():
            if part.is_dir() and part.name not in ("native", "python"):
                shutil.rmtree(part)
        try:
            out.rename(folder)
        except OSError:
            if not _is_whole(folder):  # or else another process was first
                folder.rename(Path(staging.name, "damaged"))
                out.rename(folder)
    return package, folder


def _is_whole(folder: Path) -> bool:
    """Cleaners of caches remove files and leave their folders."""
    return (folder / "python" / folder.name / "__init__.py").is_file()


def _import(package: str, folder: Path) -> ModuleType:
    found = importlib.util.spec_from_file_location(package, folder / "__init__.py")
    assert found is not None and found.loader is not None
    module = sys.modules[package] = importlib.util.module_from_spec(found)
    try:
        found.loader.exec_module(module)
    except BaseException:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
        raise
    return module


def _add_kernels(module: ModuleType, sources: Path, specs: Sequence[Path]) -> None:
    """A failure is not cached, so the first call that finds a compiler builds the kernels."""
    path = Path(module.__path__[0], f"lib{module.__name__}.so")
    library = module._library.LIBRARY
    try:
        # Without the core's library, which has warned already, the kernels could not run.
        if not path.exists() and native.core() is not None:
            building.compile_library(sources, path)
    except building.CompilerError as error:
        library.catalogue = None
        warn(
            f"{error}, so the metrics of {specs[0]} use the slower ndarray back end; "
            "install g++ or clang++, or name one in CXX, and load it again"
        )
    else:
        if library.catalogue is None:
            del library.catalogue  # an earlier call had no compiler; look again at first use
