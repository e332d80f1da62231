"""A user's spec as a module, without installing a package.

An entry of the cache has two parts, the generated files and the library. A part is used only if
the entry has a seal, an empty file, that is named after the part's digest. Repairs rename whole
files into place, so processes need no lock, and a library that one has mapped stays as it is.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import re
import runpy
import sys
import tempfile
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

from ..core.errors import warn
from . import building
from .registry import register

_SEALS = ".seals"
_LITTER = re.compile(r"\.|__pycache__$")
_lock = threading.Lock()


def load(spec: str | os.PathLike[str], *more: str | os.PathLike[str]) -> ModuleType:
    """Builds specs, and returns a module of their classes. `create` then knows their names too.

    Builds are kept by content in $MXMETRICS_CACHE, by default ~/.cache/mxmetrics, and a damaged one
    is built again. Call it again after an edit; metrics that are already made keep their formula.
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
        package, folder = _generated(specs)
        module = sys.modules.get(package) or _import(package, folder / "python" / package)
        _add_kernels(module, folder, specs)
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


def _files_under(folder: Path) -> list[Path]:
    """Without hidden files and bytecode, which others leave in any folder."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (path for path in found if not any(map(_LITTER.match, path.parts)))
    return sorted(folder / path for path in kept)


@cache
def _toolchain() -> str:
    """Stands for all but the specs that a build depends on. Finds the generator unimported."""
    found = importlib.util.find_spec("metricgen")
    if found is None or found.origin is None:
        raise RuntimeError("mxmetrics.load needs the generator: install metricgen")
    shipped = runpy.run_path(found.origin)["shipped"]
    folders = (Path(found.origin).resolve().parent, shipped("runtime"), shipped("spec"))
    sources = dict.fromkeys(file for folder in folders for file in _files_under(folder))
    return f"{sys.platform}-{platform.machine()}-{_digest(sources)}"


def _cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get("MXMETRICS_CACHE") or Path(base, "mxmetrics"))
    return folder.expanduser().absolute() / _toolchain()


def _staging(entry: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=entry.parent, prefix=".building-")
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot write to the cache ({error.strerror}); set MXMETRICS_CACHE to another folder",
            str(entry.parent),
        ) from None


def _library_in(entry: Path) -> Path:
    return entry / "python" / entry.name / f"lib{entry.name}.so"


def _sources_in(entry: Path) -> list[Path]:
    files = (file for part in ("native", "python") for file in _files_under(entry / part))
    return [file for file in files if file != _library_in(entry)]


def _is_sealed(entry: Path, files: Sequence[Path]) -> bool:
    try:
        return (entry / _SEALS / _digest(files)).exists()
    except OSError:
        return False


def _store(entry: Path, staged: Path, files: Sequence[Path]) -> None:
    """Seals `files`, and moves them from under `staged` to the same places under `entry`."""
    (entry / _SEALS).mkdir(parents=True, exist_ok=True)
    (entry / _SEALS / _digest(files)).touch()
    for file in files:
        target = entry / file.relative_to(staged)
        target.parent.mkdir(parents=True, exist_ok=True)
        file.replace(target)


def _generated(specs: Sequence[Path]) -> tuple[str, Path]:
    """The package's name, and its entry in the cache with sound generated files."""
    package = _package_name(specs)
    entry = _cache_folder() / package
    if _is_sealed(entry, _sources_in(entry)):
        return package, entry
    with _staging(entry) as staging:
        staged = Path(staging, package)
        building.generate(specs, package, staged)
        if _package_name(specs) != package:  # edited meanwhile, so it may be of either version
            return _generated(specs)
        files = _sources_in(staged)
        for stray in set(_sources_in(entry)) - {entry / f.relative_to(staged) for f in files}:
            stray.unlink(missing_ok=True)
        _store(entry, staged, files)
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
        if not _is_sealed(entry, [_library_in(entry)]):
            with _staging(entry) as staging:
                staged = Path(staging, entry.name)
                _library_in(staged).parent.mkdir(parents=True)
                building.compile_library(entry / "native", _library_in(staged))
                _store(entry, staged, [_library_in(staged)])
    except building.CompilerError as error:
        _bind_kernels(module, is_built=False)
        warn(
            f"{error}, so the metrics of {specs[0]} use the slower ndarray back end; "
            "install g++ or clang++, or name one in CXX, and load it again"
        )
    else:
        _bind_kernels(module, is_built=True)


def _bind_kernels(module: ModuleType, is_built: bool) -> None:
    """Opens the library now, while it is known to be sound, or keeps the package from it."""
    library = module._library.LIBRARY
    if not is_built:
        library.kernels = None
    elif library.kernels is None:  # An earlier call had no compiler.
        del library.kernels
        _ = library.kernels
